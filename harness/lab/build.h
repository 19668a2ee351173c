#pragma once

#include "lab/additions.h"
#include "lab/lab.h"
#include "lab/overlay.h"

namespace pmucheck::lab {

struct Recipe {
  const Architecture* architecture = nullptr;
  Path source;      // Debian's linux-source-6.12 if empty.
  Changes changes;  // What patches make of the source.
  std::vector<std::string>
      counted;  // C files that get gcov, besides the perf core and the drivers.
  Additions additions;
  std::vector<std::string> options;  // To turn on, without CONFIG_.
  std::string profile = "fast";
  bool large_pages = false;
  Path out;                              // A directory in the cache if empty.
  std::vector<std::string> patch_names;  // For reports.
};

// The tree that a recipe with this source is built from. Debian's is unpacked if need be.
Result<Path> source_tree(const Path& source);

// Builds as little as it can. Blames the input if a changed or a given source does not compile.
Result<Lab> build(const Recipe& recipe);

}  // namespace pmucheck::lab
