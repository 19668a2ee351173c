#pragma once

#include <sys/resource.h>

#include <optional>

#include "base/fd.h"
#include "machine/machine.h"

namespace pmucheck::agent {

// Puts the sysctls, the cgroups and the online CPUs back as the agent found them.
void restore_machine(const Machine& machine);

// Takes back any leave to read counters that earlier programs' events have left on a CPU.
void revoke_user_access(const Machine& machine);

// What one program has changed, which goes back with this object.
class Settings {
 public:
  explicit Settings(const Machine& machine) : machine_(machine) {}
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;
  ~Settings();

  // Each returns as a system call does.
  int set_online(uint64_t cpu, bool online);
  int suspend();
  int set_paranoid(int64_t level);
  int set_switch(const std::string& file, uint64_t value);
  int set_memlock(uint64_t pages);
  int make_inner_cgroup();
  int remove_inner_cgroup();

  // Its descriptor, while it is there.
  std::optional<int> inner_cgroup() const {
    return inner_cgroup_ ? std::optional(inner_cgroup_.get()) : std::nullopt;
  }

 private:
  const Machine& machine_;
  bool changed_machine_ = false;
  std::optional<rlimit> memlock_;
  Fd inner_cgroup_;
};

}  // namespace pmucheck::agent
