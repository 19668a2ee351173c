// Changes to the machine.
#include "properties/operations/family.h"

namespace pmucheck {
namespace {

void predict(const AnyOf<op::Offline, op::Online> auto& /*unjudged*/,
             const Situation& /*situation*/, Prediction& /*prediction*/) {}

void predict(const op::Set& set, const Situation& situation, Prediction& prediction) {
  const State& state = situation.state;
  if ((!set.max_stack && !set.max_contexts) || state.acts_as_other_user(situation.step.by)) return;
  const auto holds_buffers = [](const EventState& event) {
    return event.is_alive() && (event.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  };
  prediction.success_rule = "sysctl.callchain-limits";
  prediction.refuse(std::ranges::any_of(state.events, holds_buffers), prediction.success_rule,
                    "while-in-use", EBUSY);
}

void affect(const op::Offline& offline, const Transition& transition) {
  State& state = transition.state;
  if (!state.is_online(offline.cpu)) return;
  state.strand_events_of(offline.cpu);
  state.offline_cpus.push_back(offline.cpu);
}

void affect(const op::Online& online, const Transition& transition) {
  State& state = transition.state;
  std::erase(state.offline_cpus, online.cpu);
  if (!state.is_online(online.cpu)) state.late_cpus.push_back(online.cpu);
}

void affect(const op::Set& set, const Transition& transition) {
  if (set.paranoid) transition.state.paranoid = static_cast<int>(*set.paranoid);
  if (set.rdpmc) transition.state.rdpmc = set.rdpmc;
  transition.state.started_watchdog |= set.watchdog == 1U;
  if (set.memlock) transition.state.memlock = set.memlock;
  if (set.max_stack) transition.state.max_stack = set.max_stack;
  if (set.mlock_kb) transition.state.mlock_kb = set.mlock_kb;
  if (set.max_rate) transition.state.max_rate = set.max_rate;
  transition.state.may_throttle |= set.max_rate || set.cpu_percent;
}

void unplug(Mover& mover, int event) {
  const uint64_t cpu = mover.dice.pick(mover.machine.usable_cpus);
  if (!mover.machine.can_unplug(cpu) || mover.machine.tier != Tier::kDisruptive) return;
  if (mover.dice.chance(50)) mover.add<op::Enable>(event);
  mover.draft.add(op::Offline{.cpu = cpu});
  mover.draft.add(op::Open{.name = mover.draft.fresh_event_name(),
                           .event = {"", {{"cpu-clock"}}},
                           .target = mover.dice.chance(70) ? std::string(kEveryTask) : "",
                           .cpu = cpu});
  if (mover.dice.chance(70)) mover.draft.add(op::Online{.cpu = cpu});
  if (mover.dice.chance(70)) mover.burst(event);
}

// What the limit is about is then done again, by the old event and by a new one.
void change_under_events(Mover& mover, int event) {
  mover.change_a_limit(event);
  mover.burst(event);
  const int newer = mover.accompany_only(event, Mover::Join::kNothing);
  if (newer == kNone) return;
  mover.map(newer);
  mover.burst(newer);
}

}  // namespace

bool Mover::may_change_limits(int /*event*/) const {
  return machine.tier == Tier::kDisruptive && machine.files.contains(kCpuPercentFile);
}

void Mover::change_a_limit(int event) {
  const op::Set ways[] = {{.mlock_kb = dice.one_of<uint64_t>({0, 4, 16, 64, 2048})},
                          {.max_rate = dice.one_of<uint64_t>({100, 1, 500, 2000})},
                          {.max_stack = dice.one_of<uint64_t>({2, 0, 1, 5, 300})},
                          {.max_contexts = dice.one_of<uint64_t>({1, 0, 20})},
                          {.paranoid = dice.below(4) - 1},
                          {.cpu_percent = dice.one_of<uint64_t>({1, 25, 100})}};
  const bool can_throttle = event != kNone && at(event).attr.sample_period != 0 &&
                            (at(event).is_clock() || at(event).needs_counter());
  if (may_change_limits(event))
    draft.add(ways[can_throttle && dice.chance(50) ? 1
                   : dice.chance(30)               ? 0
                                                   : dice.below(std::size(ways))]);
}

void predict_any(const op::SettingFamily& family, const Situation& situation,
                 Prediction& prediction) {
  std::visit([&](const auto& operation) { predict(operation, situation, prediction); }, family);
}

void affect_any(const op::SettingFamily& family, const Transition& transition) {
  std::visit([&](const auto& operation) { affect(operation, transition); }, family);
}

Moves setting_moves() {
  return {{"unplug", 1, unplug},
          {"change-a-limit", 20, change_under_events, &Mover::may_change_limits}};
}

}  // namespace pmucheck
