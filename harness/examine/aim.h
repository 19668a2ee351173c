#pragma once

#include <set>

#include "examine/examiner.h"

namespace pmucheck {

// What steers a search toward some functions of the kernel.
struct Aim {
  std::vector<Program> seeds;  // They are known to get there.
  std::set<uint32_t> edges;    // KCOV's, of those and of no program that is known not to.

  // With no edges to go by, every program is as near as any other.
  unsigned nearness(const Transcript& transcript) const;
};

// KCOV's edges have no names, and gcov's counts are too slow to read after each program. So this
// finds, by halving, a few of `programs` that raise the counts of `functions`, and takes their
// edges.
Result<Aim> take_aim(Examiner& examiner, const lab::Lab& lab, const lab::Coverage& coverage,
                     const std::set<std::string>& functions, std::span<const Program> programs,
                     Seconds limit);

}  // namespace pmucheck
