#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "machine/machine.h"
#include "program/program.h"
#include "transcript/violation.h"

namespace pmucheck {

// One broken rule with its program, as a run, a saved result and a campaign all hold it.
struct Finding {
  std::string signature;
  std::string rule;
  std::string pmu;
  std::string severity;  // Empty in a file of release 0.1.
  // What release 0.1 called it, where that differs.
  std::vector<std::string> former_signatures;
  // Tells apart the findings that share a signature. Where it is empty, the signature does.
  std::string key;

  bool known = false;
  std::string note;  // What it is known as.
  std::optional<std::string> defect;
  std::string privilege;  // As that defect's record has it.
  // The recorded defects that fit it, and that no second run has ruled out.
  std::vector<std::string> suspects;

  std::string expected;
  std::string observed;
  std::optional<uint64_t> step;  // Counted from 1.
  std::vector<std::string> evidence;
  std::vector<std::string> interleaving;  // Its race or injection, as two columns.
  std::vector<std::string> consequences;  // The signatures of what may only follow from it.
  std::optional<Witness> witness;         // A campaign does not store it.

  std::string kernel;
  std::string backing;
  std::string variant;     // Of the lab.
  std::string origin;      // "generated", or the scenario or file.
  uint64_t count = 1;      // Runs that showed it.
  double found_after = 0;  // Seconds into the run.

  bool minimized = false;
  unsigned replays = 0;
  unsigned reproduced = 0;
  uint64_t programs_before = 0;  // Kept because this one alone does not explain the finding.
  std::string program;           // As text.

  // What a campaign stores.
  PMUCHECK_FIELDS(signature, rule, pmu, severity, former_signatures, key, known, note, defect,
                  suspects, expected, observed, step, evidence, consequences, kernel, backing,
                  variant, minimized, replays, reproduced, programs_before, program, interleaving,
                  privilege)

  static Finding of(const Violation& violation, const Program& program, const Machine& machine);
  // Takes another program that shows it, with that program's witness.
  void show_with(const Violation& violation, const Program& shown_by);
  void also_call(const std::vector<std::string>& names);
  // It must have a witness.
  Violation violation() const;

  const std::string& identity() const { return key.empty() ? signature : key; }
  bool predates_defect_records() const { return severity.empty(); }
  // Both go by its signature and by its former ones.
  bool is_called(std::string_view name) const;
  bool matches(std::string_view glob) const;
  // Whether to stop looking for a program that shows it more reliably.
  bool is_settled() const;
  // Whether it is of more use than another record of the same finding.
  bool is_better_than(const Finding& other) const;
};

}  // namespace pmucheck
