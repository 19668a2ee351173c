#pragma once

#include <cstdio>
#include <utility>

#include "machine/machine.h"

// Deliberate changes that cannot be probed for, since a probe could not tell their absence from a
// bug. Everything else is detected, as stable kernels carry many backports.
namespace pmucheck {

inline bool is_at_least(const Machine& machine, int major, int minor) {
  std::pair version(0, 0);
  std::sscanf(machine.kernel.c_str(), "%d.%d", &version.first, &version.second);
  return version >= std::pair(major, minor);
}

// fd20bb51ed39, "perf/ring_buffer: Trigger IO signals for watermark_wakeup".
inline bool signals_every_wakeup(const Machine& machine) {
  return is_at_least(machine, 6, 10);
}

}  // namespace pmucheck
