#pragma once

#include <bit>
#include <variant>

#include "program/syntax.h"

// A second cgroup, inside the usual one, and moving processes among them.
namespace pmucheck::op {

constexpr TierNeed kChangesCgroups{Tier::kDisruptive, "changing cgroups"};

struct MakeCgroup {
  static constexpr Syntax kSyntax{.name = "make-cgroup"};
  static TierNeed tier() { return kChangesCgroups; }
  static std::string lack(const Machine& machine) { return lack_of_cgroup(machine); }
};

struct RemoveCgroup {
  static constexpr Syntax kSyntax{.name = "remove-cgroup"};
  static TierNeed tier() { return kChangesCgroups; }
  static std::string lack(const Machine& machine) { return lack_of_cgroup(machine); }
};

struct Enter {
  enum Place { kRoot = 1, kOuter = 2, kInner = 4 };

  ActorRef actor;
  uint64_t place = kOuter;

  static constexpr std::string_view kPlaces[] = {"root", "outer", "inner"};
  static constexpr Syntax kSyntax{
      .name = "enter",
      .fields = {subject<&Enter::actor>(),
                 option<&Enter::place>("cgroup",
                                       {.largest = kInner, .bits = kPlaces, .is_choice = true})}};
  static TierNeed tier() { return kChangesCgroups; }
  static std::string lack(const Machine& machine) { return lack_of_cgroup(machine); }

  int depth() const { return std::countr_zero(place); }
  std::string members_file() const {
    const std::string directories[] = {kCgroupDirectory + "/..", kCgroupDirectory,
                                       kInnerCgroupDirectory};
    return directories[depth()] + "/cgroup.procs";
  }
};

using CgroupFamily = std::variant<MakeCgroup, RemoveCgroup, Enter>;

}  // namespace pmucheck::op
