#pragma once

#include "examine/examiner.h"
#include "report/campaign.h"

namespace pmucheck::fuzz {

// Follows a lab's line coverage across guests. A crash takes its guest's counts with it, so they
// are fetched often, and turned into lines, which is costly, seldom.
class LineMeter {
 public:
  LineMeter(Examiner& examiner, lab::Lab lab) : examiner_(examiner), lab_(std::move(lab)) {
    examiner.keep_gcov();
  }

  Status fetch();
  void note_lost_guest();
  // The lines of all that was fetched since the last call.
  Result<std::vector<SourceCoverage>> count();

 private:
  Examiner& examiner_;
  lab::Lab lab_;
  std::vector<lab::GcovFiles> ended_;
  lab::GcovFiles latest_;
};

std::vector<SourceCoverage> summarize(const lab::Coverage& coverage,
                                      const std::string& architecture);

}  // namespace pmucheck::fuzz
