// Who gets the counters.
#include <algorithm>

#include "properties/rules/counting.h"
#include "properties/rules/topics.h"

namespace pmucheck {
namespace {

// Whether it was wherever its PMU is, for all the time that it was on.
bool was_within_reach(const Run& run, int index, int step) {
  const EventState& leader = run.event(index);
  if (leader.attr.inherit || leader.in_cgroup || leader.has_left_group || leader.group_is_unknown ||
      run.program.has<op::Crowd>())
    return false;
  const auto serves = [&](unsigned cpu) {
    return std::ranges::all_of(run.final_state().group_of(index),
                               [&](int member) { return run.event(member).pmu->serves(cpu); });
  };
  if (leader.task == kEveryTask) return leader.cpu && serves(*leader.cpu);
  if (!leader.cpu && std::ranges::all_of(run.machine.online_cpus, serves)) return true;
  // Both steps of a race are moved to their CPUs before either begins.
  const int end = step + static_cast<int>(std::ranges::count(run.races, step));
  return leader.task.empty() &&
         std::ranges::all_of(run.between(leader.opened_at, end), [&](const Moment& moment) {
           // A wait visits the other CPUs.
           return !moment.step->by.empty() ||
                  (!moment.step->is<op::Wait>() && serves(moment.result->cpu) &&
                   leader.cpu.value_or(moment.result->cpu) == moment.result->cpu);
         });
}

// The other groups that have wanted counters during its life.
std::set<int> rivals_of(const Run& run, int index) {
  std::set<int> leaders;
  for (const EventState& other : run.final_state().events) {
    if (other.is_among_counters && other.leader != index && other.overlaps(run.event(index)))
      leaders.insert(other.leader);
  }
  return leaders;
}

// Turns change every few milliseconds of the task's own time, which a stalled guest does not have.
bool has_had_time_for_turns(const Run& run, int index, const Reading& reading, uint64_t groups) {
  constexpr uint64_t kLoopsForATurn = 4'000'000;
  constexpr uint64_t kNsForATurn = 8'000'000;
  uint64_t loops = 0;
  for (const WorkDone& work : run.works) {
    if (work.was_executed && work.step < reading.step && run.watched(index, work) != Tri::kNo)
      loops += work.loops;
  }
  return loops >= groups * kLoopsForATurn && reading.counts.time_enabled >= groups * kNsForATurn;
}

void expect_its_share(const Run& run, int index, const Reading& reading, Verdict& verdict) {
  const EventState& leader = run.event(index);
  const std::set<int> rivals = rivals_of(run, index);
  const auto is_pinned = [&](int rival) { return run.event(rival).attr.pinned != 0; };
  const auto goes_first = [&](int rival) {
    return is_pinned(rival) || run.event(rival).task != leader.task;
  };
  const Operand running =
      seen(Observation::kTimeRunning, *reading.counts.time_running, reading.step);
  const Operand enabled =
      seen(Observation::kTimeEnabled, *reading.counts.time_enabled, reading.step);
  const bool is_shared = run.moments[reading.step].after->shares_counters();
  if (rivals.empty() || leader.attr.pinned) {
    if (!verdict.abstains(is_shared || leader.may_stop_itself,
                          "something else may have held the counters"))
      verdict.expect(leader, rivals.empty() ? "accepted-group-waited" : "pinned-event-waited",
                     running, Relation::kAtLeast, enabled);
  } else if (std::ranges::none_of(rivals, goes_first) &&
             run.final_state().group_of(index).size() == 1 &&
             has_had_time_for_turns(run, index, reading, rivals.size() + 1)) {
    verdict.expect(leader, "starved", running, Relation::kAtLeast,
                   constant(*reading.counts.time_enabled / (4 * (rivals.size() + 1)),
                            "a quarter of an equal share"));
  }
}

void check_scheduling(const Run& run, Verdict& verdict) {
  if (std::ranges::any_of(run.final_state().events, &EventState::is_trace)) return;
  for (int index = 0; index < run.event_count(); ++index) {
    if (!run.event(index).needs_counter() || run.event(index).leader != index) continue;
    for (const Reading& reading : run.readings[index]) {
      if (reading.counts.time_enabled && reading.counts.time_running &&
          was_within_reach(run, index, reading.step))
        expect_its_share(run, index, reading, verdict);
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "counter.scheduling",
     .statement = "A group that was accepted runs whenever it has the counters to itself. A pinned "
                  "event never waits for those that are "
                  "not. Multiplexed events each get at least a quarter of an equal share.",
     .exceptions =
         "Only on CPUs that its PMU serves, and not beside a trace. Among other pinned events it "
         "may go into the error state. "
         "The watchdog or another user may hold counters. Shares are judged only after long work.",
     .source = "validate_group, x86_schedule_events, perf_rotate_context",
     .check = check_scheduling,
     .pmu = "core",
     .has_consequences = true,
     .disturbable = true},
};

}  // namespace

std::span<const Rule> scheduling_rules() {
  return kRules;
}

}  // namespace pmucheck
