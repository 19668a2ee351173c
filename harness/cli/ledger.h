#pragma once

#include <chrono>
#include <unordered_set>

#include "cli/ci_files.h"
#include "cli/targets.h"
#include "properties/judge.h"
#include "report/known.h"
#include "report/outcome.h"
#include "transcript/recording.h"

namespace pmucheck::cli {

// Shared by the commands that judge programs.
struct RunOptions {
  TargetOptions target;
  std::optional<std::string> known;
  std::vector<std::string> rules;
  std::optional<uint64_t> seed;
  std::string json;
  CiFiles ci_files;
  std::string save;
  bool save_all_data = false;
};

// Those that need no target.
Options judging_options(RunOptions& options);
Options run_options(RunOptions& options);

// Turns judged programs into an Outcome, for `check` and `replay` alike.
class Ledger {
 public:
  // Checks the options, so that a mistake is reported before anything is built or run.
  static Result<Ledger> open(const RunOptions& options);

  void meet(const Machine& machine);
  bool selects(std::string_view rule) const;
  std::function<bool(std::string_view)> rule_filter() const {
    return [this](std::string_view rule) { return selects(rule); };
  }
  // By the rules that the options select.
  Judgement judge(const Machine& machine, const Program& program,
                  const Transcript& transcript) const;
  void count(const Program& program, const Judgement& judgement);
  // Gives the finding if its signature is new, and otherwise counts it.
  Finding* note(const Violation& violation, const Program& program, const Machine& machine,
                const std::string& origin);
  // The known list's entry for a signature on the kernel that was last met, if any.
  const KnownFinding* find_known(const std::string& signature) const;
  Case::Status status_of(const Judgement& judgement);
  // Several boots may report one case: the worst result stands, and a skip only if all skipped.
  void add_case(Case item);

  // Into the --save directory, if there is one.
  Status save(const std::string& name, Recording recording) const;
  bool is_saving() const { return !options_->save.empty(); }

  // `looked_widely` says that a known finding which was not seen is worth a remark.
  Result<Outcome> close(bool looked_widely);

  Outcome outcome;

 private:
  const RunOptions* options_ = nullptr;
  std::vector<KnownFinding> known_;
  std::unordered_set<uint64_t> distinct_;
  std::unordered_set<uint64_t> distinct_moving_;
  std::chrono::steady_clock::time_point started_;
};

bool output_is_terminal();
// Fails if standard output cannot take it.
Status print(std::string_view text);
// A summary on a terminal, and KTAP elsewhere. Gives the exit status.
Result<int> publish(const Outcome& outcome);

}  // namespace pmucheck::cli
