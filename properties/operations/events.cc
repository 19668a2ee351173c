// Making, reading and closing events. open_prediction.cc and open_choices.cc have more on opens.
#include "properties/operations/family.h"
#include "properties/operations/open_choices.h"

namespace pmucheck {
namespace {

void predict(const op::Open& open, const Situation& situation, Prediction& prediction) {
  predict_open(open, situation.step.by, situation.state, prediction);
}

// Their own rules judge what these give.
void predict(const AnyOf<op::Close, op::Read, op::Crowd> auto& /*unjudged*/,
             const Situation& /*situation*/, Prediction& /*prediction*/) {}

Tri initial_switch(const EventState& event) {
  return event.attr.disabled ? Tri::kNo : Tri::kYes;
}

void affect(const op::Open& open, const Transition& transition) {
  State& state = transition.state;
  EventState event = state.describe(open, transition.step.by);
  const uint64_t flags = open.flags.value_or(0);
  const int named = state.find(open.group);
  const bool joins = named != kNone && (flags & PERF_FLAG_FD_NO_GROUP) == 0;
  if (named != kNone && (flags & PERF_FLAG_FD_OUTPUT) != 0) event.ring = state.events[named].ring;
  event.leader = joins ? named : static_cast<int>(state.events.size());
  event.on = initial_switch(event);
  event.started_late = joins;
  event.is_among_counters =
      event.needs_counter() || (joins && state.events[named].is_among_counters);
  event.is_among_devices |= joins && state.events[named].is_among_devices;
  if (joins && state.events[named].may_be_stranded)
    event.may_be_stranded = event.group_is_unknown = event.may_stop_itself = true;
  event.may_stop_itself |= joins && state.events[named].cgroup_depth != event.cgroup_depth;
  event.group_is_unknown |= joins && state.events[named].group_is_unknown;
  if (joins && (event.needs_counter() || event.is_system())) {
    // The first hardware member moves the group, which reloads each member's switch.
    for (const int member : state.group_of(named)) {
      EventState& moved = state.events[member];
      (event.is_system() ? moved.is_among_devices : moved.is_among_counters) = true;
      if (moved.on != initial_switch(moved)) moved.on = Tri::kMaybe;
    }
  }
  state.events.push_back(std::move(event));
}

void affect(const op::Close& /*close*/, const Transition& transition) {
  EventState& event = transition.event();
  event.fd_open = false;
  // The agent closes its link too.
  if (event.bpf_is_linked) event.bpf.reset();
}

// As in an open, a hardware member may move the group.
void affect(const op::Crowd& crowd, const Transition& transition) {
  if (!crowd.in_group || !(transition.event().needs_counter() || transition.event().is_system()))
    return;
  for (const int member : transition.state.group_of(transition.index))
    transition.state.events[member].on = Tri::kMaybe;
}

void affect(const op::Read& /*inert*/, const Transition& /*transition*/) {}

// A second event that counts the same, but comes to be on by another route.
void twin(Mover& mover, int event) {
  if (!mover.at(event).never_waits() || !mover.at(event).counts_exactly() ||
      mover.at(event).attr.inherit)
    return;
  Step step = valid_open(mover.draft, *mover.at(event).pmu, mover.dice);
  op::Open& twin = step.get<op::Open>();
  twin.event = mover.draft.program.find<op::Open>(mover.at(event).name)->event;
  twin.attr.exclude_user = mover.at(event).attr.exclude_user;
  twin.attr.exclude_kernel = mover.at(event).attr.exclude_kernel;
  twin.attr.freq = twin.attr.disabled = 0;
  place_beside(step, mover.at(event));
  mover.add<op::Enable>(event);
  const int other = mover.open(step, *mover.at(event).pmu);
  if (other == kNone) return;
  mover.work(event);
  mover.add<op::Read>(other);
  mover.add<op::Read>(event);
}

// A second event that is on whenever this one is, or the reverse.
void add_timer(Mover& mover, int event) {
  op::Open witness{
      .name = mover.draft.fresh_event_name(),
      .event = {"", {{"dummy"}}},
      .attr = {.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
               .exclude_kernel = 1,
               .exclude_hv = 1}};
  place_beside(witness, mover.at(event));
  if (mover.at(event).task != kEveryTask && mover.dice.chance(60)) witness.cpu.reset();
  const bool is_within = mover.dice.chance(60) && mover.add<op::Enable>(event);
  if (!mover.draft.add(witness)) return;
  const int other = mover.state.find(witness.name);
  mover.at(event).attr.inherit ? mover.pass_to_child(event)
  : mover.dice.chance(50)      ? mover.burst(event)
                               : mover.migrate(event);
  mover.add<op::Read>(is_within ? other : event);
  mover.add<op::Read>(is_within ? event : other);
}

void reorder(Mover& mover, int /*event*/) {
  std::vector<Step> opens;
  while (opens.size() < 2) {
    const Pmu& pmu = *mover.dice.pick(mover.cast.others);
    opens.push_back(valid_open(mover.draft, pmu, mover.dice));
    if (mover.dice.chance(30, "bent-pair")) bend_open(opens.back().get<op::Open>(), mover.dice);
  }
  for (int round = 0; round < 2; ++round) {
    for (Step& step : opens) {
      step.get<op::Open>().name = mover.draft.fresh_event_name();
      mover.draft.add(step);
    }
    for (const Step& step : opens) mover.draft.add(op::Close{.event = step.subject()});
    if (mover.dice.chance(70)) std::swap(opens[0], opens[1]);
  }
}

void misopen(Mover& mover, int event) {
  const Pmu& pmu = *mover.dice.pick(mover.cast.others);
  Step step = valid_open(mover.draft, pmu, mover.dice);
  op::Open& open = step.get<op::Open>();
  if (mover.dice.chance(40, "misopen-in-group")) {
    place_beside(step, mover.at(event));
    open.group = mover.at(event).name;
  }
  mover.dice.chance(25, "bent-open") ? bend_open(open, mover.dice)
                                     : break_open(open, mover.draft, pmu, mover.dice);
  // Nothing more is known of one that was bent and still opens.
  if (mover.draft.add(step) && mover.dice.chance(80))
    mover.draft.add(op::Close{.event = open.name});
}

void accompany(Mover& mover, int event) {
  const int companion = mover.accompany_only(
      event, mover.dice.chance(55) ? Mover::Join::kGroup : Mover::Join::kNothing);
  if (companion == kNone) return;
  if (mover.at(companion).ring == kNone &&
      (mover.at(companion).is_trace() || mover.dice.chance(50)))
    mover.map(companion);
  if (mover.dice.chance(30, "idle-companion")) return;
  if (mover.at(companion).on == Tri::kNo) mover.add<op::Enable>(companion);
  mover.burst(mover.dice.chance(50) ? companion : event);
  mover.at(companion).is_trace() ? mover.add<op::Disable>(companion)
                                 : mover.add<op::Read>(companion);
}

}  // namespace

int Mover::open(Step step, const Pmu& pmu) {
  EventRef& name = step.get<op::Open>().name;
  if (dice.chance(2, "faulted-open") && add_with_fault(step)) {
    add<op::Close>(state.find(name));
    name = draft.fresh_event_name();
  }
  if (dice.chance(7, "broken-open-first")) {
    Step broken = step;
    break_open(broken.get<op::Open>(), draft, pmu, dice);
    if (draft.add(broken)) return state.find(name);
    name = draft.fresh_event_name();
  }
  return draft.add(step) ? state.find(name) : kNone;
}

void Mover::begin() {
  if (draft.program.steps.empty() && cast.main->is_in_core()) prepare_counters();
  if (has_whole_fabric(kNone) && dice.chance(60)) use_sysfs_mode(kNone);
  if (dice.chance(2, "early-limit")) change_a_limit(kNone);
  if (cast.wish) return tell_story(*cast.wish);
  if (!cast.main->is_system && dice.chance(cast.main->is_trace() ? 10 : 30, "story"))
    return tell_story(Combination::some(dice));
  if (state.actors.empty() && dice.chance(10, "early-actor")) spawn(kNone);
  Step step = valid_open(draft, *cast.main, dice);
  if (dice.chance(cast.main->is_trace() ? 3 : 10, "other-user")) {
    drop_privilege(step);
  } else if (dice.chance(2, "other-opener")) {
    delegate(step);
  }
  const int event = open(step, *cast.main);
  if (event == kNone || dice.chance(2, "unmapped")) return;
  if (at(event).is_system() && !dice.chance(5, "mapped-system-event")) return burst(event);
  map(event);
  // An event that is not inherited keeps a switch to the child from swapping the two sides' events,
  // which would make the program differ from run to run.
  if (at(event).attr.inherit && dice.chance(75))
    draft.add(op::Open{.name = draft.fresh_event_name(),
                       .event = {"", {{"dummy"}}},
                       .attr = {.disabled = 1, .exclude_kernel = 1, .exclude_hv = 1},
                       .target = at(event).task});
  if (at(event).attr.inherit && dice.chance(60)) return pass_to_child(event);
  if (at(event).needs_slot() && dice.chance(12, "limit")) return limit(event);
  if (at(event).needs_slot() && dice.chance(at(event).attr.sigtrap ? 40 : 5, "early-modify"))
    modify(event);
  if (at(event).needs_slot() && dice.chance(6, "use-up-slots")) return use_up_slots(event);
  if (at(event).never_waits() && dice.chance(1, "fill-group")) return fill_group(event);
  if (dice.chance(at(event).is_tracing() ? 20 : at(event).is_trace() ? 12 : 0)) filter(event);
  if (at(event).is_tracing() && dice.chance(20, "early-bpf")) set_bpf(event);
  if (at(event).aux_mapped && dice.chance(25, "early-geometry")) return place_head_and_tail(event);
  if (!step.by.empty() && dice.chance(50)) end_opener(event);
  if (!dice.chance(7, "no-burst")) burst(event);
}

void Mover::look(int event) {
  if (dice.chance(35, "poll")) {
    add<op::Poll>(event);
  } else if (dice.chance(10, "short-read")) {
    add<op::Read>(event, {.bytes = dice.one_of<uint64_t>({8, 0, 7, 16, 24})});
  } else {
    add<op::Read>(event);
    if (dice.chance(60)) add<op::Read>(event);
  }
}

// So large a format that the group is full before the descriptors run out.
void Mover::fill_group(int event) {
  op::Open leader{.name = draft.fresh_event_name(),
                  .event = {"", {{"dummy"}}},
                  .attr = {.disabled = 1, .exclude_kernel = 1, .exclude_hv = 1}};
  const uint64_t large = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_LOST |
                         (at(event).attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED);
  const bool leader_is_large = dice.chance(50);
  if (leader_is_large) leader.attr.read_format = large;
  if (!dice.chance(25, "really-fill-group") || !draft.add(leader)) return;
  draft.add(op::Crowd{
      .event = leader.name, .in_group = true, .read_format = leader_is_large ? 0 : large});
}

void Mover::use_up_slots(int event) {
  Step step = *draft.program.definition_of(at(event).name);
  op::Open& other = step.get<op::Open>();
  other.group.clear();
  step.fail_nth.reset();
  do {
    other.name = draft.fresh_event_name();
    other.cpu = dice.pick(machine.usable_cpus);
    if (draft.add(step) && dice.chance(60)) add<op::Crowd>(state.find(other.name));
  } while (dice.chance(30, "more-slots"));
  add<op::Crowd>(event);
}

int Mover::accompany_only(int event, Join join) {
  const Pmu& pmu = dice.chance(15, "companion-of-same-pmu") ? *cast.main : *dice.pick(cast.others);
  Step step = valid_open(draft, pmu, dice);
  op::Open& other = step.get<op::Open>();
  const Step own_choice = step;
  if (join == Join::kGroup || dice.chance(60)) place_beside(step, at(event));
  if (join == Join::kNothing) {
    // A second event of a trace PMU mostly needs a task or CPU of its own, and the same settings.
    if (at(event).pmu == &pmu && pmu.is_trace() && dice.chance(70)) {
      step = own_choice;
      step.get<op::Open>().event = draft.program.find<op::Open>(at(event).name)->event;
    }
    return open(step, pmu);
  }
  other.group = dice.chance(90) ? at(at(event).leader).name : at(event).name;
  other.attr.disabled = dice.chance(40, "disabled-sibling");
  const int area = state.area_of(at(event).leader);
  if (!pmu.is_trace() && other.attr.sample_period != 0 && area != kNone &&
      state.areas[area].snapshot && dice.chance(60)) {
    other.attr.sample_type |= PERF_SAMPLE_AUX;
    other.attr.aux_sample_size = dice.one_of<uint32_t>({256, 1, 4096, 1001});
  } else if (!pmu.is_trace() && other.attr.sample_period != 0 && area != kNone &&
             dice.chance(25, "aux-action")) {
    other.attr.aux_pause = dice.chance(50);
    other.attr.aux_resume = !other.attr.aux_pause;
  } else if (other.attr.precise_ip && area != kNone && dice.chance(50)) {
    other.attr.aux_output = 1;
  } else if (!pmu.is_trace() && dice.chance(8, "group-flags")) {
    other.flags = dice.one_of<uint64_t>(
        {PERF_FLAG_FD_OUTPUT, PERF_FLAG_FD_NO_GROUP, PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP});
  }
  return open(step, pmu);
}

void predict_any(const op::EventFamily& family, const Situation& situation,
                 Prediction& prediction) {
  std::visit([&](const auto& operation) { predict(operation, situation, prediction); }, family);
}

void affect_any(const op::EventFamily& family, const Transition& transition) {
  std::visit([&](const auto& operation) { affect(operation, transition); }, family);
}

Moves event_moves() {
  return {{"look", 80, &Mover::look},
          {"misopen", 40, misopen},
          {"reorder", 8, reorder},
          {"accompany", 120, accompany, &Mover::has_room},
          {"twin", 15, twin, &Mover::has_room},
          {"add-timer", 20, add_timer, &Mover::has_room}};
}

}  // namespace pmucheck
