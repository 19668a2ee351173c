#pragma once

#include "fuzzers/focus.h"
#include "validate/changed_code.h"

namespace pmucheck {

// The functions that a change lies in, and what they read.
struct ChangeSite {
  // For a changed macro, type or function that has no counters, those that name it.
  std::set<std::string> functions;
  std::set<std::string> callers;
  fuzz::Focus focus;
  bool concerns_concurrency = false;  // A changed line names a lock, an interrupt or the like.
};

// `sources` holds the text of every file that has gcov, and `has_counters` tells the functions that
// the compiler has kept apart.
ChangeSite locate_change(const std::vector<lab::FileChange>& files,
                         const std::vector<std::string>& sources,
                         const std::function<bool(const std::string&)>& has_counters);

}  // namespace pmucheck
