file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fuzzers STATIC ${sources})
target_link_libraries(fuzzers PUBLIC examine import PRIVATE ${LIBFUZZER})
use_precompiled_headers(fuzzers)

# The unit tests reach it through this library; nothing in pmucheck does.
target_sources(fuzzers PRIVATE parsers/targets.cc)
if(IPT)
  set_property(SOURCE parsers/targets.cc PROPERTY COMPILE_DEFINITIONS PMUCHECK_HAS_LIBIPT)
endif()

# scripts/fuzz-parsers builds this with clang and the sanitizers. It leaves the rules out, which
# would treble the time that takes.
add_executable(parser-fuzzer EXCLUDE_FROM_ALL parsers/main.cc parsers/targets.cc
               ${PROJECT_SOURCE_DIR}/properties/kernel_report.cc)
target_link_libraries(parser-fuzzer PRIVATE transcript trace import ${LIBFUZZER})
set_property(SOURCE parsers/main.cc PROPERTY COMPILE_DEFINITIONS
             PMUCHECK_SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")
