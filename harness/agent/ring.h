#pragma once

#include <linux/perf_event.h>

#include "base/mapping.h"
#include "transcript/transcript.h"

namespace pmucheck::agent {

// The mappings of one event, and how far they have been reported. It trusts no head.
class Ring {
 public:
  void adopt_data(Mapping mapping, bool writable, bool backward);
  void adopt_aux(Mapping mapping, bool writable);
  int unmap_data() { return data_.unmap(); }
  int unmap_aux() { return aux_.unmap(); }
  Mapping& mapping(bool aux) { return aux ? aux_ : data_; }
  bool has_data() const { return static_cast<bool>(data_); }
  bool has_aux() const { return static_cast<bool>(aux_); }
  uint64_t data_mapping_size() const { return data_.bytes().size(); }
  uint64_t aux_mapping_size() const { return aux_.bytes().size(); }

  // Tells the kernel where the AUX area is to be, if the control page can be written.
  void claim_aux(uint64_t offset, uint64_t size);
  // Each gives how many reported bytes it released. In snapshot mode, the next view has them all.
  uint64_t drain_aux(uint64_t limit);
  uint64_t drain_data(uint64_t limit);

  // These need has_data().
  uint64_t data_head() const { return __atomic_load_n(&control().data_head, __ATOMIC_ACQUIRE); }
  RingView look(bool may_be_tracing);

 private:
  perf_event_mmap_page& control() const { return *data_.as<perf_event_mmap_page>(); }
  void look_at_data(RingView& view);
  void look_at_aux(RingView& view, bool may_be_tracing);

  Mapping aux_;
  Mapping data_;
  bool data_writable_ = false;
  bool backward_ = false;
  bool aux_writable_ = false;
  bool snapshot_wanted_ = false;
  std::optional<bool> newest_is_aux_;  // If one was mapped since the last look.
  uint64_t reported_data_head_ = 0;
  uint64_t reported_aux_head_ = 0;
};

}  // namespace pmucheck::agent
