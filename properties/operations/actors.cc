// Starting and ending threads and processes.
#include "properties/operations/family.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

void predict(const AnyOf<op::Spawn, op::Exit, op::Exec> auto& /*unjudged*/,
             const Situation& /*situation*/, Prediction& /*prediction*/) {}

void affect(const op::Spawn& spawn, const Transition& transition) {
  transition.state.add_actor({spawn, transition.step.by});
}

void affect(const AnyOf<op::Exit, op::Exec> auto& ending, const Transition& transition) {
  // Its kernel workers end with an exec too.
  for (const ActorState& worker : transition.state.actors) {
    if (worker.is_nameless && !worker.has_exited && worker.by == ending.actor)
      transition.state.end_task(worker.name, false);
  }
  transition.state.end_task(ending.actor, transition.step.is<op::Exec>());
}

}  // namespace

void Mover::spawn(int /*event*/) {
  do {
    if (state.actors.size() >= kMostSpawns) return;
    op::Spawn actor{.name = draft.fresh_actor_name(),
                    .process = dice.chance(40, "process"),
                    .busy = dice.chance(25, "busy-actor")};
    if (dice.chance(50)) actor.cpu = dice.pick(machine.usable_cpus);
    actor.cgroup = actor.process && machine.has_cgroup && machine.tier >= Tier::kSystem &&
                   dice.chance(35, "actor-in-cgroup");
    ActorRef parent;
    if (!state.actors.empty() && dice.chance(40, "grandchild")) parent = state.actors.front().name;
    if (actor.busy) {
      actor.function = 4 + state.actors.size();
      actor.loops = cast.main->is_trace() ? find_tracer(cast.main->kind)->traits().ample_loops
                                          : kDefaultLoops;
    }
    draft.add({actor, parent});
  } while (dice.chance(40, "more-actors"));
}

void Mover::pass_to_child(int event) {
  const std::string name = draft.fresh_actor_name();
  Step child{
      op::Spawn{.name = name, .cpu = at(event).cpu, .process = dice.chance(40, "child-process")},
      at(event).task};
  if (dice.chance(20, "child-elsewhere"))
    child.get<op::Spawn>().cpu = dice.pick(machine.usable_cpus);
  if (dice.chance(8, "faulted-fork")) child.fail_nth = dice.between(1, 40);
  if (state.actors.size() >= kMostSpawns || at(event).task == kEveryTask || !draft.add(child))
    return;
  if (dice.chance(30, "late-member") && accompany_only(event, Join::kGroup) != kNone)
    add<op::Read>(event);
  // What is done to the original must reach the copy.
  if (dice.chance(25, "change-after-fork")) {
    constexpr void (Mover::* kChanges[])(int) = {&Mover::turn, &Mover::control, &Mover::modify,
                                                 &Mover::filter};
    (this->*dice.pick(kChanges))(event);
  }
  if (dice.chance(15, "switch-after-fork")) switch_out(event);
  burst(event);
  if (dice.chance(15, "child-spends-time")) spend_time(name);
  if (dice.chance(30, "end-child")) end_actor(event);
}

void Mover::end_actor(int event) {
  if (state.actors.empty()) spawn(event);
  if (state.actors.empty()) return;
  const ActorState* own = state.actor(at(event).task);
  const ActorState actor = own != nullptr && dice.chance(80) ? *own : dice.pick(state.actors);
  // Its events would outlive their owner, which only a program written by hand may try.
  if (actor.uid) return;
  const bool minds_exec = at(event).attr.enable_on_exec || at(event).attr.remove_on_exec;
  const bool execs = actor.process && dice.chance(minds_exec ? 80 : 25, "exec");
  execs ? exec(actor.name) : draft.add(op::Exit{actor.name});
  dice.chance(30, "use-what-is-left") ? use_what_is_left(event) : look(event);
}

bool Mover::exec(const ActorRef& process) {
  const op::Exec compat{process, true};
  return draft.add(compat.lack(machine).empty() && dice.chance(40, "compat") ? compat
                                                                             : op::Exec{process});
}

void Mover::drop_privilege(Step& open) {
  const std::string user = draft.fresh_actor_name();
  op::Spawn spawn{.name = user, .uid = kPrivateUser};
  if (dice.chance(35, "capabilities")) {
    spawn.capabilities = uint64_t{1} << dice.below(std::size(op::Spawn::kCapabilities));
    *spawn.capabilities |= uint64_t{1} << dice.below(std::size(op::Spawn::kCapabilities));
  }
  if (!draft.add(spawn)) return;
  op::Set settings;
  if (dice.chance(70)) settings.paranoid = dice.below(4) - 1;
  if (dice.chance(60)) settings.memlock = dice.one_of<uint64_t>({0, 1, 16, 255, 256, 300});
  if (settings.paranoid || settings.memlock) draft.add(settings);
  open.by = user;
}

void Mover::delegate(Step& open) {
  const std::string opener = draft.fresh_actor_name();
  const std::string worker = opener + "w";
  if (!draft.add(op::Spawn{.name = opener})) return;
  open.by = opener;
  ActorRef& target = open.get<op::Open>().target;
  if (target.empty() && dice.chance(70) && draft.add(op::Spawn{.name = worker})) target = worker;
}

void Mover::end_opener(int event) {
  if (!state.acts_as_other_user(at(event).opener)) draft.add(op::Exit{.actor = at(event).opener});
}

void predict_any(const op::ActorFamily& family, const Situation& situation,
                 Prediction& prediction) {
  std::visit([&](const auto& operation) { predict(operation, situation, prediction); }, family);
}

void affect_any(const op::ActorFamily& family, const Transition& transition) {
  std::visit([&](const auto& operation) { affect(operation, transition); }, family);
}

Moves actor_moves() {
  return {{"spawn", 20, &Mover::spawn},
          {"end-actor", 20, &Mover::end_actor},
          {"pass-to-child", 120, &Mover::pass_to_child, &Mover::is_inherited}};
}

}  // namespace pmucheck
