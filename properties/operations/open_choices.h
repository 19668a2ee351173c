#pragma once

#include "properties/operations/dice.h"
#include "properties/operations/draft.h"

// Open steps: attrs built from each PMU's own formats and capabilities.
namespace pmucheck {

// Never empty. A program from another variant can name a PMU that serves no CPU on this one.
std::vector<unsigned> cpus_to_try(const Pmu& pmu, const Machine& machine);
// With nothing wrong in itself, and no group.
Step valid_open(const Draft& draft, const Pmu& pmu, Dice& dice);
// Makes it fit to join `leader`'s group, or to share its ring.
void place_beside(op::Open& open, const EventState& other);
// The same, and the call is made on whichever CPU its actor is on.
void place_beside(Step& step, const EventState& other);
// Breaks one thing.
void break_open(op::Open& open, const Draft& draft, const Pmu& pmu, Dice& dice);

// Gives one field an odd value, whose fate only the relation.* and kernel.* rules may know.
void bend_open(op::Open& open, Dice& dice);
// A sampling period that cannot flood the machine with interrupts.
uint64_t period_for(const EventState& event, Dice& dice);

}  // namespace pmucheck
