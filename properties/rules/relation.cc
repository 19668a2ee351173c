// Rules that compare one part of a run with another, and so hold even where nothing is predicted.
#include <algorithm>
#include <array>

#include "properties/rules/topics.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

// All of an open but its name and where it ran.
Step essence_of(Step open) {
  open.get<op::Open>().name.clear();
  open.on.reset();
  open.retry = false;
  return open;
}

std::vector<Step> company_in(const Run& run, const State& state) {
  std::vector<Step> opens;
  for (const EventState& event : state.events) {
    if (event.is_alive()) opens.push_back(essence_of(run.program.steps[event.opened_at]));
  }
  return opens;
}

// Calls use(earlier, later) for each two opens between which only opens and closes came.
template <typename Use>
void for_each_pair_of_opens(const Run& run, Use use) {
  // The kernel lowers its highest frequency by itself, and other people take what is shared.
  const auto is_repeatable = [&](const Moment& moment) {
    const Step& step = *moment.step;
    const auto* open = step.as<op::Open>();
    return open != nullptr && moment.result->ran && !step.fail_nth && !open->attr.freq &&
           open->group.empty() && !run.machine.is_shared();
  };
  for (const Moment& later : run.moments) {
    for (int index = later.index - 1; index >= 0 && is_repeatable(later); --index) {
      const Moment& earlier = run.moments[index];
      if (!earlier.step->is<op::Open, op::Close>()) break;
      if (is_repeatable(earlier)) use(earlier, later);
    }
  }
}

void expect_same_result(const Moment& earlier, const Moment& later, std::string_view clause,
                        Verdict& verdict) {
  verdict.expect_equal(later.before->describe(*later.step), clause,
                       seen_errno(later.result->error, later.index),
                       seen_errno(earlier.result->error, earlier.index));
}

void check_retry(const Run& run, Verdict& verdict) {
  for_each_pair_of_opens(run, [&](const Moment& earlier, const Moment& later) {
    if (essence_of(*earlier.step) == essence_of(*later.step) &&
        std::ranges::is_permutation(company_in(run, *earlier.before),
                                    company_in(run, *later.before)))
      expect_same_result(earlier, later, "other-answer", verdict);
  });
}

void check_order(const Run& run, Verdict& verdict) {
  for_each_pair_of_opens(run, [&](const Moment& earlier, const Moment& later) {
    std::vector<Step> wanted = company_in(run, *later.before);
    wanted.push_back(essence_of(*later.step));
    if (earlier.result->succeeded() && essence_of(*earlier.step) != wanted.back() &&
        std::ranges::is_permutation(company_in(run, *earlier.after), wanted))
      expect_same_result(earlier, later, "refused-in-other-order", verdict);
  });
}

// Whether `wide` surely ran whenever `narrow` may have, up to a step.
bool has_covered(const Run& run, int wide, int narrow, int step) {
  return std::ranges::all_of(
      run.between(run.event(narrow).opened_at, step), [&](const Moment& moment) {
        if (moment.after->enabled(narrow) == Tri::kNo &&
            (narrow >= std::ssize(moment.before->events) ||
             moment.before->enabled(narrow) == Tri::kNo))
          return true;
        return wide < std::ssize(moment.before->events) &&
               std::ranges::all_of(
                   std::array{moment.before, moment.after},
                   [&](const State* state) {
                     const auto never_waits = [&](int member) {
                       return state->events[member].never_waits() &&
                              !state->events[member].is_among_counters;
                     };
                     return state->running(wide) == Tri::kYes &&
                            !state->events[wide].started_late &&
                            std::ranges::all_of(state->group_of(wide), never_waits);
                   });
      });
}

void check_routes(const Run& run, Verdict& verdict) {
  const auto what_it_counts = [&](int index) {
    const EventState& event = run.event(index);
    return std::tuple(event.pmu, event.attr.config, event.aim, event.task, event.cgroup_depth,
                      event.cpu, +event.attr.exclude_user, +event.attr.exclude_kernel);
  };
  const auto counts_occurrences = [&](int index) {
    const EventState& event = run.event(index);
    return event.never_waits() && event.counts_exactly() && event.filter.empty() &&
           !event.attr.inherit && !event.attr.freq && !event.is_among_devices;
  };

  for (int wide = 0; wide < run.event_count(); ++wide) {
    for (int narrow = 0; narrow < run.event_count(); ++narrow) {
      if (wide == narrow || !counts_occurrences(wide) || !counts_occurrences(narrow) ||
          what_it_counts(wide) != what_it_counts(narrow) || run.readings[wide].empty() ||
          run.readings[narrow].empty())
        continue;
      const Reading& more = run.readings[wide].back();
      const Reading& less = run.readings[narrow].front();
      if (more.step > less.step && !run.was_reset(wide, 0, more.step) &&
          has_covered(run, wide, narrow, less.step))
        verdict.expect(run.event(wide), "counts-differ",
                       seen(Observation::kCount, more.value, more.step), Relation::kAtLeast,
                       seen(Observation::kCount, less.value, less.step));
    }
  }
}

// Whether `wide` was surely switched on whenever `narrow` may have been, up to a step.
bool has_been_on_as_long(const Run& run, int wide, int narrow, int step) {
  const auto is_off = [narrow](const State& state) {
    return narrow >= std::ssize(state.events) || state.enabled(narrow) == Tri::kNo;
  };
  const auto is_on = [&](const State& state) {
    return wide < std::ssize(state.events) && state.enabled(wide) == Tri::kYes &&
           !state.events[wide].may_stop_itself;
  };
  return !run.may_have_stalled(wide, step) &&
         std::ranges::all_of(run.between(run.event(narrow).opened_at, step),
                             [&](const Moment& moment) {
                               return (is_off(*moment.before) && is_off(*moment.after)) ||
                                      (is_on(*moment.before) && is_on(*moment.after));
                             });
}

void check_times(const Run& run, Verdict& verdict) {
  const auto is_comparable = [&](int index) {
    const EventState& event = run.event(index);
    return !run.readings[index].empty() && run.readings[index].front().counts.time_enabled &&
           event.leader == index && !event.has_left_group && !event.attr.remove_on_exec &&
           !event.is_among_counters && !event.is_among_devices;
  };
  const auto sees_all_of = [&](int wide, int narrow) {
    const EventState& event = run.event(wide);
    const EventState& other = run.event(narrow);
    const auto is_followed = [&](const ActorState& actor) {
      return run.follows(narrow, actor.name) == Tri::kNo ||
             (event.attr.inherit && !event.attr.inherit_thread) || actor.name == event.task;
    };
    if (event.task != other.task || event.cgroup_depth != other.cgroup_depth) return false;
    return event.task == kEveryTask
               ? event.cpu == other.cpu
               : (!other.attr.inherit || event.opened_at < other.opened_at) &&
                     std::ranges::all_of(run.final_state().actors, is_followed);
  };
  for (int wide = 0; wide < run.event_count(); ++wide) {
    for (int narrow = 0; narrow < run.event_count(); ++narrow) {
      if (wide == narrow || !is_comparable(wide) || !is_comparable(narrow) ||
          !sees_all_of(wide, narrow))
        continue;
      const Reading& more = run.readings[wide].back();
      for (const Reading& less : run.readings[narrow]) {
        if (more.step > less.step && has_been_on_as_long(run, wide, narrow, less.step))
          verdict.expect(Verdict::Subject(),
                         run.event(narrow).attr.inherit ? "less-time-with-copies" : "less-time",
                         seen(Observation::kTimeEnabled, *more.counts.time_enabled, more.step),
                         Relation::kAtLeast,
                         seen(Observation::kTimeEnabled, *less.counts.time_enabled, less.step));
      }
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "relation.times",
     .statement = "Of two events on one task, CPU or cgroup, one that was on whenever the other "
                  "was has no less time_enabled, whatever their PMUs and whichever CPU either "
                  "waits for. Inherited copies add theirs, alive or ended.",
     .exceptions = "Only group leaders, and not beside a core PMU's event, which older kernels "
                   "time in another context, or a system PMU's, whose driver chooses the CPU.",
     .source = "__perf_update_times, perf_event_update_time, sync_child_event",
     .check = check_times},
    {.id = "relation.retry",
     .statement = "The same open, beside the same events, gets the same answer, whatever failed or "
                  "was closed in between.",
     .exceptions = "Only in a guest. Not for a frequency, whose limit the kernel lowers by itself.",
     .source = "perf_event_open's error paths, _free_event",
     .check = check_retry,
     .needs = Rule::Needs::kGuest},
    {.id = "relation.order",
     .statement = "Events that could be open together can be opened in another order too.",
     .exceptions = "Only in a guest, and outside groups.",
     .source = "exclusive_event_init, x86_add_exclusive, __reserve_bp_slot",
     .check = check_order,
     .needs = Rule::Needs::kGuest},
    {.id = "relation.routes",
     .statement = "Of two events that count the same thing, one that ran whenever the other did "
                  "counts no less, however each was opened, grouped, sampled and switched on.",
     .exceptions = "Clocks and hardware counters are not exact enough.",
     .source = "perf_swevent_add, do_perf_sw_event, group_sched_in",
     .check = check_routes},
};

}  // namespace

std::span<const Rule> relation_rules() {
  return kRules;
}

}  // namespace pmucheck
