// What a program's author says should happen.
#include <algorithm>

#include "properties/rules/topics.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

void expect_count(const Run& run, const Moment& moment, const Verdict::Subject& subject,
                  Verdict& verdict) {
  const Expectation& expected = moment.step->expected;
  const std::vector<Reading>& readings = run.readings[moment.event];
  const auto reading = std::ranges::find(readings, moment.index, &Reading::step);
  if (!verdict.expect_equal(
          subject, "no-count",
          seen("whether the read gave a count", reading != readings.end(), moment.index),
          constant(1)))
    return;
  const Operand count = seen(Observation::kCount, reading->value, moment.index);
  if (reading->value < *expected.least)
    verdict.violate(subject, "count", {count, Relation::kAtLeast, {constant(*expected.least)}});
  if (reading->value > *expected.most)
    verdict.violate(subject, "count", {count, Relation::kAtMost, {constant(*expected.most)}});
}

void check_expectations(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    const Expectation& expected = moment.step->expected;
    if (!expected.is_stated()) continue;
    const Step* open = run.program.definition_of(moment.step->subject());
    std::optional<EventState> event;
    if (open != nullptr && open->is<op::Open>()) event = moment.before->describe(*open);
    const Verdict::Subject subject = event ? Verdict::Subject(*event) : Verdict::Subject();
    if (verdict.expect_equal(
            subject, "step-skipped",
            seen("whether what the step needs was there", moment.result->ran, moment.index),
            constant(1)) &&
        verdict.expect_errno(subject, "result", moment.index, moment.result->error,
                             {static_cast<int>(expected.error.value_or(0))}) &&
        expected.least && moment.event != kNone)
      expect_count(run, moment, subject, verdict);
  }
}

constexpr Rule kRules[] = {
    {.id = "user.expectation",
     .statement =
         "A step with expect= gives that result, and an `expect` step reads a count in its range.",
     .exceptions = "None. A step that is skipped, since its event did not open, fails too. For a "
                   "call with expect=, no "
                   "other rule predicts the result.",
     .source = "anywhere",
     .check = check_expectations,
     .needs_no_order = true},
};

}  // namespace

std::span<const Rule> expectation_rules() {
  return kRules;
}

}  // namespace pmucheck
