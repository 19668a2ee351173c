// Known defects in the SPE and CoreSight drivers.
#include "properties/known/triggers.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

bool goes_to(const EventState& event, std::string_view sink, const Timeline& timeline) {
  return event.is_trace() && event.tracer()->sink_type(event, timeline.run.machine) == sink;
}

Triggers truncations_via_etb(const Timeline& timeline) {
  Triggers triggers = truncations(timeline);
  std::erase_if(triggers, [&](const Trigger& trigger) {
    return !goes_to(timeline.event(trigger.victims.front()), "etb", timeline);
  });
  return triggers;
}

// A second area for an ETR, where one of the two events is bound to no CPU.
Triggers second_etr_areas(const Timeline& timeline) {
  return calls_where(timeline, [&](const Call& call) {
    const EventState& event = call.subject();
    return call.step->is<op::MapAux>() && goes_to(event, "tmc_etr", timeline) &&
           std::ranges::any_of(call.before->events, [&](const EventState& other) {
             return other.aux_mapped && other.name != event.name && (!event.cpu || !other.cpu) &&
                    goes_to(other, "tmc_etr", timeline);
           });
  });
}

Triggers areas_after_openers_exit(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (!call.step->is<op::MapAux>() || call.event == kNone) continue;
    for (const Call& exit : timeline.calls) {
      const EventState& event = call.subject();
      const bool is_removed =
          exit.did<op::Exec>() && event.attr.remove_on_exec && exit.step->subject() == event.task;
      if (exit.index < call.index &&
          (is_removed || (exit.did<op::Exit>() && exit.step->subject() == event.opener)))
        triggers.push_back({call.index, exit.index, {call.event}});
    }
  }
  return triggers;
}

Triggers departures_under_an_area(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    const auto* offline = call.step->as<op::Offline>();
    for (int index = 0; offline != nullptr && index < std::ssize(call.before->events); ++index) {
      if (call.before->events[index].cpu == offline->cpu && call.before->area_of(index) != kNone)
        triggers.push_back({call.index, call.index, {index}});
    }
  }
  return triggers;
}

}  // namespace

std::span<const Defect> arm_defects() {
  static const Defect kDefects[] = {
      {.id = "spe-later-area-misaligned",
       .summary = "SPE starts at a misaligned address in a ring's second area.",
       .pmu = "arm_spe",
       .symptoms = {{"model.register-use", "profiling-with-misaligned"}},
       .find_triggers = later_areas,
       .take_out = renew_ring,
       .is_avoided = true},
      {.id = "spe-later-area-oopses",
       .summary = "The kernel can oops with a ring's second SPE area.",
       .severity = Severity::kCrash,
       .pmu = "arm_spe",
       .symptoms = {{"kernel.alive", "oops-in-arm_spe_pmu_pad_buf"}},
       .find_triggers = later_areas,
       .take_out = renew_ring,
       .is_avoided = true},
      {.id = "trbe-later-area-oopses",
       .summary = "The kernel can oops with a ring's second TRBE area.",
       .severity = Severity::kMemory,
       .pmu = "cs_etm",
       .symptoms = {{"kernel.alive", "oops-in-trbe_pad_buf"},
                    {"kernel.log-clean", "bug-kasan-*-in-trbe_pad_buf"}},
       .find_triggers = later_areas,
       .take_out = renew_ring,
       .is_avoided = true},
      {.id = "spe-offline-head",
       .summary = "An SPE area's head can be wrong after a CPU has gone.",
       .severity = Severity::kMemory,
       .privilege = kAdministrator,
       .pmu = "arm_spe",
       .symptoms = wrong_trace(),
       .find_triggers = departures_under_an_area,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "cs-fault-leaks",
       .summary = "Memory leaks after a fault in mapping a CoreSight area.",
       .severity = Severity::kLeak,
       .privilege = kFailedAllocation,
       .pmu = "cs_etm",
       .symptoms = {{"leak.kernel-memory", "*-in-_coresight_build_path"},
                    {.rule = "cs.all-returned", .clause = "runtime-pm-count", .lingers = true}},
       .find_triggers = faulted_areas,
       .take_out = drop_fault},
      {.id = "cs-opener-exited",
       .summary = "The kernel oopses on a CoreSight area whose event has lost its opener.",
       .severity = Severity::kCrash,
       .pmu = "cs_etm",
       .symptoms = {{"kernel.alive", "oops-in-etb_alloc_buffer"},
                    {"kernel.alive", "oops-in-tmc_alloc_et[fr]_buffer"}},
       .find_triggers = areas_after_openers_exit,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "etm-excludes-nothing",
       .summary = "With both exclude_user and exclude_kernel, an ETM traces the kernel.",
       .severity = Severity::kMemory,
       .pmu = "cs_etm",
       .symptoms = {{"trace.switched-off", "kernel-addresses*"}},
       .find_triggers = opens_without_levels,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).attr.exclude_user = 0;
           },
       .is_avoided = true},
      {.id = "etb-partial-frame",
       .summary = "An ETB delivers part of a frame when the area has too little room.",
       .pmu = "cs_etm",
       .symptoms = {{"cs.shared-sink", "partial-frame-via-*etb"}},
       .find_triggers = truncations_via_etb,
       .take_out = make_room},
      {.id = "etr-free-warns",
       .summary = "Freeing one of two ETR buffers can give a warning, and leak.",
       .severity = Severity::kLeak,
       .pmu = "cs_etm",
       .symptoms = {{"kernel.log-clean", "warning-in-tmc_free_etr_buffer"}},
       .find_triggers = second_etr_areas,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "etr-shared-warns",
       .summary = "Two events that share an ETR can give a warning, and lose trace.",
       .severity = Severity::kWarning,
       .pmu = "cs_etm",
       .symptoms = {{"kernel.log-clean", "warning-in-tmc_update_etr_buffer"},
                    {"model.loops-delivered", "more-lost-than-dropped-*"}},
       .find_triggers = second_etr_areas,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "etf-sink-and-link",
       .summary = "An ETF that is one event's sink, and on another's path, loses trace and warns.",
       .severity = Severity::kWarning,
       .pmu = "cs_etm",
       .symptoms = {{"kernel.log-clean", "warning-in-tmc_update_etf_buffer"},
                    {"kernel.log-clean", "warning-in-coresight_disclaim_device_unlocked"},
                    {"cs.at-rest", "device-*"},
                    {"model.loops-delivered"},
                    {"trace.workload-present"},
                    {"trace.loss-explained"}},
       .find_triggers = etfs_beside_other_sinks,
       .take_out = drop_culprit,
       .is_avoided = true,
       .lingers = true},
      {.id = "tmc-restart-after-pause",
       .summary = "After an AUX pause, a TMC is programmed while it is still enabled.",
       .pmu = "cs_etm",
       .since = {6, 13},
       .symptoms = {{"model.register-use", "a-tmc-*"}},
       .find_triggers = opens_with_aux_pause,
       .take_out = drop_aux_role,
       .is_avoided = true},
  };
  return kDefects;
}

}  // namespace pmucheck
