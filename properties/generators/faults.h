#pragma once

#include "machine/machine.h"
#include "program/program.h"
#include "properties/operations/dice.h"

namespace pmucheck {

// One set-up call, in a program that goes on to use the event and take it apart.
struct FaultSite {
  Program program;
  size_t step = 0;

  // The call's nth allocation fails, and the call is then made again.
  Program failing(uint64_t nth) const;
};

// Empty below the disruptive tier. The probes of the `favoured` devices come before others.
std::vector<FaultSite> choose_fault_sites(const Machine& machine,
                                          const std::vector<const Pmu*>& subjects,
                                          const std::vector<std::string>& favoured, Dice& dice);

}  // namespace pmucheck
