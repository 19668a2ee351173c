#pragma once

#include "examine/reach.h"
#include "examine/trial.h"

namespace pmucheck::cli {

// A change to a kernel: patches, or a range of commits in `source`.
struct Proposal {
  std::string architecture;
  std::string source;
  std::string profile = "fast";
  std::vector<std::string> patches;
  std::string range;
};

// The two kernels that `validate` compares.
struct Rivals {
  BothSides<std::string> titles;
  BothSides<lab::Lab> labs;
  BothSides<CoveredTree> trees;  // As yet without coverage.
  std::vector<lab::FileChange> files;
};

Result<Rivals> build_rivals(const Proposal& proposal);

}  // namespace pmucheck::cli
