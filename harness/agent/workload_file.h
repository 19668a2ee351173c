#pragma once

#include <cstdint>
#include <optional>

namespace pmucheck::agent {

// Gives this executable a second name, on a mount that nothing else uses. A reference that the
// kernel leaks to the file then shows as a busy mount. Only for a guest's init.
void mount_workload_file();

// That name if there is one, and otherwise the executable's own.
const char* workload_file();

// 1 while the kernel holds the file by that name.
std::optional<uint64_t> workload_file_held();

}  // namespace pmucheck::agent
