#pragma once

#include "benchmarks/mutants/draw.h"
#include "program/program.h"

namespace pmucheck::mutants {

// Runs what `validate` would, with no mutant on, and stores the programs that give each its chance.
Status survey(const Draw& draw, const std::string& variant, Seconds duration);

struct Reach {
  std::string variant;            // Empty if nothing reaches it.
  std::vector<Program> programs;  // Empty if only the boot does.
};

// Of the surveyed variants, the one that is best for it.
Result<Reach> reach_of(const Draw& draw, const Mutant& mutant);

// The PMUs that a variant is there for.
std::vector<const Pmu*> subjects_on(const Machine& machine);

}  // namespace pmucheck::mutants
