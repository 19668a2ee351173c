add_library(fuzzers INTERFACE)
target_link_libraries(fuzzers INTERFACE examine)
