# scripts/mutants runs this.
file(GLOB sources CONFIGURE_DEPENDS mutants/*.cc)
list(FILTER sources EXCLUDE REGEX "/main.cc$")
add_library(mutation STATIC ${sources})
target_link_libraries(mutation PUBLIC validate)
target_compile_options(mutation PRIVATE -O0)
add_executable(mutants mutants/main.cc)
target_link_libraries(mutants PRIVATE mutation)
