#include "properties/known/defect.h"

#include <fmt/core.h>

#include "base/text.h"

namespace pmucheck {

const Symptom* Defect::symptom_of(const Violation& violation) const {
  const auto is_of = [&](std::string_view kind) {
    return kind.empty() || matches_glob(kind, violation.pmu) || violation.pmu == "kernel" ||
           violation.pmu == kSystemKind;
  };
  const auto found = std::ranges::find_if(symptoms, [&](const Symptom& symptom) {
    return symptom.rule == violation.rule && matches_glob(symptom.clause, violation.clause) &&
           is_of(pmu) && is_of(symptom.pmu) &&
           violation.witness.left.value >= symptom.least_observed;
  });
  return found == symptoms.end() ? nullptr : &*found;
}

Triggers Defect::triggers_in(const Timeline& timeline) const {
  const auto is_its = [this](const EventState& event) { return matches_glob(pmu, event.kind()); };
  const auto has_its_kind = [this](const Pmu& other) {
    return other.kind.starts_with(cut(pmu, '*').first) && matches_glob(pmu, other.kind);
  };
  if (!pmu.empty() && std::ranges::none_of(timeline.run.machine.pmus, has_its_kind)) return {};
  Triggers triggers = find_triggers(timeline);
  std::erase_if(triggers, [&](const Trigger& trigger) {
    return !pmu.empty() && !trigger.victims.empty() &&
           !is_its(timeline.event(trigger.victims.front()));
  });
  return triggers;
}

bool Defect::may_be_in(const Machine& machine) const {
  const KernelVersion version = version_of(machine);
  return version >= since && (!fixed_in || version < *fixed_in);
}

std::string Defect::versions() const {
  const auto text = [](KernelVersion version) {
    return fmt::format("{}.{}", version.first, version.second);
  };
  if (since == KernelVersion()) return fixed_in ? "before " + text(*fixed_in) : "all";
  return fixed_in ? fmt::format("from {} to before {}", text(since), text(*fixed_in))
                  : text(since) + " and later";
}

std::vector<std::string> Defect::signatures() const {
  std::vector<std::string> globs;
  for (const Symptom& symptom : symptoms)
    globs.push_back(fmt::format("{}:{}:{}", symptom.rule, symptom.clause,
                                symptom.pmu.empty() ? "*" : symptom.pmu));
  return globs;
}

std::span<const Defect* const> all_defects() {
  static const std::vector<const Defect*> kDefects = [] {
    std::vector<const Defect*> defects;
    for (const std::span<const Defect> part :
         {race_defects(), intel_defects(), arm_defects(), coresight_defects(), counter_defects(),
          x86_system_defects(), arm_system_defects(), migration_defects(), perf_core_defects()}) {
      for (const Defect& defect : part) defects.push_back(&defect);
    }
    return defects;
  }();
  return kDefects;
}

const Defect* find_defect(std::string_view id) {
  const auto found = std::ranges::find(all_defects(), id, &Defect::id);
  return found == all_defects().end() ? nullptr : *found;
}

}  // namespace pmucheck
