#pragma once

#include <map>

#include "fuzzers/features.h"

namespace pmucheck::fuzz {

struct CorpusEntry {
  std::string text;
  // Names the kernel build on which the features were measured. Empty if they never were.
  std::string build;
  Features features;

  PMUCHECK_FIELDS(text, build, features)
};

using Corpus = std::map<std::string, CorpusEntry>;  // By file name, without the suffix.

std::string name_for(const CorpusEntry& entry);

// Few entries that between them reach all that the corpus does on each build, the most useful
// first. Those that were never measured come last.
std::vector<std::string> distil(const Corpus& corpus);

}  // namespace pmucheck::fuzz
