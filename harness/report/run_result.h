#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/finding.h"

namespace pmucheck {

enum ExitStatus { kClean = 0, kNewFinding = 1, kNothingRan = 4, kBadUsage = 64, kToolFailed = 70 };

enum class CaseStatus { kPass, kKnown, kFail, kSkip };

// A scenario, a file, or something that was left out.
struct Case {
  std::string name;
  CaseStatus status = CaseStatus::kPass;
  std::string reason;  // For a skip, or a failure that is no finding. Constant from run to run.
  std::string detail;
};

struct RuleCount {
  uint64_t applied = 0;  // Programs.
  uint64_t violated = 0;
  uint64_t abstained = 0;

  PMUCHECK_FIELDS(applied, violated, abstained)

  RuleCount& operator+=(const RuleCount& more) {
    applied += more.applied;
    violated += more.violated;
    abstained += more.abstained;
    return *this;
  }
};

// In how many programs rules could not judge, by the reason.
using AbstentionCounts = std::map<std::string, uint64_t>;

// What `check` or `replay` came to on one kernel.
struct RunResult {
  std::string target;
  std::string lab;  // Its directory, if the target is one.
  std::string kernel;
  std::string architecture;
  uint64_t seed = 0;
  double seconds = 0;
  uint64_t programs = 0;
  uint64_t generated_programs = 0;
  uint64_t distinct_programs = 0;
  uint64_t distinct_moving_aux_head = 0;
  std::map<std::string, std::string> backing;  // By PMU name.
  std::map<std::string, RuleCount> rules;      // Those that this machine is fit for.
  std::map<std::pair<std::string, std::string>, RuleCount> tests;  // By PMU kind and rule.
  std::map<std::string, uint64_t> faults;                          // Really injected, by PMU kind.
  AbstentionCounts abstentions;
  std::vector<Case> cases;
  std::vector<Finding> findings;
  std::vector<std::string> stale_known;  // Could have been seen, and was not.

  std::vector<std::string> steps;  // From `replay --trace`.

  Finding* find(const std::string& identity);
  CaseStatus status_of(const std::string& pmu, const std::string& rule) const;
  ExitStatus exit_status() const;
  bool has_settled_new_finding() const;
};

}  // namespace pmucheck
