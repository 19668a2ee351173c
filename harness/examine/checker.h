#pragma once

#include <atomic>
#include <deque>

#include "examine/check_loop.h"
#include "examine/result_builder.h"

namespace pmucheck {

// Runs the check loop's programs on one kernel: it judges them, triages what they break, shrinks
// what is new, and puts it all in the result.
class Checker : public ProgramRunner {
 public:
  Checker(std::unique_ptr<Target> target, ResultBuilder& builder);

  // It stops once the flag is set, and with `fail_fast` sets it at the first new finding that
  // replays reliably.
  void end_with(std::atomic<bool>& is_over, bool fail_fast);

  Examiner& examiner() { return examiner_; }

  const Machine& machine() const override { return examiner_.machine(); }
  bool goes_on() override;
  Status run_fixed(const FixedProgram& fixed) override;
  Result<FaultEffect> run_with_fault(const Program& program) override;
  Status run_generated(Generated generated) override;
  Status search_races(const RaceSearch::Settings& settings, uint64_t runs,
                      const std::function<bool()>& has_time) override;
  Status finish() override;

 protected:
  ResultBuilder& builder_;
  Examiner examiner_;
  Triage triage_;

 private:
  Result<Examined> examine(const Program& program, Depth depth);
  Result<std::vector<Sighting>> account(const Generated& candidate, const Examined& examined,
                                        Depth depth, const std::string& origin);
  Status shrink_new(Sighting sighting, const Generated& candidate, const std::string& origin);
  Status run_cut_short(Program program, Case& item);
  Status collect_oldest();
  Status audit();
  void show_progress(std::string_view stage) const;

  std::atomic<bool>* is_over_ = nullptr;
  bool fail_fast_ = false;
  std::deque<Generated> under_way_;
  std::set<std::string> prefixes_;
};

}  // namespace pmucheck
