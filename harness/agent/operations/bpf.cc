#include <sys/ioctl.h>

#include <bit>

#include "agent/operations/perform.h"
#include "agent/perf_calls.h"
#include "agent/signals.h"

namespace pmucheck::agent {
namespace {

bpf_attr cleared_attr() {
  return std::bit_cast<bpf_attr>(std::array<uint8_t, sizeof(bpf_attr)>());
}

Fd load(const op::SetBpf& set, const HeldEvent& event) {
  const std::vector<uint64_t> code = set.instructions();
  bpf_attr attr = cleared_attr();
  attr.prog_type = set.type_for(event.pmu->kind);
  attr.insn_cnt = code.size();
  attr.insns = reinterpret_cast<uint64_t>(code.data());
  attr.license = reinterpret_cast<uint64_t>("GPL");
  return Fd(bpf(BPF_PROG_LOAD, attr, sizeof attr));
}

int link(const Fd& program, HeldEvent& event) {
  bpf_attr attr = cleared_attr();
  attr.link_create.prog_fd = program.get();
  attr.link_create.target_fd = event.fd.get();
  attr.link_create.attach_type = BPF_PERF_EVENT;
  const int made = bpf(BPF_LINK_CREATE, attr, sizeof attr);
  if (made < 0) return -1;
  event.bpf_link = out_of_the_way(made);
  return event.bpf_link ? 0 : -1;
}

// A program that does not load is no matter of perf's.
CallResult perform(const op::SetBpf& set, const StepContext& context) {
  HeldEvent& event = context.resources.event(set.event);
  const Fd program = event.fd && event.pmu != nullptr ? load(set, event) : Fd();
  if (!program) return std::nullopt;
  return set.link ? link(program, event)
                  : ioctl(event.fd.get(), PERF_EVENT_IOC_SET_BPF, program.get());
}

CallResult perform(const op::QueryBpf& query, const StepContext& context) {
  return context.if_open(query.event, [&](const HeldEvent& event) {
    std::array<uint32_t, 2 + kMostEvents> words = {kMostEvents};  // The room, the count, the ids.
    const int result = ioctl(event.fd.get(), PERF_EVENT_IOC_QUERY_BPF, words.data());
    context.outcome.value = words[1];
    return result;
  });
}

CallResult perform(const op::DetachBpf& detach, const StepContext& context) {
  Fd& link = context.resources.event(detach.event).bpf_link;
  return link ? CallResult(close(link.release())) : std::nullopt;
}

}  // namespace

CallResult perform_any(const op::BpfFamily& family, const StepContext& context) {
  return std::visit([&](const auto& operation) { return perform(operation, context); }, family);
}

}  // namespace pmucheck::agent
