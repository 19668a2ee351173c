#pragma once

#include "cli/check.h"
#include "lab/coverage.h"

namespace pmucheck::cli {

// Which of a check's generated programs fall to one boot.
struct Share {
  uint64_t first_case = 0;
  uint64_t cases = 0;
  std::optional<Seconds> duration;
};

// Runs the scenarios, the corpus and that share on one target. Gives gcov's data if the options ask
// for coverage.
Result<std::vector<lab::GcovFiles>> check_boot(const CheckOptions& options, Target target,
                                               const Share& share, Ledger& ledger);

}  // namespace pmucheck::cli
