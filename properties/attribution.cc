#include "properties/attribution.h"

#include <algorithm>
#include <set>

#include "properties/driver.h"

namespace pmucheck {
namespace {

// Trace events of one kind can share a sink, and a model does not know which event it serves.
std::string victim_of(const Violation& violation) {
  return find_driver(violation.pmu) != nullptr ? violation.pmu : violation.event;
}

void drop_consequences(std::vector<Violation>& violations) {
  std::map<std::string, Violation> causes;
  for (const Violation& violation : violations) {
    if (!find_rule(violation.rule)->spoils || victim_of(violation).empty() ||
        violation.step() == kNoStep)
      continue;
    Violation& cause = causes.try_emplace(victim_of(violation), violation).first->second;
    if (violation.step() < cause.step()) cause = violation;
  }
  std::erase_if(violations, [&](const Violation& violation) {
    const auto cause = causes.find(victim_of(violation));
    return cause != causes.end() && violation.step() >= cause->second.step() &&
           violation.signature() != cause->second.signature();
  });
}

bool is_in_later_area(const Run& run, const Violation& violation) {
  return std::ranges::any_of(run.areas, [&](const AreaHistory& area) {
    const EventState& owner = run.owner_of(area);
    const bool concerns_it =
        violation.event.empty() ? violation.pmu == owner.kind() : violation.event == owner.name;
    return concerns_it && !area.is_rings_first && !area.looks.empty() &&
           violation.step() >= area.looks.front().step &&
           violation.step() <= area.looks.back().step + 1;
  });
}

void narrow(const Run& run, Violation& violation) {
  const Driver* driver = find_driver(violation.pmu);
  const Rule& rule = *find_rule(violation.rule);
  const bool is_about_a_buffer = (rule.needs != Rule::Needs::kNothing || !rule.pmu.empty()) &&
                                 !rule.holds_for_any_buffer && !violation.witness.left.is_errno;
  if (driver == nullptr || !is_about_a_buffer) return;
  const int event = run.final_state().find(violation.event);
  if (event != kNone)
    violation.clause += driver->circumstances(run.event(event), run.final_state());
  if (is_in_later_area(run, violation)) violation.clause += "-in-later-area";
}

}  // namespace

void attribute(const Run& run, std::vector<Violation>& violations) {
  drop_consequences(violations);
  for (Violation& violation : violations) narrow(run, violation);
  std::set<std::string> signatures;
  std::erase_if(violations, [&](const Violation& violation) {
    return !signatures.insert(violation.signature()).second;
  });
}

}  // namespace pmucheck
