#include "agent/operations/perform.h"
#include "base/files.h"

namespace pmucheck::agent {
namespace {

CallResult perform(const op::MakeCgroup& /*make*/, const StepContext& context) {
  Settings& settings = context.resources.settings;
  return settings.inner_cgroup() ? std::nullopt : CallResult(settings.make_inner_cgroup());
}

CallResult perform(const op::RemoveCgroup& /*remove*/, const StepContext& context) {
  Settings& settings = context.resources.settings;
  return settings.inner_cgroup() ? CallResult(settings.remove_inner_cgroup()) : std::nullopt;
}

CallResult perform(const op::Enter& enter, const StepContext& context) {
  const pid_t process = context.resources.actors.tid_of(enter.actor);
  if (process == 0 ||
      (enter.place == op::Enter::kInner && !context.resources.settings.inner_cgroup()))
    return std::nullopt;
  return write_setting(enter.members_file(), std::to_string(process)) ? 0 : -1;
}

}  // namespace

CallResult perform_any(const op::CgroupFamily& family, const StepContext& context) {
  return std::visit([&](const auto& operation) { return perform(operation, context); }, family);
}

}  // namespace pmucheck::agent
