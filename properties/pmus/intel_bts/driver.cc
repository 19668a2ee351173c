#include "properties/driver.h"

#include <algorithm>

#include "abi/model_abi.h"
#include "properties/run.h"

namespace pmucheck {
namespace {

constexpr uint64_t kRecordSize = 24;

void check_shape(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (const AreaHistory& area : run.areas) {
    const EventState& event = run.owner_of(area);
    if (event.kind() != "intel_bts") continue;
    for (const Chunk& chunk : area.chunks) {
      const Operand amount = area.snapshot
                                 ? seen("an AUX record's offset", chunk.offset, chunk.step)
                                 : seen("an AUX record's size", chunk.size, chunk.step);
      verdict.expect(event, "partial-record", amount, Relation::kMultipleOf, constant(kRecordSize));
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "bts.shape",
     .statement = "A full-trace record's size, and a snapshot's head, are multiples of 24. Opening "
                  "needs permission to watch the kernel, even with exclude_kernel.",
     .exceptions = "Full-trace offsets need not be multiples of 24. A snapshot area must be one "
                   "physical block, so it may give ENOMEM.",
     .source = "bts_event_init, bts_update, bts_buffer_reset",
     .check = check_shape,
     .pmu = "intel_bts",
     .spoils = true},
};

class IntelBts : public Driver {
 public:
  IntelBts()
      : Driver({.kind = "intel_bts",
                .architecture = "x86_64",
                .model = PMUCHECK_MODEL_BTS,
                .snapshot_head_wraps = true,
                .snapshot_records_are_whole = true,
                .ample_loops = 100,
                .decode = trace::decode_bts}) {}

  void vet_open(const EventState& event, const State& state,
                Prediction& prediction) const override {
    prediction.refuse(!event.privilege.may_watch_kernel(), "bts.shape", "unprivileged", EACCES);
    prediction.excuse(std::ranges::any_of(state.events,
                                          [](const EventState& other) {
                                            return other.is_alive() && other.kind() == "intel_pt";
                                          }),
                      EBUSY);
  }

  void vet_aux(const EventState& /*event*/, const Step& map, const Machine& machine,
               Prediction& prediction) const override {
    constexpr uint64_t kSurelyOneBlock = 256 << 10;
    prediction.excuse(map.readonly && *map.pages * machine.page_size > kSurelyOneBlock, ENOMEM);
  }

  Tri shows_loop(const EventState& /*event*/, const Machine& /*machine*/,
                 unsigned /*cpu*/) const override {
    return Tri::kYes;
  }
  // Only taken branches are recorded, and the last is not taken.
  uint64_t least_seen(const EventState& /*event*/, uint64_t loops) const override {
    return loops - 1;
  }

  // The driver ignores config.
  TermMenu menu(const Pmu& /*pmu*/, const Machine& /*machine*/) const override { return {}; }
  std::span<const Rule> rules() const override { return kRules; }
  void add_scenarios(const Pmu& /*pmu*/, Scenarios& /*all*/) const override {}
};

}  // namespace

const Driver& intel_bts_driver() {
  static const IntelBts kDriver;
  return kDriver;
}

}  // namespace pmucheck
