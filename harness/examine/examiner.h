#pragma once

#include <deque>

#include "base/duration.h"
#include "lab/coverage.h"
#include "lab/source_places.h"
#include "properties/judge.h"
#include "properties/known/triage.h"
#include "target/target.h"

namespace pmucheck {

using protocol::Depth;
using protocol::Feedback;

struct Examined {
  Transcript transcript;
  Judgement judgement;

  // Whether the kernel is dead, or may be in no state to judge another program by.
  bool needs_fresh_kernel() const;
};

// What an audit found. The program is empty if no one program could be blamed.
struct Culprit {
  Program program;
  Examined examined;
};

// Whether a rule's violations are wanted. An empty filter wants all.
using RuleFilter = std::function<bool(std::string_view rule)>;

// Runs programs on one target and judges them. It replaces a guest that a program may have
// corrupted.
class Examiner {
 public:
  explicit Examiner(std::unique_ptr<Target> target, RuleFilter wants = {})
      : target_(std::move(target)), wants_(std::move(wants)) {}

  const Machine& machine() const { return target_->machine(); }
  // For what is no program, and so is not judged.
  Result<Transcript> ask(const protocol::Request& request);

  Result<Examined> run(const Program& program, Depth depth, Feedback feedback = Feedback::kNone);
  // Thoroughly, and with no rule left out.
  Result<Examined> run_by_all_rules(const Program& program);
  // Quickly, with no race or injection, and with that step's points among the extras.
  Result<Examined> list_points(const Program& program, uint32_t step = protocol::kEveryStep);
  // Like run(), as part of a search. On a shared machine it drops a violation that another process
  // could have faked, unless that repeats. A quick run is kept for the next audit.
  Result<Examined> examine(const Program& program, Depth depth,
                           Feedback feedback = Feedback::kNone);

  // Quick examinations as a stream, so that the target need not wait for the controller: submit
  // while there is room, then collect the oldest. Anything else may be run in between.
  bool has_room() const;
  void submit(Program program, Feedback feedback = Feedback::kNone, uint32_t chance = 0);
  bool has_uncollected() const { return !waiting_.empty() || !finished_.empty(); }
  // Only just after a guest was lost, when none is under way.
  void drop_uncollected() {
    waiting_.clear();
    finished_.clear();
  }
  const Program& next_to_collect() const;
  // Lets the target begin while the caller is busy elsewhere. collect() does so too.
  Status start();
  Result<std::pair<Program, Examined>> collect();

  // Quick runs leave out the costly measurements. An audit takes them, and if something has leaked
  // since the last one, finds the programs that did it. Ask before each quick run, and audit once
  // more at the end.
  bool is_audit_due() const;
  Result<std::vector<Culprit>> audit();
  // The next audit then also takes the measurement that is too slow for most.
  void announce_last_audit() { is_last_audit_ = true; }
  // From now on, programs whose guest is replaced before their audit are run again for the next.
  void audit_every_program() { audits_every_program_ = true; }

  // The defects that the kernel is taken to have. They must outlive the examiner's runs.
  void expect_defects(const KnownDefects& defects) { defects_ = &defects; }

  // An audit reports growth that has a known signature at once, without looking for its program.
  void spare_known(std::function<bool(const std::string& signature)> is_known) {
    is_known_ = std::move(is_known);
  }

  // For every program from now on.
  void set_probes(protocol::Probes probes) { probes_ = std::move(probes); }

  lab::SourcePlace source_of(uint64_t address) const {
    return target_->lab && address != 0 ? lab::source_of(*target_->lab, address)
                                        : lab::SourcePlace();
  }

  // The next program gets a new guest.
  Status renew_guest();
  Status keep_a_spare_guest() { return target_->keep_a_spare(); }

  // From now on, saves a live guest's gcov data before replacing it.
  void keep_gcov() { keeps_gcov_ = true; }
  // What was saved, and the present guest's, which counts from its boot.
  Result<std::vector<lab::GcovFiles>> take_gcov();
  // Whether a guest died before its data could be saved.
  bool has_lost_gcov() const { return has_lost_gcov_; }

 private:
  struct Baseline {
    Holdings holdings;
    Allocations most;       // The highest that each has stood at.
    Allocations rises;      // How often each has gone above that, with nothing known to blame.
    bool is_stale = false;  // A run outside the batch may have leaked for a known reason.
    size_t audited_steps = 0;
  };

  // A quick run since the last audit.
  struct Unaudited {
    Program program;
    bool has_warned = false;               // The path to a warning may well leak.
    std::vector<const Defect*> triggered;  // Those that the kernel has.
    std::optional<Transcript> transcript;  // Only if there are any.
  };

  // By how many objects each function's allocations went above the baseline.
  using Growth = Allocations;

  protocol::Request request_for(Program program, Depth depth, Feedback feedback) const;
  Result<Examined> assess(const Program& program, Transcript transcript);
  Result<Examined> confirm(const Program& program, Depth depth, Examined examined);
  std::vector<const Defect*> live_defects_in(const Judgement& judgement) const;
  Status finish_oldest();
  Status finish_all();
  void drop_unwanted(Judgement& judgement) const;
  Status save_gcov();
  void replace_guest();

  // In audit.cc.
  void keep_for_audit(const Program& program, const Examined& examined);
  void note_run_outside_batch(const Examined& examined);
  Result<Transcript> measure();
  Status audit_batch(std::vector<Culprit>& culprits);
  // Also raises the baseline.
  Growth note_growth(const Transcript& measured);
  Result<Growth> regrowth(std::span<const Program> programs, const Growth& grown);
  Status find_leakers(const std::vector<Unaudited>& batch, const Holdings& now,
                      std::vector<Culprit>& culprits);
  void spare_known_growth(Growth& grown, std::vector<Culprit>& culprits);
  Result<std::vector<Program>> suspects_in(const std::vector<Unaudited>& batch,
                                           const Growth& grown);
  Status explain_growth(const std::vector<Unaudited>& batch, Growth grown,
                        std::vector<Culprit>& culprits);
  Status find_growers(std::vector<Program> suspects, Growth& grown, std::vector<Culprit>& culprits);
  Result<std::optional<size_t>> halve(std::span<const Program> suspects, const Growth& grown);
  void report_unpinned(std::vector<Violation> violations, std::vector<Culprit>& culprits) const;

  std::unique_ptr<Target> target_;
  RuleFilter wants_;
  protocol::Probes probes_;
  std::function<bool(const std::string&)> is_known_;
  std::deque<protocol::Request> waiting_;  // The first ones are under way on the target.
  std::deque<std::pair<Program, Examined>> finished_;
  const KnownDefects* defects_ = nullptr;
  std::vector<Unaudited> unaudited_;
  std::vector<Program> orphans_;  // Unaudited when their guest was replaced.
  bool audits_every_program_ = false;
  bool is_last_audit_ = false;
  size_t unaudited_steps_ = 0;
  std::optional<Baseline> baseline_;
  std::set<std::string> explained_growth_;
  bool keeps_gcov_ = false;
  bool has_lost_gcov_ = false;
  std::vector<lab::GcovFiles> gcov_;
};

}  // namespace pmucheck
