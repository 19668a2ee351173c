# The executables and all that they read go in one directory, which can be moved as a whole.
set(home lib/pmucheck)
install(TARGETS pmucheck pmucheck-agent DESTINATION ${home})
if(PMUCHECK_FOREIGN_AGENT)
  install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/pmucheck-agent-${foreign_name} DESTINATION ${home})
endif()
install(PROGRAMS scripts/spread DESTINATION ${home})
install(DIRECTORY ci/lava DESTINATION share/pmucheck USE_SOURCE_PERMISSIONS)
install(DIRECTORY corpus DESTINATION ${home})
install(DIRECTORY harness/lab/boards harness/lab/config DESTINATION ${home}/harness/lab)
install(DIRECTORY harness/lab/models DESTINATION ${home}/harness/lab PATTERN model_abi.h EXCLUDE)
install(FILES harness/abi/model_abi.h DESTINATION ${home}/harness/lab/models)
install(FILES harness/export/c_runtime.c.in harness/export/plain_runtime.c.in
        DESTINATION ${home}/harness/export)

set(made ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${made}/bin)
file(CREATE_LINK ../${home}/pmucheck ${made}/bin/pmucheck SYMBOLIC)
file(CREATE_LINK ../${home}/spread ${made}/bin/pmucheck-spread SYMBOLIC)
add_custom_command(TARGET pmucheck POST_BUILD
                   COMMAND pmucheck manual man > ${made}/pmucheck.1
                   COMMAND pmucheck manual bash > ${made}/pmucheck)
install(DIRECTORY ${made}/bin DESTINATION .)
install(FILES ${made}/pmucheck.1 DESTINATION share/man/man1)
install(FILES ${made}/pmucheck DESTINATION share/bash-completion/completions)
install(FILES README.md DESTINATION share/doc/pmucheck)
install(DIRECTORY docs examples DESTINATION share/doc/pmucheck)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The pmucheck developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tester for Linux's perf_event core and PMU drivers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only the labs need these.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "qemu-system-x86, qemu-system-arm, device-tree-compiler, linux-source-6.12, gcc, gcc-aarch64-linux-gnu | gcc-x86-64-linux-gnu, make, bc, bison, flex, libelf-dev, libssl-dev, patch, perl, xz-utils")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openssh-client, parallel, procps, rsync")
include(CPack)
