#include <algorithm>

#include "properties/rules/topics.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

void check_ids(const Run& run, const Moment& moment, const Indices& members, Verdict& verdict) {
  const EventState& event = run.event(moment.event);
  ByteReader reader(moment.result->data);
  const Counts counts = parse_counts(reader, event.attr.read_format);
  if (!verdict.expect_equal(event, "member-count",
                            seen("the number of members", counts.members.size(), moment.index),
                            constant(members.size())))
    return;
  for (size_t position = 0; position < members.size(); ++position) {
    if (!counts.members[position].id) continue;
    verdict.expect_equal(event, "member-id",
                         seen("a member's id", *counts.members[position].id, moment.index),
                         run.id_of(members[position]));
  }
}

// Whether a member joined after a child, which still lives, took its copy of the group.
bool has_stale_copy(const State& state, int index) {
  const int leader = state.events[index].leader;
  const EventState& event = state.events[leader];
  if (!event.attr.inherit || event.attr.inherit_thread || event.has_left_group ||
      event.lost_a_copy || event.task_is_gone)
    return false;
  const int last_joined = state.events[state.group_of(leader).back()].opened_at;
  return std::ranges::any_of(state.actors, [&](const ActorState& actor) {
    return actor.by == event.task && actor.spawned_at > event.opened_at &&
           actor.spawned_at < last_joined;
  });
}

void check_layout(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    if (!moment.step->is<op::Read>() || !moment.result->ran || moment.event == kNone ||
        moment.step->fail_nth)
      continue;
    const EventState& event = moment.after->events[moment.event];
    const bool whole_group = (event.attr.read_format & PERF_FORMAT_GROUP) != 0;
    const bool in_error_state = event.may_stop_itself && moment.result->result == 0;
    const bool child_differs = whole_group && event.attr.inherit && !moment.after->actors.empty() &&
                               moment.result->error == ECHILD;
    if (verdict.abstains(in_error_state, "the event may have entered the error state") ||
        verdict.abstains(event.group_is_unknown,
                         "kernels differ on what an exec does to a group") ||
        verdict.abstains(event.attr.read_format >= PERF_FORMAT_MAX,
                         "the read format is newer than pmucheck"))
      continue;
    if (whole_group && !moment.step->get<op::Read>().bytes &&
        has_stale_copy(*moment.after, moment.event)) {
      verdict.expect_errno(event, "childs-group-differs", moment.index, moment.result->error,
                           {ECHILD});
      continue;
    }
    if (child_differs) continue;
    const Indices members =
        whole_group ? moment.after->group_of(moment.event) : Indices{moment.event};
    const uint64_t size = read_size(event.attr.read_format, members.size());
    const bool fits = moment.step->get<op::Read>().bytes.value_or(size) >= size;
    if (verdict.expect_errno(event, fits ? "refused" : "short-buffer", moment.index,
                             moment.result->error, {fits ? 0 : ENOSPC}) &&
        fits &&
        verdict.expect_equal(event, "size",
                             seen(Observation::kSizeRead, moment.result->result, moment.index),
                             constant(size, "what read_format implies"))) {
      check_ids(run, moment, members, verdict);
    }
  }
}

// Nothing can keep it from a counter, and it has no CPU to wait for.
bool always_runs(const Run& run, int index, int step) {
  const State& state = *run.moments[step].after;
  const EventState& event = state.events[index];
  // A member that has gone may have kept the group waiting.
  if (event.lost_a_member && !std::ranges::all_of(state.events, &EventState::never_waits))
    return false;
  return event.never_waits() && (event.task == kEveryTask ? !event.in_cgroup : !event.cpu) &&
         !event.has_left_group && !event.is_among_counters && !event.attr.inherit &&
         state.group_of(index).size() == 1 && !run.program.has<op::Crowd>();
}

void check_times(const Run& run, Verdict& verdict) {
  for (int index = 0; index < run.event_count(); ++index) {
    for (const Reading& reading : run.readings[index]) {
      if (!reading.counts.time_enabled || !reading.counts.time_running) continue;
      verdict.expect(run.event(index), "running-above-enabled",
                     seen(Observation::kTimeRunning, *reading.counts.time_running, reading.step),
                     Relation::kAtMost,
                     seen(Observation::kTimeEnabled, *reading.counts.time_enabled, reading.step));
      if (always_runs(run, index, reading.step))
        verdict.expect(run.event(index), "enabled-but-not-running",
                       seen(Observation::kTimeRunning, *reading.counts.time_running, reading.step),
                       Relation::kAtLeast,
                       seen(Observation::kTimeEnabled, *reading.counts.time_enabled, reading.step));
    }
  }
  run.for_each_pair_of_readings([&](int index, const Reading& before, const Reading& now) {
    const EventState& event = run.event(index);
    if ((event.attr.read_format & PERF_FORMAT_GROUP) != 0 && event.has_left_group) return;
    const auto expect_no_less = [&](Observation name, std::optional<uint64_t> Counts::* time) {
      if (!(now.counts.*time)) return;
      verdict.expect(event, "time-decreased", seen(name, *(now.counts.*time), now.step),
                     Relation::kAtLeast, seen(name, *(before.counts.*time), before.step));
    };
    expect_no_less(Observation::kTimeEnabled, &Counts::time_enabled);
    expect_no_less(Observation::kTimeRunning, &Counts::time_running);
  });
}

void check_monotonic(const Run& run, Verdict& verdict) {
  for (int index = 0; index < run.event_count(); ++index) {
    if (!run.event(index).is_trace()) continue;
    for (const Reading& reading : run.readings[index]) {
      verdict.expect_equal(run.event(index), "trace-event-counts",
                           seen(Observation::kCount, reading.value, reading.step), constant(0));
    }
  }
  run.for_each_pair_of_readings([&](int index, const Reading& before, const Reading& now) {
    if (run.was_reset(index, before.step, now.step) || run.event(index).may_be_a_gauge()) return;
    verdict.expect(run.event(index), "decreased", seen(Observation::kCount, now.value, now.step),
                   Relation::kAtLeast, seen(Observation::kCount, before.value, before.step));
  });
}

// Others, such as page faults, may rightly stay at 0.
bool counts_any_work(const EventState& event, const Machine& machine) {
  // A sampling event can be throttled, which stops its count.
  return ((event.is_clock() && !machine.clock_is_coarse) ||
          event.quantity() == Quantity::kProgress) &&
         !event.attr.exclude_user && event.attr.sample_period == 0;
}

void check_advances(const Run& run, Verdict& verdict) {
  for (int index = 0; index < run.event_count(); ++index) {
    const EventState& event = run.event(index);
    const Reading* before = nullptr;
    for (const Reading& now : run.readings[index]) {
      const int since = before != nullptr ? before->step : event.opened_at;
      Tri was_counted = Tri::kNo;
      for (const WorkDone& work : run.works) {
        if (work.step > since && work.step < now.step && work.was_executed &&
            work.loops >= kDefaultLoops)
          was_counted = std::max(was_counted, run.watched(index, work, Run::Trust::kControl));
      }
      if (was_counted != Tri::kNo &&
          !verdict.abstains(was_counted == Tri::kMaybe, kMayNotHaveRun)) {
        if (counts_any_work(event, run.machine) && !run.was_reset(index, since, now.step)) {
          verdict.expect(
              event, "count-stood-still", seen(Observation::kCount, now.value, now.step),
              Relation::kAbove,
              before != nullptr ? seen(Observation::kCount, before->value, since) : constant(0));
        }
        if (now.counts.time_running && !event.is_trace() &&
            !verdict.abstains(run.machine.clock_is_coarse, kCoarseClock)) {
          verdict.expect(event, "never-ran",
                         seen(Observation::kTimeRunning, *now.counts.time_running, now.step),
                         Relation::kAbove, constant(0));
        }
      }
      before = &now;
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "read.layout",
     .statement = "read() gives exactly the size that read_format and the group imply, with the "
                  "leader first and then the order of joining. A shorter buffer gives ENOSPC. A "
                  "group read gives ECHILD while a child's copy of the group differs.",
     .exceptions = "In the error state it gives 0.",
     .source = "__perf_read, __perf_read_group_add",
     .check = check_layout},
    {.id = "read.times",
     .statement = "time_running is at most time_enabled, and neither decreases. They are equal for "
                  "a software event on its own that may run on any of its task's CPUs.",
     .exceptions = "A group read gives the leader's times, so they change when the leader goes.",
     .source = "__perf_update_times",
     .check = check_times},
    {.id = "read.count-monotonic",
     .statement = "Without RESET a count never decreases. A trace event's count is always 0.",
     .exceptions = "A system PMU that marks an event as a snapshot may give levels.",
     .source = "__perf_event_read_value",
     .check = check_monotonic},
    {.id = "read.count-advances",
     .statement = "An enabled event runs while its task works, beside a trace event or grouped "
                  "with one. A clock, cycle or instruction count then rises.",
     .exceptions = "Not while a trace event in its group cannot start, or while it may be "
                   "multiplexed or throttled. With exclude_host, hardware counts only guests. "
                   "Times are not judged on a clock that moves only at each tick.",
     .source = "merge_sched_in, group_sched_in",
     .check = check_advances,
     .disturbable = true},
};

}  // namespace

std::span<const Rule> read_rules() {
  return kRules;
}

}  // namespace pmucheck
