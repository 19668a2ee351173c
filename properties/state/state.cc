#include "properties/state/state.h"

#include <algorithm>

#include "base/text.h"
#include "program/resolve.h"
#include "properties/driver.h"

namespace pmucheck {

Attr as_read_by_kernel(Attr attr, Number size) {
  const uint64_t used = size == 0 ? PERF_ATTR_SIZE_VER0 : size.value_or(sizeof attr);
  if (used < sizeof attr)
    std::fill_n(reinterpret_cast<uint8_t*>(&attr) + used, sizeof attr - used, 0);
  return attr;
}

const Tracer* EventState::tracer() const {
  return driver != nullptr ? driver->tracer : nullptr;
}

bool EventState::never_waits() const {
  return driver != nullptr && driver->scheduling == Scheduling::kNeverWaits;
}

bool EventState::needs_slot() const {
  return driver != nullptr && driver->scheduling == Scheduling::kReservedSlot;
}

bool EventState::needs_counter() const {
  return driver != nullptr && driver->scheduling == Scheduling::kSharedCounter;
}

bool EventState::is_tracing() const {
  return driver != nullptr && driver->filters_by_expression;
}

// One event may give its number, and the other its name.
bool EventState::shares_tracepoint_with(const EventState& other) const {
  const auto short_name = [](const EventState& event) {
    return event.is_unlisted_tracepoint() ? cut(event.aim.tracepoint, ':').second
                                          : std::string_view(event.listed_name);
  };
  return kind() == "tracepoint" && pmu == other.pmu &&
         (short_name(*this) == short_name(other) || !is_named || !other.is_named);
}

bool EventState::skids() const {
  return driver != nullptr && driver->sampler != nullptr && driver->sampler->skids;
}

bool EventState::may_store_branches() const {
  constexpr uint64_t kIntelBranches = 0xc4;
  const bool counts_branches =
      attr.type == PERF_TYPE_HARDWARE
          ? static_cast<uint32_t>(attr.config) == PERF_COUNT_HW_BRANCH_INSTRUCTIONS
      : attr.type == PERF_TYPE_HW_CACHE ? (attr.config & 0xff) == PERF_COUNT_HW_CACHE_BPU
                                        : (attr.config & 0xffff) == kIntelBranches;
  return needs_counter() && counts_branches && !attr.freq && first_period == 1;
}

Quantity EventState::quantity() const {
  return driver != nullptr && driver->counter != nullptr ? driver->counter->quantity(*this)
                                                         : Quantity::kUnknown;
}

void State::attach(int event, int ring) {
  EventState& attached = events[event];
  attached.needs_restart |= attached.is_trace();
  attached.ring = ring;
}

void State::add_actor(ActorState actor) {
  actor.spawned_at = steps;
  actor.cgroup_depth = actor.cgroup ? 1 : cgroup_depth_of(actor.by);
  actors.push_back(std::move(actor));
}

void State::end_task(const std::string& actor_name, bool is_exec) {
  for (int index = 0; index < std::ssize(events); ++index) {
    EventState& event = events[index];
    if (!event.is_alive() || event.task == kEveryTask || follows(index, actor_name) == Tri::kNo)
      continue;
    const bool is_own = event.task == actor_name;
    if (is_exec && event.attr.enable_on_exec && event.on != Tri::kYes)
      event.on = is_own ? Tri::kYes : Tri::kMaybe;
    if (is_exec && !event.attr.remove_on_exec) continue;
    (is_own ? event.task_is_gone : event.lost_a_copy) = true;
    if (is_own) event.on = Tri::kNo;
    const Indices group = group_of(index);
    if (!is_exec || group.size() == 1) continue;
    for (const int member : group) {
      EventState& other = events[member];
      other.group_is_unknown = other.may_stop_itself = other.has_left_group = true;
    }
  }
  for (ActorState& actor : actors)
    (is_exec ? actor.has_execed : actor.has_exited) |= actor.name == actor_name;
}

void State::may_strand(int event) {
  for (const int member : group_of(event)) {
    EventState& stranded = events[member];
    stranded.may_be_stranded = stranded.group_is_unknown = stranded.may_stop_itself = true;
    stranded.on = Tri::kMaybe;
  }
}

void State::strand_events_of(uint64_t cpu) {
  const auto is_neighbour = [&](uint64_t other) {
    return machine->package_of(cpu) && machine->package_of(other) == machine->package_of(cpu);
  };
  const bool has_heir = std::ranges::any_of(machine->online_cpus, [&](unsigned other) {
    return other != cpu && is_online(other) && is_neighbour(other);
  });
  for (int index = 0; index < std::ssize(events); ++index) {
    const EventState& event = events[index];
    if (!event.is_alive() || event.task != kEveryTask || !event.cpu) continue;
    if (!event.is_system() || event.pmu->cpus.empty()) {
      const auto decides = [this](int member) {
        return events[member].is_system() && !events[member].pmu->cpus.empty();
      };
      if ((event.cpu == cpu || (event.is_among_devices && !event.is_system())) &&
          std::ranges::none_of(group_of(index), decides))
        may_strand(index);
      continue;
    }
    const std::vector<unsigned>& readers = event.pmu->cpus;
    const bool is_elsewhere =
        readers.size() > 1 && machine->package_of(cpu) && !is_neighbour(*event.cpu);
    const bool spans_the_package = std::ranges::count_if(readers, is_neighbour) <= 1;
    // A PMU with a scope leaves an event on the CPU that it asked for, and moves only its readers'
    // events.
    const bool may_be_left = event.cpu == cpu && !event.pmu->serves(cpu);
    if (may_be_left || (!is_elsewhere && !(has_heir && spans_the_package))) may_strand(index);
  }
}

bool State::lacks_coresight_device() const {
  return !unloaded_modules.empty() ||
         std::ranges::any_of(unbound_devices, [this](const std::string& name) {
           return machine->coresight.devices.contains(name);
         });
}

bool State::is_online(uint64_t cpu) const {
  return std::ranges::count(offline_cpus, cpu) == 0 &&
         (machine->was_online(cpu) || std::ranges::count(late_cpus, cpu) != 0);
}

int State::find(std::string_view name) const {
  const auto found = std::ranges::find(events, name, &EventState::name);
  return found == events.end() ? kNone : static_cast<int>(found - events.begin());
}

const ActorState* State::actor(std::string_view name) const {
  const auto found =
      std::ranges::find_if(actors, [name](const ActorState& actor) { return actor.name == name; });
  return found == actors.end() ? nullptr : &*found;
}

bool State::acts_as_other_user(std::string_view actor_name) const {
  const ActorState* spawn = actor(actor_name);
  return spawn != nullptr &&
         (spawn->uid.value_or(machine->uid) != machine->uid || acts_as_other_user(spawn->by));
}

bool State::has_capability(std::string_view actor_name, int capability) const {
  if (!acts_as_other_user(actor_name)) return machine->has_capability(capability);
  const ActorState& spawn = *actor(actor_name);
  return spawn.uid ? (spawn.kept_capabilities() >> capability & 1) != 0
                   : has_capability(spawn.by, capability);
}

int State::cgroup_depth_of(std::string_view actor_name) const {
  const ActorState* process = actor(process_of(actor_name));
  return process != nullptr ? process->cgroup_depth : 0;
}

Privilege State::privilege_of(std::string_view actor_name) const {
  const auto has = [&](int capability) { return has_capability(actor_name, capability); };
  return {has(CAP_PERFMON) || has(CAP_SYS_ADMIN), paranoid.value_or(machine->paranoid),
          has(CAP_SYS_ADMIN), has(CAP_SYS_PTRACE), has(CAP_KILL)};
}

std::string State::process_of(std::string_view actor_name) const {
  const ActorState* spawn = actor(actor_name);
  if (spawn == nullptr) return "";
  return spawn->process ? std::string(spawn->name) : process_of(spawn->by);
}

Tri State::follows(int event, const std::string& actor_name) const {
  const EventState& follower = events[event];
  const ActorState* spawn = actor(actor_name);
  // A group runs with its leader's cgroup.
  if (events[follower.leader].cgroup_depth != follower.cgroup_depth) return Tri::kMaybe;
  if (follower.in_cgroup)
    return cgroup_depth_of(actor_name) >= follower.cgroup_depth ? Tri::kYes : Tri::kNo;
  if (follower.task == actor_name || follower.task == kEveryTask) return Tri::kYes;
  if (!follower.attr.inherit || spawn == nullptr || spawn->spawned_at < follower.opened_at)
    return Tri::kNo;
  if (follower.attr.inherit_thread && spawn->process && follower.leader == event &&
      !follower.has_left_group)
    return Tri::kNo;
  // A child's copy of a group does not change when the parent's does.
  const bool is_plain_copy =
      !follower.has_left_group && !follower.lost_a_copy && group_of(event).size() == 1;
  return std::min(follows(event, spawn->by), is_plain_copy ? Tri::kYes : Tri::kMaybe);
}

int State::slots_taken() const {
  return static_cast<int>(std::ranges::count_if(
      events, [](const EventState& event) { return event.is_alive() && event.needs_slot(); }));
}

uint64_t State::charged_pages() const {
  uint64_t pages = 0;
  for (const EventState& event : events) {
    if (event.is_mapped()) pages += 1 + rings[event.ring].pages;
    if (event.aux_mapped) pages += areas[rings[event.ring].area].pages;
  }
  return pages;
}

EventState State::describe(const op::Open& open, const ActorRef& opener) const {
  const auto resolved = resolve_event(open, *machine);
  const Pmu* pmu = resolved ? resolved->pmu : nullptr;
  const bool is_named = open.event.terms.size() == 1 && !open.event.terms[0].value;
  Aim aim = resolved ? resolved->aim : Aim();
  // The shortest attr ends before a probe's offset.
  if (open.attr_size && *open.attr_size < PERF_ATTR_SIZE_VER1) aim.site = nullptr;
  return {.name = open.name,
          .pmu = pmu,
          .driver = pmu != nullptr ? find_driver(*pmu) : nullptr,
          .is_named = is_named,
          .listed_name = is_named ? open.event.terms[0].name : "",
          .attr = as_read_by_kernel(resolved ? resolved->attr : open.attr, open.attr_size),
          .aim = std::move(aim),
          .attr_size = open.attr_size,
          .task = open.is_on_a_cgroup() ? ActorRef(kEveryTask)
                  : open.target.empty() ? opener
                                        : open.target,
          .in_cgroup = open.is_on_a_cgroup(),
          .cgroup_depth = open.target == kInnerCgroup ? 2
                          : open.target == kCgroup    ? 1
                                                      : 0,
          .cpu = open.cpu,
          .opener = opener,
          .privilege = privilege_of(opener),
          .opened_at = steps,
          .deepest_callchain = stack_limit(),
          .is_among_devices = pmu != nullptr && pmu->is_system,
          .first_period = open.attr.sample_period};
}

Indices State::group_of(int event) const {
  Indices members;
  for (int index = 0; index < std::ssize(events); ++index) {
    if (events[index].leader == events[event].leader) members.push_back(index);
  }
  return members;
}

Indices State::feeders_of(int ring) const {
  Indices feeders;
  for (int index = 0; index < std::ssize(events); ++index) {
    if (events[index].ring == ring && events[index].is_trace()) feeders.push_back(index);
  }
  return feeders;
}

int State::area_of(int event) const {
  return events[event].ring == kNone ? kNone : rings[events[event].ring].area;
}

Tri State::enabled(int event) const {
  if (events[event].may_be_stranded) return Tri::kMaybe;
  if (events[event].group_is_unknown) return std::min(events[event].on, Tri::kMaybe);
  return std::min(events[event].on, events[events[event].leader].on);
}

Tri State::running(int event) const {
  const auto is_doubtful = [this](int member) {
    return events[member].needs_restart || events[member].may_stop_itself;
  };
  return std::min(enabled(event),
                  std::ranges::any_of(group_of(event), is_doubtful) ? Tri::kMaybe : Tri::kYes);
}

bool State::is_quiescent(int ring) const {
  return std::ranges::all_of(feeders_of(ring),
                             [this](int event) { return enabled(event) == Tri::kNo; });
}

uint64_t State::default_aux_offset(int event) const {
  return 1 + (events[event].data_mapped ? rings[events[event].ring].pages : 0);
}

}  // namespace pmucheck
