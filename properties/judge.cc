#include "properties/judge.h"

#include <algorithm>

#include "properties/consequences.h"
#include "properties/known/former_signatures.h"
#include "properties/known/triage.h"
#include "properties/reconcile.h"
#include "properties/tracer.h"

namespace pmucheck {

namespace {

// Whether a rule could have had a say about the steps that were not judged.
bool misses_later_steps(const Rule& rule, const Timeline& timeline) {
  const auto is_its_subject = [&](const EventState& event) {
    return rule.pmu.empty() ? !rule.is_about_trace() || event.is_trace() : event.is_of(rule.pmu);
  };
  return !rule.needs_no_order && rule.can_apply_to(timeline.run.machine) &&
         std::ranges::any_of(timeline.final_state().events, is_its_subject);
}

void apply(const Rule& rule, const Timeline& timeline, Judgement& judgement) {
  const Run& run = timeline.run;
  Verdict verdict(rule);
  rule.check(run, verdict);
  if (!run.why_cut_short.empty())
    verdict.abstains(misses_later_steps(rule, timeline), run.why_cut_short);
  // A target that was lost has not said who its agent was, or where the workload.
  const bool is_lost =
      run.transcript.ending != Ending::kFinished && !rule.id.starts_with("kernel.");
  for (Violation& violation : verdict.violations) {
    if (!verdict.abstains(is_lost && !violation.witness.left.is_errno,
                          "the target was lost before the run ended"))
      judgement.violations.push_back(std::move(violation));
  }
  for (const std::string& pmu : verdict.applied_to) judgement.applied.emplace_back(&rule, pmu);
  for (const std::string_view reason : verdict.doubts)
    judgement.abstentions.push_back({&rule, reason});
}

void complete_signature(const Timeline& timeline, Violation& violation) {
  const State& state = timeline.run.final_state();
  const int event = state.find(violation.event);
  const std::string route = event != kNone && depends_on_its_route(violation)
                                ? find_tracer(violation.pmu)->route(state.events[event], state)
                                : "";
  add_former_signatures(timeline, route, violation);
  violation.clause += route;
}

void merge_repeats(std::vector<Violation>& violations) {
  std::vector<Violation> merged;
  for (Violation& violation : violations) {
    const auto first = std::ranges::find_if(merged, [&](const Violation& earlier) {
      return earlier.signature() == violation.signature() && earlier.suspects == violation.suspects;
    });
    if (first == merged.end()) {
      merged.push_back(std::move(violation));
      continue;
    }
    for (std::string& consequence : violation.consequences) {
      if (std::ranges::count(first->consequences, consequence) == 0)
        first->consequences.push_back(std::move(consequence));
    }
  }
  violations = std::move(merged);
}

void note_opens_and_faults(const Timeline& timeline, Judgement& judgement) {
  const Run& run = timeline.run;
  judgement.has_opened_an_event = !timeline.final_state().events.empty();
  for (const Moment& moment : run.moments) {
    const Step* open = run.program.definition_of(moment.step->subject());
    const auto kind = [&] {
      return std::string(open != nullptr && open->is<op::Open>()
                             ? moment.before->describe(*open).kind()
                             : "kernel");
    };
    if (moment.result->fault_injected) {
      judgement.faults.push_back(kind());
    } else if (moment.did<op::Open>()) {
      judgement.openings.push_back({std::string(run.event(moment.event).kind())});
    } else if (moment.step->is<op::Open>() && moment.result->ran &&
               moment.prediction.refusals.empty() && !moment.step->expected.error) {
      judgement.openings.push_back({kind(), moment.result->error});
    }
  }
}

Judgement judge_in_order(const Machine& machine, const Program& program,
                         const Transcript& transcript, const std::vector<int>& races = {}) {
  Judgement judgement;
  Run run(machine, program, transcript);
  run.races = races;
  const Timeline timeline(run);
  for (const Rule* rule : all_rules()) apply(*rule, timeline, judgement);
  for (Violation& violation : judgement.violations) complete_signature(timeline, violation);
  judgement.triggered = name_suspects(timeline, judgement.violations);
  relate_consequences(judgement.violations);
  merge_repeats(judgement.violations);
  judgement.aux_head_moved = std::ranges::any_of(run.areas, &AreaHistory::head_moved);
  note_opens_and_faults(timeline, judgement);
  judgement.listings = std::move(run.listings);
  return judgement;
}

}  // namespace

const Violation* Judgement::find(std::string_view signature) const {
  auto found = std::ranges::find(violations, signature, &Violation::signature);
  if (found == violations.end())
    found = std::ranges::find_if(
        violations, [&](const Violation& violation) { return violation.is_called(signature); });
  return found == violations.end() ? nullptr : &*found;
}

int Judgement::never_opened() const {
  return has_opened_an_event || openings.empty() ? 0 : openings.front().error;
}

bool Judgement::has_applied(std::string_view rule) const {
  return std::ranges::any_of(applied,
                             [rule](const auto& entry) { return entry.first->id == rule; });
}

Judgement judge(const Machine& machine, const Program& program, const Transcript& transcript) {
  if (transcript.ending == Ending::kRefused) return {};
  const std::vector<Ordering> orderings = orderings_of(program, transcript);
  if (orderings.empty()) return judge_in_order(machine, program, transcript);
  std::vector<Judgement> judgements;
  for (const Ordering& ordering : orderings) {
    Judgement judgement =
        judge_in_order(machine, ordering.program, ordering.transcript, ordering.races);
    if (judgement.violations.empty()) return judgement;
    judgements.push_back(std::move(judgement));
  }
  return reconcile(program, orderings, std::move(judgements));
}

}  // namespace pmucheck
