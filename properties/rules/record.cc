#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "properties/rules/topics.h"
#include "properties/run.h"

namespace pmucheck {
namespace {

// Shared rings mix layouts, so only those with one writer are read.
template <typename Use>
void for_each_sample(const Run& run, Use use) {
  for (const RingHistory& ring : run.rings) {
    if (ring.writers.size() != 1) continue;
    for (const Record& record : ring.records) {
      if (record.type != PERF_RECORD_SAMPLE) continue;
      if (const auto sample = parse_sample(record.body, run.event(ring.owner).attr))
        use(ring.owner, record, *sample);
    }
  }
}

void check_framing(const Run& run, Verdict& verdict) {
  for (const RingHistory& ring : run.rings) {
    const EventState& event = run.event(ring.owner);
    if (!ring.records.empty()) verdict.applied_to.emplace(event.kind());
    for (const auto& [step, size] : ring.bad_sizes) {
      verdict.violate(
          event, "bad-size",
          {seen("the number of records whose size is unaligned, below 8 or past the head", 1, step),
           Relation::kOneOf,
           {constant(0)},
           {"the record's size is " + std::to_string(size)}});
    }
  }
  for_each_sample(run, [&](int index, const Record& record, const Sample& sample) {
    const EventState& event = run.event(index);
    verdict.expect_equal(event, "sample-layout",
                         seen("the size of a sample's body", record.body.size(), record.step),
                         constant(sample.parsed_size, "what sample_type implies"));
    if (sample.id)
      verdict.expect_equal(event, "sample-id", seen("a sample's id", *sample.id, record.step),
                           run.id_of(index));
  });
}

void check_sample_owner(const Run& run, Verdict& verdict) {
  for_each_sample(run, [&](int index, const Record& record, const Sample& sample) {
    const EventState& event = run.event(index);
    if (sample.cpu && event.cpu)
      verdict.expect_equal(event, "other-cpu", seen("a sample's CPU", *sample.cpu, record.step),
                           constant(*event.cpu, "the event's"));
    if (event.task == kEveryTask || event.attr.inherit) return;
    if (sample.tid)
      verdict.expect_equal(event, "other-thread",
                           seen("a sample's thread", *sample.tid, record.step),
                           constant(run.tid_of(event.task), "the event's"));
    const auto function = sample.ip ? run.function_at(*sample.ip) : std::nullopt;
    // The kernel may read the watched word too, as when it follows a stray frame pointer.
    if (sample.ip && event.attr.exclude_kernel && event.attr.bp_type != 0 &&
        event.attr.config1 == 0) {
      verdict.expect_equal(event, "outside-the-workload",
                           seen("whether a breakpoint's sample is in the workload",
                                function.has_value(), record.step),
                           constant(1));
    }
    if (!function) return;
    const bool was_run =
        run.follows_busy_actor(index, function) ||
        std::ranges::any_of(run.works, [&](const Work& work) {
          return work.actor == event.task && work.function == function && work.step <= record.step;
        });
    verdict.expect_equal(
        event, "other-function",
        seen("whether the thread had run a sample's function", was_run, record.step), constant(1));
  });
}

void expect_a_hit_for_each_store(const Run& run, int index, const Reading& reading,
                                 Verdict& verdict) {
  uint64_t least = 0;
  uint64_t most = 0;
  for (const Work& work : run.works) {
    if (!work.was_executed || work.step > reading.step) continue;
    least += run.watched(index, work) == Tri::kYes ? work.loops : 0;
    most += run.watched(index, work) != Tri::kNo ? work.loops : 0;
  }
  const Operand count = seen("the count", reading.value, reading.step);
  // Of two watchpoints on one word, QEMU reports only the first.
  const auto watches_data = [](const EventState& event) {
    return (event.attr.bp_type & HW_BREAKPOINT_W) != 0;
  };
  if (run.machine.emulated && std::ranges::count_if(run.final_state().events, watches_data) > 1)
    least = 0;
  verdict.expect(run.event(index), "hits-missing", count, Relation::kAtLeast,
                 constant(least, "the stores made"));
  if (!run.follows_busy_actor(index))
    verdict.expect(run.event(index), "hits-invented", count, Relation::kAtMost,
                   constant(most, "the stores made"));
}

void expect_a_sample_for_each_hit(const Run& run, int index, const Reading& reading,
                                  Verdict& verdict) {
  const State& state = *run.moments[reading.step].after;
  const int ring = state.events[index].ring;
  if (ring == kNone || !state.events[index].data_mapped || state.enabled(index) != Tri::kNo) return;
  const RingHistory& history = run.rings[ring];
  const auto has_period_one = [&](const Moment& moment) {
    return moment.after->events[index].attr.sample_period == 1;
  };
  const int opened_at = state.events[index].opened_at;
  // Far larger samples could be dropped from a ring that still has room for side-band records.
  const bool is_small =
      (state.events[index].attr.sample_type &
       (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_AUX | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ)) == 0;
  if (history.writers.size() != 1 || history.looks.empty() || !history.is_whole_at(reading.step) ||
      !is_small || state.events[index].attr.freq || state.events[index].may_stop_itself ||
      !run.stayed_off(index, opened_at, history.looks.front().step) ||
      !std::ranges::all_of(run.between(opened_at, reading.step), has_period_one)) {
    return;
  }
  const auto samples = std::ranges::count_if(history.records, [&](const Record& record) {
    return record.type == PERF_RECORD_SAMPLE && record.step <= reading.step;
  });
  verdict.expect_equal(run.event(index), "samples-differ",
                       seen("the number of samples", samples, reading.step),
                       seen("the count", reading.value, reading.step));
}

void check_sample_count(const Run& run, Verdict& verdict) {
  for (int index = 0; index < run.event_count(); ++index) {
    const Attr& attr = run.event(index).attr;
    if (attr.bp_type != HW_BREAKPOINT_W || attr.config1 != 0 || attr.exclude_user ||
        run.event(index).task == kEveryTask)
      continue;
    for (const Reading& reading : run.readings[index]) {
      if (run.was_reset(index, 0, reading.step) || attr.freq || attr.sample_period > 1) break;
      expect_a_hit_for_each_store(run, index, reading, verdict);
      expect_a_sample_for_each_hit(run, index, reading, verdict);
    }
  }
}

void check_itrace_start(const Run& run, Verdict& verdict) {
  for (int index = 0; index < std::ssize(run.areas); ++index) {
    const AreaHistory& area = run.areas[index];
    const RingHistory& ring = run.rings[area.ring];
    const auto has_started_elsewhere = [&](const AreaHistory& earlier) {
      return std::ranges::count(earlier.feeders, area.owner) != 0;
    };
    if (area.chunks.empty() || area.feeders.size() != 1 || !ring.is_whole_at(area.chunks[0].step) ||
        std::ranges::any_of(std::span(run.areas).first(index), has_started_elsewhere)) {
      continue;
    }
    const auto first_aux = std::ranges::find(ring.records, PERF_RECORD_AUX, &Record::type);
    const auto starts = std::ranges::count(ring.records.begin(), first_aux,
                                           PERF_RECORD_ITRACE_START, &Record::type);
    verdict.expect(run.owner_of(area), "missing",
                   seen("the number of ITRACE_START records before the first AUX record", starts,
                        first_aux->step),
                   Relation::kAtLeast, constant(1));
  }
}

void check_side_band(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    if (!moment.did(Op::kMap)) continue;
    for (int index = 0; index < std::ssize(moment.before->events); ++index) {
      const EventState& event = moment.before->events[index];
      if (!event.attr.mmap_data || !event.data_mapped ||
          !run.rings[event.ring].is_whole_at(moment.index) || index == moment.event ||
          run.may_have_stalled(index, moment.index) ||
          run.watched(
              index, {.step = moment.index, .actor = moment.step->by, .cpu = moment.result->cpu}) !=
              Tri::kYes) {
        continue;
      }
      const auto is_new_mapping = [&](const Record& record) {
        return record.step == moment.index &&
               (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2);
      };
      verdict.expect(
          event, "no-mmap-record",
          seen("the number of new MMAP records",
               std::ranges::count_if(run.rings[event.ring].records, is_new_mapping), moment.index),
          Relation::kAtLeast, constant(1));
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "rec.side-band",
     .statement = "An enabled event with mmap_data gets an MMAP record when its task, or anything "
                  "on its CPU, maps a ring.",
     .exceptions = "The record may be lost from a full or paused ring.",
     .source = "perf_event_mmap, perf_iterate_sb",
     .check = check_side_band},
    {.id = "rec.framing",
     .statement = "Record sizes are multiples of 8 and add up to the head. A sample's layout "
                  "follows sample_type, and its id is the event's.",
     .exceptions = "Unknown record types are skipped. Samples in a shared ring, and those with "
                   "branch stacks, are not read.",
     .source = "perf_output_sample, primary_event_id",
     .check = check_framing,
     .spoils = true},
    {.id = "rec.sample-owner",
     .statement =
         "A sample names its event's thread and CPU, and falls only in a workload "
         "function that this thread has run. A user-only breakpoint's always falls in one.",
     .exceptions = "Inherited and CPU-wide events see other threads.",
     .source = "perf_prepare_sample",
     .check = check_sample_owner},
    {.id = "rec.sample-count",
     .statement = "A write breakpoint counts every store of the workload, once. With period 1, "
                  "each gives a sample.",
     .exceptions = "The ring must be mapped before the event is enabled, and must not fill or be "
                   "paused. QEMU reports only one of two watchpoints on a word.",
     .source = "perf_bp_event, perf_swevent_event",
     .check = check_sample_count},
    {.id = "rec.itrace-start",
     .statement = "An ITRACE_START record comes before a trace event's first AUX record.",
     .exceptions = "It may be lost, repeated, or have gone to an earlier ring.",
     .source = "perf_log_itrace_start",
     .check = check_itrace_start,
     .needs = Rule::Needs::kTracePmu},
};

}  // namespace

std::span<const Rule> record_rules() {
  return kRules;
}

}  // namespace pmucheck
