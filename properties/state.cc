#include "properties/state.h"

#include <algorithm>

#include "program/resolve.h"
#include "properties/driver.h"

namespace pmucheck {
namespace {

Attr as_read_by_kernel(Attr attr, Number size) {
  const uint64_t used = size == 0 ? PERF_ATTR_SIZE_VER0 : size.value_or(sizeof attr);
  if (used < sizeof attr)
    std::fill_n(reinterpret_cast<uint8_t*>(&attr) + used, sizeof attr - used, 0);
  return attr;
}

Tri initial_switch(const EventState& event) {
  return event.attr.disabled ? Tri::kNo : Tri::kYes;
}

void attach(State& state, int event, int ring) {
  EventState& attached = state.events[event];
  attached.needs_restart |= attached.driver != nullptr;
  attached.ring = ring;
}

void open(State& state, const Step& step) {
  EventState event = state.describe(step);
  const uint64_t flags = step.flags.value_or(0);
  const int named = state.find(step.group);
  const bool joins = named != kNone && (flags & PERF_FLAG_FD_NO_GROUP) == 0;
  if (named != kNone && (flags & PERF_FLAG_FD_OUTPUT) != 0) event.ring = state.events[named].ring;
  event.leader = joins ? named : static_cast<int>(state.events.size());
  event.on = initial_switch(event);
  event.started_late = joins;
  if (joins && event.is_core()) {
    // The first hardware member moves the group, which reloads each member's switch.
    for (const int member : state.group_of(named)) {
      EventState& moved = state.events[member];
      if (moved.on != initial_switch(moved)) moved.on = Tri::kMaybe;
    }
  }
  state.events.push_back(std::move(event));
}

void map(State& state, const Step& step, int index) {
  EventState& event = state.events[index];
  if (event.ring == kNone) {
    event.data_mapped = true;
    state.rings.push_back({.owner = index, .pages = *step.pages, .writable = !step.readonly});
    attach(state, index, static_cast<int>(state.rings.size()) - 1);
  } else if (!event.is_mapped()) {
    // The agent drops a second mapping at once, and an event's last mapping takes its link along.
    attach(state, index, kNone);
  }
}

void map_aux(State& state, const Step& step, int index) {
  EventState& event = state.events[index];
  if (event.aux_mapped || !event.data_mapped) return;
  event.aux_mapped = true;
  state.rings[event.ring].area = static_cast<int>(state.areas.size());
  state.areas.push_back({event.ring, *step.pages,
                         step.offset.value_or(state.default_aux_offset(index)), step.readonly});
}

void unmap(State& state, const Step& step, int index) {
  EventState& event = state.events[index];
  const int ring = event.ring;
  if (!std::exchange(step.op == Op::kUnmap ? event.data_mapped : event.aux_mapped, false)) return;
  if (step.op == Op::kUnmapAux) state.rings[ring].area = kNone;
  if (event.is_mapped()) return;
  for (int other = 0; other < std::ssize(state.events); ++other) {
    if (state.events[other].ring == ring) attach(state, other, kNone);
  }
}

void release(State& state, int index) {
  for (const int member : state.group_of(index)) {
    EventState& event = state.events[member];
    if (member != index && event.leader != index) continue;
    const Attr& attr = event.attr;
    event.may_stop_itself |= attr.aux_sample_size != 0 || attr.aux_output || attr.aux_pause ||
                             attr.aux_resume || event.is_core();
    event.has_left_group = event.needs_restart = true;
    event.leader = member;
  }
  state.events[index].ring = kNone;
  state.events[index].on = Tri::kNo;
}

void turn(State& state, const Step& step, int index) {
  for (const int member : step.whole_group ? state.group_of(index) : Indices{index}) {
    EventState& event = state.events[member];
    event.started_late |= event.leader != member && event.on != Tri::kYes;
    event.on = step.op == Op::kDisable ? Tri::kNo : Tri::kYes;
    if (step.op == Op::kRefresh && event.driver == nullptr) event.may_stop_itself = true;
  }
}

void change(State& state, const Step& step, int index) {
  EventState& event = state.events[index];
  switch (step.op) {
    case Op::kMap:
      return map(state, step, index);
    case Op::kMapAux:
      return map_aux(state, step, index);
    case Op::kUnmap:
    case Op::kUnmapAux:
      return unmap(state, step, index);
    case Op::kEnable:
    case Op::kDisable:
    case Op::kRefresh:
      return turn(state, step, index);
    case Op::kSetOutput: {
      const int target = state.find(step.to);
      if (!event.is_mapped())
        attach(state, index, target == kNone ? kNone : state.events[target].ring);
      return;
    }
    case Op::kClose:
      event.fd_open = false;
      return;
    case Op::kSetFilter:
      event.filter = step.filter;
      return;
    case Op::kPeriod:
      event.attr.sample_period = *step.value;
      return;
    case Op::kPauseOutput:
      if (event.ring != kNone) state.rings[event.ring].paused = *step.value != 0;
      return;
    default:
      return;
  }
}

// A trace event without a buffer cannot start, and holds back its whole group.
void settle(State& state) {
  for (int index = 0; index < std::ssize(state.events); ++index) {
    EventState& event = state.events[index];
    const Indices group = state.group_of(index);
    const bool can_fail =
        event.driver != nullptr || event.is_core() || event.kind() == "breakpoint";
    const bool is_idle =
        event.driver != nullptr && (event.needs_restart || state.area_of(index) == kNone);
    for (const int member : group) {
      state.events[member].may_stop_itself |= can_fail && state.events[event.leader].attr.pinned;
      state.events[member].needs_restart |= is_idle && state.enabled(index) != Tri::kNo;
    }
  }
  for (int index = 0; index < std::ssize(state.events); ++index) {
    EventState& event = state.events[index];
    if (state.enabled(index) == Tri::kNo) event.needs_restart = event.started_late = false;
  }
}

}  // namespace

bool EventState::is_clock() const {
  return kind() == "software" &&
         (attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

void State::apply(const Step& step, bool succeeded) {
  const int index = find(step.name);
  if (!succeeded) {
    failures.push_back(step);
  } else if (step.op == Op::kOpen) {
    open(*this, step);
  } else if (step.op == Op::kSpawn) {
    actors.push_back(step);
  } else if (index != kNone && events[index].is_alive()) {
    change(*this, step, index);
    if (!events[index].is_alive()) release(*this, index);
  }
  settle(*this);
  ++steps;
}

int State::find(std::string_view name) const {
  const auto found = std::ranges::find(events, name, &EventState::name);
  return found == events.end() ? kNone : static_cast<int>(found - events.begin());
}

const Step* State::actor(std::string_view name) const {
  const auto found = std::ranges::find(actors, name, &Step::name);
  return found == actors.end() ? nullptr : &*found;
}

bool State::acts_as_other_user(std::string_view actor_name) const {
  const Step* spawn = actor(actor_name);
  return spawn != nullptr && (spawn->uid || acts_as_other_user(spawn->by));
}

EventState State::describe(const Step& open) const {
  const auto resolved = resolve_event(open, *machine);
  const Pmu* pmu = resolved ? resolved->pmu : nullptr;
  return {.name = open.name,
          .pmu = pmu,
          .driver = pmu != nullptr ? find_driver(pmu->kind) : nullptr,
          .attr = as_read_by_kernel(resolved ? resolved->attr : open.attr, open.attr_size),
          .task = open.target.empty() ? open.by : open.target,
          .cpu = open.cpu,
          .opened_at = steps};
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
    if (events[index].ring == ring && events[index].driver != nullptr) feeders.push_back(index);
  }
  return feeders;
}

int State::area_of(int event) const {
  return events[event].ring == kNone ? kNone : rings[events[event].ring].area;
}

Tri State::enabled(int event) const {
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
