// The inner cgroup, and processes that move. State::follows() says who then counts them.
#include "properties/operations/family.h"
#include "properties/operations/open_choices.h"

namespace pmucheck {
namespace {

constexpr int kInnerDepth = 2;

void predict(const AnyOf<op::MakeCgroup, op::RemoveCgroup, op::Enter> auto& /*unjudged*/,
             const Situation& /*situation*/, Prediction& /*prediction*/) {}

void affect(const op::MakeCgroup& /*make*/, const Transition& transition) {
  transition.state.has_inner_cgroup = true;
}

// The next inner cgroup is another one, so each removal has a depth of its own.
void affect(const op::RemoveCgroup& /*remove*/, const Transition& transition) {
  State& state = transition.state;
  state.has_inner_cgroup = false;
  for (EventState& event : state.events) {
    if (event.cgroup_depth == kInnerDepth) event.cgroup_depth += 1 + state.steps;
  }
}

void affect(const op::Enter& enter, const Transition& transition) {
  for (ActorState& actor : transition.state.actors) {
    if (actor.name == enter.actor) actor.cgroup_depth = enter.depth();
  }
}

// A process and an event for each cgroup, and then the process moves between them.
void nest(Mover& mover, int event) {
  const op::Spawn member{.name = mover.draft.fresh_actor_name(),
                         .cpu = mover.dice.pick(mover.machine.usable_cpus),
                         .process = true,
                         .cgroup = mover.dice.chance(60)};
  if (mover.state.actors.size() >= Mover::kMostSpawns || !mover.draft.add(member)) return;
  if (!mover.state.has_inner_cgroup) mover.draft.add(op::MakeCgroup{});
  Indices watchers;
  for (const std::string_view target : {kCgroup, kInnerCgroup}) {
    const Pmu& pmu =
        mover.dice.chance(50) ? *mover.at(event).pmu : *mover.dice.pick(mover.cast.others);
    if (pmu.is_trace() || pmu.is_system) continue;
    Step step = valid_open(mover.draft, pmu, mover.dice);
    op::Open& open = step.get<op::Open>();
    open.target = target;
    open.cpu = member.cpu;
    open.attr.disabled = open.attr.sigtrap = 0;
    if (const int watcher = mover.open(step, pmu); watcher != kNone) watchers.push_back(watcher);
  }
  if (watchers.empty()) return;
  if (mover.dice.chance(40)) mover.map_data(watchers.back());
  do {
    mover.change_cgroups(member.name);
    mover.act(mover.dice.pick(watchers), {op::Work{}, member.name});
    for (const int watcher : watchers) mover.add<op::Read>(watcher);
  } while (mover.dice.chance(60));
}

}  // namespace

bool Mover::may_change_cgroups(int /*event*/) const {
  return machine.has_cgroup && machine.tier == Tier::kDisruptive;
}

void Mover::change_cgroups(const ActorRef& process) {
  if (!may_change_cgroups(kNone)) return;
  const uint64_t place = uint64_t{1} << dice.below(3);
  if (place == op::Enter::kInner && !state.has_inner_cgroup) draft.add(op::MakeCgroup{});
  draft.add(op::Enter{process, place});
  if (place != op::Enter::kInner && state.has_inner_cgroup && dice.chance(35))
    draft.add(op::RemoveCgroup{});
}

void predict_any(const op::CgroupFamily& family, const Situation& situation,
                 Prediction& prediction) {
  std::visit([&](const auto& operation) { predict(operation, situation, prediction); }, family);
}

void affect_any(const op::CgroupFamily& family, const Transition& transition) {
  std::visit([&](const auto& operation) { affect(operation, transition); }, family);
}

Moves cgroup_moves() {
  return {{"nest-cgroups", 6, nest, &Mover::may_change_cgroups}};
}

}  // namespace pmucheck
