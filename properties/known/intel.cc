// Known defects in the Intel PT and BTS drivers.
#include "properties/known/triggers.h"

namespace pmucheck {
namespace {

// Whether or not they succeed. The first core event sets up BTS as well.
Triggers faulted_bts_opens(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (!call.may_have_faulted || !call.step->is<op::Open>()) continue;
    const std::string_view kind = call.before->describe(*call.step).kind();
    if (kind == "intel_bts" || kind == "core") triggers.push_back({call.index, call.index});
  }
  return triggers;
}

Triggers areas_made_despite_a_fault(const Timeline& timeline) {
  return calls_where(
      timeline, [](const Call& call) { return call.did<op::MapAux>() && call.may_have_faulted; });
}

Triggers aux_samplers(const Timeline& timeline) {
  return harming_anything(calls_where(timeline, [](const Call& call) {
    return call.did<op::Open>() && call.subject().attr.aux_sample_size != 0;
  }));
}

// The drain stops at the last page boundary before where it stopped. A new area's first tail is
// its ring's last, so that needs a new ring.
void align_tail(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
  const Run& run = timeline.run;
  if (run.program.steps[trigger.culprit].is<op::MapAux>())
    return renew_ring(timeline, trigger, rewrite);
  for (const AreaHistory& area : run.areas) {
    for_each_pair(area.looks, [&](const Look& before, const Look& now) {
      if (area.owner != trigger.victims.front() || now.step != trigger.culprit) return;
      const uint64_t page = run.machine.page_size;
      const uint64_t pages = now->aux_tail / page - before->aux_tail / page;
      if (pages == 0 || !run.program.steps[now.step].is<op::Drain>()) return rewrite.drop(now.step);
      rewrite.operation<op::Drain>(now.step).bytes = pages * page;
    });
  }
}

Triggers snapshots_beside_counters(const Timeline& timeline) {
  const auto can_interrupt = [](const EventState& event) {
    return event.is_alive() && event.needs_counter();
  };
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    const State& state = *call.after;
    if ((!call.did<op::Work>() && !call.step->inject) ||
        (!state.has_watchdog() && std::ranges::none_of(state.events, can_interrupt)))
      continue;
    for (int index = 0; index < std::ssize(state.events); ++index) {
      const int area = state.area_of(index);
      if (area != kNone && state.areas[area].snapshot)
        triggers.push_back({call.index, timeline.step_that_mapped(area), {index}});
    }
  }
  return triggers;
}

void keep_full_trace(const Timeline& /*timeline*/, const Trigger& trigger, Rewrite& rewrite) {
  rewrite.operation<op::MapAux>(trigger.culprit).readonly = false;
}

}  // namespace

std::span<const Defect> intel_defects() {
  static const Defect kDefects[] = {
      {.id = "bts-fault-warns",
       .summary = "A fault in opening a BTS or core event gives a warning.",
       .severity = Severity::kWarning,
       .privilege = kFailedAllocation,
       .pmu = "intel_bts",
       .symptoms = {{"kernel.log-clean", "warning-in-reserve_ds_buffers"}},
       .find_triggers = faulted_bts_opens,
       .take_out = drop_fault,
       .is_avoided = true},
      {.id = "bts-fault-oopses",
       .summary = "The kernel oopses after a fault in opening a BTS or core event.",
       .severity = Severity::kCrash,
       .privilege = kFailedAllocation,
       .pmu = "intel_bts",
       .symptoms = {{"kernel.alive", "oops-in-bts_event_start"},
                    {"kernel.log-clean", "warning-in-bts_event_start"}},
       .find_triggers = faulted_bts_opens,
       .take_out = drop_fault,
       .is_avoided = true},
      {.id = "bts-snapshot-rewinds",
       .summary = "A counter's interrupt moves a BTS snapshot's write pointer back, so that newer "
                  "records overwrite it.",
       .privilege = kKernelWatcher,
       .pmu = "intel_bts",
       .symptoms = wrong_trace(),
       .find_triggers = snapshots_beside_counters,
       .take_out = keep_full_trace},
      {.id = "bts-later-area",
       .summary = "A ring's second BTS area gets wrong trace, and the kernel can die.",
       .severity = Severity::kMemory,
       .privilege = kKernelWatcher,
       .pmu = "intel_bts",
       .symptoms = wrong_trace({{"bts.shape", "partial-record"},
                                {"aux.resume"},
                                {"aux.unmap-live", "no-progress"},
                                {"kernel.log-clean", "*-in-bts_*"},
                                {"kernel.alive", "*-in-bts_*"},
                                {"kernel.alive"}}),
       .find_triggers = later_areas,
       .take_out = renew_ring,
       .is_avoided = true},
      {.id = "pt-aux-sample-warns",
       .summary = "Sampling a PT event's trace can give a warning.",
       .severity = Severity::kWarning,
       .pmu = "intel_pt",
       .symptoms = {{"kernel.log-clean", "warning-in-pt_event_snapshot_aux"},
                    {"kernel.log-clean", "warning-in-perf_output_sample"}},
       .find_triggers = aux_samplers,
       .take_out = drop_aux_role},
      {.id = "pt-area-after-fault",
       .summary = "PT overruns or repeats trace in an area that was mapped despite a fault.",
       .privilege = kFailedAllocation,
       .pmu = "intel_pt",
       .symptoms = wrong_trace(),
       .find_triggers = areas_made_despite_a_fault,
       .take_out = drop_fault},
      {.id = "pt-filled-from-mid-area",
       .summary = "PT reports no bytes for a buffer that filled from the middle of its area.",
       .pmu = "intel_pt",
       .symptoms = {{"model.bytes-delivered", "bytes-lost"}},
       .find_triggers = truncations_mid_area,
       .take_out = make_room},
      {.id = "pt-unaligned-tail",
       .summary = "PT overwrites unread trace when aux_tail is inside a page.",
       .pmu = "intel_pt",
       .symptoms = {{"aux.no-overrun"}},
       .find_triggers = unaligned_tails,
       .take_out = align_tail},
  };
  return kDefects;
}

}  // namespace pmucheck
