#pragma once

#include "base/files.h"
#include "machine/snapshot.h"
#include "program/program.h"
#include "transcript/transcript.h"

namespace pmucheck {

constexpr std::string_view kRecordingSuffix = ".transcript.json";

// A transcript with all that is needed to judge it somewhere else.
struct Recording {
  Snapshot machine;
  Program program;
  Transcript transcript;
};

// Removes records and trace, which may describe other people's processes.
void redact(Transcript& transcript);

Status save_recording(const Path& path, const Recording& recording);
Result<Recording> load_recording(const Path& path);

}  // namespace pmucheck
