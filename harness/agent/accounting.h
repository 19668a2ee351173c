#pragma once

#include <optional>

#include "base/fd.h"
#include "machine/machine.h"

namespace pmucheck::agent {

// Measures what this process holds.
class Accounting {
 public:
  Accounting();

  // Among the lowest numbers, which is where the next `events` opens must land.
  uint64_t descriptors(size_t events) const;
  std::optional<uint64_t> perf_mappings() const;
  std::optional<uint64_t> pinned_pages() const;
  // The kernel shows this nowhere. But when the whole allowance is mapped afresh, VmPin takes
  // exactly the part that the charge had used up.
  std::optional<uint64_t> user_charge(const Machine& machine) const;

  std::optional<uint64_t> breakpoint_slots() const;
  // Only for a guest, since it writes a setting, if with the value that it has.
  static std::optional<uint64_t> callchain_buffers(const Machine& machine);
  // Of the whole kernel.
  static uint64_t bpf_programs();

 private:
  Fd status_;
  Fd maps_;
  uint64_t own_descriptors_ = 0;
  std::vector<int> free_descriptors_;  // The lowest.
};

}  // namespace pmucheck::agent
