#pragma once

#include <map>

#include "lab/lab.h"

namespace pmucheck::lab {

// One guest's .gcda files, by path.
using GcovFiles = std::map<std::string, std::string>;

struct LineCount {
  uint64_t hits = 0;
  std::string function;
};

// Every line that has code, by file (as in kernel/events/core.c) and number.
using Coverage = std::map<std::string, std::map<unsigned, LineCount>>;

// Copies what gcov needs from a kernel's build directory to the lab.
Status keep_gcov_notes(const Path& objects, const Lab& lab);
// Of the perf core and the drivers, summed over the guests.
Result<Coverage> count_lines(const Lab& lab, const std::vector<GcovFiles>& guests);
// An lcov tracefile.
std::string to_lcov(const Coverage& coverage);

}  // namespace pmucheck::lab
