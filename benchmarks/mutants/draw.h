#pragma once

#include "target/plan.h"

namespace pmucheck::mutants {

// A line of a draw's list.
struct Mutant {
  unsigned number = 0;
  std::string file;
  unsigned line = 0;
};

// A directory with a lab that holds some mutants, their list, and what reaches each.
struct Draw {
  Path directory;

  // Half of `count` from the perf core, on the first architecture; the rest from all their drivers.
  Status make(const Architecture& architecture, uint64_t seed, unsigned count) const;

  Path lab() const { return directory / "lab"; }
  Path list() const { return directory / "list.tsv"; }
  Path survey_of(const std::string& variant) const { return directory / (variant + ".json.gz"); }
  Result<Mutant> find(unsigned number) const;
  // With 0, no mutant is on.
  Result<TargetPlan> plan(const std::string& variant, unsigned number) const;
};

}  // namespace pmucheck::mutants
