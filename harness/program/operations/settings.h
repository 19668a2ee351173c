#pragma once

#include <variant>

#include "program/syntax.h"

// Changes to the machine, which last until the program ends.
namespace pmucheck::op {

inline std::string lack_of_hotplug(uint64_t cpu, const Machine& machine) {
  return machine.can_unplug(cpu) ? "" : "CPU " + std::to_string(cpu) + " cannot go offline";
}

struct Offline {
  uint64_t cpu = 0;

  static constexpr Syntax kSyntax{
      .name = "offline", .fields = {option<&Offline::cpu>("cpu", {.largest = kLargestInt})}};
  static TierNeed tier() { return {Tier::kDisruptive, "CPU hotplug"}; }
  std::string lack(const Machine& machine) const { return lack_of_hotplug(cpu, machine); }
};

struct Online {
  uint64_t cpu = 0;

  static constexpr Syntax kSyntax{
      .name = "online", .fields = {option<&Online::cpu>("cpu", {.largest = kLargestInt})}};
  static TierNeed tier() { return {Tier::kDisruptive, "CPU hotplug"}; }
  std::string lack(const Machine& machine) const { return lack_of_hotplug(cpu, machine); }
};

struct Set {
  Number paranoid;
  Number memlock;  // In pages.
  Number watchdog;
  Number rdpmc;
  Number max_stack;
  Number max_contexts;
  Number mlock_kb;
  Number max_rate;
  Number cpu_percent;

  static constexpr Syntax kSyntax{
      .name = "set",
      .fields = {option<&Set::paranoid>("paranoid"),
                 option<&Set::memlock>("memlock", {.largest = kMostPages}),
                 option<&Set::watchdog>("watchdog", {.largest = 1}),
                 option<&Set::rdpmc>("rdpmc", {.largest = 2}),
                 option<&Set::max_stack>("max-stack", {.largest = 1024}),
                 option<&Set::max_contexts>("max-contexts", {.largest = 1000}),
                 option<&Set::mlock_kb>("mlock-kb", {.largest = 1 << 20}),
                 option<&Set::max_rate>("max-rate", {.least = 1, .largest = 1'000'000}),
                 option<&Set::cpu_percent>("cpu-percent", {.largest = 100})}};
  TierNeed tier() const {
    return paranoid || watchdog || rdpmc || !sysctls().empty()
               ? TierNeed(Tier::kDisruptive, "changing a sysctl")
               : kSafeAnywhere;
  }
  std::string lack(const Machine& machine) const {
    if (watchdog && !machine.files.contains(kWatchdogFile)) return "there is no NMI watchdog";
    // A step that is refused must not have been half done.
    if (rdpmc == 2U && machine.user_access_file() == kUserAccessFile &&
        (paranoid || memlock || watchdog || !sysctls().empty()))
      return "the switch for rdpmc has no value 2";
    return rdpmc && machine.user_access_file().empty() ? "there is no switch for rdpmc" : "";
  }
  std::string_view objection() const {
    return paranoid && *paranoid + 1 > 3 ? "'paranoid' is -1, 0, 1 or 2" : "";
  }

  // Those of perf's limits, by their files. The two that may be refused come first.
  std::vector<std::pair<std::string, uint64_t>> sysctls() const {
    std::vector<std::pair<std::string, uint64_t>> all;
    if (max_stack) all.emplace_back(kMaxStackFile, *max_stack);
    if (max_contexts) all.emplace_back(kMaxContextsFile, *max_contexts);
    if (mlock_kb) all.emplace_back(kMlockFile, *mlock_kb);
    if (max_rate) all.emplace_back(kMaxRateFile, *max_rate);
    if (cpu_percent) all.emplace_back(kCpuPercentFile, *cpu_percent);
    return all;
  }
};

using SettingFamily = std::variant<Offline, Online, Set>;

}  // namespace pmucheck::op
