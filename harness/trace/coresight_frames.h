#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "trace/trace.h"

namespace pmucheck::trace::coresight {

// What one trace source put into a stretch, between two barriers.
struct Stream {
  std::vector<uint8_t> bytes;
  std::vector<uint32_t> frame_offsets;  // For each byte, where its frame is in the stretch.
  bool cut_back = false;
};

struct Deformatted {
  std::vector<Stream> streams;
  uint64_t unowned = 0;   // Bytes, padding aside, that came before any trace id.
  uint64_t barriers = 0;  // The driver's marks of a loss.
  bool ragged = false;    // Part of a frame is left over, and no cut explains it.
};

// Undoes the trace formatter of the CoreSight Architecture Specification (IHI 0029).
Deformatted deformat(const Stretch& stretch);

}  // namespace pmucheck::trace::coresight
