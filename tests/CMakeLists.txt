find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
if(NOT IPT)
  list(FILTER sources EXCLUDE REGEX "/trace/pt_")
endif()
compile_apart(trace)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests PRIVATE cli mutation GTest::gmock GTest::gtest_main)
# Tests are all set-up, which is slow to optimise and quick to run.
target_compile_options(unit-tests PRIVATE -O0)
add_dependencies(unit-tests pmucheck-agent)
if(PMUCHECK_PRECOMPILE)
  target_precompile_headers(unit-tests PRIVATE <gmock/gmock.h> <gtest/gtest.h> <filesystem>)
endif()

include(GoogleTest)
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS unit)

# Each script in end_to_end/ is one test. Those named lab_* boot a guest.
file(GLOB scripts CONFIGURE_DEPENDS end_to_end/*_test.sh)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME ${name} COMMAND ${script} $<TARGET_FILE:pmucheck>)
  string(REGEX MATCH "^[a-z]+" label ${name})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 2400)
endforeach()
