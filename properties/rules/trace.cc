// What the decoded trace must and must not show. These rules need no model.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "abi/model_abi.h"
#include "properties/kernel_report.h"
#include "properties/rules/topics.h"
#include "properties/state/run.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

using trace::Feature;

constexpr uint64_t kUnbounded = std::numeric_limits<int64_t>::max();

const EventState& owner_of(const Run& run, const TraceListing& listing) {
  return run.owner_of(run.areas[listing.areas.front()]);
}

bool feeds(const Run& run, const TraceListing& listing, int event, const WorkDone& work) {
  const State& state = *run.moments[work.step].after;
  return event < std::ssize(state.events) &&
         std::ranges::count(listing.areas, state.area_of(event)) != 0;
}

// The fewest loops or samples of `function` that a listing without losses holds.
uint64_t least_loops(const Run& run, const TraceListing& listing, unsigned function) {
  uint64_t loops = 0;
  for (const WorkDone& work : run.works) {
    if (work.function != function || work.step > listing.flushed_step) continue;
    const auto tracer = std::ranges::find_if(listing.events, [&](int event) {
      return feeds(run, listing, event, work) && run.traced(event, work) == Tri::kYes;
    });
    // SPE takes no samples between filling a part of its buffer and the interrupt, and has no flag
    // for that.
    const bool is_late =
        (effects_of(*run.moments[work.step].step).value_or(0) & PMUCHECK_EFFECT_LATE) != 0;
    if (tracer != listing.events.end() &&
        !(is_late && run.event(*tracer).tracer()->traits().samples_operations))
      loops += least_visible(run.moments[work.step].after->events[*tracer], work);
  }
  return loops;
}

uint64_t most_loops(const Run& run, const TraceListing& listing, unsigned function) {
  if (std::ranges::any_of(listing.events,
                          [&](int event) { return run.follows_busy_actor(event, function); }))
    return kUnbounded;
  uint64_t loops = 0;
  for (const WorkDone& work : run.works) {
    if (work.function != function || work.step > listing.step) continue;
    if (std::ranges::all_of(listing.events,
                            [&](int event) { return run.traced(event, work) == Tri::kNo; }))
      continue;
    if (work.loops == 0) return kUnbounded;
    loops += work.loops;
  }
  return loops;
}

template <typename Use>
void for_each_function(const Run& run, Use use) {
  for (const TraceListing& listing : run.listings) {
    for (unsigned function = 0; function < PMUCHECK_WORK_FUNCTIONS; ++function) {
      use(listing, function,
          seen("the number of a function's loops or samples in the trace",
               listing.loops_in(function), listing.step));
    }
  }
}

void check_decodes(const Run& run, Verdict& verdict) {
  for (const AreaHistory& area : run.areas)
    verdict.abstains(run.owner_of(area).met_sysfs_mode, "sysfs mode may have added to the trace");
  for (const TraceListing& listing : run.listings) {
    if (listing.decoded.packets != 0) verdict.applied_to.emplace(owner_of(run, listing).kind());
    if (listing.decoded.flaws.empty()) continue;
    const trace::Flaw& flaw = listing.decoded.flaws.front();
    verdict.violate(
        run.owner_of(run.areas[listing.flawed_area]), slug_of(flaw.what),
        {seen("the number of decoding errors", listing.decoded.flaws.size(), listing.step),
         Relation::kOneOf,
         {constant(0)},
         {fmt::format("{}, at byte {} of chunk {}", flaw.what, flaw.offset, flaw.stretch + 1)}});
  }
}

void check_present(const Run& run, Verdict& verdict) {
  for_each_function(run, [&](const TraceListing& listing, unsigned function, const Operand& found) {
    if (least_loops(run, listing, function) == 0 ||
        verdict.abstains(listing.loss_is_explained && found.value == 0, kTraceMayBeLost))
      return;
    verdict.expect(owner_of(run, listing), "absent", found, Relation::kAbove, constant(0));
  });
}

void check_loss(const Run& run, Verdict& verdict) {
  for_each_function(run, [&](const TraceListing& listing, unsigned function, const Operand& found) {
    const uint64_t least = least_loops(run, listing, function);
    if (least == 0 || found.value == 0 ||
        verdict.abstains(listing.loss_is_explained, kTraceMayBeLost))
      return;
    verdict.expect(owner_of(run, listing), "silent-loss", found, Relation::kAtLeast,
                   constant(least, "what was run"));
  });
}

void check_counts(const Run& run, Verdict& verdict) {
  for_each_function(run, [&](const TraceListing& listing, unsigned function, const Operand& found) {
    const EventState& event = owner_of(run, listing);
    const uint64_t most = found.value != 0 ? most_loops(run, listing, function) : kUnbounded;
    if (most == kUnbounded) return;
    const uint64_t per_loop =
        event.tracer()->traits().samples_operations ? 2 * PMUCHECK_WORK_LOOP_INSTRUCTIONS : 1;
    verdict.expect(event, "more-than-was-run", found, Relation::kAtMost,
                   constant(most * per_loop, "what was run while it was on"));
  });
  for (const TraceListing& listing : run.listings) {
    for (const trace::Visit& visit : listing.decoded.visits) {
      // A loss or a switch mid-loop leaves part of a loop at either end.
      if (visit.instructions == 0 || listing.loss_is_explained ||
          most_loops(run, listing, visit.function) != visit.loops)
        continue;
      verdict.expect_equal(
          owner_of(run, listing), "instructions",
          seen("the number of instructions synthesised in the loop", visit.instructions,
               listing.step),
          constant(visit.loops * PMUCHECK_WORK_LOOP_INSTRUCTIONS, "four for each loop"));
    }
  }
}

void check_thread(const Run& run, Verdict& verdict) {
  const auto ran = [&](unsigned function, const auto& is_wanted_actor) {
    const auto is_busy_in_it = [&](const ActorState& actor) {
      return actor.busy && actor.function.value_or(0) == function && is_wanted_actor(actor.name);
    };
    return std::ranges::any_of(run.final_state().actors, is_busy_in_it) ||
           std::ranges::any_of(run.works, [&](const WorkDone& work) {
             return work.function == function && is_wanted_actor(work.actor);
           });
  };
  for (const TraceListing& listing : run.listings) {
    const auto is_followed = [&](const std::string& actor) {
      return std::ranges::any_of(listing.events,
                                 [&](int event) { return run.follows(event, actor) != Tri::kNo; });
    };
    for (const trace::Visit& visit : listing.decoded.visits) {
      const EventState& event = owner_of(run, listing);
      verdict.expect_equal(event, "other-function",
                           seen("whether a traced thread ran a function in the trace",
                                ran(visit.function, is_followed), listing.step),
                           constant(1));
      // Context ids are 0 where the kernel does not keep them.
      if (visit.thread.value_or(0) == 0 ||
          verdict.abstains(!run.machine.is_in_first_pid_namespace(),
                           "thread ids may be those of another PID namespace"))
        continue;
      const auto has_that_id = [&](const std::string& actor) {
        return run.tid_of(actor) == visit.thread;
      };
      verdict.expect_equal(event, "other-context-id",
                           seen("whether the thread of a context id ran its function",
                                ran(visit.function, has_that_id), listing.step),
                           constant(1));
    }
  }
}

std::vector<Feature> switched_off(const EventState& event) {
  std::vector<Feature> features = event.tracer()->switched_off(event);
  if (event.attr.exclude_user) features.push_back(Feature::kUserAddress);
  if (event.attr.exclude_kernel) features.push_back(Feature::kKernelAddress);
  return features;
}

void check_switched_off(const Run& run, Verdict& verdict) {
  for (const TraceListing& listing : run.listings) {
    if (listing.decoded.packets == 0) continue;
    for (const Feature feature : switched_off(owner_of(run, listing))) {
      if (!std::ranges::all_of(listing.events, [&](int event) {
            return std::ranges::count(switched_off(run.event(event)), feature) != 0;
          }))
        continue;
      verdict.expect_equal(owner_of(run, listing), name_of(feature),
                           seen(name_of(feature), listing.count(feature), listing.step),
                           constant(0, "switched off"));
    }
  }
}

void check_switched_on(const Run& run, Verdict& verdict) {
  for_each_function(run, [&](const TraceListing& listing, unsigned function, const Operand& found) {
    if (found.value == 0 || least_loops(run, listing, function) == 0 ||
        verdict.abstains(listing.loss_is_explained, kTraceMayBeLost))
      return;
    const EventState& event = owner_of(run, listing);
    for (const Feature feature : event.tracer()->switched_on(event)) {
      if (feature == Feature::kContextId && !run.machine.is_in_first_pid_namespace()) continue;
      verdict.expect(event, name_of(feature),
                     seen(name_of(feature), listing.count(feature), listing.step), Relation::kAbove,
                     constant(0));
    }
  });
}

bool was_always_filtered(const Run& run, int event) {
  return std::ranges::all_of(
      std::span(run.moments).subspan(run.event(event).opened_at), [&](const Moment& moment) {
        const bool was_on = moment.after->enabled(event) != Tri::kNo;
        return !was_on || moment.after->events[event].filter == run.event(event).filter;
      });
}

void check_filter(const Run& run, Verdict& verdict) {
  for (const TraceListing& listing : run.listings) {
    const EventState& event = owner_of(run, listing);
    const Filter filter = Filter::parse(event.filter);
    if (listing.events.size() != 1 || listing.decoded.packets == 0 || !filter.is_inclusive() ||
        !was_always_filtered(run, listing.events.front()))
      continue;
    verdict.expect_equal(event, "other-code",
                         seen("a traced address outside the workload",
                              listing.decoded.foreign_user_address.value_or(0), listing.step),
                         constant(0, "none"));
    verdict.expect_equal(event, "kernel-code",
                         seen("the number of kernel addresses",
                              listing.count(Feature::kKernelAddress), listing.step),
                         constant(0));
    for (unsigned function = 0; function < PMUCHECK_WORK_FUNCTIONS; ++function) {
      if (filter.admits(function) != Tri::kNo) continue;
      verdict.expect_equal(event, "other-function",
                           seen("the number of loops of a function outside the filter",
                                listing.loops_in(function), listing.step),
                           constant(0));
    }
  }
}

constexpr auto kTrace = Rule::Needs::kTracePmu;

constexpr Rule kRules[] = {
    {.id = "trace.decodes",
     .statement = "The bytes that AUX records describe, and each snapshot of a stopped event, are "
                  "well-formed trace that the workload could have made.",
     .exceptions =
         "Decoding starts at the first sync point. A flagged chunk may end inside a "
         "packet. Kernel code and unknown code are read at packet level only. After a TRUNCATED "
         "record without bytes, the older part of a snapshot beyond it may be overwritten.",
     .source = "each driver's stop and interrupt handler",
     .check = check_decodes,
     .needs = kTrace},
    {.id = "trace.workload-present",
     .statement = "WorkDone that ran while an event was on, on its thread and CPU, appears in its "
                  "trace, in the right function.",
     .exceptions =
         "Not if a loss is explained; see trace.loss-explained. For SPE, only without "
         "filters, where at least 64 samples are due, and not while its interrupt is held back.",
     .source = "each driver's start",
     .check = check_present,
     .needs = kTrace},
    {.id = "trace.loss-explained",
     .statement = "The trace holds every loop that was run, unless something explains the loss.",
     .exceptions = "Explanations are a TRUNCATED, PARTIAL or COLLISION flag, an overflow packet, "
                   "trace before a sync point, a nearly full or wrapped area, lost records and an "
                   "earlier area of the same event.",
     .source = "each driver's stop and interrupt handler",
     .check = check_loss,
     .needs = kTrace},
    {.id = "trace.instruction-count",
     .statement = "The trace holds no more loops than were run while the event was on, and the "
                  "decoder synthesises four instructions for each.",
     .exceptions = "SPE may sample one instruction as two operations. WorkDone of unknown length "
                   "sets no bound.",
     .source = "each driver's start and stop",
     .check = check_counts,
     .needs = kTrace},
    {.id = "trace.right-thread",
     .statement = "A trace shows only functions that its own threads ran, and a context id names a "
                  "thread that ran the function.",
     .exceptions = "Events that may share a CoreSight sink are judged together.",
     .source = "event_sched_in, event_sched_out",
     .check = check_thread,
     .needs = kTrace},
    {.id = "trace.switched-off",
     .statement = "What the configuration switched off is absent: a privilege level, branches, "
                  "timestamps, cycle counts, physical addresses or a kind of operation.",
     .exceptions = "Packets at a privilege boundary may name an address on its other side.",
     .source = "pt_config, __bts_event_start, arm_spe_pmu_start, etm4_parse_event_config",
     .check = check_switched_off,
     .needs = kTrace},
    {.id = "trace.switched-on",
     .statement = "Timestamps, cycle counts and context ids that the configuration asked for "
                  "accompany the workload's trace.",
     .exceptions =
         "Not if a loss is explained. Packets that depend on the passing of time are not required. "
         "In a PID namespace the driver leaves context ids out.",
     .source = "pt_config, arm_spe_pmu_start, etm4_parse_event_config",
     .check = check_switched_on,
     .needs = kTrace},
    {.id = "trace.address-filter",
     .statement = "With address ranges set before the event was ever on, the trace shows no code "
                  "outside them.",
     .exceptions = "Packets at a range's edge may name an address beyond it. Start and stop "
                   "filters are not judged.",
     .source = "perf_event_addr_filters_apply, pt_config_filters, etm4_set_event_filters",
     .check = check_filter,
     .needs = kTrace},
};

}  // namespace

std::span<const Rule> trace_rules() {
  return kRules;
}

}  // namespace pmucheck
