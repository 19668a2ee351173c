#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace pmucheck {

struct KnownFinding {
  std::string signature;
  std::vector<std::string> kernels;  // Globs over `uname -r`.
  std::string note;

  bool applies_to(const std::string& kernel) const;
};

// An empty file is an empty list.
Result<std::vector<KnownFinding>> load_known(const Path& path);

}  // namespace pmucheck
