#pragma once

#include "properties/generators/dice.h"
#include "properties/generators/draft.h"

namespace pmucheck {

// The PMUs that a program may use. Its first event is of `main`.
struct Cast {
  const Pmu* main = nullptr;
  std::vector<const Pmu*> others;
  uint64_t mood = 0;  // See SwarmDice.
};

// Extends `draft` by a few steps that belong together. Most are valid, so that programs get deep.
void make_a_move(Draft& draft, const Cast& cast, Dice& dice);

}  // namespace pmucheck
