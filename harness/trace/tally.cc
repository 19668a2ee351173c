#include "trace/tally.h"

#include "abi/model_abi.h"

namespace pmucheck::trace {
namespace {

constexpr size_t kMostFlaws = 16;

}  // namespace

void Tally::executed_at(uint64_t address) {
  const bool in_kernel = (address >> 63) != 0;
  saw(in_kernel ? Feature::kKernelAddress : Feature::kUserAddress);
  if (!in_kernel && !function_at(address) && !decoded.foreign_user_address) {
    decoded.foreign_user_address = address;
  }
}

void Tally::flaw(size_t stretch, size_t offset, std::string_view what) {
  if (decoded.flaws.size() < kMostFlaws)
    decoded.flaws.push_back({stretch, offset, std::string(what)});
}

std::optional<unsigned> Tally::function_at(uint64_t address) const {
  const uint64_t offset = address - setup_.workload_address;
  if (offset >= setup_.workload_code.size()) return std::nullopt;
  return offset / PMUCHECK_WORK_STRIDE;
}

uint64_t Tally::entry_of(unsigned function) const {
  return setup_.workload_address + uint64_t{function} * PMUCHECK_WORK_STRIDE;
}

Visit& Tally::visit(unsigned function, std::optional<uint32_t> thread) {
  for (Visit& known : decoded.visits) {
    if (known.function == function && known.thread == thread) return known;
  }
  return decoded.visits.emplace_back(Visit{.function = function, .thread = thread});
}

}  // namespace pmucheck::trace
