#pragma once

#include <string>
#include <vector>

#include "machine/architecture.h"
#include "machine/coresight.h"
#include "machine/devices.h"
#include "machine/pmu.h"
#include "machine/snapshot.h"

namespace pmucheck {

// A snapshot, interpreted.
struct Machine : Snapshot {
  explicit Machine(Snapshot snapshot);

  ArchitectureAbi abi;  // Claims nothing if the architecture has no record.
  std::vector<Pmu> pmus;
  CoreSightTopology coresight;
  std::map<std::string, Device> devices;
  std::vector<std::string> modules;
  std::vector<std::string> tracepoints;  // As in "sched:sched_waking", sorted.
  std::vector<unsigned> online_cpus;
  unsigned possible_cpus = 0;
  int paranoid = 2;
  uint64_t max_sample_rate = 0;
  uint64_t max_stack = 0;
  uint64_t allowance_pages = 0;  // What a user may map before RLIMIT_MEMLOCK counts.
  std::string variant;           // Of the lab, if this is one.
  bool has_models = false;
  bool has_core_model = false;  // Labs of release 0.1 have none.
  bool has_system_models = false;
  bool has_points = false;  // A call can be stopped at a chosen point.
  bool has_cgroup = false;  // kCgroupDirectory.
  bool has_bpf = false;     // For events.

  // By name; or else the first of that kind, or so named but for a number; or else by its type.
  const Pmu* find_pmu(std::string_view name) const;
  // Null if there is none by that name.
  const Device* find_device(const std::string& name) const;
  // What a finding about that PMU, or about none, rests on.
  std::string backing_for(std::string_view name) const;
  // The switch for reading counters from user mode. Empty if there is none.
  std::string user_access_file() const;
  // Whether the core PMU counts the workload and nothing else, and says what it counted.
  bool counts_exactly() const { return has_core_model && models_take_requests; }
  bool is_usable(uint64_t cpu) const;
  bool was_online(uint64_t cpu) const;
  // Whether it can go offline and come online.
  bool can_unplug(uint64_t cpu) const;
  // Nothing for a CPU that was offline.
  std::optional<uint64_t> package_of(uint64_t cpu) const;
  // The usable CPUs that `pmu` serves.
  std::vector<unsigned> cpus_for(const Pmu& pmu) const;

  bool has_capability(int capability) const { return (capabilities >> capability & 1) != 0; }
  bool has_perfmon() const;
  uint64_t allowance_for(uint64_t mlock_kb) const {
    return mlock_kb * 1024 / page_size * online_cpus.size();
  }
  bool may_watch_kernel() const { return has_perfmon() || paranoid < 2; }
  bool may_watch_cpus() const { return has_perfmon() || paranoid < 1; }

  // Trace has the thread ids of that one. The kernel gives it a fixed number.
  bool is_in_first_pid_namespace() const {
    return emulated || file(kPidNamespace) == "pid:[4026531836]";
  }
  // A lab's kernel is in QEMU even when it is reached as a board.
  bool is_in_qemu() const { return emulated || has_models; }
  // Whether other people's events and log lines may be mixed with ours.
  bool is_shared() const { return !emulated && tier != Tier::kDisruptive; }
  bool has_watchdog_on() const { return file(kWatchdogFile) == "1"; }
};

using KernelVersion = std::pair<int, int>;

KernelVersion version_of(const Machine& machine);

}  // namespace pmucheck
