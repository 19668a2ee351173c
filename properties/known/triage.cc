#include "properties/known/triage.h"

#include "properties/scenario.h"
#include "properties/state/orderings.h"

namespace pmucheck {
namespace {

bool precedes(const Trigger& trigger, const Violation& violation) {
  return violation.step() == kNoStep || trigger.step <= violation.step();
}

bool can_explain(const Trigger& trigger, const Violation& violation, const Timeline& timeline) {
  const auto is_concerned = [&](int victim) {
    const EventState& event = timeline.event(victim);
    if (!violation.event.empty()) return violation.event == event.name;
    return violation.pmu == "kernel" || event.is_of(violation.pmu);
  };
  return precedes(trigger, violation) &&
         (trigger.victims.empty() || std::ranges::any_of(trigger.victims, is_concerned));
}

void take_out(const Run& run, const Violation& violation, std::span<const Defect* const> defects,
              Rewrite& rewrite) {
  const Timeline timeline(run);
  for (const Defect* defect : defects) {
    const Triggers triggers = defect->triggers_in(timeline);
    const auto explains_it = [&](const Trigger& trigger) {
      return can_explain(trigger, violation, timeline);
    };
    // A consequence has its cause's suspects, whose triggers may name another event.
    const bool is_direct = defect->fits(violation) && std::ranges::any_of(triggers, explains_it);
    for (const Trigger& trigger : triggers) {
      if (is_direct ? explains_it(trigger) : precedes(trigger, violation))
        defect->take_out(timeline, trigger, rewrite);
    }
  }
}

}  // namespace

KnownDefects::KnownDefects(const Machine& machine) {
  for (const Defect* defect : all_defects()) {
    if (defect->may_be_in(machine)) defects_.push_back(defect);
  }
}

std::vector<const Defect*> KnownDefects::among(const std::vector<std::string>& ids) const {
  std::vector<const Defect*> found;
  for (const std::string& id : ids) {
    if (const Defect* defect = find_defect(id); defect != nullptr && has(*defect))
      found.push_back(defect);
  }
  return found;
}

std::vector<const Defect*> KnownDefects::suspects_of(const Violation& violation) const {
  return among(violation.suspects);
}

std::vector<const Defect*> KnownDefects::suspects_to_try(const Violation& violation) const {
  std::vector<std::string> ids = violation.suspects;
  ids.insert(ids.end(), violation.unproven_suspects.begin(), violation.unproven_suspects.end());
  return among(ids);
}

Program KnownDefects::steer_around(const Machine& machine, Program program, uint64_t chance) const {
  constexpr uint64_t kOneKeptIn = 10;
  if (defects_.empty() || chance % kOneKeptIn == 0) return program;
  // With no step reported, the timeline is the predicted one.
  const Transcript nothing{.ending = Ending::kTargetDied};
  const Run run(machine, program, nothing);
  const Timeline timeline(run);
  std::optional<Rewrite> rewrite;
  for (const Defect* defect : defects_) {
    if (!defect->is_avoided) continue;
    for (const Trigger& trigger : defect->triggers_in(timeline))
      defect->take_out(timeline, trigger, rewrite ? *rewrite : rewrite.emplace(program));
  }
  return rewrite ? rewrite->result() : program;
}

std::vector<const Defect*> name_suspects(const Timeline& timeline,
                                         std::vector<Violation>& violations) {
  std::vector<const Defect*> triggered;
  for (const Defect* defect : all_defects()) {
    const Triggers triggers = defect->triggers_in(timeline);
    if (triggers.empty()) continue;
    triggered.push_back(defect);
    for (Violation& violation : violations) {
      const Symptom* symptom = defect->symptom_of(violation);
      if (symptom == nullptr) continue;
      const auto trigger = std::ranges::find_if(triggers, [&](const Trigger& candidate) {
        return can_explain(candidate, violation, timeline) &&
               (!symptom->needs_race || timeline.is_in_race(candidate.step));
      });
      if (trigger == triggers.end()) continue;
      // A death in the defect's own function shows by itself that the trigger ran.
      const bool is_proven = timeline.has_reached(trigger->step) || symptom->clause != "*";
      (is_proven ? violation.suspects : violation.unproven_suspects).emplace_back(defect->id);
    }
  }
  return triggered;
}

Program without_triggers(const Machine& machine, const Program& program,
                         const Transcript& transcript, const Violation& violation,
                         std::span<const Defect* const> defects) {
  Rewrite rewrite(program);
  const std::vector<Ordering> orderings = orderings_of(program, transcript);
  if (orderings.empty())
    take_out(Run(machine, program, transcript, Run::Traces::kLeftAlone), violation, defects,
             rewrite);
  for (const Ordering& ordering : orderings) {
    Violation renumbered = violation;
    if (const int step = violation.step(); step != kNoStep)
      renumbered.witness.left.step = std::max(step, ordering.places[step]);
    rewrite.go_by(ordering.places);
    Run run(machine, ordering.program, ordering.transcript, Run::Traces::kLeftAlone);
    run.races = ordering.races;
    take_out(run, renumbered, defects, rewrite);
  }
  return rewrite.result();
}

std::optional<Program> fix_probe(const Defect& defect, const Machine& machine) {
  const auto steps = defect.probe != nullptr ? defect.probe(machine) : std::nullopt;
  if (!steps) return std::nullopt;
  return parse_own_program(*steps, defect.id);
}

bool shows_fix(const Defect& defect, const Judgement& of_probe) {
  const std::string_view rule = defect.symptoms.front().rule;
  return of_probe.has_applied(rule) &&
         std::ranges::count(of_probe.violations, rule, &Violation::rule) == 0;
}

}  // namespace pmucheck
