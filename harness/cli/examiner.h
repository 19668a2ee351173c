#pragma once

#include "cli/ledger.h"
#include "properties/generators/generator.h"
#include "target/target.h"

namespace pmucheck::cli {

struct Examined {
  Transcript transcript;
  Judgement judgement;
};

// Runs programs on one target, judges them, and shrinks what fails.
class Examiner {
 public:
  Examiner(Target target, Ledger& ledger);

  const Machine& machine() const { return target_.machine(); }

  // Without counting it. Replaces the target if the program may have spoilt it.
  Result<Examined> run(const Program& program, bool thorough);
  // Counts it, and shrinks each finding that is neither known nor seen before in this run.
  Result<Examined> examine(const Generated& candidate, const std::string& origin, bool thorough);
  // Ordinary runs leave out the costly measurements. This takes them now, and if something has
  // leaked since the last time, finds the program that did it.
  Status audit();

 private:
  Status discard_unrepeatable(const Program& program, Judgement& judgement);
  Status shrink(Finding& finding, const Generated& candidate, const Transcript& first_seen);

  Target target_;
  Ledger& ledger_;
  std::vector<std::pair<Generated, std::string>> unaudited_;
  std::optional<Holdings> audited_holdings_;
};

}  // namespace pmucheck::cli
