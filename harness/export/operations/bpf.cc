#include "base/text.h"
#include "export/operations/c_call.h"

namespace pmucheck {
namespace {

CCall c_call(const op::SetBpf& set, const CStepContext& context) {
  std::vector<std::string> code;
  for (const uint64_t word : set.instructions()) code.push_back(fmt::format("{:#x}", word));
  const std::string name = fmt::format("bpf_code_{}", set.does);
  CCall call = context.if_open(set.event, "set_bpf(&{0}, {1}, {2}, {3}, {4:d})",
                               set.type_for(context.program.find<op::Open>(set.event)->event.pmu),
                               name, code.size(), set.link);
  call.definitions = fmt::format("static const __u64 {}[] = {{ {} }};\n\n", name, join(code, ", "));
  return call;
}

CCall c_call(const op::QueryBpf& query, const CStepContext& context) {
  return context.if_open(query.event,
                         "ioctl({0}.fd, PERF_EVENT_IOC_QUERY_BPF, (__u32[{1}]){{ {2} }})",
                         2 + kMostEvents, kMostEvents);
}

CCall c_call(const op::DetachBpf& detach, const CStepContext& context) {
  const std::string event = context.name(detach.event);
  return {fmt::format("close_link(&{})", event), event + ".link"};
}

}  // namespace

CCall c_call_any(const op::BpfFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
