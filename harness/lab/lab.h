#pragma once

#include "machine/architecture.h"

namespace pmucheck::lab {

// A built lab: a directory with a kernel image and lab.json.
struct Lab {
  Path directory;
  const Architecture* architecture = nullptr;
  std::string profile;
  std::string source;
  std::string inputs;  // A digest of the configuration, models and patches that it was built from.

  // Lines for a report: the tree, its commit, the configuration and what patches changed.
  std::vector<std::string> origin;

  static Result<Lab> load(const Path& directory);
  Status save_description() const;
  // Until the description is saved again, the directory is no lab, so a mixture is never used.
  void withdraw() const;
  Path kernel() const { return directory / "kernel"; }
  Path symbols() const { return directory / "System.map"; }
  Path line_tables() const { return directory / "lines"; }
  // What a guest's root gets: the modules, and the order to load them in. Absent if there is none.
  Path modules() const { return directory / "root"; }
  // The files of the tree that its build read, one a line.
  Path compiled_files() const { return directory / "compiled"; }
};

}  // namespace pmucheck::lab
