#pragma once

#include "lab/lab.h"

namespace pmucheck::lab {

struct Recipe {
  const Architecture* architecture = nullptr;
  Path source;  // Debian's linux-source-6.12 if empty.
  std::vector<Path> patches;
  std::string profile = "fast";
  bool large_pages = false;
  Path out;  // A directory in the cache if empty.
};

// Builds as little as it can. Blames the input if a patch does not apply or compile.
Result<Lab> build(const Recipe& recipe);

}  // namespace pmucheck::lab
