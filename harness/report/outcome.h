#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "machine/machine.h"
#include "program/program.h"
#include "transcript/violation.h"

namespace pmucheck {

enum ExitStatus { kClean = 0, kNewFinding = 1, kNothingRan = 4, kBadUsage = 64, kToolFailed = 70 };

struct Finding {
  Violation violation;
  Program program;
  std::string origin;   // "generated", or the scenario or file.
  std::string variant;  // Of the lab.
  std::string backing;
  std::optional<std::string> known_as;  // The known list's note.
  uint64_t count = 1;                   // Programs that showed it.
  unsigned replays = 0;
  unsigned reproduced = 0;
  double found_after = 0;  // Seconds into the run.

  // Whether to stop looking for a program that shows it more reliably.
  bool is_settled() const;
};

// A scenario, a file, or something that was left out.
struct Case {
  enum class Status { kPass, kKnown, kFail, kSkip };

  std::string name;
  Status status = Status::kPass;
  std::string reason;  // For a skip, or a failure that is no finding. Constant from run to run.
  std::string detail;
};

struct Tally {
  uint64_t applied = 0;  // Programs.
  uint64_t violated = 0;
};

// What `check` or `replay` came to on one kernel.
struct Outcome {
  std::string target;
  std::string kernel;
  std::string architecture;
  uint64_t seed = 0;
  double seconds = 0;
  uint64_t programs = 0;
  uint64_t generated_programs = 0;
  uint64_t distinct_programs = 0;
  uint64_t distinct_moving_aux_head = 0;
  std::map<std::string, std::string> backing;  // By PMU name.
  std::map<std::string, Tally> rules;          // Those that this machine is fit for.
  std::map<std::pair<std::string, std::string>, Tally> tests;  // By PMU kind and rule.
  std::map<std::string, uint64_t> faults;                      // Really injected, by PMU kind.
  std::vector<Case> cases;
  std::vector<Finding> findings;
  std::vector<std::string> stale_known;  // Listed for this kernel and looked for, but not seen.

  std::vector<std::string> steps;  // From `replay --trace`.

  Finding* find(const std::string& signature);
  Case::Status status_of(const std::string& pmu, const std::string& rule) const;
  ExitStatus exit_status() const;
  bool has_settled_new_finding() const;
};

}  // namespace pmucheck
