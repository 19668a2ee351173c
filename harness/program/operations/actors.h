#pragma once

#include <linux/capability.h>

#include <variant>

#include "program/operations/activity.h"
#include "program/syntax.h"

// Starting and ending threads and processes.
namespace pmucheck::op {

struct Spawn {
  ActorRef name;
  Number cpu;
  bool process = false;
  bool busy = false;
  bool cgroup = false;
  Number uid;
  Number capabilities;  // Those that it keeps as that user.
  Number function;
  Number loops;

  static constexpr std::string_view kCapabilityNames[] = {"perfmon", "sys-admin", "ipc-lock",
                                                          "kill", "sys-ptrace"};
  static constexpr int kCapabilities[] = {CAP_PERFMON, CAP_SYS_ADMIN, CAP_IPC_LOCK, CAP_KILL,
                                          CAP_SYS_PTRACE};
  static constexpr Syntax kSyntax{
      .name = "spawn",
      .works_in_any_process = true,
      .fields = {definition<&Spawn::name>(), option<&Spawn::cpu>("cpu", {.largest = kLargestInt}),
                 option<&Spawn::process>("process"), option<&Spawn::busy>("busy"),
                 option<&Spawn::cgroup>("cgroup"),
                 option<&Spawn::uid>("uid", {.largest = kLargestInt}),
                 option<&Spawn::capabilities>("caps", {.largest = 31, .bits = kCapabilityNames}),
                 option<&Spawn::function>("function", kFunctionValues),
                 option<&Spawn::loops>("loops", kLoopValues)}};
  TierNeed tier() const {
    if (round().tier().tier != Tier::kSafe) return round().tier();
    if (uid) return {Tier::kSystem, "acting as another user"};
    return cgroup ? TierNeed(Tier::kSystem, "a cgroup") : kSafeAnywhere;
  }
  std::string_view objection() const {
    if (cgroup && !process) return "only a 'process' can join the cgroup";
    if (capabilities && uid.value_or(0) == 0) return "'caps' needs a 'uid' other than 0";
    if (!busy && (loops || function)) return "only a 'busy' actor takes 'function' and 'loops'";
    return "";
  }
  std::string lack(const Machine& machine) const {
    if (cpu && !machine.is_usable(*cpu)) return lack_of_cpu(*cpu);
    if (uid && !machine.has_capability(CAP_SETUID)) return "acting as another user needs root";
    return cgroup ? lack_of_cgroup(machine) : "";
  }

  // As the kernel numbers them.
  uint64_t kept_capabilities() const {
    uint64_t kept = 0;
    for (size_t bit = 0; bit < std::size(kCapabilities); ++bit)
      kept |= (capabilities.value_or(0) >> bit & 1) << kCapabilities[bit];
    return kept;
  }
  // What a busy actor repeats.
  Work round() const { return {.function = function, .loops = loops}; }
};

struct Exit {
  ActorRef actor;

  static constexpr Syntax kSyntax{.name = "exit", .fields = {subject<&Exit::actor>()}};
  static TierNeed tier() { return kSafeAnywhere; }
};

struct Exec {
  ActorRef actor;
  bool compat = false;  // Of a 32-bit program.

  static constexpr Syntax kSyntax{
      .name = "exec", .fields = {subject<&Exec::actor>(), option<&Exec::compat>("compat")}};
  static TierNeed tier() { return kSafeAnywhere; }
  std::string lack(const Machine& machine) const {
    return compat && !machine.files.contains(kCompatFile) ? "the kernel runs no 32-bit x86 programs"
                                                          : "";
  }
};

using ActorFamily = std::variant<Spawn, Exit, Exec>;

}  // namespace pmucheck::op
