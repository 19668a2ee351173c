#pragma once

#include "properties/known/defect.h"

// Triggers that several records share, or that former signatures named, with ways to take them out.
namespace pmucheck {

// A trigger at each call that passes the test, which can harm that call's event.
template <typename Test>
Triggers calls_where(const Timeline& timeline, Test test) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (call.event != kNone && test(call))
      triggers.push_back({call.index, call.index, {call.event}});
  }
  return triggers;
}

// A trigger at each call that passes the test, which can harm anything.
template <typename Test>
void add_steps_where(const Timeline& timeline, Triggers& triggers, Test test) {
  for (const Call& call : timeline.calls) {
    if (test(call)) triggers.push_back({call.index, call.index});
  }
}

template <typename Test>
Triggers steps_where(const Timeline& timeline, Test test) {
  Triggers triggers;
  add_steps_where(timeline, triggers, test);
  return triggers;
}

inline bool takes_a_cpu(const Call& call) {
  return call.did<op::Offline, op::Suspend>();
}

// The same triggers, able to harm any event.
Triggers harming_anything(Triggers triggers);

// In the perf core.
Triggers second_mappings(const Timeline& timeline);
Triggers huge_rings(const Timeline& timeline);
Triggers failed_aux_siblings(const Timeline& timeline);
Triggers second_samplers(const Timeline& timeline);
Triggers empty_stack_dumps(const Timeline& timeline);
Triggers precise_stack_dumps(const Timeline& timeline);
Triggers largest_stack_dumps(const Timeline& timeline);
Triggers forks_with_inherit_stat(const Timeline& timeline);
Triggers forks_with_inherited_uprobes(const Timeline& timeline);
Triggers ends_of_timed_copies(const Timeline& timeline);
Triggers opens_on_busy_tasks(const Timeline& timeline);
Triggers opens_after_cgroup_events(const Timeline& timeline);

// With AUX areas.
Triggers later_areas(const Timeline& timeline);
Triggers faulted_areas(const Timeline& timeline);
Triggers unaligned_tails(const Timeline& timeline);
Triggers truncations(const Timeline& timeline);
Triggers truncations_mid_area(const Timeline& timeline);
Triggers opens_with_aux_pause(const Timeline& timeline);
Triggers opens_without_levels(const Timeline& timeline);
Triggers etfs_beside_other_sinks(const Timeline& timeline);

void drop_culprit(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite);
void drop_fault(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite);
// The culprit no longer races with the next step, and nothing is injected into it.
void take_turns(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite);
// The culprit opens its event enabled, or no longer disables it.
void keep_enabled(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite);
// The culprit no longer samples, pauses or feeds its leader's trace.
void drop_aux_role(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite);
// The culprit's AUX area comes on a ring of its own.
void renew_ring(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite);
// The culprit's AUX area is too large to fill.
void make_room(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite);

// What wrong bytes, or a wrong head, in an AUX area can come to.
Symptoms wrong_trace(Symptoms more = {});

}  // namespace pmucheck
