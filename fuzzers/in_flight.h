#pragma once

#include "base/fd.h"
#include "base/files.h"
#include "program/program.h"

namespace pmucheck::fuzz {

// A file that holds the program which a job is running, for when the job or its machine does not
// live to tell.
class InFlight {
 public:
  struct Remains {
    std::string program;
    bool machine_went_down = false;  // It was the target, and has booted since.
  };

  InFlight(const Path& file, bool targets_this_machine);

  // A full disk is no reason to stop, so failures are ignored.
  void note(const Program& program) const;
  // Removes the file, and gives what it held.
  static std::optional<Remains> collect(const Path& file);

 private:
  Fd file_;
  std::string boot_note_;
};

}  // namespace pmucheck::fuzz
