#pragma once

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/attr.h"

namespace pmucheck::agent {

inline int perf_event_open(void* attr, int task, int cpu, int group, uint64_t flags) {
  return static_cast<int>(syscall(SYS_perf_event_open, attr, task, cpu, group, flags));
}

// The kernel takes what lies past `size` as 0. An initialiser clears only a union's first member.
inline int bpf(bpf_cmd command, bpf_attr& attr, size_t size) {
  return static_cast<int>(syscall(SYS_bpf, command, &attr, size));
}

// Opens a disabled, user-only event that needs as little privilege as its PMU allows.
inline int open_modest_event(uint32_t type, uint64_t config, int task = 0, int cpu = -1) {
  Attr attr{
      .type = type, .size = sizeof(Attr), .config = config, .disabled = 1, .exclude_kernel = 1};
  return perf_event_open(&attr, task, cpu, -1, 0);
}

inline int open_dummy_event() {
  return open_modest_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
}

}  // namespace pmucheck::agent
