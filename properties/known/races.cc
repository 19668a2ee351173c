// Defects that need two steps at once, or an interrupt within one.
#include "properties/known/triggers.h"

namespace pmucheck {
namespace {

// At each step that passes the test and was in a race, on either side. The culprit has the `race`.
template <typename Test>
Triggers raced_calls_where(const Timeline& timeline, Test test) {
  Triggers triggers;
  const Call* last = nullptr;
  for (const Call& call : timeline.calls) {
    const Call* earlier = std::exchange(last, &call);
    if (earlier == nullptr || earlier->index + 1 != call.index || !timeline.raced(earlier->index))
      continue;
    for (const auto& [one, other] : {std::pair(earlier, &call), std::pair(&call, earlier)}) {
      if (one->event != kNone && test(*one, *other))
        triggers.push_back({earlier->index, earlier->index, {one->event}});
    }
  }
  return triggers;
}

Triggers enables_during_trace(const Timeline& timeline) {
  return raced_calls_where(timeline, [](const Call& call, const Call& other) {
    return call.did<op::Enable>() && call.subject().is_trace() && other.did<op::Work>();
  });
}

Triggers raced_mappings_elsewhere(const Timeline& timeline) {
  return harming_anything(raced_calls_where(timeline, [](const Call& call, const Call& other) {
    return call.did<op::MapElsewhere>() && other.event == call.event &&
           other.did<op::MapElsewhere, op::Unmap, op::UnmapAux>();
  }));
}

Triggers interleaved_mappings(const Timeline& timeline) {
  Triggers triggers = raced_calls_where(
      timeline, [](const Call& call, const Call& /*other*/) { return call.did<op::Map>(); });
  std::ranges::move(
      calls_where(timeline,
                  [](const Call& call) { return call.did<op::Map>() && call.step->inject; }),
      std::back_inserter(triggers));
  for (Trigger& trigger : triggers)
    trigger.victims = timeline.final_state().group_of(trigger.victims.front());
  return triggers;
}

Triggers closes_during_a_fork(const Timeline& timeline) {
  const auto keeps_call_stacks = [](const EventState& event) {
    return event.attr.inherit &&
           (event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
  };
  return harming_anything(raced_calls_where(timeline, [&](const Call& call, const Call& other) {
    return call.did<op::Close, op::Unmap, op::UnmapAux>() &&
           other.did<op::Spawn, op::Offload, op::Call>() &&
           std::ranges::any_of(call.before->events, keeps_call_stacks);
  }));
}

Triggers disables_during_a_fork(const Timeline& timeline) {
  Triggers triggers = raced_calls_where(timeline, [](const Call& call, const Call& other) {
    return call.did<op::Disable>() && call.subject().attr.inherit &&
           other.did<op::Spawn, op::Offload>();
  });
  for (Trigger& trigger : triggers)
    trigger.victims = timeline.final_state().group_of(trigger.victims.front());
  return triggers;
}

Triggers system_opens_during_a_departure(const Timeline& timeline) {
  return raced_calls_where(timeline, [](const Call& call, const Call& other) {
    return call.did<op::Open>() && call.subject().is_among_devices && takes_a_cpu(other);
  });
}

constexpr int64_t kX86Lap = int64_t{1} << 48;

Triggers overflows_in_an_update(const Timeline& timeline) {
  return harming_anything(calls_where(timeline, [](const Call& call) {
    return call.step->inject == PMUCHECK_DO_OVERFLOW && call.step->at == "x86_perf_event_update";
  }));
}

}  // namespace

std::span<const Defect> race_defects() {
  static const Defect kDefects[] = {
      {.id = "enable-lost-to-truncation",
       .summary = "An ENABLE between a TRUNCATED record and its deferred switch-off does nothing, "
                  "and the event then goes off.",
       .status = "reported upstream",
       .symptoms = {{"race.enable-after-truncation", "switched-off"}},
       .find_triggers = enables_during_trace,
       .take_out = take_turns},
      {.id = "mmap-times-unlocked",
       .summary = "Mapping a ring updates its event's times without the context's lock, so another "
                  "update at that moment counts twice or is lost.",
       .symptoms = {{"read.times"},
                    {"relation.times"},
                    {"counter.scheduling", "accepted-group-waited"},
                    {"system.groups", "accepted-group-never-ran"},
                    {"data.control-page", "time-ahead"}},
       .find_triggers = interleaved_mappings,
       .take_out = take_turns},
      {.id = "update-delays-sample",
       .summary =
           "On x86, an overflow between the two halves of a counter's update gives its sample "
           "late, by what had been counted since the last update.",
       .privilege = kKernelWatcher,
       .pmu = "core",
       .symptoms = {{"counter.periods", "too-few-samples"}},
       .find_triggers = overflows_in_an_update,
       .take_out = take_turns},
      {.id = "update-adds-a-lap",
       .summary = "On x86, a count jumps, by up to the counter's range, if an overflow comes "
                  "within its update, "
                  "and starts the counter from the same value as the last one did.",
       .privilege = kKernelWatcher,
       .pmu = "core",
       .symptoms = {{.rule = "counter.total",
                     .clause = "counts-invented",
                     .least_observed = kX86Lap},
                    {.rule = "counter.count", .clause = "too-high", .least_observed = kX86Lap / 2}},
       .find_triggers = overflows_in_an_update,
       .take_out = take_turns},
      {.id = "fork-during-close",
       .summary = "With an inherited event that records call stacks, a fork during the close of "
                  "another event gives a warning.",
       .severity = Severity::kWarning,
       .since = {6, 2},
       .fixed_in = KernelVersion(7, 3),
       .symptoms = {{"kernel.log-clean", "warning-in-__perf_event_task_sched_out"}},
       .find_triggers = closes_during_a_fork,
       .take_out = take_turns},
      {.id = "fork-misses-disable",
       .summary =
           "An inherited event stays on in a task that a child was forking during its DISABLE.",
       .symptoms = {{"ioctl.enable-disable", "*-while-off"}},
       .find_triggers = disables_during_a_fork,
       .take_out = take_turns},
      {.id = "open-misses-migration",
       .summary = "A system PMU's event that is opened while its CPU goes offline stays behind, "
                  "and never counts.",
       .privilege = kAdministrator,
       .symptoms = {{"system.counts", "too-low"}, {"system.groups"}},
       .find_triggers = system_opens_during_a_departure,
       .take_out = take_turns},
      {.id = "raced-mapping-charge",
       .summary = "A user's locked-memory charge can leak in a race.",
       .severity = Severity::kLeak,
       .symptoms = {{"leak.mlock-refund", "user-charge"}, {"poll.hup", "without-a-ring"}},
       .find_triggers = raced_mappings_elsewhere,
       .take_out = take_turns,
       .is_avoided = true},
  };
  return kDefects;
}

}  // namespace pmucheck
