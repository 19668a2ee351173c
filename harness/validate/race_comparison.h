#pragma once

#include "examine/race_search.h"
#include "validate/differential_test.h"

namespace pmucheck {

struct RacePlan {
  RaceSearch::Settings settings;  // Its subjects are the base kernel's.
  // Programs to make races of. With none, and now and then anyway, the search makes up its own.
  std::vector<Program> bases;
  // Each kernel's thread asks it. The time does not count a lab's making of its points.
  std::function<bool(uint64_t runs, Seconds spent)> goes_on;
  std::function<void(const Program&, const Examined&)> observer;  // Of the patched kernel's runs.
};

// Searches one kernel, and gives the first programs that showed each signature.
Result<std::vector<Program>> search_for_races(Examiner& examiner, Side side, Evidence& evidence,
                                              const RacePlan& plan);

// Searches both, each at its own points, and has `test` look into what they found.
Status compare_races(DifferentialTest& test, Evidence& evidence, const RacePlan& plan);

}  // namespace pmucheck
