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

// How the samples in an event's rings came to be written, where that takes other code.
std::string circumstances_of_samples(const Run& run, int index) {
  const auto shares_occurrences = [&](int writer) {
    const EventState& event = run.event(writer);
    const auto is_sampler = [&](const EventState& other) {
      return other.is_software(event.attr.config) && other.attr.sample_period != 0;
    };
    return is_sampler(event) && !event.is_clock() &&
           std::ranges::count_if(run.final_state().events, is_sampler) > 1;
  };
  const auto dumps_stack = [&](const RingHistory& ring, uint32_t least, uint32_t most) {
    return std::ranges::any_of(ring.writers, [&](int writer) {
      const Attr& attr = run.event(writer).attr;
      return attr.sample_period != 0 && (attr.sample_type & PERF_SAMPLE_STACK_USER) != 0 &&
             attr.sample_stack_user >= least && attr.sample_stack_user <= most;
    });
  };
  for (const RingHistory& ring : run.rings) {
    if (std::ranges::count(ring.writers, index) == 0) continue;
    if (std::ranges::any_of(ring.writers, shares_occurrences)) return "-beside-another-sampler";
    if (dumps_stack(ring, 0, 0)) return "-with-empty-stack";
    if (dumps_stack(ring, 63 << 10, 64 << 10)) return "-with-largest-stack";
  }
  return "";
}

bool has_failed_aux_sibling(const Run& run) {
  return std::ranges::any_of(run.moments, [](const Moment& moment) {
    return moment.step->op == Op::kOpen && moment.result->fault_injected &&
           moment.result->error != 0 && moment.before->describe(*moment.step).needs_aux_leader();
  });
}

void narrow(const Run& run, Violation& violation) {
  if (!violation.rule.starts_with("kernel.") && has_failed_aux_sibling(run))
    violation.clause += "-after-failed-aux-sibling";
  const bool is_about_records =
      !violation.witness.left.is_errno &&
      std::ranges::any_of(std::array{"rec.", "data.", "aux.record"},
                          [&](const char* topic) { return violation.rule.starts_with(topic); });
  if (const int event = run.final_state().find(violation.event); is_about_records && event != kNone)
    violation.clause += circumstances_of_samples(run, event);
  const Driver* driver = find_driver(violation.pmu);
  const Rule& rule = *find_rule(violation.rule);
  const bool is_about_a_buffer =
      ((rule.needs != Rule::Needs::kNothing && rule.needs <= Rule::Needs::kModel) ||
       !rule.pmu.empty()) &&
      !rule.holds_for_any_buffer && !violation.witness.left.is_errno;
  if (driver == nullptr || !is_about_a_buffer) return;
  const int event = run.final_state().find(violation.event);
  if (event != kNone)
    violation.clause += driver->circumstances(run.event(event), run.final_state());
  const auto survived_a_fault = [&](const Moment& moment) {
    return moment.did(Op::kMapAux) && moment.result->fault_injected &&
           moment.step->name == violation.event;
  };
  if (std::ranges::any_of(run.moments, survived_a_fault))
    violation.clause += "-in-area-after-fault";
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
