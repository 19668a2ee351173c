#include <algorithm>

#include "properties/rules/topics.h"
#include "properties/state/run.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

// Whether all that came of an ENABLE was the empty record of a driver that found too little room.
bool start_failed(const Run& run, const AreaHistory& area, const Moment& moment) {
  const auto is_its = [&](const Chunk& chunk) { return chunk.step == moment.index; };
  const auto is_refusal = [&](const Chunk& chunk) {
    return is_its(chunk) && chunk.size == 0 &&
           (chunk.flags & ~kAuxFlagRawFormat) == PERF_AUX_FLAG_TRUNCATED;
  };
  return run.touches<op::Enable>(moment, area.owner) &&
         moment.before->enabled(area.owner) == Tri::kNo &&
         run.rings[area.ring].is_whole_at(moment.index) &&
         std::ranges::count_if(area.chunks, is_its) == 1 &&
         std::ranges::any_of(area.chunks, is_refusal);
}

void expect_idle_after(const Run& run, const AreaHistory& area, const Moment& enable,
                       Verdict& verdict) {
  const auto may_make_room = [](const Moment& moment) {
    return !moment.step->is<op::Work, op::Read, op::Poll, op::Wait, op::Disable>();
  };
  // A kernel may switch it off at once, so only a reading from before the enable shows it ran.
  const auto stays_off_from = [&](int step) {
    return std::ranges::all_of(run.between(step, enable.index - 1), [&](const Moment& moment) {
      return moment.after->enabled(area.owner) == Tri::kNo;
    });
  };
  run.for_each_pair_of_readings([&](int index, const Reading& before, const Reading& now) {
    if (now.step < enable.index || !now.counts.time_running ||
        (before.step < enable.index && !stays_off_from(before.step)) ||
        std::ranges::any_of(run.between(enable.index + 1, now.step), may_make_room))
      return;
    const bool is_held = index == area.owner
                             ? (run.event(index).attr.read_format & PERF_FORMAT_GROUP) == 0 ||
                                   enable.after->events[index].leader == index
                             : enable.after->events[index].leader == area.owner;
    if (is_held)
      verdict.expect_equal(
          run.owner_of(area), "ran-after-failed-start",
          seen(Observation::kTimeRunning, *now.counts.time_running, now.step),
          seen(Observation::kTimeRunning, *before.counts.time_running, before.step));
  });
}

void check_gating(const Run& run, Verdict& verdict) {
  for (const AreaHistory& area : run.areas) {
    const Tracer& tracer = run.tracer_of(area);
    if (area.snapshot || !tracer.leaves_gaps(area.format_flags()) ||
        !run.is_written_here(run.rings[area.ring]) || run.has_peer(area.owner))
      continue;
    for (const Moment& moment : run.moments) {
      if (start_failed(run, area, moment)) expect_idle_after(run, area, moment, verdict);
    }
  }
  for (int index = 0; index < run.event_count(); ++index) {
    for (const Reading& reading : run.readings[index]) {
      const State& state = *run.moments[reading.step].after;
      const int leader = state.events[index].leader;
      const auto has_had_buffer = [&](const Moment& moment) {
        return moment.after->area_of(leader) != kNone;
      };
      if (leader == index || !state.events[leader].is_trace() ||
          !state.events[leader].tracer()->needs_buffer(state.events[leader]) ||
          std::ranges::any_of(run.between(state.events[leader].opened_at, reading.step),
                              has_had_buffer)) {
        continue;
      }
      verdict.expect_equal(state.events[leader], "sibling-ran",
                           seen(Observation::kSiblingCount, reading.value, reading.step),
                           constant(0));
    }
  }
}

void check_late_siblings(const Run& run, Verdict& verdict) {
  for (int index = 0; index < run.event_count(); ++index) {
    if ((run.event(index).attr.read_format & PERF_FORMAT_GROUP) != 0) continue;
    for (const Reading& reading : run.readings[index]) {
      if (run.may_have_stalled(index, reading.step)) break;
      for (const WorkDone& work : run.works) {
        if (work.step > reading.step || !reading.counts.time_running ||
            run.watched(index, work) == Tri::kYes ||
            run.watched(index, work, Run::Trust::kLateStart) != Tri::kYes ||
            verdict.abstains(run.machine.clock_is_coarse, kCoarseClock))
          continue;
        const State& state = *run.moments[work.step].after;
        const bool has_counter = std::ranges::any_of(state.group_of(index), [&](int member) {
          return state.events[member].needs_counter();
        });
        verdict.expect(Verdict::Subject(), has_counter ? "idle-with-counter" : "idle",
                       seen(Observation::kTimeRunning, *reading.counts.time_running, reading.step,
                            "the sibling's time_running"),
                       Relation::kAbove, constant(0));
      }
    }
  }
}

void check_aux_samples(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (const RingHistory& ring : run.rings) {
    const EventState& event = run.event(ring.owner);
    if (ring.writers.size() != 1 || event.attr.aux_sample_size == 0) continue;
    for (const Record& record : ring.records) {
      const auto sample =
          record.type == PERF_RECORD_SAMPLE ? parse_sample(record.body, event.attr) : std::nullopt;
      if (!sample || !sample->aux) continue;
      const Operand size = seen("the size of a sample's trace", sample->aux->size(), record.step);
      verdict.expect(event, "unaligned-payload", size, Relation::kMultipleOf, constant(8));
      verdict.expect(event, "oversized-payload", size, Relation::kAtMost,
                     constant((uint64_t{event.attr.aux_sample_size} + 7) / 8 * 8,
                              "aux_sample_size, rounded up"));
    }
  }
}

void check_joining(const Run& run, Verdict& verdict) {
  constexpr uint64_t kLargestRead = 16 << 10;
  check_outcomes(run, verdict);
  for (const Moment& moment : run.moments) {
    const auto* crowd = moment.step->as<op::Crowd>();
    if (crowd == nullptr || !crowd->in_group || !moment.result->ran || moment.event == kNone ||
        moment.result->fault_injected)
      continue;
    const EventState& event = moment.before->events[moment.event];
    if (!event.never_waits() || event.leader != moment.event || event.attr.inherit ||
        event.task_is_gone || event.group_is_unknown || event.needs_aux_leader() ||
        moment.before->paranoid || event.opener != moment.step->by || event.attr.freq ||
        run.machine.is_shared())
      continue;
    const Indices group = moment.before->group_of(moment.event);
    const uint64_t their_format = crowd->read_format.value_or(event.attr.read_format);
    const auto fits = [&](uint64_t copies) {
      return read_size(their_format, group.size() + copies) <= kLargestRead &&
             std::ranges::all_of(group, [&](int member) {
               return read_size(run.event(member).attr.read_format, group.size() + copies) <=
                      kLargestRead;
             });
    };
    uint64_t room = 0;
    const uint64_t most = run.program.find<op::Open>(event.name)->most_copies();
    while (room < most && fits(room + 1)) ++room;
    if (verdict.expect_equal(
            event, "group-size",
            seen("the number of copies that joined", moment.result->value, moment.index),
            constant(room, "what fits in a 16 KiB read")))
      verdict.expect_errno(event, "too-big", moment.index, moment.result->error,
                           {room < most ? E2BIG : 0});
  }
}

void check_leader_close(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    if (!moment.did<op::Read>() || moment.event == kNone) continue;
    const EventState& event = moment.after->events[moment.event];
    if (!event.has_left_group || event.group_is_unknown || event.attr.inherit || event.task_is_gone)
      continue;
    const Operand size = seen(Observation::kSizeRead, moment.result->result, moment.index);
    const auto may_clear_error = [&](const Moment& earlier) {
      return earlier.after->events[moment.event].has_left_group &&
             (earlier.step->is<op::Enable, op::Refresh, op::EnableAll, op::Modify, op::Open>());
    };
    if (event.lost_aux_leader &&
        std::ranges::none_of(run.between(event.opened_at, moment.index), may_clear_error)) {
      verdict.expect_equal(event, "no-error-state", size, constant(0));
    } else if (!event.may_stop_itself) {
      verdict.expect(event, "sibling-died", size, Relation::kAbove, constant(0));
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "group.aux-output",
     .statement = "aux_output gives EOPNOTSUPP on a PMU that cannot send its samples to a trace.",
     .exceptions = "An x86 core PMU may be able to, and is not judged.",
     .source = "perf_event_alloc, perf_get_aux_event",
     .check = check_outcomes,
     .has_consequences = true},
    {.id = "group.aux-pause",
     .statement = "aux_pause or aux_resume needs a leader that can pause, and not both at once, or "
                  "gives EINVAL. aux_start_paused on a PMU that cannot pause gives EOPNOTSUPP.",
     .exceptions =
         "Where the bits are still reserved, all give EINVAL. CoreSight can pause on newer kernels "
         "only. trace.instruction-count judges that a paused trace stays empty.",
     .source = "perf_event_alloc, perf_get_aux_event",
     .check = check_outcomes,
     .has_consequences = true},
    {.id = "group.leader-close",
     .statement = "When a leader is released, its siblings carry on as single events. Those that "
                  "sampled or paused its trace enter the error state, and read 0 bytes.",
     .exceptions = "A mapping keeps the leader alive. ENABLE clears the error state. A core PMU's "
                   "sibling may enter it too.",
     .source = "perf_group_detach, perf_put_aux_event",
     .check = check_leader_close},
    {.id = "group.join-rules",
     .statement = "Joining a group gives EINVAL if the leader is itself a sibling, if CPU, task, "
                  "cgroup, clock or inherit differ, or if the newcomer is pinned or exclusive, and "
                  "E2BIG if a group read would pass 16 KiB. Otherwise it succeeds.",
     .exceptions = "PERF_FLAG_FD_NO_GROUP lifts these. A core PMU may refuse a second counter. "
                   "Once an inherited leader has children, it may be in one's context.",
     .source = "perf_event_open, perf_event_validate_size",
     .check = check_joining,
     .has_consequences = true},
    {.id = "group.mixed-pmu",
     .statement = "A trace event and a core PMU's event form a valid group, in either order.",
     .exceptions = "The core PMU may not count that event at all.",
     .source = "perf_event_open, validate_event",
     .check = check_outcomes,
     .needs = Rule::Needs::kTraceAndCorePmus},
    {.id = "group.aux-gates-siblings",
     .statement = "A trace event that cannot start, for want of a buffer or of room in it, does "
                  "not run, and nor do its siblings.",
     .exceptions =
         "Once the leader is released, they are on their own. SPE's discard mode needs no buffer.",
     .source = "group_sched_in, each driver's add",
     .check = check_gating,
     .needs = Rule::Needs::kTracePmu,
     .disturbable = true},
    {.id = "group.sibling-starts",
     .statement = "An enabled member of a running group runs.",
     .exceptions = "Not while a trace event in the group cannot start, or while the group may be "
                   "multiplexed. A clock that moves only at each tick cannot show it.",
     .source = "perf_install_in_context, __perf_event_enable",
     .check = check_late_siblings},
    {.id = "group.aux-sample",
     .statement = "aux_sample_size needs an Intel PT leader, or gives EINVAL. A sample's trace is "
                  "a multiple of 8 bytes, and no more than was asked for, rounded up.",
     .exceptions = "The trace may be shorter, or empty.",
     .source = "perf_get_aux_event, perf_prepare_sample_aux",
     .check = check_aux_samples,
     .has_consequences = true},
};

}  // namespace

std::span<const Rule> group_rules() {
  return kRules;
}

}  // namespace pmucheck
