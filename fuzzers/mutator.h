#pragma once

#include "fuzzers/focus.h"
#include "fuzzers/knobs.h"
#include "properties/operations/mover.h"

namespace pmucheck::fuzz {

// Changes programs through the generators' own moves and abstract state, so that what it makes is
// valid, fits the machine, and mostly gets past the kernel's first checks.
class Mutator {
 public:
  // New programs start with an event of one of `subjects`, which is not empty.
  Mutator(const Machine& machine, const std::vector<const Pmu*>& subjects, uint64_t seed);

  Program invent(std::optional<Combination> wish = std::nullopt);
  Program mutate(const Program& program);
  Program cross(const Program& program, const Program& donor);
  // Changes a few of the fields, flags and operations that are in focus.
  Program vary(const Program& program, const Focus& focus);

 private:
  Program extend(const Program& program);
  Program insert_move(const Program& program);
  Program insert_operation(const Program& program);
  Program remove(const Program& program);
  Program repeat(const Program& program);
  Program reorder(const Program& program);
  Program reopen(const Program& program);
  Program turn_knobs(const Program& program);
  Program redirect(const Program& program);
  Program steer_trace(const Program& program);
  Program inject_fault(const Program& program);
  Program reword_filter(const Program& program);
  Program turn_many_knobs(const Program& program);
  Program hand_over(const Program& program);
  Program stir_actor(const Program& program);

  Program insert_move_at(const Program& program, size_t place);
  Program insert(const Program& program, const Syntax& syntax);
  void turn_a_knob(Step& step);
  void turn_a_knob_in_focus(Step& step, const Focus& focus);
  uint64_t new_value(const Knob& knob);
  std::string some_name(const Program& program, size_t before, Resource resource);
  Cast cast_for(const Program& program);
  size_t some_step(const Program& program) { return dice_.below(program.steps.size()); }

  const Machine& machine_;
  std::vector<const Pmu*> subjects_;  // Each as often as it should be picked.
  std::vector<const Pmu*> others_;
  SeededDice dice_;
};

}  // namespace pmucheck::fuzz
