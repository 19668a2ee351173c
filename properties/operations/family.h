#pragma once

#include "properties/operations/mover.h"
#include "properties/prediction.h"

// What a family's file supplies. For each of its operations it has
//   predict(operation, Situation, Prediction&)   how a correct kernel answers
//   affect(operation, Transition)                what a success does to the state
// and it lists the moves by which generated programs come to use them.
namespace pmucheck {

// For one overload that serves several operations. It names them, so that a new one is not among
// them.
template <typename T, typename... Listed>
concept AnyOf = (std::is_same_v<T, Listed> || ...);

// Just before a step. If the step acts on an event, that has been opened.
struct Situation {
  const Step& step;
  const State& state;
  int index;  // Of that event.

  const EventState& event() const { return state.events[index]; }
};

// A step's change to the state. If the step acts on an event, that is alive.
struct Transition {
  const Step& step;
  State& state;
  int index;

  EventState& event() const { return state.events[index]; }
};

void predict_any(const op::EventFamily& family, const Situation& situation, Prediction& prediction);
void affect_any(const op::EventFamily& family, const Transition& transition);
Moves event_moves();

void predict_any(const op::AttributeFamily& family, const Situation& situation,
                 Prediction& prediction);
void affect_any(const op::AttributeFamily& family, const Transition& transition);
Moves attribute_moves();
// After any step, whether it succeeded or not.
void note_sysfs_mode(const Step& step, State& state);

void predict_any(const op::BufferFamily& family, const Situation& situation,
                 Prediction& prediction);
void affect_any(const op::BufferFamily& family, const Transition& transition);
Moves buffer_moves();

void predict_any(const op::ControlFamily& family, const Situation& situation,
                 Prediction& prediction);
void affect_any(const op::ControlFamily& family, const Transition& transition);
Moves control_moves();

void predict_any(const op::WakeupFamily& family, const Situation& situation,
                 Prediction& prediction);
void affect_any(const op::WakeupFamily& family, const Transition& transition);
Moves wakeup_moves();

void predict_any(const op::ActivityFamily& family, const Situation& situation,
                 Prediction& prediction);
void affect_any(const op::ActivityFamily& family, const Transition& transition);
Moves activity_moves();

void predict_any(const op::ActorFamily& family, const Situation& situation, Prediction& prediction);
void affect_any(const op::ActorFamily& family, const Transition& transition);
Moves actor_moves();

void predict_any(const op::SettingFamily& family, const Situation& situation,
                 Prediction& prediction);
void affect_any(const op::SettingFamily& family, const Transition& transition);
Moves setting_moves();

void predict_any(const op::DeviceFamily& family, const Situation& situation,
                 Prediction& prediction);
void affect_any(const op::DeviceFamily& family, const Transition& transition);
Moves device_moves();

void predict_any(const op::CounterFamily& family, const Situation& situation,
                 Prediction& prediction);
void affect_any(const op::CounterFamily& family, const Transition& transition);
Moves counter_moves();

void predict_any(const op::BpfFamily& family, const Situation& situation, Prediction& prediction);
void affect_any(const op::BpfFamily& family, const Transition& transition);
Moves bpf_moves();

void predict_any(const op::CgroupFamily& family, const Situation& situation,
                 Prediction& prediction);
void affect_any(const op::CgroupFamily& family, const Transition& transition);
Moves cgroup_moves();

// They only combine the families' operations.
Moves system_moves();
Moves story_moves();
Moves geometry_moves();

void predict_open(const op::Open& open, const ActorRef& opener, const State& state,
                  Prediction& prediction);
// For SET_OUTPUT and the open flag that does the same.
void predict_redirection(const EventState& source, const EventState& target,
                         Prediction& prediction);

}  // namespace pmucheck
