#include "export/operations/c_call.h"

namespace pmucheck {
namespace {

CCall c_call(const op::Spawn& spawn, const CStepContext& context) {
  const std::string actor = context.name(spawn.name);
  CCall call{
      .expression = fmt::format(
          "spawn({}, (struct actor){{ .cpu = {}, .uid = {}{}{}{}{} }})", actor,
          spawn.cpu ? std::to_string(*spawn.cpu) : "-1",
          spawn.uid ? std::to_string(*spawn.uid) : "-1",
          spawn.capabilities ? fmt::format(", .capabilities = {:#x}", spawn.kept_capabilities())
                             : "",
          spawn.process ? ", .is_process = 1" : "", spawn.cgroup ? ", .in_cgroup = 1" : "",
          spawn.busy ? fmt::format(", .busy_round = round_of_{}", actor) : ""),
      .setup = {fmt::format("{0} = shared_memory(sizeof(*{0}));", actor)}};
  if (spawn.cpu > 0) call.setup.push_back(fmt::format("need_cpu({});", *spawn.cpu));
  if (spawn.cgroup) call.setup.emplace_back("open_cgroup();");
  if (spawn.busy) {
    call.definitions = c_function(fmt::format("static void round_of_{}(void)", actor),
                                  {c_work(spawn.round(), context.program) + ";"});
  }
  return call;
}

CCall c_call(const op::Exit& exit, const CStepContext& context) {
  const std::string actor = context.name(exit.actor);
  return {fmt::format("dismiss({})", actor), actor + "->tid"};
}

CCall c_call(const op::Exec& exec, const CStepContext& context) {
  const std::string actor = context.name(exec.actor);
  if (!exec.compat) return {fmt::format("exec_in({}, exec_and_stop)", actor), actor + "->tid"};
  return {.expression = fmt::format("exec_in({}, exec_compat)", actor),
          .condition = actor + "->tid",
          .setup = {"make_compat_program();"}};
}

}  // namespace

CCall c_call_any(const op::ActorFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
