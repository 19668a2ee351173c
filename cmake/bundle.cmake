# The self-contained build, which scripts/bundle makes: the same objects, linked another way.
set(in_bundle COMPONENT bundle EXCLUDE_FROM_ALL)
add_executable(pmucheck-bundled EXCLUDE_FROM_ALL harness/cli/main.cc)
target_link_libraries(pmucheck-bundled PRIVATE cli)
# Without --gc-sections, libarchive would need a library for each format that it knows.
target_link_options(pmucheck-bundled PRIVATE -s -Wl,--gc-sections)
add_dependencies(pmucheck-bundled pmucheck-agent)

if(IPT)
  # Debian's libipt is only shared. So it comes along, with libc and the loader, and a static
  # launcher starts them. The linker finds all else in a directory that has only static forms.
  set(archives ${PROJECT_BINARY_DIR}/static-libraries)
  file(MAKE_DIRECTORY ${archives})
  foreach(library IN LISTS libraries)
    cmake_path(REPLACE_EXTENSION LIBRARY_${library} .a OUTPUT_VARIABLE archive)
    file(CREATE_LINK ${archive} ${archives}/lib${library}.a SYMBOLIC)
  endforeach()
  target_link_directories(pmucheck-bundled BEFORE PRIVATE ${archives})
  target_link_options(pmucheck-bundled PRIVATE -static-libstdc++ -static-libgcc)
  add_executable(pmucheck-launcher EXCLUDE_FROM_ALL harness/launcher/main.cc)
  target_link_options(pmucheck-launcher PRIVATE -s -static)
  add_dependencies(pmucheck-bundled pmucheck-launcher)
  install(PROGRAMS $<TARGET_FILE:pmucheck-launcher> DESTINATION . RENAME pmucheck ${in_bundle})
  install(PROGRAMS $<TARGET_FILE:pmucheck-bundled> DESTINATION lib RENAME pmucheck ${in_bundle})
else()
  target_link_options(pmucheck-bundled PRIVATE -static)
  install(PROGRAMS $<TARGET_FILE:pmucheck-bundled> DESTINATION . RENAME pmucheck ${in_bundle})
endif()

install(TARGETS pmucheck-agent DESTINATION . ${in_bundle})
install(DIRECTORY corpus DESTINATION . ${in_bundle})
install(DIRECTORY harness/lab/boards DESTINATION harness/lab ${in_bundle})
install(FILES harness/export/c_runtime.c.in harness/export/plain_runtime.c.in
        DESTINATION harness/export ${in_bundle})
