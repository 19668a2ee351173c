// What hardware counters count.
#include <algorithm>

#include "abi/model_abi.h"
#include "properties/driver.h"
#include "properties/rules/counting.h"
#include "properties/rules/topics.h"

namespace pmucheck {
namespace {

// The step from which the count at `step` has been gathered.
int start_of_count(const Run& run, int index, int step) {
  int start = run.event(index).opened_at;
  for (const Moment& moment : run.between(start, step)) {
    if (run.touches<op::Reset>(moment, index)) start = moment.index;
  }
  return start;
}

template <typename CostOfWork>
Bounds bounds_between(const Run& run, int index, int start, int end, CostOfWork cost_of) {
  Bounds bounds;
  for (const WorkDone& work : run.works) {
    if (work.step > start && work.step < end && work.loops != 0)
      bounds.add(run.watched(index, work), cost_of(work));
  }
  return bounds;
}

void expect_exact_count(const Run& run, int index, const Reading& reading, const Cost& cost,
                        Verdict& verdict) {
  const EventState& event = run.event(index);
  const int start = start_of_count(run, index, reading.step);
  Bounds bounds = bounds_between(run, index, start, reading.step, [&](const WorkDone& work) {
    return (event.attr.exclude_user ? 0 : loops_of(work) * cost.per_loop + cost.besides) +
           (event.attr.exclude_kernel ? 0 : cost.in_kernel);
  });
  const Operand count = seen(Observation::kCount, reading.value, reading.step);
  verdict.abstains(bounds.least != bounds.most, kMayNotHaveRun);
  for (const Moment& moment : run.between(start, reading.step)) {
    if (moment.injected_loops() != 0 && !event.attr.exclude_kernel)
      bounds.add(Tri::kMaybe, moment.injected_loops() * cost.per_loop + cost.in_kernel);
  }
  if (!verdict.abstains(has_cut_corners(run, reading.step), kCornersCut) &&
      !verdict.abstains(may_have_been_throttled(run, index, reading.step), kMayBeThrottled))
    verdict.expect(event, "too-low", count, Relation::kAtLeast,
                   constant(bounds.least, "what the workload did"));
  // A reset leaves alone what copies that have ended had counted.
  if (!run.follows_busy_actor(index) && (start == event.opened_at || !event.lost_a_copy))
    verdict.expect(event, "too-high", count, Relation::kAtMost,
                   constant(bounds.most, "what the workload did"));
}

// The control is what two reads in a row cost by themselves.
void expect_no_more_than_control(const Run& run, int index, const Cost& cost, Verdict& verdict) {
  constexpr uint64_t kControlsForAStep = 100;
  constexpr uint64_t kSlack = 100'000;
  const EventState& event = run.event(index);
  if (cost.most_for_four == 0 || !event.attr.exclude_kernel || !event.task.empty() ||
      event.attr.inherit || event.data_mapped)
    return;
  const std::vector<Reading>& readings = run.readings[index];
  const auto control = std::ranges::adjacent_find(
      readings, [](const Reading& one, const Reading& next) { return next.step == one.step + 1; });
  if (control == readings.end() || !run.rings.empty()) return;
  const uint64_t for_a_step =
      (std::next(control)->value - control->value) * kControlsForAStep + kSlack;
  for (size_t later = 1; later < readings.size(); ++later) {
    const Reading& before = readings[later - 1];
    const Reading& now = readings[later];
    const auto is_light = [](const Moment& moment) {
      return moment.step->is<op::Work, op::Sleep, op::Read>();
    };
    if (!std::ranges::all_of(run.between(before.step, now.step), is_light)) continue;
    const Bounds bounds =
        bounds_between(run, index, before.step, now.step,
                       [&](const WorkDone& work) { return work.loops * cost.most_for_four / 4; });
    verdict.expect(event, "too-high", seen(Observation::kCount, now.value, now.step),
                   Relation::kAtMost,
                   constant(before.value + bounds.most + for_a_step * (now.step - before.step),
                            "the last count, the workload and the control"));
  }
}

void expect_least_count(const Run& run, int index, const Reading& reading, const Cost& cost,
                        Verdict& verdict) {
  const Bounds bounds =
      bounds_between(run, index, start_of_count(run, index, reading.step), reading.step,
                     [&](const WorkDone& work) { return work.loops / 4 * cost.least_for_four; });
  if (bounds.most == 0 || run.event(index).attr.exclude_user ||
      verdict.abstains(bounds.least == 0, kMayNotHaveRun) ||
      verdict.abstains(may_have_been_throttled(run, index, reading.step), kMayBeThrottled))
    return;
  // Some chips lose a few counts at each overflow.
  verdict.expect(run.event(index), "too-low",
                 seen(Observation::kCount, reading.value, reading.step), Relation::kAtLeast,
                 constant(bounds.least - bounds.least / 20, "what the workload did, less 5%"));
}

void check_counts(const Run& run, Verdict& verdict) {
  for (int index = 0; index < run.event_count(); ++index) {
    const EventState& event = run.event(index);
    const auto cost =
        verdict.is_about(event) ? event.driver->counter->cost(event, run.machine) : std::nullopt;
    if (!cost) continue;
    for (const Reading& reading : run.readings[index])
      (run.machine.counts_exactly() ? expect_exact_count : expect_least_count)(run, index, reading,
                                                                               *cost, verdict);
    if (!run.machine.counts_exactly()) expect_no_more_than_control(run, index, *cost, verdict);
  }
}

// The latest count of each event that a read gave, its own or its group's.
using LatestCounts = std::map<int, uint64_t>;

void note_counts(const Run& run, const Moment& moment, LatestCounts& counts) {
  const std::vector<Reading>& readings = run.readings[moment.event];
  const auto reading = std::ranges::find(readings, moment.index, &Reading::step);
  if (reading == readings.end()) return;
  const Indices group = reading->counts.members.size() > 1 ? moment.after->group_of(moment.event)
                                                           : Indices{moment.event};
  for (size_t place = 0; place < group.size(); ++place)
    counts[group[place]] = reading->counts.members[place].value;
}

// Nothing unless every core event has been read since the counters last moved.
std::optional<uint64_t> sum_of(const State& state, const LatestCounts& counts) {
  uint64_t sum = 0;
  for (int index = 0; index < std::ssize(state.events); ++index) {
    const EventState& event = state.events[index];
    if (event.kind() != "core") continue;
    if (!counts.contains(index) || !event.driver->counter->is_plain(event, *state.machine))
      return std::nullopt;
    sum += counts.at(index);
  }
  return sum;
}

void check_total(const Run& run, Verdict& verdict) {
  if (!run.machine.counts_exactly()) return;
  uint64_t counted = 0;
  LatestCounts counts;
  for (const Moment& moment : run.moments) {
    const State& state = *moment.after;
    if (moment.did<op::Reset>() || state.has_watchdog() ||
        std::ranges::any_of(state.actors, &ActorState::busy))
      return;
    for (const ModelFact& fact : moment.result->facts) {
      if (fact.type != PMUCHECK_FACT_COUNTED) continue;
      counted += fact.entry;
      counts.clear();
    }
    if (moment.did<op::Open>() && moment.injected_loops() == 0) counts[moment.event] = 0;
    // An overflow within a read may come after the count was taken.
    if (!moment.did<op::Read>() || moment.event == kNone || moment.injected_loops() != 0 ||
        !verdict.is_about(run.event(moment.event)))
      continue;
    note_counts(run, moment, counts);
    const std::optional<uint64_t> sum = sum_of(state, counts);
    if (!sum || verdict.abstains(has_cut_corners(run, moment.index), kCornersCut)) continue;
    verdict.expect_equal(run.event(moment.event),
                         *sum < counted ? "counts-lost" : "counts-invented",
                         seen("the sum of all core events' counts", *sum, moment.index),
                         constant(counted, "what the counters counted"));
  }
}

constexpr Rule kRules[] = {
    {.id = "counter.count",
     .statement = "Instructions, branches and cycles count what the workload did, across wraps, "
                  "stops, switches and "
                  "migrations. On a model that is exact. Elsewhere it is a lower bound, and two "
                  "reads in a row are the control for an upper one.",
     .exceptions = "Work during which the event may have been multiplexed or throttled only raises "
                   "the upper bound.",
     .source = "x86_perf_event_update, intel_pmu_save_and_restart_reload, armpmu_event_update",
     .check = check_counts,
     .pmu = "core",
     .has_consequences = true},
    {.id = "counter.total",
     .statement = "The counts of all core events, of any kind and however multiplexed, add up to "
                  "exactly what the model's counters counted.",
     .exceptions = "Only on an obedient model. Not after a reset, nor with the watchdog, a busy "
                   "actor, topdown metrics, BTS, or precise "
                   "events that go into a trace or to IBS.",
     .source = "x86_pmu_stop, x86_pmu_enable, armpmu_stop",
     .check = check_total,
     .pmu = "core"},
};

}  // namespace

std::span<const Rule> counter_rules() {
  return kRules;
}

}  // namespace pmucheck
