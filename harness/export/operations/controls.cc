#include "base/text.h"
#include "export/operations/c_call.h"

namespace pmucheck {
namespace {

CCall c_ioctl(const CStepContext& context, const EventRef& event, std::string_view command,
              const std::string& argument) {
  return context.if_open(event, "ioctl({0}.fd, PERF_EVENT_IOC_{1}, {2})", command, argument);
}

std::string scope_of(const auto& operation) {
  return operation.whole_group ? "PERF_IOC_FLAG_GROUP" : "0";
}

CCall c_call(const op::Enable& enable, const CStepContext& context) {
  return c_ioctl(context, enable.event, "ENABLE", scope_of(enable));
}

CCall c_call(const op::Disable& disable, const CStepContext& context) {
  return c_ioctl(context, disable.event, "DISABLE", scope_of(disable));
}

CCall c_call(const op::Reset& reset, const CStepContext& context) {
  return c_ioctl(context, reset.event, "RESET", scope_of(reset));
}

CCall c_call(const op::Refresh& refresh, const CStepContext& context) {
  return c_ioctl(context, refresh.event, "REFRESH", "(__u64)" + c_number(refresh.value));
}

CCall c_call(const op::Period& period, const CStepContext& context) {
  return c_ioctl(context, period.event, "PERIOD",
                 fmt::format("&(__u64){{ {} }}", c_number(period.value)));
}

CCall c_call(const op::SetOutput& set, const CStepContext& context) {
  return context.redirecting(
      c_ioctl(context, set.event, "SET_OUTPUT", "(long)" + context.descriptor(set.to)), set.event,
      set.to);
}

CCall c_call(const op::SetFilter& set, const CStepContext& context) {
  const std::string literal = c_string(set.filter);
  return c_ioctl(context, set.event, "SET_FILTER",
                 contains(literal, "{") ? fmt::format("expand_filter({})", literal) : literal);
}

CCall c_call(const op::PauseOutput& pause, const CStepContext& context) {
  return c_ioctl(context, pause.event, "PAUSE_OUTPUT", "(__u64)" + c_number(pause.value));
}

CCall c_call(const op::UnknownIoctl& unknown, const CStepContext& context) {
  return context.if_open(unknown.event, "ioctl({0}.fd, UNKNOWN_COMMAND, 0)");
}

CCall c_call(const op::Modify& modify, const CStepContext& context) {
  CCall call = c_ioctl(context, modify.event, "MODIFY_ATTRIBUTES", "&modified.attr");
  call.definitions = "static struct event modified;\n\n";
  call.preparation = {
      fmt::format("modified = {};", context.name(modify.event)),
      fmt::format("modified.attr.disabled = {:d};", modify.changes(op::Modify::kDisabled))};
  for (const auto& [change, line] :
       {std::pair(op::Modify::kAccess, "modified.attr.bp_type ^= HW_BREAKPOINT_R;"),
        std::pair(op::Modify::kAddress, "modified.attr.bp_addr = (uintptr_t)&workload_data[1];"),
        std::pair(op::Modify::kPeriod, "modified.attr.sample_period++;"),
        std::pair(op::Modify::kType, "modified.attr.type = UNOWNED_TYPE;"),
        std::pair(op::Modify::kSignalData, "modified.attr.sig_data ^= 1;")}) {
    if (modify.changes(change)) call.preparation.emplace_back(line);
  }
  return call;
}

CCall c_call(const op::BadArgument& bad, const CStepContext& context) {
  return c_ioctl(context, bad.event, bad.ioctl().name, "BAD_ARGUMENT");
}

CCall c_call(const op::EnableAll& /*enable*/, const CStepContext& /*context*/) {
  return {"prctl(PR_TASK_PERF_EVENTS_ENABLE)"};
}

CCall c_call(const op::DisableAll& /*disable*/, const CStepContext& /*context*/) {
  return {"prctl(PR_TASK_PERF_EVENTS_DISABLE)"};
}

}  // namespace

CCall c_call_any(const op::ControlFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
