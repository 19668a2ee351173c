#pragma once

#include "program/program.h"
#include "transcript/transcript.h"

namespace pmucheck {

// A run with races, told as if the two steps of each had come one after the other.
struct Ordering {
  Program program;
  Transcript transcript;
  std::vector<int> places;  // Of each step, in the program as it was written.
  std::vector<int> races;   // The earlier step of each.
};

// Empty unless two steps raced to their end. Past the first few races, steps keep their `race`.
std::vector<Ordering> orderings_of(const Program& program, const Transcript& transcript);

// Whether another call can see it half done, so that neither order need tell the whole story.
bool takes_effect_by_degrees(const Step& step);

}  // namespace pmucheck
