#include "properties/rule.h"

#include <algorithm>

#include "properties/driver.h"
#include "properties/state/run.h"

namespace pmucheck {

bool Rule::is_about_trace() const {
  return find_tracer(pmu) != nullptr || needs == Needs::kTracePmu ||
         needs == Needs::kTraceAndCorePmus || needs == Needs::kModel;
}

bool Rule::can_apply_to(const Machine& machine) const {
  const bool has_trace = std::ranges::any_of(machine.pmus, &Pmu::is_trace);
  if (!pmu.empty()) return machine.find_pmu(pmu) != nullptr;
  switch (needs) {
    case Needs::kTracePmu:
      return has_trace;
    case Needs::kTraceAndCorePmus:
      return has_trace && std::ranges::any_of(machine.pmus, &Pmu::is_core);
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

bool depends_on_its_route(const Violation& violation) {
  const Rule& rule = *find_rule(violation.rule);
  return find_tracer(violation.pmu) != nullptr && rule.is_about_trace() &&
         !rule.holds_for_any_buffer && !violation.witness.left.is_errno;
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
  Witness witness{seen_errno(error, step)};
  for (const int choice : std::set(allowed.begin(), allowed.end()))
    witness.right.push_back({.value = choice, .is_errno = true});
  violate(subject, clause, std::move(witness));
  return false;
}

void Verdict::violate(const Subject& subject, std::string_view clause, Witness witness) {
  applied_to.emplace(subject.pmu);
  for (const Violation& earlier : violations) {
    if (earlier.clause == clause && earlier.pmu == subject.pmu && earlier.event == subject.event)
      return;
  }
  violations.push_back({std::string(rule.id), std::string(clause), std::string(subject.pmu),
                        std::string(subject.event), std::move(witness), rule.severity});
}

bool Verdict::abstains(bool in_doubt, std::string_view reason) {
  if (in_doubt) doubts.insert(reason);
  return in_doubt;
}

void for_each_own_area(const Run& run, const Verdict& verdict,
                       const std::function<void(const AreaHistory&, const EventState&)>& use) {
  for (const AreaHistory& area : run.areas) {
    if (verdict.is_about(run.owner_of(area))) use(area, run.owner_of(area));
  }
}

void check_outcomes(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    const Prediction& prediction = moment.prediction;
    const int error = moment.result->error;
    const auto is_its = [&](const Prediction::Refusal& refusal) {
      return refusal.rule == verdict.rule.id;
    };
    const bool has_a_say = prediction.refusals.empty()
                               ? prediction.success_rule == verdict.rule.id
                               : std::ranges::any_of(prediction.refusals, is_its);
    if (!moment.result->ran || !has_a_say || moment.step->expected.error) continue;
    Errnos allowed;
    for (const Prediction::Refusal& refusal : prediction.refusals) allowed.push_back(refusal.error);
    const bool is_unforeseen = error != 0 && std::ranges::count(allowed, error) == 0;
    // partial.alloc-failure judges what an injected fault gives.
    if ((is_unforeseen && moment.result->fault_injected) ||
        verdict.abstains(is_unforeseen && std::ranges::count(prediction.excused, error) != 0,
                         "a call failed with an errno that some kernels or machines may give"))
      continue;
    const auto expect = [&](std::string_view clause, const Errnos& errors) {
      std::optional<EventState> event;
      if (moment.event != kNone) event = run.event(moment.event);
      if (!event && moment.step->is<op::Open>()) event = moment.before->describe(*moment.step);
      verdict.expect_errno(event ? Verdict::Subject(*event) : Verdict::Subject(), clause,
                           moment.index, error, errors);
    };
    for (const Prediction::Refusal& refusal : prediction.refusals) {
      if (is_its(refusal)) expect(refusal.clause, allowed);
    }
    if (allowed.empty()) expect("valid-call-refused", {0});
    if (error == 0 && moment.event != kNone && moment.step->syntax().is_ioctl &&
        !moment.step->is<op::SetBpf>())
      verdict.expect_equal(run.event(moment.event), "not-zero",
                           seen("what the ioctl returned", moment.result->result, moment.index),
                           constant(0));
  }
}

}  // namespace pmucheck
