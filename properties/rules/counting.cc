#include "properties/rules/counting.h"

#include <algorithm>

#include "abi/model_abi.h"

namespace pmucheck {
namespace {

// Of what a model can count, slots come fastest.
constexpr uint64_t kMostForALoop = 20;
constexpr uint64_t kMostBesideTheLoops = 400;

bool overflows_seldom(const Run& run, int index, int step) {
  // The limit is for one tick, and no kernel has more than this many a second.
  constexpr uint64_t kMostTicks = 1000;
  uint64_t overflows = 1;
  for (const WorkDone& work : run.works) {
    if (work.step > step || work.step < run.event(index).opened_at) continue;
    const uint64_t period = run.moments[work.step].after->events[index].attr.sample_period;
    overflows += 1 + (loops_of(work) * kMostForALoop + kMostBesideTheLoops) / period;
  }
  for (const Moment& moment : run.between(0, step))
    overflows += moment.injected_loops() != 0 ? 1 : 0;
  return !run.event(index).attr.freq && !run.moments[step].after->may_throttle &&
         !run.follows_busy_actor(index) && overflows < run.machine.max_sample_rate / kMostTicks;
}

bool may_have_throttled(const Run& run, int index, int step) {
  const EventState& event = run.event(index);
  if (event.attr.sample_period == 0 || event.opened_at > step) return false;
  if (event.needs_counter() && run.machine.counts_exactly() && overflows_seldom(run, index, step))
    return false;
  const RingHistory* ring = sole_ring(run, index, step);
  return ring == nullptr || !ring->is_whole_at(step) ||
         std::ranges::any_of(ring->records, [step](const Record& record) {
           return record.type == PERF_RECORD_THROTTLE && record.step <= step;
         });
}

}  // namespace

const RingHistory* sole_ring(const Run& run, int index, int step) {
  const EventState& event = run.moments[step].after->events[index];
  const auto drops_samples = [&](const Moment& moment) {
    return moment.did<op::SetBpf>() && moment.step->get<op::SetBpf>().does == op::SetBpf::kDrop;
  };
  if (!event.data_mapped || std::ranges::any_of(run.between(0, step), drops_samples))
    return nullptr;
  const RingHistory& ring = run.rings[event.ring];
  const bool was_always_there =
      !ring.looks.empty() && run.stayed_off(index, event.opened_at, ring.looks.front().step);
  const bool was_seen_whole =
      ring.size != 0 && ring.bad_sizes.empty() &&
      std::ranges::none_of(ring.looks, [](const Look& look) { return look->records_missed; });
  return ring.writers.size() == 1 && was_always_there && was_seen_whole ? &ring : nullptr;
}

uint64_t samples_in(const RingHistory& ring, int step) {
  return std::ranges::count_if(ring.records, [step](const Record& record) {
    return record.type == PERF_RECORD_SAMPLE && record.step <= step;
  });
}

bool has_small_samples(const EventState& event) {
  return (event.attr.sample_type &
          (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_AUX | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ |
           PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_BRANCH_STACK)) == 0;
}

bool has_kept_every_sample(const RingHistory& ring, const EventState& event, int step) {
  constexpr uint64_t kLargestWithoutDumps = 4096;
  if (!ring.is_whole_at(step) || has_small_samples(event)) return ring.is_whole_at(step);
  const uint64_t largest =
      kLargestWithoutDumps + event.attr.sample_stack_user + event.attr.aux_sample_size;
  uint64_t tail = 0;
  for (const Look& look : ring.looks) {
    const uint64_t used = !ring.writable  ? 0
                          : ring.backward ? tail - look->data_head
                                          : look->data_head - tail;
    if (look.step <= step && used + largest > ring.size) return false;
    tail = look->data_tail;
  }
  return true;
}

bool has_cut_corners(const Run& run, int step) {
  return run.transcript.facts_overflowed || run.transcript.redacted ||
         std::ranges::any_of(run.between(0, step), [](const Moment& moment) {
           return std::ranges::any_of(moment.result->facts, [](const ModelFact& fact) {
             return fact.type == PMUCHECK_FACT_DROPPED && fact.model == PMUCHECK_MODEL_CORE;
           });
         });
}

bool may_have_been_throttled(const Run& run, int index, int step) {
  // One that has left may have stopped the group while it was there.
  for (int other = 0; other < run.event_count(); ++other) {
    const int since = std::max(run.event(other).opened_at, run.event(index).opened_at);
    const std::vector<EventState>& events = run.moments[since].after->events;
    if (events[other].leader == events[index].leader && may_have_throttled(run, other, step))
      return true;
  }
  return false;
}

uint64_t loops_of(const WorkDone& work) {
  return work.loops << (work.is_long ? PMUCHECK_LONG_SHIFT : 0);
}

}  // namespace pmucheck
