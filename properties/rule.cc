#include "properties/rule.h"

#include <algorithm>

#include "properties/run.h"

namespace pmucheck {

bool Rule::can_apply_to(const Machine& machine) const {
  const bool has_trace = std::ranges::any_of(machine.pmus, &Pmu::is_trace);
  if (!pmu.empty()) return machine.find_pmu(pmu) != nullptr;
  switch (needs) {
    case Needs::kTracePmu:
      return has_trace;
    case Needs::kTraceAndCorePmus:
      return has_trace && machine.find_pmu("core") != nullptr;
    case Needs::kModel:
      return machine.models_take_requests;
    case Needs::kGuest:
      return machine.emulated;
    case Needs::kLab:
      return machine.has_models;
    default:
      return true;
  }
}

bool Verdict::expect(const Subject& subject, std::string_view clause, const Operand& left,
                     Relation relation, const Operand& right) {
  if (!applied_to.contains(subject.pmu)) applied_to.emplace(subject.pmu);
  if (holds(left.value, relation, right.value)) return true;
  violate(subject, clause, {left, relation, {right}});
  return false;
}

bool Verdict::expect_errno(const Subject& subject, std::string_view clause, int step, int error,
                           const Errnos& allowed) {
  applied_to.emplace(subject.pmu);
  if (std::ranges::count(allowed, error) != 0) return true;
  Witness witness{{"the result", error, step, true}};
  for (const int choice : std::set(allowed.begin(), allowed.end()))
    witness.right.push_back({.value = choice, .is_errno = true});
  violate(subject, clause, std::move(witness));
  return false;
}

void Verdict::violate(const Subject& subject, std::string_view clause, Witness witness) {
  applied_to.emplace(subject.pmu);
  for (const Violation& earlier : violations) {
    if (earlier.clause == clause && earlier.pmu == subject.pmu) return;
  }
  violations.push_back({std::string(rule.id), std::string(clause), std::string(subject.pmu),
                        std::string(subject.event), std::move(witness)});
}

void check_outcomes(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    const Prediction& prediction = moment.prediction;
    const int error = moment.result->error;
    const bool is_excused = error != 0 && (prediction.uncertain || moment.result->fault_injected ||
                                           std::ranges::count(prediction.excused, error) != 0);
    Errnos allowed;
    for (const Prediction::Defect& defect : prediction.defects) allowed.push_back(defect.error);
    if (!moment.result->ran || (is_excused && std::ranges::count(allowed, error) == 0)) continue;
    const auto expect = [&](std::string_view clause, const Errnos& errors) {
      const EventState event =
          moment.event != kNone ? run.event(moment.event) : moment.before->describe(*moment.step);
      verdict.expect_errno(event, clause, moment.index, error, errors);
    };
    for (const Prediction::Defect& defect : prediction.defects) {
      if (defect.rule == verdict.rule.id) expect(defect.clause, allowed);
    }
    if (allowed.empty() && prediction.success_rule == verdict.rule.id)
      expect("valid-call-refused", {0});
  }
}

}  // namespace pmucheck
