#include <fmt/core.h>

#include <algorithm>

#include "abi/model_abi.h"
#include "properties/state/run.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

using trace::Feature;

// Bit 0 of the event filter is reserved in every version; bit 1 is "retired".
constexpr uint64_t kReservedEvent = 1;
constexpr uint64_t kRetired = 2;

// With these, the three older bits no longer say which operations are kept.
bool has_newer_filter(const EventState& event) {
  return std::ranges::any_of(event.pmu->formats, [&](const auto& format) {
    const std::string& name = format.first;
    return (name.ends_with("_filter_mask") || name == "simd_filter" || name == "float_filter" ||
            name.ends_with("data_src_filter")) &&
           event.term(name) != 0;
  });
}

bool filters_by_type(const EventState& event) {
  return event.term("branch_filter") != 0 || event.term("load_filter") != 0 ||
         event.term("store_filter") != 0;
}

bool filters(const EventState& event) {
  return filters_by_type(event) || event.term("event_filter") != 0 ||
         event.term("inv_event_filter") != 0 || event.term("min_latency") != 0 ||
         has_newer_filter(event);
}

void check_buffer(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for_each_own_area(run, verdict, [&](const AreaHistory& area, const EventState& event) {
    for (const Chunk& chunk : area.chunks) {
      const bool is_partial = (chunk.flags & PERF_AUX_FLAG_PARTIAL) != 0;
      if (!is_partial && chunk.size == 0) continue;
      verdict.expect_equal(event, is_partial ? "loss-without-truncated" : "truncated-with-data",
                           seen("an AUX record's TRUNCATED flag", chunk.is_truncated(), chunk.step),
                           constant(is_partial, "its PARTIAL flag"));
    }
  });
}

void check_latency(const Run& run, Verdict& verdict) {
  for (const TraceListing& listing : run.listings) {
    const EventState& event = run.event(listing.events.front());
    if (!verdict.is_about(event) || event.term("min_latency") == 0 ||
        !listing.decoded.least_latency)
      continue;
    if (std::ranges::any_of(listing.events, [&](int other) {
          return run.event(other).attr.config2 != event.attr.config2;
        }))
      continue;
    verdict.expect(
        event, "too-quick",
        seen("the lowest latency of a sample", *listing.decoded.least_latency, listing.step),
        Relation::kAtLeast, constant(event.term("min_latency"), "min_latency"));
  }
}

constexpr Rule kRules[] = {
    {.id = "spe.open",
     .statement = "freq gives EINVAL. exclude_idle and a reserved event filter bit give "
                  "EOPNOTSUPP. A CPU outside cpumask gives ENOENT. Physical addresses and "
                  "timestamps without privilege give EACCES.",
     .exceptions =
         "Undefined config bits are accepted, and any period is clamped. A CPU may lack a filter.",
     .source = "arm_spe_pmu_event_init",
     .check = check_outcomes,
     .pmu = "arm_spe",
     .has_consequences = true},
    {.id = "spe.buffer",
     .statement = "A one-page AUX area gives ENOMEM. A record with data is TRUNCATED exactly when "
                  "it is PARTIAL, which marks data lost by the hardware.",
     .exceptions = "Running out of room gives an empty TRUNCATED record, or none.",
     .source = "arm_spe_pmu_setup_aux, __arm_spe_pmu_next_off, arm_spe_pmu_buf_get_fault_act",
     .check = check_buffer,
     .pmu = "arm_spe"},
    {.id = "spe.min-latency",
     .statement = "With min_latency, no sample has a lower total latency.",
     .exceptions = "None.",
     .source = "arm_spe_event_to_pmslatfr",
     .check = check_latency,
     .pmu = "arm_spe"},
};

// A trace event and a counter, opened in either order, separately or as a group.
void add_pairings(const Pmu& pmu, const Pmu& core, Scenarios& all) {
  const unsigned cpu = all.some_cpus(pmu).back();
  // The Arm PMU lists only the events that it has.
  const bool has_branch_misses =
      core.events.contains("br_mis_pred") || core.events.contains("br_mis_pred_retired");
  const std::string counter =
      fmt::format("{}/{}/u read_format=time_enabled+time_running", core.name,
                  has_branch_misses ? "branch-misses" : "cycles");
  // Alone first, to show that nobody else holds the counters.
  const std::string control =
      fmt::format("open alone {} on={}\nwork\nread alone\nclose alone\n", counter, cpu);
  for (const bool grouped : {false, true}) {
    for (const bool spe_first : {true, false}) {
      const std::string spe =
          all.set_up("s", Scenarios::event(pmu) + (grouped && !spe_first ? " group=c" : ""));
      const std::string other =
          fmt::format("open c {} disabled{}\n", counter, grouped && spe_first ? " group=s" : "");
      all.add(pmu,
              fmt::format("{}-{}", spe_first ? "then-counter" : "after-counter",
                          grouped ? "grouped" : "separate"),
              fmt::format("{}{}ioctl {} enable on={}\nioctl {} enable\n", control,
                          spe_first ? spe + other : other + spe, spe_first ? "c" : "s", cpu,
                          spe_first ? "s" : "c") +
                  Scenarios::work(pmu) + "ioctl s disable\nioctl c disable\nread c\n",
              {"trace.workload-present", "read.count-advances"});
    }
  }
}

// One event on each of two PMUs, then a counter that must follow the thread across both.
void add_both_pmus(const Pmu& first, const Pmu& second, Scenarios& all) {
  const auto work_on = [&](const Pmu& pmu, unsigned function) {
    return Scenarios::work(pmu,
                           fmt::format("function={} on={}", function, all.some_cpus(pmu).front()));
  };
  all.add(first, "two-pmus-then-counter",
          all.set_up("s", Scenarios::event(first)) + all.set_up("t", Scenarios::event(second)) +
              "open c cycles:u read_format=time_enabled+time_running\nioctl s enable\nioctl t "
              "enable\n" +
              work_on(first, 1) + work_on(second, 2) + "ioctl s disable\nioctl t disable\nread c\n",
          {"trace.workload-present", "read.count-advances"});
}

class ArmSpe : public Tracer {
 public:
  ArmSpe()
      : Tracer({.model = PMUCHECK_MODEL_SPE,
                .snapshot_head_wraps = true,
                .samples_operations = true,
                .ample_loops = 80'000,
                .most_loops_per_kib = 1024 / 8,
                .decode = trace::decode_spe}) {}

  void vet_aux(const EventState& /*event*/, const op::MapAux& map, const Machine& /*machine*/,
               Prediction& prediction) const override {
    prediction.refuse(map.pages == 1, "spe.buffer", "one-page", ENOMEM);
  }

  bool needs_buffer(const EventState& event) const override { return event.term("discard") == 0; }

  Tri shows_loop(const EventState& event, const Machine& /*machine*/, unsigned cpu) const override {
    if (!event.pmu->serves(cpu)) return Tri::kNo;
    return filters(event) || !needs_buffer(event) ? Tri::kMaybe : Tri::kYes;
  }

  // With this many samples due, chance cannot explain that there are none.
  uint64_t least_seen(const EventState& event, uint64_t loops) const override {
    constexpr uint64_t kSamplesDue = 64;
    constexpr uint64_t kLongestJitter = 255;
    const uint64_t interval =
        std::max(event.attr.sample_period, event.pmu->cap("min_interval")) + kLongestJitter;
    return loops * PMUCHECK_WORK_LOOP_INSTRUCTIONS / interval >= kSamplesDue ? 1 : 0;
  }

  std::vector<Feature> switched_off(const EventState& event) const override {
    std::vector<Feature> features;
    if (event.term("ts_enable") == 0) features.push_back(Feature::kTimestamp);
    if (event.term("pa_enable") == 0) features.push_back(Feature::kPhysicalAddress);
    if (!filters_by_type(event) || has_newer_filter(event)) return features;
    features.push_back(Feature::kOtherOperation);
    if (event.term("branch_filter") == 0) features.push_back(Feature::kBranch);
    // An atomic operation is both a load and a store.
    if (event.term("load_filter") == 0 && event.term("store_filter") == 0)
      features.insert(features.end(), {Feature::kLoad, Feature::kStore});

    return features;
  }

  std::vector<Feature> switched_on(const EventState& event) const override {
    return event.term("ts_enable") != 0 ? std::vector{Feature::kTimestamp} : std::vector<Feature>();
  }
};

void vet_open(const EventState& event, const State& /*state*/, Prediction& prediction) {
  const bool wants_physical = event.term("pa_enable") != 0 || event.term("pct_enable") != 0;
  prediction.refuse(event.attr.freq, "spe.open", "frequency", EINVAL);
  prediction.refuse(event.attr.exclude_idle, "spe.open", "exclude-idle", EOPNOTSUPP);
  prediction.refuse((event.term("event_filter") & kReservedEvent) != 0, "spe.open",
                    "reserved-event", EOPNOTSUPP);
  prediction.refuse(event.cpu && !event.pmu->serves(*event.cpu), "spe.open", "other-cpu", ENOENT);
  prediction.refuse(wants_physical && !event.privilege.may_watch_kernel(), "spe.open",
                    "unprivileged", EACCES);
  prediction.excuse(wants_physical && !event.privilege.has_perfmon, EACCES);
  // Newer kernels list the events that can be filtered by. The lab's model has "retired".
  const uint64_t present = event.pmu->caps.contains("event_filter")
                               ? event.pmu->cap("event_filter", 16)
                           : event.pmu->backing == "model" ? kRetired
                                                           : 0;
  prediction.excuse((event.term("event_filter") & ~present) != 0 ||
                        event.term("inv_event_filter") != 0 || has_newer_filter(event),
                    EOPNOTSUPP);
}

TermMenu menu(const Pmu& pmu, const Machine& machine) {
  TermMenu menu{.valid = {{{{"ts_enable"}}},
                          {{{"jitter"}}},
                          {{{"load_filter"}},
                           {{"store_filter"}},
                           {{"branch_filter"}},
                           {{"load_filter"}, {"branch_filter"}},
                           {{"event_filter", kRetired}},
                           {{"min_latency", 10}},
                           {{"min_latency", 200}},
                           {{"event_filter", 8}}}},
                .invalid = {{{"event_filter", kReservedEvent}}}};
  if (machine.has_perfmon()) menu.valid.push_back({{{"pa_enable"}}, {{"pct_enable"}}});
  if (pmu.formats.contains("inv_event_filter"))
    menu.valid.back().push_back({{"inv_event_filter", 8}});
  return menu;
}

void add_scenarios(const Pmu& pmu, Scenarios& all) {
  const unsigned cpu = all.some_cpus(pmu).back();
  all.add_simple(pmu, "with-timestamps", Scenarios::event(pmu, "ts_enable"), {"trace.switched-on"});
  all.add_simple(pmu, "loads-only", Scenarios::event(pmu, "load_filter,jitter"),
                 {"trace.switched-off"});
  all.add_simple(pmu, "slow-operations-only", Scenarios::event(pmu, "min_latency=10"),
                 {"spe.min-latency"});
  all.add(pmu, "forking-workload",
          all.set_up("a", fmt::format("{} inherit cpu={} on={}", Scenarios::event(pmu), cpu, cpu)) +
              "ioctl a enable\nspawn p process\nspawn q process by=p\n" +
              Scenarios::work(pmu, "function=1 by=p") + Scenarios::work(pmu, "function=2 by=q") +
              "ioctl a disable\n",
          kWorkIsTraced);
  const auto core = std::ranges::find_if(
      all.machine.pmus, [cpu](const Pmu& other) { return other.is_core() && other.serves(cpu); });
  if (core == all.machine.pmus.end()) return;
  add_pairings(pmu, *core, all);
  const Pmu& first = *all.machine.find_pmu(pmu.kind);
  if (&first != &pmu && !all.machine.cpus_for(first).empty()) add_both_pmus(pmu, first, all);
}

}  // namespace

const Driver& arm_spe_driver() {
  static const ArmSpe kTracer;
  static const Driver kDriver{.kind = "arm_spe",

                              .scheduling = Scheduling::kExclusive,
                              .overflows_in_nmi = Tri::kYes,
                              .tracer = &kTracer,
                              .vet_open = vet_open,
                              .menu = menu,
                              .subject_weight = 7,
                              .rules = kRules,
                              .add_scenarios = add_scenarios};
  return kDriver;
}

}  // namespace pmucheck
