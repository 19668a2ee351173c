# The agent for the other architecture's lab, if its cross compiler is installed.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(foreign_name x86_64)
  set(foreign_processor x86_64)
else()
  set(foreign_name arm64)
  set(foreign_processor aarch64)
endif()

find_program(PMUCHECK_FOREIGN_COMPILER ${foreign_processor}-linux-gnu-g++)
if(PMUCHECK_FOREIGN_COMPILER)
  include(ExternalProject)
  set(PMUCHECK_FOREIGN_AGENT agent-${foreign_name})
  ExternalProject_Add(${PMUCHECK_FOREIGN_AGENT}
    SOURCE_DIR ${PROJECT_SOURCE_DIR}
    BINARY_DIR ${PROJECT_BINARY_DIR}/${foreign_name}
    CMAKE_ARGS -DCMAKE_SYSTEM_NAME=Linux
               -DCMAKE_SYSTEM_PROCESSOR=${foreign_processor}
               -DCMAKE_CXX_COMPILER=${PMUCHECK_FOREIGN_COMPILER}
               -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=${PROJECT_BINARY_DIR}
               -DHEADERS_fmt=${HEADERS_fmt}
               -DPMUCHECK_AGENT_ONLY=ON
               -DPMUCHECK_AGENT_SUFFIX=-${foreign_name}
    BUILD_ALWAYS ON
    INSTALL_COMMAND "")
endif()
