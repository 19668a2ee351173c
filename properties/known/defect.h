#pragma once

#include <span>

#include "properties/kernel_versions.h"
#include "properties/known/rewrite.h"
#include "properties/known/timeline.h"

namespace pmucheck {

// One place in a run from which a defect can do harm.
struct Trigger {
  int step = 0;
  int culprit = 0;  // The step to change, to take the trigger out.
  Indices victims;  // The events that it can harm. With none, it can harm anything.
};

using Triggers = std::vector<Trigger>;

struct Symptom {
  std::string_view rule;
  std::string_view clause = "*";  // A glob.
  std::string_view pmu;           // If it shows with only one of the defect's PMUs.
  int64_t least_observed = std::numeric_limits<int64_t>::min();
  bool lingers = false;     // Once it has shown, later programs can get the blame for it.
  bool needs_race = false;  // It comes only if the trigger's step was in one.
};

using Symptoms = std::vector<Symptom>;

// What it takes to trigger a defect.
constexpr std::string_view kAnyUser = "any user who may open events";
constexpr std::string_view kKernelWatcher = "CAP_PERFMON, or perf_event_paranoid 1";
constexpr std::string_view kCpuWatcher = "CAP_PERFMON, or perf_event_paranoid 0";
constexpr std::string_view kAdministrator = "root, for a CPU or a device to go";
constexpr std::string_view kFailedAllocation = "a failed allocation";

constexpr std::string_view kNotReported = "not yet reported upstream";

// A kernel defect that has been traced to its source, and that a trial fix made go away. If it is
// not public and can do more than give wrong results, its record says only what triage needs.
struct Defect {
  std::string_view id;
  std::string_view summary;
  Severity severity = Severity::kWrongResult;
  std::string_view privilege = kAnyUser;
  std::string_view status = kNotReported;
  std::string_view pmu;  // Its kind, as a glob, if the defect is in one driver.
  // Set only where an earlier kernel is known to be free of it.
  KernelVersion since;
  std::optional<KernelVersion> fixed_in;

  Symptoms symptoms;
  // Those on another PMU than the defect's are ignored.
  Triggers (*find_triggers)(const Timeline&) = nullptr;
  // By the least change, so that any other bug in the program still shows.
  void (*take_out)(const Timeline&, const Trigger&, Rewrite&) = nullptr;

  // Generators steer around it. Not set where much else could only be tested through its trigger.
  bool is_avoided = false;
  // It can harm later programs without showing in this one.
  bool lingers = false;
  // For a fix that may have been backported: steps that always give its first symptom without it.
  std::optional<std::string> (*probe)(const Machine&) = nullptr;

  // The first that fits, whatever ran.
  const Symptom* symptom_of(const Violation& violation) const;
  bool fits(const Violation& violation) const { return symptom_of(violation) != nullptr; }
  Triggers triggers_in(const Timeline& timeline) const;
  bool may_be_in(const Machine& machine) const;
  std::string versions() const;
  // As globs.
  std::vector<std::string> signatures() const;
};

// Those with the narrowest triggers first.
std::span<const Defect* const> all_defects();
const Defect* find_defect(std::string_view id);

// Parts of all_defects().
std::span<const Defect> arm_defects();
std::span<const Defect> arm_system_defects();
std::span<const Defect> coresight_defects();
std::span<const Defect> counter_defects();
std::span<const Defect> intel_defects();
std::span<const Defect> migration_defects();
std::span<const Defect> perf_core_defects();
std::span<const Defect> race_defects();
std::span<const Defect> x86_system_defects();

}  // namespace pmucheck
