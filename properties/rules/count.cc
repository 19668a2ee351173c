// Events whose counts the program knows, and the samples that must match them.
#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "properties/rules/counting.h"
#include "properties/rules/samples.h"
#include "properties/rules/topics.h"

namespace pmucheck {
namespace {

// Calls use(event, reading) for each reading of an event that has never been reset.
template <typename Use>
void for_each_total(const Run& run, Use use) {
  for (int index = 0; index < run.event_count(); ++index) {
    for (const Reading& reading : run.readings[index]) {
      if (run.was_reset(index, 0, reading.step)) break;
      use(index, reading);
    }
  }
}

void expect_a_hit_for_each_store(const Run& run, int index, const Reading& reading,
                                 Verdict& verdict) {
  Bounds stores;
  for (const WorkDone& work : run.works) {
    const std::vector<EventState>& events = run.moments[work.step].after->events;
    if (!work.was_executed || work.step > reading.step || index >= std::ssize(events) ||
        events[index].address_is_moved)
      continue;
    if (!events[index].counts_stores()) return;
    stores.add(run.watched(index, work), work.loops);
  }
  const Operand count = seen(Observation::kCount, reading.value, reading.step);
  // Of two watchpoints on one word, QEMU reports only the first.
  const auto watches_data = [](const EventState& event) {
    return (event.attr.bp_type & HW_BREAKPOINT_W) != 0;
  };
  if (run.machine.is_in_qemu() && run.has_company(index, watches_data)) {
    verdict.abstains(stores.least != 0, "QEMU reports only one of two watchpoints on a word");
    stores.least = 0;
  } else {
    verdict.abstains(stores.least != stores.most, kMayNotHaveRun);
  }
  verdict.expect(run.event(index), "hits-missing", count, Relation::kAtLeast,
                 constant(stores.least, "the stores made"));
  // With reads switched on, the kernel's unwinder can hit it too.
  if (!run.follows_busy_actor(index) &&
      (run.event(index).attr.exclude_kernel || !run.program.has<op::Modify>()))
    verdict.expect(run.event(index), "hits-invented", count, Relation::kAtMost,
                   constant(stores.most, "the stores made"));
}

// The sole ring of an event that is now off.
const RingHistory* private_ring(const Run& run, int index, int step) {
  return run.moments[step].after->enabled(index) == Tri::kNo ? sole_ring(run, index, step)
                                                             : nullptr;
}

// What FORMAT_LOST said of the event itself.
std::optional<uint64_t> own_losses(const Run& run, int index, const Reading& reading) {
  return run.moments[reading.step].after->group_of(index).size() == 1 &&
                 !run.event(index).attr.inherit
             ? reading.counts.members.front().lost
             : std::nullopt;
}

// Nothing unless every overflow gives one sample.
std::optional<uint64_t> samples_due(const EventState& event, const Reading& reading) {
  const Attr& attr = event.attr;
  const Quantity quantity = event.quantity();
  const bool counts_occurrences = quantity == Quantity::kStores ||
                                  quantity == Quantity::kBreakpointHits ||
                                  quantity == Quantity::kPageFaults ||
                                  quantity == Quantity::kRenames || quantity == Quantity::kCalls;
  if (!counts_occurrences || attr.freq || attr.sample_period == 0 || event.period_was_set ||
      event.may_stop_itself)
    return std::nullopt;
  if (attr.sample_period == 1 || (attr.sample_type & PERF_SAMPLE_PERIOD) != 0) return reading.value;
  if (attr.inherit) return std::nullopt;  // Each copy has a remainder of its own.
  return reading.value / attr.sample_period;
}

// In whichever ring the event writes to at that moment, be it shared, new or a parent's.
void expect_samples_of(const Run& run, const Moment& moment, Verdict& verdict) {
  const std::vector<EventState>& events = moment.after->events;
  for (int index = 0; index < std::ssize(events); ++index) {
    const EventState& event = events[index];
    const bool is_hit = moment.did<op::Touch>()
                            ? event.quantity() == Quantity::kPageFaults && !event.attr.exclude_user
                            : moment.result->value != 0 && event.counts_stores() &&
                                  moment.after->slots_taken() == 1;
    if (!is_hit || event.attr.sample_period != 1 || event.attr.freq || event.period_was_set ||
        !has_small_samples(event) || event.ring == kNone)
      continue;
    const Tri was_watched = run.watched(index, moment);
    if (was_watched == Tri::kNo || verdict.abstains(was_watched == Tri::kMaybe, kMayNotHaveRun))
      continue;
    const RingHistory& ring = run.rings[event.ring];
    const auto may_be_writing = [&](int writer) {
      return run.event(writer).task == kEveryTask || run.follows_busy_actor(writer);
    };
    // While another thread is writing, the head does not move.
    if (verdict.abstains(!ring.is_whole_at(moment.index) || !events[ring.owner].data_mapped,
                         kRecordsMayBeLost) ||
        verdict.abstains(
            (ring.writers.size() > 1 && std::ranges::any_of(ring.writers, may_be_writing)) ||
                run.follows_busy_actor(index),
            kOtherWriters))
      continue;
    verdict.expect(
        event, "no-sample",
        seen("the number of samples in its ring", samples_in(ring, moment.index), moment.index),
        Relation::kAbove,
        seen("the number of samples in its ring", samples_in(ring, moment.index - 1),
             moment.index - 1));
  }
}

void check_sample_count(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    if (moment.did<op::Work, op::Touch>()) expect_samples_of(run, moment, verdict);
  }
  for_each_total(run, [&](int index, const Reading& reading) {
    const EventState& event = run.event(index);
    if (event.counts_stores() || event.address_is_moved) {
      if (event.task != kEveryTask && !event.attr.freq && event.attr.bp_type == HW_BREAKPOINT_W &&
          !event.attr.exclude_user)
        expect_a_hit_for_each_store(run, index, reading, verdict);
    }
    const RingHistory* ring = private_ring(run, index, reading.step);
    const auto due = samples_due(event, reading);
    if (ring == nullptr || !due || !has_small_samples(event) ||
        verdict.abstains(!ring->is_whole_at(reading.step), kRecordsMayBeLost))
      return;
    verdict.expect_equal(
        event, "samples-differ",
        seen("the number of samples", samples_in(*ring, reading.step), reading.step),
        seen("the count over the period", *due, reading.step));
  });
}

void expect_lost_records(const Run& run, int index, const Reading& reading, uint64_t lost,
                         Verdict& verdict) {
  const EventState& event = run.event(index);
  const auto is_its_own = [index](const RingHistory& ring) {
    return std::ranges::count(ring.writers, index) != 0;
  };
  if (std::ranges::count_if(run.rings, is_its_own) != 1) return;
  const RingHistory& ring = *std::ranges::find_if(run.rings, is_its_own);
  if (ring.writers.size() != 1 || !run.is_written_here(ring) ||
      std::ranges::any_of(ring.looks, [](const Look& look) { return look->records_missed; }))
    return;
  uint64_t told_before = 0;
  uint64_t told = 0;
  for (const Record& record : ring.records) {
    const auto fields =
        record.type == PERF_RECORD_LOST ? parse_side_band(record, event.attr) : std::nullopt;
    told += fields ? fields->length : 0;
    if (record.step < reading.step) told_before = told;
  }
  const Operand counted = seen("FORMAT_LOST", lost, reading.step);
  verdict.expect(event, "invented", seen("the total of LOST records", told_before, reading.step),
                 Relation::kAtMost, counted);
  if (!ring.records.empty() && ring.records.back().step > reading.step)
    verdict.expect(event, "untold",
                   seen("the total of LOST records", told, ring.records.back().step),
                   Relation::kAtLeast, counted);
}

void check_lost(const Run& run, Verdict& verdict) {
  for_each_total(run, [&](int index, const Reading& reading) {
    const EventState& event = run.event(index);
    const Attr& attr = event.attr;
    const auto lost = own_losses(run, index, reading);
    if (!lost) return;
    expect_lost_records(run, index, reading, *lost, verdict);
    const RingHistory* ring = private_ring(run, index, reading.step);
    const auto due = samples_due(event, reading);
    if (ring == nullptr || !due) return;
    const bool has_side_band = attr.mmap || attr.mmap2 || attr.mmap_data || attr.comm ||
                               attr.task || attr.context_switch || attr.namespaces ||
                               attr.ksymbol || attr.bpf_event || attr.cgroup || attr.text_poke ||
                               attr.defer_output;
    verdict.expect(event, "uncounted",
                   seen("the samples and FORMAT_LOST together",
                        samples_in(*ring, reading.step) + *lost, reading.step),
                   has_side_band ? Relation::kAtLeast : Relation::kOneOf,
                   seen("the count over the period", *due, reading.step));
  });
}

// Whether a tracepoint's or a probe's filter lets a task of the program through.
Tri passes(const std::string& filter) {
  if (filter.empty() || filter == "common_pid > 0") return Tri::kYes;
  return filter == "common_pid < 0" ? Tri::kNo : Tri::kMaybe;
}

// How often a call, and the child that it may fork, pass a uprobe.
std::pair<uint64_t, uint64_t> hits_of(const op::Call& call, const EventState& event) {
  const ProbeSite& site = *event.aim.site;
  if (site.holder != ProbeSite::Holder::kLibrary || event.aim.through_overlay != call.overlay)
    return {};
  const bool is_first = site.offset == offset_of(LibraryFunction::kPlain);
  if (!is_first && site.offset != offset_of(call.function())) return {};
  const bool is_return = event.term("retprobe") != 0;
  const uint64_t times = call.times.value_or(1);
  return {call.entry == op::Call::kEscaping && !is_first && !is_return ? 2 * times : times,
          call.entry == op::Call::kForking && (is_first || is_return) ? times : 0};
}

void add_occurrences(const Run& run, int index, const Moment& moment, Bounds& occurrences) {
  const EventState& event = moment.after->events[index];
  const Quantity quantity = event.quantity();
  const auto add = [&](uint64_t count) {
    // A fault can keep a probe from being hit.
    occurrences.add(
        std::min(
            {run.watched(index, moment), event.is_tracing() ? passes(event.filter) : Tri::kYes,
             moment.result->fault_injected && event.aim.site != nullptr ? Tri::kMaybe : Tri::kYes}),
        count);
  };
  if (moment.did<op::Exec, op::Offload>()) occurrences.add(Tri::kMaybe, 1);
  if (quantity == Quantity::kRenames) {
    if (moment.did<op::Rename>()) add(1);
  } else if (quantity != Quantity::kCalls) {
    if (moment.did<op::Touch>()) add(moment.step->get<op::Touch>().page_count());
  } else if (moment.did<op::Call>()) {
    const auto [own, childs] = hits_of(moment.step->get<op::Call>(), event);
    add(own);
    if (event.attr.inherit || event.task == kEveryTask) occurrences.add(Tri::kMaybe, childs);
  }
}

void check_known_counts(const Run& run, Verdict& verdict) {
  for_each_total(run, [&](int index, const Reading& reading) {
    const EventState& event = run.event(index);
    const Quantity quantity = event.quantity();
    const bool counts_faults =
        (quantity == Quantity::kPageFaults || quantity == Quantity::kMinorFaults) &&
        !event.attr.exclude_user;
    const bool counts_renames = quantity == Quantity::kRenames && !event.attr.exclude_kernel;
    if (!counts_faults && !counts_renames && quantity != Quantity::kCalls) return;
    Bounds occurrences;
    for (const Moment& moment : run.between(event.opened_at, reading.step))
      add_occurrences(run, index, moment, occurrences);
    const Operand count = seen(Observation::kCount, reading.value, reading.step);
    verdict.abstains(occurrences.least != occurrences.most, kMayNotHaveRun);
    verdict.expect(event, "missing", count, Relation::kAtLeast,
                   constant(occurrences.least, "what the program did"));
    if (!counts_faults && (event.task != kEveryTask || quantity == Quantity::kCalls))
      verdict.expect(event, "invented", count, Relation::kAtMost,
                     constant(occurrences.most, "what the program did"));
  });
}

void check_enable_on_exec(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    if (!moment.did<op::Exec>()) continue;
    for (int index = 0; index < std::ssize(moment.after->events); ++index) {
      const EventState& event = moment.after->events[index];
      if (!event.attr.enable_on_exec || event.task != moment.step->subject() ||
          event.leader != index || event.may_stop_itself || event.is_trace())
        continue;
      for (const Reading& reading : run.readings[index]) {
        if (reading.step > moment.index && reading.counts.time_enabled &&
            !verdict.abstains(run.machine.clock_is_coarse, kCoarseClock))
          verdict.expect(
              event, "not-enabled",
              seen(Observation::kTimeEnabled, *reading.counts.time_enabled, reading.step),
              Relation::kAbove, constant(0));
      }
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "rec.sample-count",
     .statement = "A write breakpoint counts every store of the workload, once. Breakpoints, page "
                  "faults and tracepoints give one sample for each period, in the ring that they "
                  "write to at that moment.",
     .exceptions = "With SAMPLE_PERIOD they sample every occurrence. The ring must be mapped "
                   "before the event is enabled, and must not fill or be paused. QEMU reports only "
                   "one of two watchpoints on a word.",
     .source = "perf_bp_event, perf_swevent_event",
     .check = check_sample_count},
    {.id = "rec.lost",
     .statement = "Each record that a full or paused ring drops is counted by FORMAT_LOST, and a "
                  "LOST record tells of it before the next record.",
     .exceptions = "Without a later record there is no LOST record. A ring without data pages "
                   "counts nothing. Only a ring with one writer is judged.",
     .source = "__perf_output_begin",
     .check = check_lost},
    {.id = "read.count-known",
     .statement = "A page-fault event counts at least each fresh page that it saw touched. A "
                  "tracepoint or kprobe counts exactly each renaming, and a uprobe each call or "
                  "return. So do inherited copies, and cgroups as processes come and go.",
     .exceptions =
         "Not under a filter whose answer is unknown, or while it may be held back by its group.",
     .source = "do_perf_sw_event, perf_tp_event, sync_child_event, perf_cgroup_switch",
     .check = check_known_counts},
    {.id = "exec.enables",
     .statement = "An exec switches on its task's events that have enable_on_exec.",
     .exceptions = "poll.hup and ioctl.enable-disable judge remove_on_exec, and that other events "
                   "stay off. A clock that moves only at each tick cannot show it.",
     .source = "perf_event_enable_on_exec",
     .check = check_enable_on_exec},
};

}  // namespace

std::span<const Rule> count_rules() {
  return kRules;
}

}  // namespace pmucheck
