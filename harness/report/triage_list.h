#pragma once

#include <functional>

#include "report/finding.h"

// Findings as the bugs that they stand for.
namespace pmucheck {

// A new finding, or all the findings of one known defect.
struct Bug {
  const Finding* finding = nullptr;  // Of those, the one that was seen most often.
  std::vector<std::string> signatures;
  uint64_t count = 0;
};

// New ones first, and then the gravest. `count_of` says how often each was seen.
std::vector<Bug> bugs_among(const std::vector<Finding>& findings,
                            const std::function<uint64_t(const Finding&)>& count_of);

// What its program's steps ask of whoever runs them.
std::string privilege_for(const Finding& finding);
std::string what_to_do_about(const Finding& finding);

}  // namespace pmucheck
