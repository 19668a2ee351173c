#include "properties/judge.h"

#include <algorithm>

#include "properties/run.h"

namespace pmucheck {
namespace {

void drop_consequences(std::vector<Violation>& violations) {
  std::map<std::string, int> spoilt_at;
  for (const Violation& violation : violations) {
    if (!find_rule(violation.rule)->spoils || violation.event.empty()) continue;
    int& step = spoilt_at.try_emplace(violation.event, violation.step()).first->second;
    step = std::min(step, violation.step());
  }
  std::erase_if(violations, [&](const Violation& violation) {
    const auto spoilt = spoilt_at.find(violation.event);
    return spoilt != spoilt_at.end() && violation.step() > spoilt->second;
  });
}

}  // namespace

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
  drop_consequences(judgement.violations);
  judgement.aux_head_moved = std::ranges::any_of(run.areas, &AreaHistory::head_moved);
  return judgement;
}

}  // namespace pmucheck
