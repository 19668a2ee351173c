#pragma once

#include <opencsd/c_api/opencsd_c_api.h>

#include <cstdint>
#include <memory>
#include <span>

#include "trace/trace.h"

namespace pmucheck::trace::coresight {

// The registers that decide how a trace unit's packets read.
struct Protocol {
  uint32_t configr = 0;
  uint32_t idr0 = 0;
  uint32_t idr1 = 0;
  uint32_t idr2 = 0;
  uint32_t idr8 = 0;  // The greatest speculation depth.
  uint32_t devarch = 0;

  static Protocol of(const IdRegisters& registers, const Setup& setup);
  bool operator==(const Protocol&) const = default;
};

// OpenCSD, set up for one source's bare stream. The library has global state, so only one thread
// may use these at a time.
class OpenCsd {
 public:
  // Splits the stream into packets.
  OpenCsd(const Protocol& protocol, FnDefPktDataMon on_packet, void* context);
  // Also follows them through the workload's code.
  OpenCsd(const Protocol& protocol, const Setup& setup, FnTraceElemIn on_element, void* context);

  bool usable() const { return usable_; }
  // Callbacks see `position` as the index of the first byte. False if the library gave up.
  bool feed(std::span<const uint8_t> bytes, size_t position);
  void reset();

 private:
  OpenCsd(const Protocol& protocol, int create_flags);

  std::unique_ptr<void, void (*)(dcd_tree_handle_t)> tree_;
  unsigned char channel_ = 0;
  bool usable_ = false;
};

}  // namespace pmucheck::trace::coresight
