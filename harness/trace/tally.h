#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/trace.h"

namespace pmucheck::trace {

// The bookkeeping that every decoder shares.
class Tally {
 public:
  explicit Tally(const Setup& setup) : setup_(setup) {}

  void saw(Feature feature, uint64_t times = 1) { decoded.features[feature] += times; }
  // The CPU was executing at `address` while it was being traced.
  void executed_at(uint64_t address);
  void flaw(size_t stretch, size_t offset, std::string_view what);

  std::optional<unsigned> function_at(uint64_t address) const;
  uint64_t entry_of(unsigned function) const;
  Visit& visit(unsigned function, std::optional<uint32_t> thread = std::nullopt);

  Decoded decoded;

 private:
  const Setup& setup_;
};

}  // namespace pmucheck::trace
