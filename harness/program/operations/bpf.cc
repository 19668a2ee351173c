#include "program/operations/bpf.h"

#include <linux/bpf.h>

#include <bit>

namespace pmucheck::op {
namespace {

uint64_t instruction(uint8_t code, uint8_t destination, int32_t constant, uint8_t source = 0) {
  return std::bit_cast<uint64_t>(bpf_insn{code, destination, source, 0, constant});
}

uint32_t type_taken_by(std::string_view pmu) {
  if (pmu == "kprobe" || pmu == "uprobe") return BPF_PROG_TYPE_KPROBE;
  return pmu == "tracepoint" ? BPF_PROG_TYPE_TRACEPOINT : BPF_PROG_TYPE_PERF_EVENT;
}

}  // namespace

std::vector<uint64_t> SetBpf::instructions() const {
  constexpr uint8_t kMove = BPF_ALU64 | BPF_MOV;
  constexpr int32_t kValueSize = sizeof(bpf_perf_event_value);
  std::vector<uint64_t> code;
  if (does == kRead) {
    code = {instruction(kMove | BPF_X, BPF_REG_2, 0, BPF_REG_10),
            instruction(BPF_ALU64 | BPF_SUB, BPF_REG_2, kValueSize),
            instruction(kMove, BPF_REG_3, kValueSize),
            instruction(BPF_JMP | BPF_CALL, 0, BPF_FUNC_perf_prog_read_value)};
  }
  code.push_back(instruction(kMove, BPF_REG_0, does == kDrop ? 0 : 1));
  code.push_back(instruction(BPF_JMP | BPF_EXIT, 0, 0));
  return code;
}

uint32_t SetBpf::type_for(std::string_view pmu) const {
  const uint32_t taken = type_taken_by(pmu);
  if (does == kRead) return BPF_PROG_TYPE_PERF_EVENT;
  if (does != kMistyped) return taken;
  return taken == BPF_PROG_TYPE_KPROBE ? BPF_PROG_TYPE_TRACEPOINT : BPF_PROG_TYPE_KPROBE;
}

bool SetBpf::suits(std::string_view pmu) const {
  return type_for(pmu) == type_taken_by(pmu);
}

}  // namespace pmucheck::op
