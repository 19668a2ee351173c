#pragma once

#include "properties/generators/dice.h"
#include "properties/generators/draft.h"

// Open steps: attrs built from each PMU's own formats and capabilities.
namespace pmucheck {

// With nothing wrong in itself, and no group.
Step valid_open(const Draft& draft, const Pmu& pmu, Dice& dice);
// Makes it fit to join `leader`'s group, or to share its ring.
void place_beside(Step& open, const EventState& other);
// Breaks one thing.
void break_open(Step& open, const Draft& draft, const Pmu& pmu, Dice& dice);

// Gives one field an odd value, whose fate only the relation.* and kernel.* rules may know.
void bend_open(Step& open, Dice& dice);
// A sampling period that cannot flood the machine with interrupts.
uint64_t period_for(const EventState& event, Dice& dice);

}  // namespace pmucheck
