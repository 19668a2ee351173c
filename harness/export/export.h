#pragma once

#include "base/files.h"
#include "report/run_result.h"

// Findings for people who do not have pmucheck.
namespace pmucheck {

struct Exhibit {
  Program program;
  // What is asserted is the program's own expectations, if it states any, and else this.
  std::optional<Finding> finding;
  std::string kernel;
  std::string architecture;
  std::string_view statement;  // The rule's.
  std::string_view source;
  // For the mail.
  std::vector<std::string> build;  // Lines that say how the kernel was made.
  std::string standing;            // Whether it is known, or fixed.
};

// The contents of the two .c.in files.
struct CRuntime {
  std::string general;
  std::string plain;

  static Result<CRuntime> load(const Path& directory);
};

enum class CForm { kStandalone, kKselftest };

struct CProgram {
  std::string text;
  std::string shortfall;  // Why it asserts nothing, if it does not.
};

CProgram to_c(const Exhibit& exhibit, const CRuntime& runtime, CForm form = CForm::kStandalone);
// The exhibit must have a finding.
std::string to_mail(const Exhibit& exhibit, const CRuntime& runtime);

// Plain ASCII lines of at most 72 columns, where the words allow, each after `margin`.
std::string wrapped(std::string_view text, std::string_view margin);

}  // namespace pmucheck
