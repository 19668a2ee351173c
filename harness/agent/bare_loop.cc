#include "agent/bare_loop.h"

#include <sys/ioctl.h>

#include <chrono>

#include "agent/perf_calls.h"
#include "base/fd.h"
#include "base/mapping.h"

namespace pmucheck::agent {

uint64_t time_bare_loop(uint64_t loops) {
  const size_t size = 9 * static_cast<size_t>(getpagesize());
  const auto started = std::chrono::steady_clock::now();
  for (; loops > 0; --loops) {
    Attr attr{.type = PERF_TYPE_SOFTWARE,
              .size = sizeof(Attr),
              .config = PERF_COUNT_SW_TASK_CLOCK,
              .sample_period = 1'000'000,
              .disabled = 1,
              .exclude_kernel = 1,
              .exclude_hv = 1};
    const Fd event(perf_event_open(&attr, 0, -1, -1, 0));
    const Mapping ring(size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get());
    for (const unsigned long command :
         {PERF_EVENT_IOC_RESET, PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE})
      ioctl(event.get(), command, 0);
    uint64_t count = 0;
    if (!ring || read(event.get(), &count, sizeof count) < 0) return 0;
  }
  return (std::chrono::steady_clock::now() - started) / std::chrono::nanoseconds(1);
}

}  // namespace pmucheck::agent
