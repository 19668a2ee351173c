#pragma once

#include <memory>
#include <set>

#include "base/files.h"
#include "report/run_result.h"

// Reads back what `--json` wrote.
namespace pmucheck {

constexpr size_t kLargestResultFile = 64 << 20;

struct SavedResult {
  std::string json;
  std::string kernel;
  std::string architecture;
  uint64_t programs = 0;
  std::map<std::string, std::string> backing;  // By PMU name.
  std::map<std::string, uint64_t> applied;     // By rule.
  std::vector<Case> cases;
  std::vector<Finding> findings;
  std::string lab;
  // What the names in their witnesses point to.
  std::shared_ptr<std::set<std::string>> operand_names = std::make_shared<std::set<std::string>>();
};

Result<SavedResult> load_result(const Path& path);

}  // namespace pmucheck
