#pragma once

#include <boost/container/small_vector.hpp>
#include <limits>

#include "machine/machine.h"
#include "program/program.h"
#include "program/resolve.h"
#include "properties/state/sessions.h"

namespace pmucheck {

struct Driver;
class Tracer;

// Ordered, so that std::min is "and" and std::max is "or".
enum class Tri { kNo, kMaybe, kYes };

constexpr int kNone = -1;
using Indices = boost::container::small_vector<int, 8>;

// What one actor may do, at one moment.
struct Privilege {
  bool has_perfmon = false;
  int paranoid = 2;
  bool is_administrator = false;
  bool may_trace = false;  // Any task.
  bool may_signal = false;

  bool may_watch_kernel() const { return has_perfmon || paranoid < 2; }
};

// What a count stands for, as far as a rule can hold it against what the program did.
enum class Quantity {
  kUnknown,
  kTime,
  kProgress,  // It rises with any work, as cycles do.
  // The rest are exact.
  kOccurrences,
  kPageFaults,
  kMinorFaults,
  kRenames,
  kCalls,  // Of one function of the library, or returns from it.
  kBreakpointHits,
  kStores,  // Each of the workload's, and nothing else.
};

struct EventState {
  std::string name;
  const Pmu* pmu = nullptr;
  const Driver* driver = nullptr;  // Null for a kind of PMU that is not covered.
  bool is_named = false;           // By one name, rather than by the values of fields.
  std::string listed_name;         // That name.
  Attr attr;                       // As far as the kernel reads it.
  Aim aim;
  Number attr_size;
  std::string task;        // An actor, kEveryTask, or empty for the agent's own thread.
  bool in_cgroup = false;  // With kEveryTask: only the tasks of the cgroup.
  int cgroup_depth = 0;    // 1 for the outer, 2 for the inner, and more once that has been removed.
  Number cpu;
  std::string opener;
  Privilege privilege;  // The opener's.
  int opened_at = 0;
  int released_at = std::numeric_limits<int>::max();
  uint64_t deepest_callchain = 0;

  bool fd_open = true;
  bool data_mapped = false;
  bool aux_mapped = false;
  int leader = kNone;  // Its own index when it leads.
  int ring = kNone;
  std::string filter;
  Number bpf;  // What its program does.
  bool bpf_is_linked = false;

  Tri on = Tri::kNo;
  bool needs_restart = false;    // It was on when it could not start, so it may be idle.
  bool may_stop_itself = false;  // By an overflow limit or by entering the error state.
  bool has_left_group = false;
  bool lost_a_member = false;
  // A group stays among the counters once one has joined it, even after that has gone.
  bool is_among_counters = false;
  // The same for a system PMU, whose driver chooses the group's CPU.
  bool is_among_devices = false;
  bool started_late = false;  // It was switched on after its leader.

  bool task_is_gone = false;  // It exited, or execed with remove_on_exec.
  // A copy of it has ended. A switch between a task and its child swaps their events, so the one
  // that ended may have been the original.
  bool lost_a_copy = false;
  bool group_is_unknown = false;  // Kernels differ on what remove_on_exec does to a group.
  // Its CPU, or its PMU, may have gone, and then it stays off for good.
  bool may_be_stranded = false;
  bool lost_aux_leader = false;
  // CoreSight leaves out a CPU if a fault comes in setting it up, or a device on its way has gone.
  bool may_lack_paths = false;
  // A sysfs session or a reader may have kept it from its path, or added to its trace.
  bool met_sysfs_mode = false;
  bool period_was_set = false;
  uint64_t first_period = 0;
  // By `ioctl modify`.
  bool access_is_toggled = false;
  bool address_is_moved = false;
  bool signal_data_is_toggled = false;

  bool is_alive() const { return fd_open || is_mapped(); }
  bool is_mapped() const { return data_mapped || aux_mapped; }
  // Whether both were alive at some moment.
  bool overlaps(const EventState& other) const {
    return opened_at < other.released_at && other.opened_at < released_at;
  }

  // What its driver says of it.
  const Tracer* tracer() const;
  bool is_trace() const { return tracer() != nullptr; }
  bool never_waits() const;
  bool needs_slot() const;
  bool needs_counter() const;
  bool is_system() const { return pmu != nullptr && pmu->is_system; }
  // It may read as a level, such as a temperature, and not as a count.
  bool may_be_a_gauge() const { return is_system() && pmu->has_gauges; }
  bool skids() const;
  Quantity quantity() const;
  bool is_clock() const { return quantity() == Quantity::kTime; }
  bool counts_exactly() const { return quantity() >= Quantity::kOccurrences; }
  bool counts_stores() const { return quantity() == Quantity::kStores; }
  // A tracepoint or a probe.
  bool is_tracing() const;
  // Some tracepoints count amounts, or fire for another task than the one that runs.
  bool is_unlisted_tracepoint() const { return !aim.tracepoint.empty(); }
  bool shares_tracepoint_with(const EventState& other) const;

  // Its CLOCK_*, or kNone for perf's own clock.
  int clock() const { return attr.use_clockid ? static_cast<int>(attr.clockid) : kNone; }
  // Intel serves it with BTS instead of a counter.
  bool may_store_branches() const;
  bool needs_aux_leader() const {
    return attr.aux_sample_size != 0 || attr.aux_output || attr.aux_pause || attr.aux_resume;
  }
  std::string_view kind() const {
    return pmu != nullptr ? std::string_view(pmu->kind) : kUnownedPmu;
  }
  bool is_of(std::string_view some_kind) const {
    return kind() == some_kind || (is_system() && some_kind == kSystemKind);
  }
  uint64_t term(const std::string& format) const { return pmu->term(attr, format); }
};

struct RingState {
  int owner = kNone;
  uint64_t pages = 0;
  bool writable = false;
  bool paused = false;
  int area = kNone;
};

struct AreaState {
  int ring = kNone;
  uint64_t pages = 0;
  uint64_t offset = 0;
  bool snapshot = false;
};

struct ActorState : op::Spawn {
  ActorRef by;  // Who spawned it.
  int spawned_at = 0;
  bool has_execed = false;
  bool has_exited = false;
  int cgroup_depth = 0;  // Of a process.
  // A kernel worker, or a child that a `call` forked. No step can name it, and its id is not known.
  bool is_nameless = false;
};

// A kernel takes the fields past the attr's size as 0.
Attr as_read_by_kernel(Attr attr, Number size);

// What a correct kernel holds after some steps. The generators advance it by what they expect, and
// the rules by what happened. Entries are never removed, so an index stays good.
struct State {
  const Machine* machine = nullptr;
  std::vector<EventState> events;
  std::vector<RingState> rings;
  std::vector<AreaState> areas;
  std::vector<ActorState> actors;
  std::vector<Step> failures;
  std::optional<int> paranoid;  // Where the program has set them.
  Number memlock;
  Number rdpmc;
  Number max_stack;
  Number mlock_kb;
  Number max_rate;
  bool may_throttle = false;  // At any rate at all.
  bool has_inner_cgroup = false;
  bool started_watchdog = false;
  std::vector<uint64_t> offline_cpus;
  std::vector<uint64_t> late_cpus;  // Offline at first, and brought up since.
  // By the names that the program's steps gave.
  std::vector<std::string> unbound_devices;
  std::vector<std::string> removed_devices;
  std::vector<std::string> unloaded_modules;
  std::vector<std::string> mappers;  // The actor of each mmap that has succeeded.
  SysfsMode sysfs;
  bool has_unmapped = false;
  int steps = 0;

  // For a step that the agent did not skip. properties/operations says what each does.
  void apply(const Step& step, bool succeeded);
  // Has an event write to that ring, or to none.
  void attach(int event, int ring);
  void add_actor(ActorState actor);
  // Those events that followed it lose their task, or a copy.
  void end_task(const std::string& actor_name, bool is_exec);

  // The kernel takes its group apart, and none of them runs again.
  void may_strand(int event);
  // Those that are bound to it, or to a PMU that no other CPU may be able to read.
  void strand_events_of(uint64_t cpu);

  bool is_online(uint64_t cpu) const;
  uint64_t stack_limit() const { return max_stack.value_or(machine->max_stack); }
  uint64_t rate_limit() const { return max_rate.value_or(machine->max_sample_rate); }
  uint64_t allowance_pages() const {
    return mlock_kb ? machine->allowance_for(*mlock_kb) : machine->allowance_pages;
  }
  bool has_all_devices() const {
    return unbound_devices.empty() && removed_devices.empty() && unloaded_modules.empty();
  }
  bool lacks_coresight_device() const;
  int find(std::string_view name) const;
  const ActorState* actor(std::string_view name) const;
  bool has_execed(std::string_view name) const {
    return actor(name) != nullptr && actor(name)->has_execed;
  }
  bool acts_as_other_user(std::string_view actor_name) const;
  bool has_capability(std::string_view actor_name, int capability) const;
  int cgroup_depth_of(std::string_view actor_name) const;
  Privilege privilege_of(std::string_view actor_name) const;
  // The actor that heads its process: empty for the agent's own.
  std::string process_of(std::string_view actor_name) const;
  // Whether an event's task is, or has passed the event on to, an actor.
  Tri follows(int event, const std::string& actor_name) const;
  // Whether something outside the program may hold a counter.
  bool shares_counters() const { return has_watchdog() || machine->is_shared(); }
  bool has_watchdog() const { return started_watchdog || machine->has_watchdog_on(); }
  int slots_taken() const;
  // A data ring stays charged while its AUX area is mapped.
  uint64_t charged_pages() const;
  // The event that `open` would make.
  EventState describe(const op::Open& open, const ActorRef& opener) const;
  EventState describe(const Step& open) const { return describe(open.get<op::Open>(), open.by); }
  // The leader first, then in order of joining.
  Indices group_of(int event) const;
  // The trace events that write to a ring.
  Indices feeders_of(int ring) const;
  int area_of(int event) const;
  // Whether it and its leader are switched on.
  Tri enabled(int event) const;
  // Whether it has started, if nothing has filled its buffer or taken its counter.
  Tri running(int event) const;
  bool is_quiescent(int ring) const;
  uint64_t default_aux_offset(int event) const;
};

}  // namespace pmucheck
