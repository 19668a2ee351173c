// Hands each step to its family, and adds what holds for all of them.
#include <algorithm>

#include "properties/driver.h"
#include "properties/operations/family.h"

namespace pmucheck {
namespace {

bool corrects_a_failure(const Step& step, const State& state) {
  const auto* open = step.as<op::Open>();
  // A read may ask for too little room, and only read.layout knows how much it needs.
  if (step.is<op::Read>() || (open == nullptr && !step.acts_on(Resource::kEvent))) return false;
  return std::ranges::any_of(state.failures, [&](const Step& failed) {
    if (!failed.is_like(step)) return false;
    // Most of what a system PMU may refuse is not foreseen, and so is not known to be corrected.
    if (open != nullptr)
      return failed.get<op::Open>().event.pmu == open->event.pmu &&
             (failed.fail_nth || !state.describe(step).is_system());
    return (step.is<op::Map, op::MapAux>() || step.retry) && failed.subject() == step.subject();
  });
}

void release(State& state, int index) {
  for (const int member : state.group_of(index)) {
    EventState& event = state.events[member];
    event.lost_a_member |= member != index;
    if (member != index && event.leader != index) continue;
    event.lost_aux_leader |= member != index && event.needs_aux_leader();
    event.may_stop_itself |=
        event.lost_aux_leader || (member != index && (event.needs_counter() || event.is_system()));
    event.has_left_group = event.needs_restart = true;
    event.leader = member;
  }
  state.events[index].released_at = state.steps;
  state.events[index].ring = kNone;
  state.events[index].on = Tri::kNo;
}

// A pinned counter goes before all that are not pinned.
bool may_lose_its_counter(const State& state, int index) {
  const EventState& event = state.events[index];
  return state.shares_counters() || state.group_of(index).size() > 1 ||
         event.may_store_branches() ||
         std::ranges::any_of(state.events, [&](const EventState& other) {
           return &other != &event && other.is_alive() && (other.attr.pinned || other.is_trace());
         });
}

// A tracepoint's programs decide for all of its events.
bool may_be_silenced(const State& state, const EventState& event) {
  return std::ranges::any_of(state.events, [&](const EventState& other) {
    return other.bpf == op::SetBpf::kDrop &&
           (&other == &event || other.shares_tracepoint_with(event));
  });
}

// A trace event without a buffer cannot start, and holds back its whole group.
void settle(State& state) {
  for (int index = 0; index < std::ssize(state.events); ++index) {
    EventState& event = state.events[index];
    const Indices group = state.group_of(index);
    const bool can_fail = event.is_trace() || event.needs_slot() || event.is_system() ||
                          (event.needs_counter() && may_lose_its_counter(state, index));
    const bool is_idle = event.is_trace() && (event.needs_restart || state.area_of(index) == kNone);
    const bool may_be_throttled = state.may_throttle && event.attr.sample_period != 0 &&
                                  (event.is_clock() || event.needs_counter());
    event.may_stop_itself |= may_be_silenced(state, event);
    for (const int member : group) {
      state.events[member].may_stop_itself |=
          may_be_throttled || (can_fail && state.events[event.leader].attr.pinned);
      state.events[member].needs_restart |= is_idle && state.enabled(index) != Tri::kNo;
    }
  }
  for (int index = 0; index < std::ssize(state.events); ++index) {
    EventState& event = state.events[index];
    if (state.enabled(index) == Tri::kNo) event.needs_restart = event.started_late = false;
  }
}

}  // namespace

Prediction predict(const Step& step, const State& state) {
  Prediction prediction;
  const Situation situation{step, state, state.find(step.subject())};
  if (situation.index != kNone || !step.acts_on(Resource::kEvent)) {
    std::visit([&](const auto& family) { predict_any(family, situation, prediction); },
               step.operation.family());
  }
  if (corrects_a_failure(step, state)) {
    prediction.success_rule =
        state.failures.back().fail_nth ? "partial.alloc-failure" : "partial.failed-call";
  }
  // Security modules, other users and a lack of memory may refuse anything.
  prediction.excuse(state.machine->is_shared(),
                    {EACCES, EPERM, EBUSY, ENOSPC, ENOMEM, EMFILE, ENFILE});
  return prediction;
}

void State::apply(const Step& step, bool succeeded) {
  const int index = find(step.subject());
  const bool needs_event = step.acts_on(Resource::kEvent);
  // A crowd ends with a refusal by design.
  if (!succeeded && !step.is<op::Crowd>()) {
    failures.push_back(step);
    // A refused change still reloads a breakpoint's switch.
    if (step.is<op::Modify>() && index != kNone && events[index].driver != nullptr &&
        events[index].driver->can_modify)
      events[index].on = Tri::kMaybe;
  } else if (!needs_event || (index != kNone && events[index].is_alive())) {
    const Transition transition{step, *this, index};
    std::visit([&](const auto& family) { affect_any(family, transition); },
               step.operation.family());
    if (needs_event && !events[index].is_alive()) release(*this, index);
  }
  note_sysfs_mode(step, *this);
  settle(*this);
  ++steps;
}

}  // namespace pmucheck
