#include "export/operations/c_call.h"

namespace pmucheck {
namespace {

CCall c_call(const op::MakeCgroup& /*make*/, const CStepContext& /*context*/) {
  return {.expression = "make_inner_cgroup()",
          .condition = "inner_cgroup_fd < 0",
          .setup = {"open_cgroup();"}};
}

CCall c_call(const op::RemoveCgroup& /*remove*/, const CStepContext& /*context*/) {
  return {"remove_inner_cgroup()", "inner_cgroup_fd >= 0"};
}

CCall c_call(const op::Enter& enter, const CStepContext& context) {
  const std::string process = context.name(enter.actor) + "->tid";
  CCall call{
      .expression = fmt::format("enter_cgroup({}, {})", c_string(enter.members_file()), process),
      .condition = process,
      .setup = {"open_cgroup();"}};
  if (enter.place == op::Enter::kInner) call.also_if("inner_cgroup_fd >= 0");
  return call;
}

}  // namespace

CCall c_call_any(const op::CgroupFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
