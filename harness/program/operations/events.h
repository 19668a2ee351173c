#pragma once

#include <variant>

#include "abi/model_abi.h"
#include "program/constants.h"
#include "program/syntax.h"

// Making, reading and closing events.
namespace pmucheck {

// The name of a PMU whose type nobody owns.
constexpr std::string_view kUnownedPmu = "unowned";

namespace op {

struct Open {
  EventRef name;
  EventName event;
  Attr attr;
  EventRef group;
  ActorRef target;
  Number cpu;
  Number flags;
  Number attr_size;
  bool attr_tail = false;

  uint64_t most_copies() const { return event.is_a_probe() ? kMostCopiesOfAProbe : kMostCopies; }

  static constexpr std::string_view kFlags[] = {"no_group", "output", "cgroup", "cloexec"};
  static constexpr Syntax kSyntax{
      .name = "open",
      .fields = {definition<&Open::name>(), own_syntax<&Open::event>(), own_syntax<&Open::attr>(),
                 option<&Open::group>("group", {.reserved_names = kReservedEvents}),
                 option<&Open::target>("target", {.reserved_names = kReservedTasks}),
                 option<&Open::cpu>("cpu", {.largest = kLargestInt}),
                 option<&Open::flags>("flags", {.bits = kFlags}),
                 option<&Open::attr_size>("attr-size", {.largest = 0xffffffff}),
                 option<&Open::attr_tail>("attr-tail")}};

  // admission.cc adds what depends on the PMU.
  TierNeed tier() const {
    if (is_on_a_cgroup()) return {Tier::kSystem, "a cgroup"};
    return is_cpu_wide() ? TierNeed(Tier::kSystem, "a CPU-wide event") : kSafeAnywhere;
  }
  std::string lack(const Machine& machine) const {
    return is_on_a_cgroup() ? lack_of_cgroup(machine) : "";
  }

  bool has_flag(uint64_t flag) const { return (flags.value_or(0) & flag) != 0; }
  bool is_on_a_cgroup() const { return target == kCgroup || target == kInnerCgroup; }
  bool is_cpu_wide() const {
    return has_flag(PERF_FLAG_PID_CGROUP) || is_on_a_cgroup() || (target == kEveryTask && cpu);
  }
  // perf_event_open's arguments.
  int cpu_argument() const { return cpu ? static_cast<int>(*cpu) : -1; }
  uint64_t flags_for_target() const { return is_on_a_cgroup() ? PERF_FLAG_PID_CGROUP : 0; }
};

struct Close {
  EventRef event;

  static constexpr Syntax kSyntax{.name = "close", .fields = {subject<&Close::event>()}};
  static TierNeed tier() { return kSafeAnywhere; }
};

struct Read {
  EventRef event;
  Number bytes;

  static constexpr Syntax kSyntax{
      .name = "read",
      .fields = {subject<&Read::event>(),
                 option<&Read::bytes>("bytes", {.largest = PMUCHECK_RUN_MAX_BYTES})}};
  static TierNeed tier() { return kSafeAnywhere; }

  uint64_t room() const { return bytes && *bytes < kLongestRead ? *bytes : kLongestRead; }
};

// Opens disabled copies until one is refused.
struct Crowd {
  EventRef event;
  bool in_group = false;
  Number read_format;

  static constexpr Syntax kSyntax{
      .name = "crowd",
      .fields = {subject<&Crowd::event>(), option<&Crowd::in_group>("group"),
                 option<&Crowd::read_format>("format", {.largest = PERF_FORMAT_MAX - 1})}};
  static TierNeed tier() { return {Tier::kDisruptive, "opening events until none is left"}; }
};

using EventFamily = std::variant<Open, Close, Read, Crowd>;

}  // namespace op
}  // namespace pmucheck
