#pragma once

#include <variant>

#include "program/syntax.h"

// BPF programs of a few instructions, which run when their event overflows or fires.
namespace pmucheck::op {

constexpr TierNeed kUsesBpf{Tier::kDisruptive, "BPF"};

inline std::string lack_of_bpf(const Machine& machine) {
  return machine.has_bpf ? "" : "the kernel has no BPF for events";
}

// Loads a program, and leaves it to the event.
struct SetBpf {
  enum Deed { kPass = 1, kDrop = 2, kRead = 4, kMistyped = 8 };

  EventRef event;
  uint64_t does = kPass;
  bool link = false;  // Rather than the ioctl, so that it can be detached.

  static constexpr std::string_view kDeeds[] = {"pass", "drop", "read", "mistyped"};
  static constexpr Syntax kSyntax{
      .name = "set-bpf",
      .is_ioctl = true,
      .fields = {
          subject<&SetBpf::event>(),
          option<&SetBpf::does>("does", {.largest = kMistyped, .bits = kDeeds, .is_choice = true}),
          option<&SetBpf::link>("link")}};
  static TierNeed tier() { return kUsesBpf; }
  static std::string lack(const Machine& machine) { return lack_of_bpf(machine); }

  std::vector<uint64_t> instructions() const;
  // A BPF_PROG_TYPE_*, for an event of that PMU.
  uint32_t type_for(std::string_view pmu) const;
  bool suits(std::string_view pmu) const;
};

struct QueryBpf {
  EventRef event;

  static constexpr Syntax kSyntax{
      .name = "query-bpf", .is_ioctl = true, .fields = {subject<&QueryBpf::event>()}};
  static TierNeed tier() { return kUsesBpf; }
  static std::string lack(const Machine& machine) { return lack_of_bpf(machine); }
};

// Closes the link.
struct DetachBpf {
  EventRef event;

  static constexpr Syntax kSyntax{.name = "detach-bpf", .fields = {subject<&DetachBpf::event>()}};
  static TierNeed tier() { return kUsesBpf; }
  static std::string lack(const Machine& machine) { return lack_of_bpf(machine); }
};

using BpfFamily = std::variant<SetBpf, QueryBpf, DetachBpf>;

}  // namespace pmucheck::op
