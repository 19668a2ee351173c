#pragma once

#include "validate/race_comparison.h"

namespace pmucheck {

// Runs programs on a patched kernel that checks its memory and locks. The base kernel is started
// only if that one reports something.
class DebugPass {
 public:
  // Of the rules that `wants`, it keeps to those on the kernel's log and life.
  DebugPass(Evidence& evidence, DifferentialTest::Starter starter, const RuleFilter& wants);

  // As many of the programs as fit in the time, not counting boots, and then races for twice as
  // long. Gives how many runs that was.
  Result<uint64_t> run(std::span<const Program> programs, Seconds duration,
                       const std::function<RacePlan(const Machine&)>& plan_races = {});

 private:
  // A report, and the programs of its boot. The last of them showed it.
  struct Suspicion {
    Sighting sighting;
    std::vector<Program> history;
  };

  Result<uint64_t> search(Examiner& guest, std::span<const Program> programs, Seconds duration);
  Status prove(Suspicion suspicion);
  Status prove_sequence(Suspicion suspicion);
  Result<bool> shows(Side side, std::span<const Program> programs, const std::string& signature);
  bool is_settled(const std::string& signature) const;

  Evidence& evidence_;
  DifferentialTest::Starter starter_;
  RuleFilter wants_;
  DifferentialTest test_;
  std::vector<Suspicion> suspicions_;
};

}  // namespace pmucheck
