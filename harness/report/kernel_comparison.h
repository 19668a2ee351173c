#pragma once

#include <string>
#include <vector>

#include "report/run_result.h"
#include "report/saved_result.h"

// How a changed kernel differs from its base. Known lists play no part in it.
namespace pmucheck {

struct Difference {
  enum class Category { kRegressed, kNewlySkipped, kFixed, kFlaky, kBehaviour, kRegisterWrites };

  static constexpr std::string_view kNewPmu = "this PMU is new";

  Category kind = Category::kRegressed;
  std::string name;    // A signature, a case, a rule, a PMU or a call.
  std::string detail;  // How often it was seen on each side, or why it was skipped.
  std::string expected;
  std::string observed;
  std::string backing;
  std::string program;                    // As text.
  std::vector<std::string> interleaving;  // As a Finding has it.
  std::string cause;                      // Where two names can stand for one difference.
};

// One line of code that a patch adds or removes.
struct ChangedLine {
  enum class Fate {
    kRan,
    kUsed,  // It has no count of its own, as in a macro, but a line that names its definition ran.
    kNeverRan,
    kNotMeasured,
  };

  std::string file;
  unsigned number = 0;
  bool is_removed = false;  // Its number and fate are then the base kernel's.
  Fate fate = Fate::kNotMeasured;
  std::string function;
  std::string text;

  bool is_compiled = true;  // Its file.
  bool is_statement = false;
  // Of its statement, if that ran and has a condition.
  unsigned branches = 0;
  unsigned branches_taken = 0;
  // If it is not known to have run: the innermost condition around it that did, or else its
  // function.
  unsigned guard_number = 0;
  std::string guard;

  bool was_reached() const { return fate <= Fate::kUsed; }
  bool was_fully_reached() const { return was_reached() && branches_taken == branches; }
  // Whether code that could have run did not, or may not have.
  bool is_a_gap() const { return !is_compiled || (is_statement && !was_fully_reached()); }
};

struct KernelComparison {
  std::string base;  // What each side is, in words.
  std::string changed;
  bool reached = true;  // Whether anything ran that could tell them apart.
  std::vector<Difference> differences;
  std::vector<std::string> unchanged;  // Signatures that both sides show.
  std::vector<ChangedLine> lines;      // From `validate`.
  std::vector<std::string> advice;     // On changed files that are not compiled.
  std::vector<std::string> remarks;
  bool was_cut_short = false;
  bool lacks_a_check = false;  // Part of the default verdict could not be had; a remark says why.

  // What the changed kernel did not show then means nothing.
  void cut_short();
  bool has(Difference::Category kind) const;
  // "regressed", "fixed", "clean" or "not-reached".
  std::string_view verdict() const;
  // Any of "behaviour-changed" and "partly-reached".
  std::vector<std::string> concerns() const;
  // If strict, a concern fails too.
  ExitStatus exit_status(bool is_strict = false) const;
};

// Of two runs that are already over, by what each saw and how often.
KernelComparison compare(const SavedResult& base, const SavedResult& changed);

std::string to_summary(const KernelComparison& comparison);
std::string to_html(const KernelComparison& comparison);
// `result` is the changed side's JSON result, whose members are kept.
std::string to_json(const KernelComparison& comparison, const std::string& result);

}  // namespace pmucheck
