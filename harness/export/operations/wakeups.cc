#include "export/operations/c_call.h"

namespace pmucheck {
namespace {

CCall c_call(const op::Poll& poll, const CStepContext& context) {
  return context.if_open(poll.event, "poll_event(&{0})");
}

CCall c_call(const op::Notify& notify, const CStepContext& context) {
  return context.if_open(notify.event, "send_sigio_here(&{0})");
}

CCall c_call(const op::Watch& watch, const CStepContext& context) {
  return context.if_open(watch.event, "watch(&{0})");
}

CCall c_call(const op::Wait& wait, const CStepContext& context) {
  const int patience_ms = context.program.has<op::Spawn>() ? 200 : 0;
  CCall call = context.if_open(wait.event, "take_wakeup(&{0}, {1})", patience_ms);
  call.also_if(context.name(wait.event) + ".watcher > 0");
  return call;
}

}  // namespace

CCall c_call_any(const op::WakeupFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
