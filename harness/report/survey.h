#pragma once

#include "report/saved_result.h"
#include "transcript/recording.h"

// The archive that `survey` writes: a gzipped tar file. docs/hardware.md has its layout.
namespace pmucheck {

struct Survey {
  Snapshot machine;
  SavedResult result;
  std::map<std::string, Recording> recordings;  // By scenario, regression or finding.
};

// `saved` is a directory that --save filled.
Status save_survey(const Path& path, const Snapshot& machine, const std::string& result,
                   const Path& saved);
// Refuses an archive that is cut short, altered, or of another version.
Result<Survey> load_survey(const Path& path);

}  // namespace pmucheck
