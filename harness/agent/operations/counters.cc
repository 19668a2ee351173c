#include <linux/perf_event.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>

#include "agent/operations/perform.h"

namespace pmucheck::agent {
namespace {

#if defined(__x86_64__)
uint64_t read_hardware_counter(uint32_t counter) {
  return __builtin_ia32_rdpmc(static_cast<int>(counter));
}
#else
template <size_t kCounter>
uint64_t read_named_counter() {
  uint64_t value = 0;
  if constexpr (kCounter == 31) {
    asm volatile("mrs %0, pmccntr_el0" : "=r"(value));
  } else if constexpr (kCounter == 32) {
    asm volatile("mrs %0, s3_3_c9_c4_0" : "=r"(value));  // The instruction counter.
  } else {
    asm volatile("mrs %0, pmevcntr%c1_el0" : "=r"(value) : "i"(kCounter));
  }
  return value;
}

// Each counter has an instruction of its own.
uint64_t read_hardware_counter(uint32_t counter) {
  static constexpr auto kReaders = []<size_t... kEach>(std::index_sequence<kEach...>) {
    return std::array{read_named_counter<kEach>...};
  }(std::make_index_sequence<33>());
  return counter < kReaders.size() ? kReaders[counter]() : raise(SIGILL);
}
#endif

thread_local sigjmp_buf after_refusal;

// Nothing if the CPU refuses: with SIGSEGV on x86, and with SIGILL on Arm.
std::optional<uint64_t> try_hardware_counter(uint32_t counter) {
  struct sigaction escape = {};
  escape.sa_handler = [](int /*signal*/) { siglongjmp(after_refusal, 1); };
  std::array<struct sigaction, 2> usual{};
  sigaction(SIGSEGV, &escape, &usual.front());
  sigaction(SIGILL, &escape, &usual.back());
  volatile uint64_t value = 0;
  volatile bool was_allowed = false;
  if (sigsetjmp(after_refusal, 1) == 0) {
    value = read_hardware_counter(counter);
    was_allowed = true;
  }
  sigaction(SIGSEGV, &usual.front(), nullptr);
  sigaction(SIGILL, &usual.back(), nullptr);
  return was_allowed ? std::optional<uint64_t>(+value) : std::nullopt;
}

CallResult fail_with(int error) {
  errno = error;
  return -1;
}

CallResult perform(const op::Rdpmc& rdpmc, const StepContext& context) {
  Ring& ring = context.resources.event(rdpmc.event).ring;
  if (!ring.has_data()) return std::nullopt;
  const volatile perf_event_mmap_page& page = *ring.mapping(false).as<perf_event_mmap_page>();
  for (;;) {
    const uint32_t version = page.lock;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const uint32_t index = page.cap_user_rdpmc ? page.index : 0;
    const std::optional<uint64_t> raw = index != 0 ? try_hardware_counter(index - 1) : std::nullopt;
    const unsigned spare = (64U - page.pmc_width) % 64;
    context.outcome.value = page.offset + (static_cast<int64_t>(raw.value_or(0) << spare) >> spare);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (page.lock == version) return raw ? 0 : fail_with(index != 0 ? EPERM : EOPNOTSUPP);
  }
}

CallResult perform(const op::BareRdpmc& /*bare*/, const StepContext& context) {
  const std::optional<uint64_t> raw = try_hardware_counter(0);
  context.outcome.value = raw.value_or(0);
  return raw ? 0 : fail_with(EPERM);
}

}  // namespace

CallResult perform_any(const op::CounterFamily& family, const StepContext& context) {
  return std::visit([&](const auto& operation) { return perform(operation, context); }, family);
}

}  // namespace pmucheck::agent
