#pragma once

#include <cstdint>
#include <optional>

#include "trace/trace.h"

namespace pmucheck::trace::pt {

// An unbroken piece of execution inside one workload function.
struct Passage {
  uint64_t entry = 0;  // Of the function.
  uint64_t from = 0;
  uint64_t to = 0;  // The first instruction that did not run.
  uint64_t taken = 0;
  bool left_loop = false;  // The taken branches were followed by one that was not.
};

// Has libipt walk the workload's code along the passage. Returns how many of the loop's
// instructions ran, or nothing if the code cannot have gone that way.
//
// libipt's flow decoder cannot read the original stream: it gives up at the first unknown
// instruction and resumes only at a PSB. So the passage is encoded afresh, as a trace of its own.
std::optional<uint64_t> replay(const Setup& setup, const Passage& passage);

}  // namespace pmucheck::trace::pt
