#pragma once

#include <memory>
#include <set>

#include "base/files.h"
#include "report/outcome.h"

// Reads back what `--json` wrote.
namespace pmucheck {

constexpr size_t kLargestResultFile = 64 << 20;

struct SavedFinding {
  std::string signature;
  std::string expected;
  std::string observed;
  std::string backing;
  std::string variant;
  std::string origin;
  std::string program;  // As text.
  uint64_t count = 1;
  unsigned replays = 0;
  unsigned reproduced = 0;
  bool is_known = false;
  std::optional<Witness> witness;  // Its names live as long as the result.
};

struct SavedResult {
  std::string json;
  std::string kernel;
  std::string architecture;
  uint64_t programs = 0;
  std::map<std::string, std::string> backing;  // By PMU name.
  std::map<std::string, uint64_t> applied;     // By rule.
  std::vector<Case> cases;
  std::vector<SavedFinding> findings;
  std::shared_ptr<std::set<std::string>> operand_names = std::make_shared<std::set<std::string>>();

  const SavedFinding* find(std::string_view signature) const;
};

Result<SavedResult> load_result(const Path& path);

}  // namespace pmucheck
