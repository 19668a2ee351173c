#pragma once

#include <variant>

#include "abi/model_abi.h"
#include "program/constants.h"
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

using ActivityFamily = std::variant<Work, Sleep, Touch, Rename>;

}  // namespace pmucheck::op
