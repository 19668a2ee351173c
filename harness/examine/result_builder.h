#pragma once

#include <chrono>
#include <unordered_set>

#include "examine/triage.h"
#include "report/run_result.h"
#include "target/plan.h"
#include "transcript/recording.h"

namespace pmucheck {

// Shared by the commands that judge programs.
struct RunSettings {
  TargetOptions target;
  std::optional<std::string> known;   // A user's list.
  std::vector<std::string> rules;     // Globs. Empty for all.
  std::vector<std::string> required;  // PMUs, by name or kind.
  std::optional<uint64_t> seed;
  std::string save;
  bool save_all_data = false;
  std::vector<std::string> inputs;  // Files that --save must leave as they are.
};

// Turns judged programs into a RunResult.
class ResultBuilder {
 public:
  // Checks the settings, so that a mistake is reported before anything is built or run.
  static Result<ResultBuilder> open(const RunSettings& settings);

  void meet(const Machine& machine);
  void aim_at(const TargetPlan& plan);
  KnownFindings& known() { return known_; }
  RuleFilter rule_filter() const {
    return [this](std::string_view rule) { return selects(rule); };
  }
  // By the rules that the settings select.
  Examined judge(const Machine& machine, const Recording& recording) const;

  // Adds the case `NAME.present` for these and for the required PMUs.
  Status look_for_pmus(const Machine& machine, std::vector<std::string> names);
  // Fails for a name that is neither a kind that is covered nor on any machine met so far.
  Status require_pmus_met(const std::vector<std::string>& names, const Snapshot& machine) const;
  // Why the run shows nothing, as "cannot run here, because ...". Empty if it should be counted.
  std::string reason_to_skip(const Machine& machine, const Examined& examined);
  void count(const Program& program, const Judgement& judgement);
  // Gives the result's own record if this is its first sighting, and otherwise counts it.
  Finding* note(Finding finding, const std::string& origin);
  // Several boots may report one case: the worst result stands, and a skip only if all skipped.
  void add_case(Case item);

  // Adds all that a copy of it has gathered, which was made before either counted anything.
  void absorb(const ResultBuilder& other);

  // Into the --save directory, if there is one. A name that holds another program, or an input,
  // gets a number.
  Status save(const std::string& name, Recording recording) const;
  bool is_saving() const { return !settings_.save.empty(); }

  // `looked_widely` says that a known finding which was not seen is worth a remark.
  RunResult finish(bool looked_widely);

  RunResult result;

 private:
  bool selects(std::string_view rule) const;
  void note_opening(const std::string& kind, int error);
  void note_openings(const Judgement& judgement);
  void settle_presence();
  void list_stale_known();

  RunSettings settings_;
  KnownFindings known_;
  std::map<std::string, std::string> kinds_;  // By PMU name.
  std::map<std::string, int> open_errors_;    // By kind: 0 once an event has opened.
  std::set<const Defect*> triggered_;
  std::unordered_set<uint64_t> distinct_;
  std::unordered_set<uint64_t> distinct_moving_;
  std::chrono::steady_clock::time_point started_;
};

// Adds one program to the counts of the rules that `wants`.
void count_rules(const Judgement& judgement, const RuleFilter& wants,
                 std::map<std::string, RuleCount>& rules, AbstentionCounts& abstentions);
// Makes the case as bad as the worst of them, whose signature becomes its detail.
void grade(Case& item, const std::vector<Sighting>& sightings);

}  // namespace pmucheck
