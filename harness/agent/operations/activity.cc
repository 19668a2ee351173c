#include <linux/io_uring.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <chrono>
#include <ctime>
#include <thread>

#include "agent/operations/perform.h"
#include "agent/workload.h"
#include "program/resolve.h"
#include "program/workload.h"

namespace pmucheck::agent {
namespace {

CallResult perform(const op::Work& /*order*/, const StepContext& context) {
  const Resources& resources = context.resources;
  const op::Work work = work_of(resources.program, context.step());
  if (!resources.models.take_requests() || !work.suits_a_model()) {
    context.outcome.value = resources.run(work);
    return 0;
  }
  return resources.models.request(
      {.entry = workload_entry(work.function.value_or(0)),
       .data = reinterpret_cast<uint64_t>(workload_data()),
       .loops = static_cast<uint32_t>(work.bytes ? 0 : work.loops.value_or(kDefaultLoops)),
       .bytes = static_cast<uint32_t>(work.bytes.value_or(0)),
       .effects = static_cast<uint32_t>(work.effects.value_or(0))});
}

CallResult perform(const op::Sleep& /*sleep*/, const StepContext& /*context*/) {
  constexpr timespec kLength{.tv_nsec = kSleepNs};
  return nanosleep(&kLength, nullptr);
}

CallResult perform(const op::Touch& touch, const StepContext& context) {
  const size_t page = context.page_size();
  const Mapping fresh(touch.page_count() * page,
                      PROT_READ | PROT_WRITE | (touch.code ? PROT_EXEC : 0),
                      MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (!fresh) return -1;
  // Or one fault could bring in several pages.
  madvise(fresh.bytes().data(), fresh.bytes().size(), MADV_NOHUGEPAGE);
  context.outcome.value = reinterpret_cast<uint64_t>(fresh.bytes().data());
  for (size_t at = 0; at < fresh.bytes().size(); at += page) fresh.as<volatile uint8_t>()[at] = 1;
  return 0;
}

CallResult perform(const op::Rename& /*rename*/, const StepContext& context) {
  return prctl(PR_SET_NAME, renamed_at(context.index).c_str());
}

long switches_so_far() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

CallResult perform(const op::Linger& linger, const StepContext& context) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(linger.ms);
  if (!linger.spinning) std::this_thread::sleep_until(end);
  for (long switches = switches_so_far(); Clock::now() < end;) {
    const Clock::time_point start = Clock::now();
    std::chrono::nanoseconds slice{};
    while (slice.count() < kSpinSliceNs) slice = Clock::now() - start;
    const long now = switches_so_far();
    if (std::exchange(switches, now) == now) context.outcome.value += slice.count();
  }
  return 0;
}

CallResult perform(const op::Call& call, const StepContext& context) {
  CallReport report;
  const int64_t semaphore = context.resources.library.call(call, report);
  if (semaphore < 0) return -1;
  context.outcome.value = semaphore;
  std::memcpy(context.outcome.data.data(), &report, context.outcome.data_size = sizeof report);
  return 0;
}

CallResult perform(const op::Unshare& /*unshare*/, const StepContext& /*context*/) {
  return unshare(CLONE_NEWUTS);
}

// The worker polls for a moment, and then sleeps until the process ends.
CallResult perform(const op::Offload& /*offload*/, const StepContext& context) {
  // Another user would be charged for the ring until some time after the program.
  if (geteuid() != context.resources.machine.uid) return std::nullopt;
  io_uring_params ring{.flags = IORING_SETUP_SQPOLL | IORING_SETUP_SQ_AFF,
                       .sq_thread_cpu = static_cast<uint32_t>(sched_getcpu()),
                       .sq_thread_idle = 1};
  return std::min<int64_t>(syscall(SYS_io_uring_setup, 1, &ring), 0);
}

}  // namespace

CallResult perform_any(const op::ActivityFamily& family, const StepContext& context) {
  return std::visit([&](const auto& operation) { return perform(operation, context); }, family);
}

}  // namespace pmucheck::agent
