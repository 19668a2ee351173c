#pragma once

#include <sys/resource.h>

#include <optional>

#include "machine/machine.h"
#include "program/program.h"

namespace pmucheck::agent {

// Puts the paranoid level and the online CPUs back as the agent found them.
void restore_machine(const Machine& machine);

// What one program has changed, which goes back with this object.
class Settings {
 public:
  explicit Settings(const Machine& machine) : machine_(machine) {}
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;
  ~Settings();

  // For `set`, `offline` and `online`. As a system call returns.
  int change(const Step& step);

 private:
  const Machine& machine_;
  bool changed_machine_ = false;
  std::optional<rlimit> memlock_;
};

}  // namespace pmucheck::agent
