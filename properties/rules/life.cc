// What a driver leaves behind when it goes, and whether it comes back.
#include <algorithm>

#include "base/text.h"
#include "program/text.h"
#include "properties/rules/topics.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

// The kind of PMU that a step takes away or brings back.
std::string_view kind_changed_by(const Step& step, const Machine& machine) {
  for (const StepField& field : step.syntax().own_fields()) {
    if (!step.changes_hardware() || field.type != StepField::Type::kText) continue;
    const std::string& name = field.text(step);
    for (const Pmu& pmu : machine.pmus) {
      const bool carries_its_trace =
          !pmu.sinks.empty() &&
          machine.files.contains(fmt::format("{}/{}/device", kCoreSightDirectory, name));
      if (pmu.name == name || carries_its_trace ||
          (field.name == "module" && owner_of(pmu.name, machine).module == name))
        return pmu.kind;
    }
  }
  return "kernel";
}

void check_calls(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    const Prediction& prediction = moment.prediction;
    const int error = moment.result->error;
    if (!moment.result->ran ||
        !std::holds_alternative<op::DeviceFamily>(moment.step->operation.family()) ||
        moment.result->fault_injected)
      continue;
    const Verdict::Subject subject(kind_changed_by(*moment.step, run.machine));
    if (!prediction.refusals.empty()) {
      verdict.expect_errno(subject, prediction.refusals[0].clause, moment.index, error,
                           {prediction.refusals[0].error});
    } else if (!verdict.abstains(std::ranges::count(prediction.excused, error) != 0,
                                 "the device or module may be in use")) {
      verdict.expect_errno(subject, fmt::format("{}-fails", moment.step->operation_name()),
                           moment.index, error, {0});
    }
  }
}

void expect_all_back(const Run& run, const Census& census, int step, Verdict& verdict) {
  for (const std::string& name : census.missing) {
    const Pmu* pmu = run.machine.find_pmu(name);
    if (pmu == nullptr || std::ranges::count(run.transcript.first_census->missing, name) != 0)
      continue;
    verdict.violate(Verdict::Subject(pmu->kind), "pmu-not-back",
                    {seen("the number of PMUs that are missing", census.missing.size(), step),
                     Relation::kOneOf,
                     {constant(0)},
                     census.missing});
  }
}

void check_return(const Run& run, Verdict& verdict) {
  if (!run.transcript.first_census) return;
  bool has_faulted = false;
  for (const Moment& moment : run.moments) {
    const std::optional<Census>& census = moment.result->census;
    // Such a probe may have done half of its work, and said nothing.
    has_faulted |= moment.result->fault_injected && moment.result->error == 0;
    if (!census || !moment.result->succeeded()) continue;
    const Verdict::Subject subject(kind_changed_by(*moment.step, run.machine));
    if (const auto* unbind = moment.step->as<op::Unbind>();
        unbind != nullptr && run.machine.find_pmu(unbind->device) != nullptr)
      verdict.expect_equal(subject, "pmu-left",
                           seen("whether the PMU has gone",
                                std::ranges::count(census->missing, unbind->device), moment.index),
                           constant(1));
    if (moment.step->runs_probes() && moment.after->has_all_devices() && !has_faulted) {
      verdict.applied_to.emplace(subject.pmu);
      expect_all_back(run, *census, moment.index, verdict);
    }
  }
  if (run.transcript.last_census && run.why_cut_short.empty())
    expect_all_back(run, *run.transcript.last_census, kNoStep, verdict);
}

// Whatever a probe has half done then goes with the next removal.
bool takes_one_thing(const Program& program) {
  std::set<std::string> removals;
  for (const Step& step : program.steps) {
    if (step.is<op::Unbind, op::Remove, op::Unload>())
      removals.insert(to_text(Step{step.operation}));
  }
  return removals.size() == 1;
}

// An area's path is released some time after the area has gone.
bool may_hold_a_path(const State& state) {
  return !state.sysfs.sessions.empty() ||
         std::ranges::any_of(state.areas, [&](const AreaState& area) {
           return state.events[state.rings[area.ring].owner].kind() == "cs_etm";
         });
}

// The first unbind also undoes what the boot did for the device, so the start is no yardstick.
void check_leftovers(const Run& run, Verdict& verdict) {
  std::vector<const Moment*> earlier;
  bool may_be_half_there = false;
  for (const Moment& moment : run.moments) {
    const std::optional<Census>& census = moment.result->census;
    if (!census) continue;
    // Interrupts and devices may come and go with a CPU.
    if (moment.step->is<op::Offline, op::Online, op::Suspend>()) {
      earlier.clear();
      continue;
    }
    may_be_half_there |= moment.step->fail_nth && moment.result->error == 0;
    if (may_be_half_there &&
        !(moment.did<op::Unbind, op::Remove, op::Unload>() && takes_one_thing(run.program)))
      continue;
    const auto is_alike = [&](const Moment* other) {
      return other->after->unbound_devices == moment.after->unbound_devices &&
             other->after->removed_devices == moment.after->removed_devices &&
             other->after->unloaded_modules == moment.after->unloaded_modules;
    };
    const auto before = std::ranges::find_if(earlier, is_alike);
    if (before == earlier.end()) {
      if (moment.result->error == 0) earlier.push_back(&moment);
      continue;
    }
    const Verdict::Subject subject(kind_changed_by(*moment.step, run.machine));
    const std::map<std::string, uint64_t>& then = (*before)->result->census->held;
    for (const auto& [what, count] : census->held) {
      if (!then.contains(what) ||
          verdict.abstains(what == "references" && (may_hold_a_path(*moment.after) ||
                                                    may_hold_a_path(*(*before)->after)),
                           "a CoreSight path may hold references to its devices"))
        continue;
      verdict.expect_equal(subject,
                           fmt::format("{}-after-{}", printable(what),
                                       moment.result->error != 0 ? "failed-probe" : "removal"),
                           seen("how many are held", count, moment.index),
                           seen("how many were held", then.at(what), (*before)->index));
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "life.calls",
     .statement =
         "Unbinding, binding, removal from PCI, a rescan, loading, unloading, suspend and a CPU's "
         "power-down all succeed, also after a "
         "probe that failed. A module cannot be unloaded while one of its PMUs has an event.",
     .exceptions =
         "After an injected fault, a probe may give any errno. Another module may hold the module.",
     .source = "each driver's probe and remove, perf_try_init_event",
     .check = check_calls,
     .needs = Rule::Needs::kGuest,
     .taints_kernel = true},
    {.id = "life.pmus",
     .statement = "A PMU goes from sysfs with its device's driver, and is back once that is.",
     .exceptions = "It may come back with another name and type.",
     .source = "perf_pmu_register, perf_pmu_unregister",
     .check = check_return,
     .needs = Rule::Needs::kGuest,
     .taints_kernel = true},
    {.id = "life.leftovers",
     .statement = "A failed probe, or a probe and a removal, leaves no interrupt handler, hotplug "
                  "callback, reference to a device or sysfs file.",
     .exceptions = "Outside a lab only files are counted. Memory is judged by leak.kernel-memory, "
                   "and timers by the debug profile.",
     .source = "each driver's probe and remove",
     .check = check_leftovers,
     .needs = Rule::Needs::kGuest,
     .severity = Severity::kLeak,
     .taints_kernel = true},
};

}  // namespace

std::span<const Rule> life_rules() {
  return kRules;
}

}  // namespace pmucheck
