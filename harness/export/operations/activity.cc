#include "export/operations/c_call.h"
#include "program/resolve.h"
#include "program/workload.h"

namespace pmucheck {
namespace {

CCall c_call(const op::Work& /*order*/, const CStepContext& context) {
  const op::Work work = work_of(context.program, context.step());
  if (!work.suits_a_model()) return {c_work(work, context.program)};
  const bool is_needed =
      context.program.any<op::Work>([](const op::Work& other) { return other.needs_model; });
  return {.expression = fmt::format("work_exactly({}, {}, {}, {})", work.function.value_or(0),
                                    loops_anywhere(work, context.program), work.bytes.value_or(0),
                                    work.effects.value_or(0)),
          .setup = {fmt::format("open_model({:d});", is_needed)}};
}

CCall c_call(const op::Sleep& /*sleep*/, const CStepContext& /*context*/) {
  return {"usleep(SLEEP_NS / 1000)"};
}

CCall c_call(const op::Touch& touch, const CStepContext& /*context*/) {
  return {fmt::format("touch({}, PROT_READ | PROT_WRITE{})", touch.page_count(),
                      touch.code ? " | PROT_EXEC" : "")};
}

CCall c_call(const op::Rename& /*rename*/, const CStepContext& context) {
  return {fmt::format("prctl(PR_SET_NAME, {})", c_string(renamed_at(context.index)))};
}

CCall c_call(const op::Linger& linger, const CStepContext& /*context*/) {
  return {linger.spinning ? fmt::format("spin({})", linger.ms)
                          : fmt::format("usleep({})", linger.ms * 1000)};
}

CCall c_call(const op::Call& call, const CStepContext& /*context*/) {
  const std::string library = call.overlay ? "overlaid_library" : "library";
  return {.expression = fmt::format(
              "call_library(&{}, {}, {}, {}, {:d})", library, offset_of(call.function()),
              call.entry == op::Call::kForking ? "fork_inside" : "escape_inside",
              call.times.value_or(1), call.keep),
          .setup = {fmt::format("make_{}();", library)}};
}

CCall c_call(const op::Unshare& /*unshare*/, const CStepContext& /*context*/) {
  return {"unshare(CLONE_NEWUTS)"};
}

CCall c_call(const op::Offload& /*offload*/, const CStepContext& /*context*/) {
  return {"offload()"};
}

}  // namespace

// With no machine at hand, a PMU's name must tell its kind.
uint64_t loops_anywhere(const op::Work& work, const Program& program) {
  Pmu pmu;
  return loops_for(work, program, [&pmu](const std::string& name) {
    pmu.kind = kind_of_pmu(name, false);
    return &pmu;
  });
}

std::string c_work(const op::Work& work, const Program& program) {
  return fmt::format("work({}, {})", work.function.value_or(0), loops_anywhere(work, program));
}

CCall c_call_any(const op::ActivityFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
