#pragma once

#include "lab/coverage.h"
#include "properties/judge.h"
#include "target/target.h"

namespace pmucheck {

using protocol::Depth;
using protocol::Feedback;

struct Examined {
  Transcript transcript;
  Judgement judgement;
};

// Whether a rule's violations are wanted. An empty filter wants all.
using RuleFilter = std::function<bool(std::string_view rule)>;

// Runs programs on one target and judges them. It replaces a guest that a program may have spoilt.
class Examiner {
 public:
  explicit Examiner(Target target, RuleFilter wants = {})
      : target_(std::move(target)), wants_(std::move(wants)) {}

  const Machine& machine() const { return target_.machine(); }
  Target& target() { return target_; }

  Result<Examined> run(const Program& program, Depth depth, Feedback feedback = Feedback::kNone);
  // The same, as part of a search. On a shared machine it drops a violation that another process
  // could have faked, unless that repeats. A quick run is kept for the next audit.
  Result<Examined> examine(const Program& program, Depth depth,
                           Feedback feedback = Feedback::kNone);

  // Quick runs leave out the costly measurements. An audit takes them, and if something has leaked
  // since the last one, finds the program that did it. Ask before each quick run, and audit once
  // more at the end.
  bool is_audit_due() const;
  Result<std::optional<std::pair<Program, Examined>>> audit();

  // An audit reports growth that has a known signature at once, without looking for its program.
  void spare_known(std::function<bool(const std::string& signature)> is_known) {
    is_known_ = std::move(is_known);
  }

  // From now on, saves a live guest's gcov data before replacing it.
  void keep_gcov() { keeps_gcov_ = true; }
  // What was saved, and the present guest's, which counts from its boot.
  Result<std::vector<lab::GcovFiles>> take_gcov();

 private:
  struct Baseline {
    Holdings holdings;
    Allocations most;       // The highest that each has stood at.
    bool is_stale = false;  // The kernel has warned since, and may have leaked on that path.
  };

  void drop_unwanted(Judgement& judgement) const;
  Status save_gcov();
  void replace_guest();
  Result<Transcript> measure();
  // Raises the baseline, and gives the functions whose allocations went above it.
  std::set<std::string> note_growth(const Transcript& measured);
  Result<std::optional<std::pair<Program, Examined>>> find_leaker(
      std::span<const Program> suspects);
  Result<std::optional<std::pair<Program, Examined>>> find_grower(
      std::span<const Program> suspects, const std::set<std::string>& grown);

  Target target_;
  RuleFilter wants_;
  std::function<bool(const std::string&)> is_known_;
  std::vector<Program> unaudited_;
  std::optional<Baseline> baseline_;
  std::set<std::string> explained_growth_;
  bool keeps_gcov_ = false;
  std::vector<lab::GcovFiles> gcov_;
};

}  // namespace pmucheck
