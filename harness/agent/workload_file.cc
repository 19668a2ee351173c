#include "agent/workload_file.h"

#include <sys/mount.h>

#include <cerrno>

#include "base/files.h"

namespace pmucheck::agent {
namespace {

constexpr const char* kExecutable = "/proc/self/exe";
constexpr const char* kMountPoint = "/pmucheck-workload";

bool attach() {
  return mount(kExecutable, kMountPoint, nullptr, MS_BIND, nullptr) == 0;
}

// Another agent, run as a command in the guest, finds a file there that is not its own.
bool is_mounted() {
  std::error_code ignored;
  static const bool mounted = std::filesystem::equivalent(kExecutable, kMountPoint, ignored);
  return mounted;
}

}  // namespace

void mount_workload_file() {
  if (write_file(kMountPoint, "")) attach();
}

const char* workload_file() {
  return is_mounted() ? kMountPoint : kExecutable;
}

std::optional<uint64_t> workload_file_held() {
  if (!is_mounted()) return std::nullopt;
  if (umount(kMountPoint) != 0) return errno == EBUSY ? std::optional(1) : std::nullopt;
  return attach() ? std::optional(0) : std::nullopt;
}

}  // namespace pmucheck::agent
