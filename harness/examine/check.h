#pragma once

#include "examine/result_builder.h"
#include "lab/coverage.h"

// What `check` and `survey` do.
namespace pmucheck {

constexpr uint64_t kDefaultCases = 1600;

struct CheckSettings : RunSettings {
  std::vector<std::string> pmus;
  std::optional<uint64_t> cases;
  std::string duration;
  std::string only;                 // "scenarios", "corpus", "generated" or "races".
  std::vector<std::string> around;  // Kernel functions, for races.
  std::string coverage;             // Where to write it.
  bool fail_fast = false;
  std::optional<uint64_t> jobs;
  bool keeps_gcov = false;  // In the result.

  bool counts_lines() const { return keeps_gcov || !coverage.empty(); }
};

struct Checked {
  RunResult result;
  Snapshot machine;  // Of one boot.
  std::vector<lab::GcovFiles> gcov;
};

// Boots at most `most_boots` of a lab's variants.
Result<Checked> check(const CheckSettings& settings, size_t most_boots = SIZE_MAX);

// A self-contained build carries no models, and so builds no lab.
bool can_build_labs();

}  // namespace pmucheck
