// A hardware counter's samples against its count.
#include <algorithm>

#include "properties/driver.h"
#include "properties/rules/counting.h"
#include "properties/rules/samples.h"
#include "properties/rules/topics.h"

namespace pmucheck {
namespace {

// Below these, drivers lengthen a period, or the interrupt comes after the next is due.
constexpr uint64_t kShortestOnAModel = 256;
constexpr uint64_t kShortestElsewhere = 10'000;

// From one read, or the open, to the next.
struct Stretch {
  int start = 0;
  uint64_t first_count = 0;
  const Reading* end = nullptr;
};

// The counter that a branch sampler delays, or that reloads itself, runs a few counts off.
uint64_t drift_in(const EventState& event, const Machine& machine, uint64_t periods) {
  if (!machine.counts_exactly()) return periods / 10 + 2;
  const bool is_delayed = (event.attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0 &&
                          event.pmu->events.contains("branch-brs");
  return is_delayed ? periods / 10 + 2 : 0;
}

void expect_periods(const Run& run, int index, const Stretch& stretch, Verdict& verdict) {
  const int end = stretch.end->step;
  const EventState& event = run.moments[end].after->events[index];
  const uint64_t period = event.attr.sample_period;
  const RingHistory* ring = sole_ring(run, index, end);
  const auto restarts = [&](const Moment& moment) {
    return run.touches<op::Reset>(moment, index) || run.touches<op::Period>(moment, index);
  };
  if (ring == nullptr ||
      period < (run.machine.counts_exactly() ? kShortestOnAModel : kShortestElsewhere) ||
      std::ranges::any_of(run.between(stretch.start, end), restarts) ||
      verdict.abstains(has_cut_corners(run, end), kCornersCut) ||
      verdict.abstains(run.follows_busy_actor(index), kOtherWriters))
    return;
  const bool is_first = stretch.start == event.opened_at;
  // Where the stretch starts within a period is not known, unless it is the first.
  const uint64_t periods = (stretch.end->value - stretch.first_count) / period;
  const uint64_t drift = drift_in(event, run.machine, periods);
  const uint64_t past_the_last = (stretch.end->value - stretch.first_count) % period;
  const uint64_t slack = event.driver->sampler->lateness(event);
  const bool may_have_the_next =
      !is_first || (event.attr.precise_ip != 0 && period - past_the_last < slack / 2);
  const Operand samples =
      seen("the number of samples", samples_in(*ring, end) - samples_in(*ring, stretch.start), end);
  verdict.expect(
      event, "too-many-samples", samples, Relation::kAtMost,
      constant(periods + drift + (may_have_the_next ? 1 : 0), "the periods that passed"));
  uint64_t excused = drift + (past_the_last < slack ? 1 : 0);
  // An interrupt that has to wait may find that its event has been stopped.
  excused += std::ranges::count_if(run.between(stretch.start, end), [](const Moment& moment) {
    return moment.result->interleaving && moment.result->interleaving->was_masked;
  });
  if (!has_kept_every_sample(*ring, event, end)) {
    const bool knows_losses = is_first && ring->writable &&
                              stretch.end->counts.members.size() == 1 &&
                              stretch.end->counts.members[0].lost;
    if (verdict.abstains(!knows_losses, kRecordsMayBeLost)) return;
    excused += *stretch.end->counts.members[0].lost;
  }
  verdict.expect(
      event, "too-few-samples", samples, Relation::kAtLeast,
      constant(periods - std::min(periods, excused), "the periods that passed, less those lost"));
}

bool samples_its_counter(const EventState& event, const Machine& machine) {
  // QEMU's own PMU counts time, and interrupts when it gets round to it.
  return event.kind() == "core" && !event.attr.freq && event.attr.sample_period != 0 &&
         !event.attr.inherit && event.driver->counter->is_plain(event, machine) &&
         (machine.has_core_model || !machine.is_in_qemu());
}

void check_periods(const Run& run, Verdict& verdict) {
  for (int index = 0; index < run.event_count(); ++index) {
    if (!samples_its_counter(run.event(index), run.machine)) continue;
    Stretch stretch{run.event(index).opened_at};
    for (const Reading& reading : run.readings[index]) {
      // An overflow within a read, or beside it, may come after the count was taken.
      if (run.moments[reading.step].injected_loops() != 0 || run.is_raced(reading.step)) continue;
      stretch.end = &reading;
      expect_periods(run, index, stretch, verdict);
      stretch = {reading.step, reading.value};
    }
  }
  for_each_sample(run, [&](int index, const Record& record, const Sample& sample) {
    const EventState& event = run.moments[record.step].after->events[index];
    if (sample.period && samples_its_counter(event, run.machine) && !event.period_was_set)
      verdict.expect_equal(event, "other-period",
                           seen("a sample's period", *sample.period, record.step),
                           constant(event.attr.sample_period, "the event's"));
  });
}

constexpr Rule kRules[] = {
    {.id = "counter.periods",
     .statement = "Between two reads, a counter gives one sample for each period that it counted, "
                  "before and after a change of period. "
                  "Samples name that period.",
     .exceptions = "FORMAT_LOST explains missing samples; a throttled event does not count. "
                   "Silicon, and AMD's branch sampling, may be "
                   "a tenth off, and Broadwell may put a sample off by 128 counts, or take a "
                   "precise one 63 early. Not for "
                   "frequencies, inherited events or very short periods. An injected overflow "
                   "whose interrupt is masked may give none.",
     .source = "x86_perf_event_set_period, armpmu_event_set_period, each interrupt handler",
     .check = check_periods,
     .pmu = "core",
     .disturbable = true},
};

}  // namespace

std::span<const Rule> period_rules() {
  return kRules;
}

}  // namespace pmucheck
