cmake_minimum_required(VERSION 3.25)
project(pmucheck VERSION 0.1.0 LANGUAGES CXX)

option(PMUCHECK_AGENT_ONLY "Build only the agent, as for another architecture" OFF)
option(PMUCHECK_TESTS "Add the tests, which need GoogleTest" OFF)
option(PMUCHECK_PRECOMPILE "Precompile the standard headers (clang-tidy cannot read them)" ON)
option(PMUCHECK_UNITY "Compile each library as one unit: a quicker first build, slower rebuilds" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CACHE PATH "Where executables go")
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
endif()
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)  # Or fmt 12 leaves format() out of core.h.
include_directories(${PROJECT_SOURCE_DIR}/harness ${PROJECT_SOURCE_DIR})

include(cmake/dependencies.cmake)
include(cmake/layer.cmake)

# One library a directory. Each links only those above it here, so this is the order of layers.
layer(base harness/base CONTROLLER_ONLY duration.cc log.cc nesting.cc)
layer(abi harness/abi USES base)
layer(machine harness/machine USES abi)
layer(program harness/program USES machine
      CONTROLLER_ONLY event_text.cc minimize.cc parse.cc print.cc value_text.cc)
layer(transcript harness/transcript USES program CONTROLLER_ONLY recording.cc)
layer(agent harness/agent USES transcript)

# Position-independent, so that the workload's addresses are unlike any other process's.
add_executable(pmucheck-agent harness/agent/main.cc)
target_link_libraries(pmucheck-agent PRIVATE agent)
target_link_options(pmucheck-agent PRIVATE -static-pie)
set_target_properties(pmucheck-agent PROPERTIES SUFFIX "${PMUCHECK_AGENT_SUFFIX}")
if(PMUCHECK_AGENT_ONLY)
  return()
endif()

include(cmake/foreign_agent.cmake)
# Not for the layers above, of which the agent should link only what it needs.
set(CMAKE_UNITY_BUILD ${PMUCHECK_UNITY})
compile_apart(harness/trace properties/rules properties/pmus)
if(IPT)
  layer(trace harness/trace USES abi ${IPT} opencsd_c_api opencsd)
  set_property(SOURCE properties/pmus/intel_pt/driver.cc PROPERTY COMPILE_DEFINITIONS PMUCHECK_HAS_LIBIPT)
else()
  layer(trace harness/trace USES abi opencsd_c_api opencsd EXCEPT pt)
endif()
layer(lab harness/lab USES transcript)
layer(target harness/target USES lab ${unpackers})
layer(report harness/report USES transcript ${unpackers})
layer(export harness/export USES report)
layer(import harness/import USES program)
layer(rules properties USES transcript trace EXCEPT generators/)
layer(generators properties/generators USES rules rapidcheck)
layer(examine harness/examine USES generators target report)
add_subdirectory(fuzzers)
layer(validate harness/validate USES fuzzers)
layer(cli harness/cli USES validate export import)
set_property(SOURCE harness/base/log.cc PROPERTY COMPILE_DEFINITIONS SPDLOG_FMT_EXTERNAL)
set_property(SOURCE harness/lab/places.cc PROPERTY COMPILE_DEFINITIONS
             PMUCHECK_SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")
set_property(SOURCE harness/cli/command_line.cc PROPERTY COMPILE_DEFINITIONS
             PMUCHECK_VERSION="${PROJECT_VERSION}")

add_executable(pmucheck harness/cli/main.cc)
target_link_libraries(pmucheck PRIVATE cli)
add_dependencies(pmucheck pmucheck-agent ${PMUCHECK_FOREIGN_AGENT})

include(cmake/install.cmake)
include(cmake/bundle.cmake)

if(PMUCHECK_TESTS)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
