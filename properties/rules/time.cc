// Times against the agent's own clock, and throttling.
#include <algorithm>

#include "properties/rules/counting.h"
#include "properties/rules/topics.h"

namespace pmucheck {
namespace {

// The two clocks need not run at quite the same rate.
constexpr uint64_t kOffByOneIn = 10;
constexpr uint64_t kSlackNs = 1'000'000;

struct TimeSpent {
  uint64_t enabled = 0;  // At least.
  uint64_t running = 0;  // At least.
  uint64_t most = 0;
};

TimeSpent time_spent(const Run& run, int index, int last_step) {
  TimeSpent spent;
  for (const Moment& moment : run.between(run.event(index).opened_at, last_step)) {
    const State& state = *moment.after;
    const EventState& event = state.events[index];
    const uint64_t began = moment.index == 0 ? run.transcript.clock_ns
                                             : run.moments[moment.index - 1].result->clock_ns;
    const bool was_off =
        index >= std::ssize(moment.before->events) || moment.before->enabled(index) == Tri::kNo;
    if (!was_off || state.enabled(index) != Tri::kNo)
      spent.most +=
          (moment.result->clock_ns - began) * (event.attr.inherit ? 1 + state.actors.size() : 1);
    if (!moment.did<op::Linger>()) continue;
    const bool is_there = event.in_cgroup ? event.cpu == moment.result->cpu : true;
    if (is_there && state.running(index) == Tri::kYes &&
        state.follows(index, moment.step->by) == Tri::kYes)
      spent.enabled += moment.result->value;
    if (run.watched(index, moment) == Tri::kYes) spent.running += moment.result->value;
  }
  return spent;
}

void expect_time_spent(const Run& run, int index, const Reading& reading, Verdict& verdict) {
  const EventState& event = run.event(index);
  const TimeSpent spent = time_spent(run, index, reading.step);
  const auto at_least = [&](std::string_view clause, Observation what, std::optional<uint64_t> time,
                            uint64_t least) {
    if (time && least != 0)
      verdict.expect(event, clause, seen(what, *time, reading.step), Relation::kAtLeast,
                     constant(least - least / kOffByOneIn, "nine tenths of what its tasks spent"));
  };
  at_least("enabled-too-short", Observation::kTimeEnabled, reading.counts.time_enabled,
           spent.enabled);
  at_least("ran-too-short", Observation::kTimeRunning, reading.counts.time_running, spent.running);
  if (event.is_clock() && event.attr.sample_period == 0 && !run.was_reset(index, 0, reading.step))
    at_least("clock-too-slow", Observation::kCount, reading.value, spent.running);
  if (reading.counts.time_enabled)
    verdict.expect(
        event, "enabled-too-long",
        seen(Observation::kTimeEnabled, *reading.counts.time_enabled, reading.step),
        Relation::kAtMost,
        constant(spent.most + spent.most / kOffByOneIn + kSlackNs, "all the time that it was on"));
}

void check_time_spent(const Run& run, Verdict& verdict) {
  if (!run.program.has<op::Linger>() || !run.races.empty() || run.program.has<op::Suspend>())
    return;
  for (int index = 0; index < run.event_count(); ++index) {
    const EventState& event = run.event(index);
    if (event.leader != index || event.has_left_group || event.is_among_devices || event.is_trace())
      continue;
    for (const Reading& reading : run.readings[index]) {
      if (!verdict.abstains(run.machine.clock_is_coarse, kCoarseClock))
        expect_time_spent(run, index, reading, verdict);
    }
  }
}

void check_throttling(const Run& run, Verdict& verdict) {
  for (const RingHistory& ring : run.rings) {
    const EventState& event = run.event(ring.owner);
    if (ring.writers.size() != 1 || !run.is_written_here(ring) || event.attr.precise_ip != 0 ||
        event.has_left_group || event.lost_a_member ||
        run.final_state().group_of(ring.owner).size() != 1 || ring.looks.empty() ||
        sole_ring(run, ring.owner, ring.looks.front().step) != &ring)
      continue;
    std::optional<uint64_t> since_throttled;  // In samples.
    for (const Record& record : ring.records) {
      if (!has_kept_every_sample(ring, event, record.step)) break;
      if (record.type == PERF_RECORD_SAMPLE && since_throttled)
        verdict.expect(
            event, "went-on",
            seen("the number of samples since THROTTLE", ++*since_throttled, record.step),
            Relation::kAtMost, constant(1));
      if (record.type != PERF_RECORD_THROTTLE && record.type != PERF_RECORD_UNTHROTTLE) continue;
      const bool is_throttle = record.type == PERF_RECORD_THROTTLE;
      verdict.expect_equal(
          event, is_throttle ? "throttled-twice" : "never-throttled",
          seen("whether it was throttled already", since_throttled.has_value(), record.step),
          constant(!is_throttle));
      since_throttled = is_throttle ? std::optional<uint64_t>(0) : std::nullopt;
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "read.time-spent",
     .statement = "time_enabled, time_running and a clock's count are at least the time that the "
                  "event's tasks measured on "
                  "their CPUs, be they children that have since exited or execed, or members of "
                  "its cgroup. time_enabled is at "
                  "most the time for which it was on.",
     .exceptions = "Only in a program with `linger`, for a group's leader, and to within a tenth. "
                   "Not after a race.",
     .source = "__perf_update_times, sync_child_event, perf_cgroup_event_time",
     .check = check_time_spent},
    {.id = "sample.throttled",
     .statement = "THROTTLE and UNTHROTTLE records take turns, and between them comes only the "
                  "sample that was too many.",
     .exceptions = "Only an event on the agent's own thread, with a group and a ring to itself, "
                   "and not a precise one.",
     .source = "__perf_event_account_interrupt, perf_adjust_freq_unthr_context",
     .check = check_throttling},
};

}  // namespace

std::span<const Rule> time_rules() {
  return kRules;
}

}  // namespace pmucheck
