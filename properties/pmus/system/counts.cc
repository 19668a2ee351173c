// Whether a system PMU's events run, and what they count.
#include <algorithm>

#include "abi/model_abi.h"
#include "base/text.h"
#include "properties/pmus/system/parts.h"

namespace pmucheck::system_pmu {
namespace {

// From one reading, or from the open, to the next.
struct Interval {
  int since = 0;
  const Reading* before = nullptr;
  const Reading* now = nullptr;

  // Nothing if the read format lacks it.
  std::optional<uint64_t> passed(std::optional<uint64_t> Counts::* time) const {
    if (!(now->counts.*time)) return std::nullopt;
    return *(now->counts.*time) - (before != nullptr ? (before->counts.*time).value_or(0) : 0);
  }
};

template <typename Use>
void for_each_interval(const Run& run, Use use) {
  for (int index = 0; index < run.event_count(); ++index) {
    Interval interval{run.event(index).opened_at};
    for (const Reading& reading : run.readings[index]) {
      interval.now = &reading;
      if (run.event(index).is_system()) use(index, interval);
      interval = {reading.step, &reading};
    }
  }
}

// PMUs of one device may share its counters, and a group that fails holds back those after it.
// One that has had to wait may go on waiting for a while after its rival has gone.
bool has_rivals(const Run& run, int index, const Interval& interval) {
  return std::ranges::any_of(
      run.between(run.event(index).opened_at, interval.now->step), [&](const Moment& moment) {
        const State& state = *moment.after;
        return moment.step->is<op::Crowd>() ||
               std::ranges::any_of(state.events, [&](const EventState& other) {
                 return other.is_alive() && other.is_among_devices &&
                        other.leader != state.events[index].leader;
               });
      });
}

bool is_steady(const Run& run, int index, const Interval& interval) {
  const EventState& event = run.moments[interval.now->step].after->events[index];
  // BTS can join any group, and stops it when its buffer is full.
  return !run.has_company(
             index,
             [](const EventState& other) { return other.is_trace() && other.is_among_devices; }) &&
         !event.has_left_group && !event.may_be_stranded && event.task == kEveryTask &&
         !event.in_cgroup;
}

// What a model says that one step added. In a race, one step may be told of both steps' work.
std::optional<ModelFact> advance_in(const Moment& moment, const Pmu& pmu) {
  std::optional<ModelFact> sum;
  for (const ModelFact& fact : moment.result->facts) {
    if (fact.type != PMUCHECK_FACT_ADVANCED || !matches_glob(as_text(fact.payload), pmu.name))
      continue;
    if (!sum) {
      sum = fact;
    } else if (fact.payload == sum->payload &&
               __builtin_add_overflow(sum->entry, fact.entry, &sum->entry)) {
      sum->entry = UINT64_MAX;
    }
  }
  return sum;
}

// The core pauses a whole PMU while it adds or removes any of its events. A read does not.
bool may_meet_a_pause(const Run& run, int work) {
  return std::ranges::any_of(run.races, [&](int first) {
    const int other = first == work ? first + 1 : first;
    return (first == work || first + 1 == work) && !run.program.steps[other].is<op::Read>();
  });
}

// Gives whether a model has said what was counted.
bool expect_exact(const Run& run, int index, const Interval& interval, Verdict& verdict) {
  const EventState& event = run.event(index);
  const auto enabled = interval.passed(&Counts::time_enabled);
  const bool never_waited = enabled && enabled == interval.passed(&Counts::time_running);
  const bool had_a_counter =
      is_steady(run, index, interval) && (never_waited || !has_rivals(run, index, interval));
  uint64_t least = interval.before != nullptr ? interval.before->value : 0;
  uint64_t most = least;
  uint64_t unread = 0;
  bool is_modelled = false;
  bool may_lose_a_lap = false;
  for (const Moment& moment : run.between(interval.since + 1, interval.now->step)) {
    if (run.touches<op::Reset>(moment, index)) least = most = 0;
    const std::optional<ModelFact> fact = advance_in(moment, *event.pmu);
    if (!fact) continue;
    is_modelled = true;
    const Tri running = moment.after->running(index);
    if (running == Tri::kNo) continue;
    if (__builtin_add_overflow(most, fact->entry, &most) || most >> 63 != 0) return true;
    if (running == Tri::kYes && had_a_counter && !moment.after->events[index].started_late &&
        !may_meet_a_pause(run, moment.index))
      least += fact->entry;
    unread += fact->entry;
    may_lose_a_lap |= fact->count != 0 && fact->count < 64 && unread >> fact->count != 0;
  }
  if (!is_modelled) return false;
  // Its hours pass while the other step is parked, and so holds up the driver's timer or interrupt.
  const auto is_long_and_raced = [&](const WorkDone& work) {
    return work.is_long && work.step <= interval.now->step + 1 && run.is_raced(work.step);
  };
  if (verdict.abstains(std::ranges::any_of(run.works, is_long_and_raced),
                       "a long run raced with another step"))
    return true;
  const Operand count = seen(Observation::kCount, interval.now->value, interval.now->step);
  verdict.expect(event, "too-high", count, Relation::kAtMost,
                 constant(most, "what the device counted"));
  if (!verdict.abstains(may_lose_a_lap, "a counter without an interrupt may have gone round"))
    verdict.expect(event, "too-low", count, Relation::kAtLeast,
                   constant(least, "what the device counted"));
  return true;
}

// Energy, the quickest, comes to about 2,000 counts a nanosecond at 500 W.
void expect_no_jump(const Run& run, int index, const Interval& interval, Verdict& verdict) {
  constexpr uint64_t kMostPerNs = 8192;
  constexpr uint64_t kSlackNs = 100'000'000;
  constexpr uint64_t kLongestRunNs = 10'000'000'000;
  const auto is_long = [](const WorkDone& work) { return work.is_long; };
  if (std::ranges::any_of(run.works, is_long)) return;
  const uint64_t ns =
      std::min(interval.passed(&Counts::time_enabled).value_or(kLongestRunNs), 100 * kLongestRunNs);
  const uint64_t start = interval.before != nullptr ? interval.before->value : 0;
  const Operand count = seen(Observation::kCount, interval.now->value, interval.now->step);
  verdict.expect(run.event(index), "jumps", count, Relation::kAtMost,
                 constant(start + (ns + kSlackNs) * kMostPerNs, "the most that the time allows"));
  verdict.expect(run.event(index), "jumps", count, Relation::kAtLeast, constant(0));
}

}  // namespace

void check_groups(const Run& run, Verdict& verdict) {
  for_each_interval(run, [&](int index, const Interval& interval) {
    const auto running = interval.passed(&Counts::time_running);
    const auto is_working = [&](const Moment& moment) {
      return moment.did<op::Work>() && moment.after->running(index) == Tri::kYes &&
             !moment.after->events[index].started_late;
    };
    if (!running || !is_steady(run, index, interval) || has_rivals(run, index, interval) ||
        std::ranges::none_of(run.between(interval.since, interval.now->step), is_working) ||
        verdict.abstains(run.machine.clock_is_coarse, kCoarseClock))
      return;
    verdict.expect(
        run.event(index), "accepted-group-never-ran",
        seen(Observation::kTimeRunning, *interval.now->counts.time_running, interval.now->step),
        Relation::kAbove,
        constant(*interval.now->counts.time_running - *running, "what it was before"));
  });
}

void check_counts(const Run& run, Verdict& verdict) {
  const bool has_truth =
      run.machine.models_take_requests && !run.transcript.facts_overflowed &&
      !run.program.any<op::Spawn>([](const op::Spawn& spawn) { return spawn.busy; });
  for_each_interval(run, [&](int index, const Interval& interval) {
    if (!run.event(index).may_be_a_gauge() &&
        !(has_truth && expect_exact(run, index, interval, verdict)))
      expect_no_jump(run, index, interval, verdict);
  });
}

}  // namespace pmucheck::system_pmu
