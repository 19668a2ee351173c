#pragma once

#include "cli/ledger.h"

// What `survey` shares with `check`.
namespace pmucheck::cli {

constexpr uint64_t kDefaultCases = 1600;

struct CheckOptions : RunOptions {
  std::vector<std::string> pmus;
  std::vector<std::string> required;
  std::optional<uint64_t> cases;
  std::string duration;
  std::string only;
  std::string coverage;
  bool fail_fast = false;
};

Options check_options(CheckOptions& options);

struct Checked {
  Outcome outcome;
  Snapshot machine;  // Of the last boot.
};

// Boots at most `most_boots` of a lab's variants.
Result<Checked> check(const CheckOptions& options, size_t most_boots = SIZE_MAX);

// A self-contained build carries no models, and so builds no lab.
bool can_build_labs();

}  // namespace pmucheck::cli
