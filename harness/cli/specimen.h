#pragma once

#include "cli/ledger.h"
#include "examine/examiner.h"
#include "report/saved_result.h"

// The one finding that `minimize` and `export` work on.
namespace pmucheck::cli {

struct SpecimenOptions : RunOptions {
  std::string file;
  std::string signature;  // A glob.
  std::optional<uint64_t> repeat = 100;
  std::string out;
};

Options specimen_options(SpecimenOptions& options);

// What a program file, a saved transcript or a result says.
struct Specimen {
  Program program;
  std::string signature;  // A glob: which finding is meant.
  std::string variant;    // Of the lab, if the file says where it was seen.
  std::optional<Finding> finding;
  std::string kernel;  // On which that was seen.
  std::string architecture;
  SavedResult result;  // Owns the names in its witness.
};

Result<Specimen> load_specimen(const SpecimenOptions& options);

// A live target that has just shown the finding.
struct Sighting {
  Examiner examiner;
  Transcript transcript;
  Finding finding;
};

// Runs the program until it shows the finding, on each of the target's variants in turn. Without a
// sighting, `ledger` has a case that says why.
Result<std::optional<Sighting>> seek(const Specimen& specimen, const SpecimenOptions& options,
                                     Ledger& ledger);

// To --out, or else to standard output.
Status deliver(const SpecimenOptions& options, const std::string& text);

}  // namespace pmucheck::cli
