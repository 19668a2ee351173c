#pragma once

#include <algorithm>
#include <bit>
#include <variant>

#include "abi/model_abi.h"
#include "program/constants.h"
#include "program/library.h"
#include "program/syntax.h"

// What a task does for events to count.
namespace pmucheck::op {

inline TierNeed tier_for_loops(Number loops) {
  return loops > kSafeLoops ? TierNeed(Tier::kDisruptive, "so long a workload") : kSafeAnywhere;
}

constexpr FieldValues kFunctionValues{.largest = PMUCHECK_WORK_FUNCTIONS - 1};
constexpr FieldValues kLoopValues{.least = 1, .largest = PMUCHECK_RUN_MAX_LOOPS};

struct Work {
  Number function;
  Number loops;
  Number bytes;
  Number effects;  // PMUCHECK_EFFECT_*.
  bool needs_model = false;

  static constexpr std::string_view kEffects[] = {"lose", "collide", "fault", "late", "long"};
  static constexpr Syntax kSyntax{
      .name = "work",
      .works_in_any_process = true,
      .fields = {option<&Work::function>("function", kFunctionValues),
                 option<&Work::loops>("loops", kLoopValues),
                 option<&Work::bytes>("bytes", {.least = 1, .largest = PMUCHECK_RUN_MAX_BYTES}),
                 option<&Work::effects>("effect", {.largest = 31, .bits = kEffects}),
                 option<&Work::needs_model>("model")}};
  TierNeed tier() const { return tier_for_loops(loops); }
  std::string_view objection() const {
    if (loops && bytes) return "give 'loops' or 'bytes', not both";
    if (effects && !needs_model)
      return "only a model can be asked for an effect; add the word 'model'";
    return "";
  }
  std::string lack(const Machine& machine) const {
    return needs_model && !machine.models_take_requests ? "it needs a model that takes requests"
                                                        : "";
  }

  // Where there is one, a model is then told of the work, and the CPU does not run it.
  bool suits_a_model() const { return bytes || effects; }
  bool has_effect(uint64_t effect) const { return (effects.value_or(0) & effect) != 0; }
};

struct Sleep {
  static constexpr Syntax kSyntax{.name = "sleep", .works_in_any_process = true};
  static TierNeed tier() { return kSafeAnywhere; }
};

// Maps, faults in and unmaps fresh pages.
struct Touch {
  Number pages;
  bool code = false;

  static constexpr Syntax kSyntax{
      .name = "touch",
      .works_in_any_process = true,
      .fields = {option<&Touch::pages>("pages", {.least = 1, .largest = 64}),
                 option<&Touch::code>("code")}};
  static TierNeed tier() { return kSafeAnywhere; }

  uint64_t page_count() const { return pages.value_or(1); }
};

struct Rename {
  static constexpr Syntax kSyntax{.name = "rename", .works_in_any_process = true};
  static TierNeed tier() { return kSafeAnywhere; }
};

// Lets ticks, timers and deferred work happen.
struct Linger {
  uint64_t ms = 1;
  bool spinning = false;

  static constexpr Syntax kSyntax{
      .name = "linger",
      .works_in_any_process = true,
      .fields = {option<&Linger::ms>("ms", {.least = 1, .largest = 5000}),
                 option<&Linger::spinning>("spinning")}};
  TierNeed tier() const {
    return ms > kSafeLingerMs ? TierNeed(Tier::kDisruptive, "so long a wait") : kSafeAnywhere;
  }
};

// Maps the library, unless the process has kept it, and calls into it.
struct Call {
  enum Entry { kPlain = 1, kTail = 2, kNested = 4, kRelative = 8, kForking = 16, kEscaping = 32 };

  Number entry;
  Number times;
  bool overlay = false;
  bool keep = false;

  static constexpr std::string_view kEntries[] = {"plain",    "tail",    "nested",
                                                  "relative", "forking", "escaping"};
  static constexpr Syntax kSyntax{
      .name = "call",
      .works_in_any_process = true,
      .fields = {option<&Call::entry>("entry",
                                      {.largest = kEscaping, .bits = kEntries, .is_choice = true}),
                 option<&Call::times>("times", {.least = 1, .largest = 64}),
                 option<&Call::overlay>("overlay"), option<&Call::keep>("keep")}};
  static TierNeed tier() { return kSafeAnywhere; }
  std::string lack(const Machine& machine) const { return overlay ? lack_of_overlay(machine) : ""; }

  LibraryFunction function() const {
    return std::min(static_cast<LibraryFunction>(std::countr_zero(entry.value_or(kPlain))),
                    LibraryFunction::kCalling);
  }
};

// Gives the thread a UTS namespace of its own.
struct Unshare {
  static constexpr Syntax kSyntax{.name = "unshare", .works_in_any_process = true};
  static TierNeed tier() { return {Tier::kDisruptive, "making a namespace"}; }
};

// Has io_uring start a thread in this process, which runs only in the kernel.
struct Offload {
  static constexpr Syntax kSyntax{.name = "offload", .works_in_any_process = true};
  static TierNeed tier() { return {Tier::kDisruptive, "starting a kernel worker"}; }
};

using ActivityFamily = std::variant<Work, Sleep, Touch, Rename, Linger, Call, Unshare, Offload>;

}  // namespace pmucheck::op
