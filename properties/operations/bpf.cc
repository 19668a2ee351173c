// Attaching BPF programs to events. rules/probes.cc judges what they then do.
#include "properties/operations/family.h"

namespace pmucheck {
namespace {

void predict(const op::SetBpf& set, const Situation& situation, Prediction& prediction) {
  const EventState& event = situation.event();
  prediction.success_rule = "bpf.attach";
  prediction.refuse(!set.suits(event.kind()), "bpf.attach", "wrong-type", EINVAL);
  prediction.refuse(event.bpf.has_value(), "bpf.attach", "second-program", EEXIST);
  // A link that is made, but cannot be kept, takes its program along.
  prediction.excuse(situation.step.fail_nth.has_value(), EMFILE);
}

void predict(const op::QueryBpf& /*query*/, const Situation& situation, Prediction& prediction) {
  prediction.success_rule = "bpf.attach";
  prediction.refuse(!situation.state.privilege_of(situation.step.by).has_perfmon, "bpf.attach",
                    "unprivileged-query", EPERM);
  prediction.refuse(situation.event().kind() != "tracepoint", "bpf.attach",
                    "query-without-tracepoint", EINVAL);
}

void predict(const op::DetachBpf& /*unjudged*/, const Situation& /*situation*/,
             Prediction& /*prediction*/) {}

void affect(const op::SetBpf& set, const Transition& transition) {
  transition.event().bpf = set.does;
  transition.event().bpf_is_linked = set.link;
}

void affect(const op::DetachBpf& /*detach*/, const Transition& transition) {
  transition.event().bpf.reset();
}

void affect(const op::QueryBpf& /*inert*/, const Transition& /*transition*/) {}

void steer(Mover& mover, int event) {
  const bool link = mover.set_bpf(event);
  if (mover.dice.chance(10, "second-program")) mover.set_bpf(event);
  if (mover.dice.chance(mover.at(event).kind() == "tracepoint" ? 60 : 5))
    mover.add<op::QueryBpf>(event);
  mover.at(event).attr.inherit ? mover.pass_to_child(event) : mover.burst(event);
  if (link) mover.add<op::DetachBpf>(event);
  if (mover.at(event).kind() == "tracepoint") mover.add<op::QueryBpf>(event);
  if (link) mover.burst(event);
}

}  // namespace

bool Mover::may_use_bpf(int /*event*/) const {
  return machine.has_bpf && machine.tier == Tier::kDisruptive;
}

bool Mover::set_bpf(int event) {
  using Set = op::SetBpf;
  const Set set{.does = dice.one_of<uint64_t>(
                    {Set::kPass, Set::kDrop, Set::kPass, Set::kDrop, Set::kRead, Set::kMistyped}),
                .link = dice.chance(40, "bpf-link")};
  return may_use_bpf(event) && add<Set>(event, set) && set.link;
}

void predict_any(const op::BpfFamily& family, const Situation& situation, Prediction& prediction) {
  std::visit([&](const auto& operation) { predict(operation, situation, prediction); }, family);
}

void affect_any(const op::BpfFamily& family, const Transition& transition) {
  std::visit([&](const auto& operation) { affect(operation, transition); }, family);
}

Moves bpf_moves() {
  return {{"steer-by-bpf", 12, steer, &Mover::may_use_bpf}};
}

}  // namespace pmucheck
