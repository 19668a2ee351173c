#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "properties/rules/samples.h"
#include "properties/rules/topics.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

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
    for (const auto& id : {sample.id, sample.identifier}) {
      if (id)
        verdict.expect_equal(event, "sample-id", seen("a sample's id", *id, record.step),
                             run.id_of(index));
    }
  });
}

void check_sample_owner(const Run& run, Verdict& verdict) {
  for_each_sample(run, [&](int index, const Record& record, const Sample& sample) {
    const EventState& event = run.event(index);
    expect_identity(run, index, record, sample, verdict);
    if (event.task == kEveryTask || event.attr.inherit || run.final_state().has_execed(event.task))
      return;
    const auto function = sample.ip ? run.function_at(*sample.ip) : std::nullopt;
    // The kernel may read the watched word too, as when it follows a stray frame pointer.
    if (sample.ip && event.attr.exclude_kernel && event.attr.bp_type != 0 &&
        event.attr.config1 == 0 && !run.program.has<op::Modify>()) {
      verdict.expect_equal(event, "outside-the-workload",
                           seen("whether a breakpoint's sample is in the workload",
                                function.has_value(), record.step),
                           constant(1));
    }
    if (!function) return;
    const bool was_run =
        run.follows_busy_actor(index, function) ||
        std::ranges::any_of(run.works, [&](const WorkDone& work) {
          return work.actor == event.task && work.function == function && work.step <= record.step;
        });
    verdict.expect_equal(
        event, "other-function",
        seen("whether the thread had run a sample's function", was_run, record.step), constant(1));
  });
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

constexpr Rule kRules[] = {
    {.id = "rec.sample-fields",
     .statement = "A sample's mode, address, period, stream id, call chain, registers, stack, raw "
                  "data, counts, weight and page sizes agree with its attr, with each other and "
                  "with what the program did.",
     .exceptions = "A core PMU's samples skid, so their mode and registers are not judged. A time "
                   "is judged only with CLOCK_MONOTONIC.",
     .source = "perf_prepare_sample, perf_output_sample, get_perf_callchain",
     .check = check_sample_fields},
    {.id = "rec.framing",
     .statement = "Record sizes are multiples of 8 and add up to the head. A sample's layout "
                  "follows sample_type, and its id is the event's.",
     .exceptions =
         "Unknown record types are skipped. Samples with SIMD registers are not read, nor "
         "those in a shared ring unless all its events have IDENTIFIER.",
     .source = "perf_output_sample, primary_event_id",
     .check = check_framing,
     .has_consequences = true},
    {.id = "rec.sample-owner",
     .statement =
         "A sample names its event's process, thread and CPU, and falls only in a workload "
         "function that this thread has run. A user-only breakpoint's always falls in one.",
     .exceptions = "Inherited and CPU-wide events see other threads.",
     .source = "perf_prepare_sample",
     .check = check_sample_owner},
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
