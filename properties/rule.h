#pragma once

#include <set>
#include <span>

#include "properties/prediction.h"
#include "transcript/violation.h"

namespace pmucheck {

class Run;
class Verdict;

struct Rule {
  // What a machine must have for the rule to apply there.
  enum class Needs { kNothing, kTracePmu, kTraceAndCorePmus, kModel, kGuest, kLab };

  std::string_view id;
  std::string_view statement;
  std::string_view exceptions;
  std::string_view source;  // Kernel functions.
  void (*check)(const Run&, Verdict&) = nullptr;
  Needs needs = Needs::kNothing;
  std::string_view pmu;  // The one kind that it is about, if any.
  // A violation leaves the event in a state about which later rules can say nothing.
  bool spoils = false;
  // A violation may leave the whole kernel so, and a guest is then replaced.
  bool spoils_kernel = false;
  // It is about the perf core, so which sink or area it was seen with is left out of signatures.
  bool holds_for_any_buffer = false;
  // On a shared machine another process can fake a violation, so there it must repeat.
  bool disturbable = false;

  bool can_apply_to(const Machine& machine) const;
};

// Every rule, sorted by id.
std::span<const Rule* const> all_rules();
const Rule* find_rule(std::string_view id);
// Whether a real kernel has broken it, stock or edited, and not only a doctored transcript.
bool has_caught_a_kernel(const Rule& rule);

inline Operand seen(std::string_view name, uint64_t value, int step = kNoStep) {
  return {name, static_cast<int64_t>(value), step};
}

inline Operand constant(uint64_t value, std::string_view name = {}) {
  return seen(name, value);
}

// Collects one rule's answer. A rule that expects nothing did not apply.
class Verdict {
 public:
  // Whom an expectation concerns.
  struct Subject {
    Subject(const EventState& event) : pmu(event.kind()), event(event.name) {}
    explicit Subject(std::string_view pmu = "kernel") : pmu(pmu) {}

    std::string_view pmu;
    std::string_view event;
  };

  explicit Verdict(const Rule& rule) : rule(rule) {}

  // Each gives whether it held. The clause becomes part of the signature.
  bool expect(const Subject& subject, std::string_view clause, const Operand& left,
              Relation relation, const Operand& right);
  bool expect_equal(const Subject& subject, std::string_view clause, const Operand& left,
                    const Operand& right) {
    return expect(subject, clause, left, Relation::kOneOf, right);
  }
  bool expect_errno(const Subject& subject, std::string_view clause, int step, int error,
                    const Errnos& allowed);
  void violate(const Subject& subject, std::string_view clause, Witness witness);

  const Rule& rule;
  std::set<std::string, std::less<>> applied_to;  // Kinds of PMU.
  std::vector<Violation> violations;              // The first of each signature.
};

// The check of every rule that is only about which calls succeed: see predict().
void check_outcomes(const Run& run, Verdict& verdict);

}  // namespace pmucheck
