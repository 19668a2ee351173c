#include <algorithm>

#include "agent/operations/perform.h"

namespace pmucheck::agent {
namespace {

CallResult perform(const op::Spawn& spawn, const StepContext& context) {
  const pid_t tid = context.resources.actors.spawn(spawn);
  context.outcome.value = std::max(tid, 0);
  return std::min(tid, 0);
}

CallResult perform(const op::Exit& exit, const StepContext& context) {
  Actors& actors = context.resources.actors;
  if (actors.tid_of(exit.actor) == 0) return std::nullopt;
  return actors.end(exit.actor);
}

CallResult perform(const op::Exec& exec, const StepContext& context) {
  Actors& actors = context.resources.actors;
  if (actors.tid_of(exec.actor) == 0) return std::nullopt;
  return actors.exec(exec);
}

}  // namespace

CallResult perform_any(const op::ActorFamily& family, const StepContext& context) {
  return std::visit([&](const auto& operation) { return perform(operation, context); }, family);
}

}  // namespace pmucheck::agent
