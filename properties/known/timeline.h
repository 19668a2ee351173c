#pragma once

#include <deque>

#include "properties/state/run.h"

namespace pmucheck {

// One step that ran, or may have.
struct Call {
  int index = 0;
  const Step* step = nullptr;
  const State* before = nullptr;
  const State* after = nullptr;
  int event = kNone;
  int error = 0;  // As predicted, if it was not reported.
  bool may_have_faulted = false;

  template <typename... Any>
  bool did() const {
    return step->is<Any...>() && error == 0;
  }
  const EventState& subject() const { return after->events[event]; }
};

// All that a run did to the kernel. Rules stop at a death and where the state is unknown, but a
// trigger does its harm there too.
class Timeline {
 public:
  explicit Timeline(const Run& run);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  const Run& run;
  std::vector<Call> calls;

  const State& final_state() const { return *state_; }
  const EventState& event(int index) const { return state_->events[index]; }
  // Whether the target is known to have begun that step.
  bool has_reached(int step) const { return step < reached_; }
  // Whether that step and the next ran at the same time, or were meant to.
  bool raced(int step) const {
    return run.program.races_at(step) || std::ranges::count(run.races, step) != 0;
  }
  bool is_in_race(int step) const { return raced(step) || (step > 0 && raced(step - 1)); }
  // The step that made an AUX area.
  int step_that_mapped(int area) const;

 private:
  void add(int index, const State& before, const State& after, int error);

  std::deque<State> later_states_;
  const State* state_;
  int reached_ = 0;
};

}  // namespace pmucheck
