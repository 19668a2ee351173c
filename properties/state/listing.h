#pragma once

#include "properties/state/state.h"
#include "trace/trace.h"

namespace pmucheck {

class Run;

// Decoded trace: all of a full-trace area, or one snapshot. Events that may share a sink have one
// listing between them, since their trace can land in any of their buffers.
struct TraceListing {
  Indices areas;
  Indices events;  // Those that may have contributed.
  int step = 0;    // After which its last bytes were seen.
  // WorkDone up to this step has been flushed into it. kNone if that cannot be said of any.
  int flushed_step = kNone;

  bool loss_is_explained = false;  // By a flag, an overflow packet or an exception in the contract.
  // By more than the kernel's or the device's word, so that a model cannot say how much was lost.
  bool loss_is_unbounded = false;
  trace::Decoded decoded;
  int flawed_area = kNone;  // The one that has the first flaw.

  void excuse_any_loss(bool condition);
  uint64_t loops_in(unsigned function) const;
  uint64_t count(trace::Feature feature) const;
};

std::vector<TraceListing> list_traces(const Run& run);

}  // namespace pmucheck
