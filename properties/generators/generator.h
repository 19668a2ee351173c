#pragma once

#include <functional>

#include "machine/machine.h"
#include "program/minimize.h"
#include "properties/generators/faults.h"
#include "properties/known/triage.h"

namespace pmucheck {

struct Generated {
  Program program;
  // Follows RapidCheck's shrinks of the command sequence, trying at most `budget` of them.
  std::function<Program(const Predicate&, size_t budget)> shrink;
};

// The PMUs of this machine that programs can be generated for.
std::vector<const Pmu*> covered_pmus(const Machine& machine);
std::vector<std::string> covered_pmu_kinds();

// The most moves in a program, after its first.
constexpr int kFewMoves = 3;
constexpr int kManyMoves = 9;

// The same machine, subjects, seed, index, length and avoided defects always give the same program.
// Its first event is of one of `subjects`, which is not empty.
Generated generate(const Machine& machine, const std::vector<const Pmu*>& subjects, uint64_t seed,
                   uint64_t index, int most_moves = kManyMoves, const KnownDefects& avoided = {});

// Set-up calls of each subject, and of each sink, whose allocations can be failed one by one.
std::vector<FaultSite> fault_sites(const Machine& machine, const std::vector<const Pmu*>& subjects,
                                   uint64_t seed,
                                   const std::vector<std::string>& favoured_devices = {});

}  // namespace pmucheck
