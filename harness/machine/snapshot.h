#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/fields.h"
#include "machine/attributes.h"

namespace pmucheck {

// How far a program may disturb the machine that it runs on. Stored files hold these numbers.
enum class Tier { kSafe = 0, kSystem = 1, kDisruptive = 2 };

std::string_view name_of(Tier tier);

// What the agent found at its start, uninterpreted. It is all that is stored of a machine.
struct Snapshot {
  // Trimmed contents by absolute path. A link's content is its target's last component.
  std::map<std::string, std::string> files;
  std::string architecture;
  std::string kernel;
  uint64_t page_size = 0;
  std::vector<unsigned> usable_cpus;  // Those that the agent may run on.
  uint64_t uid = 0;
  uint64_t capabilities = 0;
  uint64_t memlock_limit = 0;
  int open_errno = 0;              // From the most modest perf_event_open there is.
  bool knows_aux_actions = false;  // aux_pause and its kin are not reserved bits.
  bool clock_is_coarse = false;  // The scheduler's, which times events, stands still between ticks.
  bool kernel_log_readable = false;
  bool models_take_requests = false;
  bool emulated = false;  // A QEMU guest of ours: nobody else uses it, and nothing is silicon.
  Tier tier = Tier::kSafe;
  unsigned x86_signature = 0;  // CPUID leaf 1, EAX.
  Bytes workload_code;
  AttributeModes attributes;  // Only in the disruptive tier.

  PMUCHECK_FIELDS(files, architecture, kernel, page_size, usable_cpus, uid, capabilities,
                  memlock_limit, open_errno, kernel_log_readable, models_take_requests, emulated,
                  tier, x86_signature, workload_code, knows_aux_actions, clock_is_coarse,
                  attributes)

  // Empty if absent.
  std::string_view file(const std::string& path) const;
  bool has_attribute(const std::string& name, uint32_t permission) const;
  // The names directly below a directory, sorted.
  std::vector<std::string> children(const std::string& directory) const;
};

inline const std::string kPmuDirectory = "/sys/bus/event_source/devices";
inline const std::string kCoreSightDirectory = "/sys/bus/coresight/devices";

inline const std::string kWatchdogFile = "/proc/sys/kernel/nmi_watchdog";
inline const std::string kUserAccessFile = "/proc/sys/kernel/perf_user_access";
inline const std::string kPidNamespace = "/proc/self/ns/pid";
// Not a file: the errors that a guest's kernel logged before the agent answered.
inline const std::string kBootErrors = "/dev/kmsg";
// For cgroup events. A guest makes it; elsewhere that is up to the user.
inline const std::string kCgroupDirectory = "/sys/fs/cgroup/pmucheck";
inline const std::string kInnerCgroupDirectory = kCgroupDirectory + "/inner";
// A guest's. Its directory `merged` is an overlay, through which the library shows.
inline const std::string kOverlayDirectory = "/pmucheck-files";
inline const std::string kOverlaidLibrary = kOverlayDirectory + "/merged/pmucheck-library";
inline const std::string kBpfFile = "/proc/sys/kernel/unprivileged_bpf_disabled";
inline const std::string kCompatFile = "/proc/sys/abi/vsyscall32";
inline const std::string kTracepointList = "/sys/kernel/tracing/available_events";

inline const std::string kMaxRateFile = "/proc/sys/kernel/perf_event_max_sample_rate";
inline const std::string kCpuPercentFile = "/proc/sys/kernel/perf_cpu_time_max_percent";
inline const std::string kMaxStackFile = "/proc/sys/kernel/perf_event_max_stack";
inline const std::string kMaxContextsFile = "/proc/sys/kernel/perf_event_max_contexts_per_stack";
inline const std::string kMlockFile = "/proc/sys/kernel/perf_event_mlock_kb";

// One that a program fires at will, one in the scheduler, and one that fires all the time.
constexpr std::string_view kTracepoints[] = {"task/task_rename", "sched/sched_switch",
                                             "raw_syscalls/sys_enter"};

std::string tracepoint_id_file(std::string_view tracepoint);
std::string cpu_online_file(uint64_t cpu);
std::string cpu_package_file(uint64_t cpu);

// Reads the files of interest below `root`, which is empty for the running system.
std::map<std::string, std::string> capture_files(const std::string& root);

}  // namespace pmucheck
