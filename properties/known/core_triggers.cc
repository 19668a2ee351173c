// Triggers in the perf core.
#include <climits>

#include "properties/known/triggers.h"

namespace pmucheck {
namespace {

// The event, and those that ever wrote to a ring with it.
Indices ring_mates(const Timeline& timeline, int event) {
  Indices mates = {event};
  for (const RingHistory& ring : timeline.run.rings) {
    if (std::ranges::count(ring.writers, event) != 0)
      mates.insert(mates.end(), ring.writers.begin(), ring.writers.end());
  }
  return mates;
}

Triggers stack_dumps(const Timeline& timeline, uint32_t least, uint32_t most) {
  Triggers triggers = calls_where(timeline, [&](const Call& call) {
    const Attr& attr = call.subject().attr;
    return call.did<op::Open>() && attr.sample_period != 0 &&
           (attr.sample_type & PERF_SAMPLE_STACK_USER) != 0 && attr.sample_stack_user >= least &&
           attr.sample_stack_user <= most;
  });
  for (Trigger& trigger : triggers) trigger.victims = ring_mates(timeline, trigger.victims.front());
  return triggers;
}

}  // namespace

Triggers harming_anything(Triggers triggers) {
  for (Trigger& trigger : triggers) trigger.victims.clear();
  return triggers;
}

Triggers second_mappings(const Timeline& timeline) {
  return harming_anything(calls_where(timeline, [](const Call& call) {
    return (call.did<op::Map>() && call.before->events[call.event].ring != kNone) ||
           call.did<op::MapElsewhere>() ||
           (call.did<op::MapAux>() && call.before->area_of(call.event) != kNone);
  }));
}

Triggers huge_rings(const Timeline& timeline) {
  return harming_anything(calls_where(timeline, [](const Call& call) {
    return call.did<op::Map>() && call.step->get<op::Map>().pages > INT_MAX;
  }));
}

Triggers failed_aux_siblings(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (!call.step->is<op::Open>() || (call.error != EBUSY && !call.may_have_faulted)) continue;
    const int leader = call.before->find(call.step->get<op::Open>().group);
    if (leader != kNone && call.before->events[leader].is_trace() &&
        call.before->describe(*call.step).needs_aux_leader())
      triggers.push_back({call.index, call.index});
  }
  return triggers;
}

Triggers second_samplers(const Timeline& timeline) {
  const std::vector<EventState>& events = timeline.final_state().events;
  const auto samples_occurrences = [](const EventState& event) {
    return event.attr.sample_period != 0 && event.attr.type == PERF_TYPE_SOFTWARE &&
           !event.is_clock();
  };
  Triggers triggers;
  for (int index = 0; index < std::ssize(events); ++index) {
    const EventState& event = events[index];
    if (!samples_occurrences(event)) continue;
    for (const EventState& other : events) {
      if (&other != &event && samples_occurrences(other) &&
          other.attr.config == event.attr.config && other.overlaps(event))
        triggers.push_back({std::max(event.opened_at, other.opened_at), other.opened_at,
                            ring_mates(timeline, index)});
    }
  }
  return triggers;
}

Triggers empty_stack_dumps(const Timeline& timeline) {
  return stack_dumps(timeline, 0, 0);
}

// Hardware's own address can make the kernel's registers pass for the user's, with no stack.
Triggers precise_stack_dumps(const Timeline& timeline) {
  Triggers triggers = stack_dumps(timeline, 1, 64 << 10);
  std::erase_if(triggers, [&](const Trigger& trigger) {
    const EventState& event =
        std::ranges::find(timeline.calls, trigger.culprit, &Call::index)->subject();
    return event.pmu == nullptr || !event.pmu->is_in_core() ||
           (event.pmu->is_core() && event.attr.precise_ip == 0);
  });
  return triggers;
}

Triggers largest_stack_dumps(const Timeline& timeline) {
  return stack_dumps(timeline, 63 << 10, 64 << 10);
}

Triggers forks_with_inherit_stat(const Timeline& timeline) {
  Indices inherited;
  for (int index = 0; index < std::ssize(timeline.final_state().events); ++index) {
    if (timeline.event(index).attr.inherit) inherited.push_back(index);
  }
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (!call.did<op::Spawn>() || inherited.size() < 2) continue;
    for (const EventState& event : call.before->events) {
      if (event.attr.inherit_stat) triggers.push_back({call.index, event.opened_at, inherited});
    }
  }
  return triggers;
}

Triggers forks_with_inherited_uprobes(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    const auto* entered = call.step->as<op::Call>();
    if (!call.did<op::Spawn, op::Offload>() &&
        (entered == nullptr || entered->entry != op::Call::kForking))
      continue;
    for (int index = 0; index < std::ssize(call.before->events); ++index) {
      const EventState& event = call.before->events[index];
      if (event.attr.inherit && event.kind() == "uprobe")
        triggers.push_back({call.index, event.opened_at, {index}});
    }
  }
  return triggers;
}

Triggers ends_of_timed_copies(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (!call.did<op::Exit, op::Exec>()) continue;
    for (int index = 0; index < std::ssize(call.before->events); ++index) {
      const EventState& event = call.after->events[index];
      if (event.lost_a_copy && (event.attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED) != 0)
        triggers.push_back({call.index, call.index, {index}});
    }
  }
  return triggers;
}

Triggers opens_on_busy_tasks(const Timeline& timeline) {
  return calls_where(timeline, [](const Call& call) {
    const ActorState* actor = call.before->actor(call.subject().task);
    return call.did<op::Open>() && !call.subject().attr.disabled && actor != nullptr && actor->busy;
  });
}

Triggers opens_after_cgroup_events(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (!call.did<op::Open>() || call.subject().task != kEveryTask || !call.subject().attr.disabled)
      continue;
    for (const EventState& other : call.before->events) {
      if (other.in_cgroup && other.cpu == call.subject().cpu)
        triggers.push_back({call.index, other.opened_at, {call.event}});
    }
  }
  return triggers;
}

void keep_enabled(const Timeline& /*timeline*/, const Trigger& trigger, Rewrite& rewrite) {
  auto* open = rewrite.step(trigger.culprit).as<op::Open>();
  if (open == nullptr) return rewrite.drop(trigger.culprit);
  open->attr.disabled = 0;
}

void drop_culprit(const Timeline& /*timeline*/, const Trigger& trigger, Rewrite& rewrite) {
  rewrite.drop(trigger.culprit);
}

void take_turns(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
  rewrite.step(trigger.culprit).leave_alone();
  if (timeline.raced(trigger.culprit)) rewrite.step(trigger.culprit + 1).leave_alone();
}

void drop_fault(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
  const std::vector<Step>& steps = timeline.run.program.steps;
  const int next = trigger.culprit + 1;
  rewrite.step(trigger.culprit).fail_nth.reset();
  if (next < std::ssize(steps) && steps[next].retry) rewrite.drop(next);
}

}  // namespace pmucheck
