// The CPU's own counters.
#include <algorithm>
#include <cerrno>

#include "abi/model_abi.h"
#include "properties/pmus/core/parts.h"

namespace pmucheck {
namespace {

// Nothing for a raw or cache event, with exclude_host, which counts only guests, or with a
// threshold.
std::optional<uint32_t> generic_event_of(const EventState& event) {
  const bool has_threshold = (event.term("threshold") | event.term("threshold_compare") |
                              event.term("threshold_count")) != 0;
  if (event.attr.type != PERF_TYPE_HARDWARE || event.attr.exclude_host || has_threshold)
    return std::nullopt;
  return static_cast<uint32_t>(event.attr.config);
}

Quantity quantity(const EventState& event) {
  const uint64_t generic = generic_event_of(event).value_or(PERF_COUNT_HW_MAX);
  const bool is_steady =
      generic == PERF_COUNT_HW_CPU_CYCLES || generic == PERF_COUNT_HW_INSTRUCTIONS;
  return is_steady ? Quantity::kProgress : Quantity::kUnknown;
}

// The driver never sees the records that go into a trace, and so misses their periods.
bool is_plain(const EventState& event, const Machine& machine) {
  return !event.may_store_branches() && !event.attr.aux_output && !core::is_topdown_metric(event) &&
         !(event.attr.precise_ip && core::is_amd(machine));
}

std::optional<Cost> cost(const EventState& event, const Machine& machine) {
  const auto on_a_model = [](uint64_t per_loop, uint64_t besides, uint64_t least, uint64_t most) {
    return Cost{per_loop, besides,
                per_loop * PMUCHECK_KERNEL_LOOPS + PMUCHECK_KERNEL_OTHER_INSTRUCTIONS, least, most};
  };
  if (!is_plain(event, machine)) return std::nullopt;
  switch (generic_event_of(event).value_or(PERF_COUNT_HW_MAX)) {
    case PERF_COUNT_HW_INSTRUCTIONS:
      return on_a_model(PMUCHECK_WORK_LOOP_INSTRUCTIONS, PMUCHECK_WORK_OTHER_INSTRUCTIONS, 16, 20);
    case PERF_COUNT_HW_BRANCH_INSTRUCTIONS:
      return on_a_model(1, PMUCHECK_WORK_OTHER_BRANCHES, 3, 5);
    case PERF_COUNT_HW_CPU_CYCLES:
      return on_a_model(PMUCHECK_WORK_LOOP_CYCLES, PMUCHECK_WORK_OTHER_INSTRUCTIONS, 1, 0);
    default:
      return std::nullopt;
  }
}

std::optional<Precision> precision(const EventState& event, const Machine& machine) {
  if (event.attr.precise_ip == 0 || !machine.abi.core_pmu_may_output_to_aux) return std::nullopt;
  if (core::is_amd(machine)) return find_driver("ibs_op")->sampler->precision(event, machine);
  const auto loads = event.pmu->events.find("mem-loads");
  const std::string code =
      fmt::format("event={:#x},umask={:#x}", event.term("event"), event.term("umask"));
  return Precision{
      .model = PMUCHECK_MODEL_CORE,
      .may_be_next_ip = event.attr.precise_ip == 1,
      .has_registers = true,
      .has_address = true,
      .describes_loads = event.attr.type == event.pmu->type && event.attr.config >> 16 == 0 &&
                         loads != event.pmu->events.end() && loads->second.starts_with(code)};
}

// For an erratum, Broadwell counts instructions in multiples of 64, and 128 at least. Precise
// cycles are counted as instructions there.
uint64_t lateness(const EventState& event) {
  const auto name = event.pmu->caps.find("pmu_name");
  const bool is_broadwell = name != event.pmu->caps.end() && name->second == "broadwell";
  return is_broadwell && event.attr.sample_period % 64 != 0 ? 128 : 0;
}

// Not every CPU records branches, nor every kind, and a trace may be using the hardware.
void vet_branch_stack(const EventState& /*event*/, Prediction& prediction) {
  prediction.excuse(true, {EOPNOTSUPP, EINVAL, EBUSY});
}

// Drivers differ in what they count and how, but none calls one plain cycle counter invalid.
bool is_listed_generic(const EventState& event) {
  // By config: x86's name for it, and Arm's.
  constexpr std::pair<const char*, const char*> kNames[] = {
      {"cpu-cycles", "cpu_cycles"},
      {"instructions", "inst_retired"},
      {"cache-references", "l1d_cache"},
      {"cache-misses", "l1d_cache_refill"},
      {"branch-instructions", "pc_write_retired"},
      {"branch-misses", "br_mis_pred"}};
  const auto config = static_cast<uint32_t>(event.attr.config);
  return event.is_named && event.attr.type == PERF_TYPE_HARDWARE && config < std::size(kNames) &&
         (event.pmu->events.contains(kNames[config].first) ||
          event.pmu->events.contains(kNames[config].second));
}

void vet_open(const EventState& event, const State& state, Prediction& prediction) {
  const Attr& attr = event.attr;
  const bool has_company = std::ranges::any_of(state.events, [](const EventState& other) {
    return other.is_alive() && other.needs_counter();
  });
  const bool is_cycles = event.is_named && attr.type == PERF_TYPE_HARDWARE &&
                         static_cast<uint32_t>(attr.config) == PERF_COUNT_HW_CPU_CYCLES;
  const bool has_usual_period =
      attr.freq || attr.sample_period == 0 || attr.sample_period >= kSurelyAllowedPeriod;
  const bool is_unserved = event.cpu && !event.pmu->serves(*event.cpu);
  // What the lab's chips can count is known, and elsewhere what the PMU lists. Before Linux 6.6,
  // Arm's drivers do not take the PMU's type in the config.
  const bool is_certain = is_cycles && event.pmu->is_replayed;
  const bool is_listed = is_listed_generic(event) && !attr.precise_ip &&
                         (attr.config >> PERF_PMU_TYPE_SHIFT == 0 ||
                          version_of(*state.machine) >= KernelVersion(6, 6));
  prediction.excuse(!is_certain || is_unserved, {EOPNOTSUPP, ENODEV});
  prediction.excuse(!(is_certain || is_listed) || is_unserved, ENOENT);
  prediction.excuse(!is_cycles || !has_usual_period || has_company || is_unserved, EINVAL);
  // Raw events may need privilege, or a register that others share.
  prediction.excuse(attr.type != PERF_TYPE_HARDWARE, {EACCES, EBUSY, ENODATA});
  prediction.excuse(event.may_store_branches(), EBUSY);
}

}  // namespace

const Driver& core_driver() {
  static const Counter kCounter{.quantity = quantity, .cost = cost, .is_plain = is_plain};
  static const Sampler kSampler{.skids = true, .precision = precision, .lateness = lateness};
  static const BranchRecorder kBranchRecorder{
      .vet_open = vet_branch_stack, .restarts_at_each_sample = [](const Machine& machine) {
        return machine.architecture == "arm64";
      }};
  static const Driver kDriver{.kind = "core",
                              .scheduling = Scheduling::kSharedCounter,
                              .counter = &kCounter,
                              .sampler = &kSampler,
                              .branch_recorder = &kBranchRecorder,
                              .vet_open = vet_open,
                              .menu = core::menu,
                              .subject_weight = 7,
                              .embellish = core::embellish,
                              .rules = core::topdown_rules(),
                              .add_scenarios = core::add_scenarios};
  return kDriver;
}

}  // namespace pmucheck
