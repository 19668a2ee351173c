#include "properties/judge.h"

#include <algorithm>

#include "properties/attribution.h"

namespace pmucheck {

const Violation* Judgement::find(std::string_view signature) const {
  const auto found = std::ranges::find(violations, signature, &Violation::signature);
  return found == violations.end() ? nullptr : &*found;
}

bool Judgement::has_applied(std::string_view rule) const {
  return std::ranges::any_of(applied,
                             [rule](const auto& entry) { return entry.first->id == rule; });
}

Judgement judge(const Machine& machine, const Program& program, const Transcript& transcript) {
  Judgement judgement;
  if (transcript.ending == Ending::kRefused) return judgement;
  const Run run(machine, program, transcript);
  for (const Rule* rule : all_rules()) {
    Verdict verdict(*rule);
    rule->check(run, verdict);
    for (const std::string& pmu : verdict.applied_to) judgement.applied.emplace_back(rule, pmu);
    std::ranges::move(verdict.violations, std::back_inserter(judgement.violations));
  }
  // A target that was lost has not said who its agent was, or where the workload.
  std::erase_if(judgement.violations, [&](const Violation& violation) {
    return transcript.ending != Ending::kFinished && !violation.rule.starts_with("kernel.") &&
           !violation.witness.left.is_errno;
  });
  attribute(run, judgement.violations);
  judgement.aux_head_moved = std::ranges::any_of(run.areas, &AreaHistory::head_moved);
  for (const Moment& moment : run.moments) {
    if (!moment.result->fault_injected) continue;
    const Step* open = program.definition_of(moment.step->name);
    judgement.faults.emplace_back(open != nullptr && open->op == Op::kOpen
                                      ? moment.before->describe(*open).kind()
                                      : "kernel");
  }
  return judgement;
}

}  // namespace pmucheck
