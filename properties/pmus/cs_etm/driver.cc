#include <fmt/core.h>

#include <algorithm>

#include "abi/model_abi.h"
#include "properties/state/run.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

using trace::Feature;

constexpr uint64_t kUnknownConfiguration = 0x1234;

// There are 111 trace ids, and a thread's event takes one for each CPU, from the lowest.
constexpr unsigned kCpusWithAnId = 100;

// Empty for the default sink, which an unknown id also gives.
std::string sink_of(const EventState& event) {
  for (const auto& [name, id] : event.pmu->sinks) {
    if (id == event.term("sinkid")) return name;
  }
  return "";
}

bool reaches(const CoreSightSource& source, const std::string& sink) {
  return sink.empty() ? !source.all_sinks().empty() : source.reaches(sink);
}

// Whether it surely writes through a TRBE, which is the default sink wherever there is one.
bool uses_trbe(const EventState& event, const Machine& machine) {
  const std::string sink = sink_of(event);
  const auto& sources = machine.coresight.sources;
  return sink.empty() ? !sources.empty() && !sources.front().own_sink.empty()
                      : sink.starts_with("trbe");
}

void check_trbe(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for_each_own_area(run, verdict, [&](const AreaHistory& area, const EventState& event) {
    const bool has_any_trbe = std::ranges::any_of(
        event.pmu->sinks, [](const auto& sink) { return sink.first.starts_with("trbe"); });
    if (sink_of(event).empty() && has_any_trbe && !uses_trbe(event, run.machine)) return;
    // In place of a sink that has gone, an event gets the default one.
    if (!sink_of(event).empty() && has_any_trbe && event.may_lack_paths) return;
    for (const Chunk& chunk : area.chunks) {
      if (chunk.size == 0) continue;
      verdict.expect_equal(event, "format-flag",
                           seen("an AUX record's raw format flag",
                                (chunk.flags & kAuxFlagRawFormat) != 0, chunk.step),
                           constant(uses_trbe(event, run.machine), "whether the sink is a TRBE"));
    }
  });
}

void check_shared_sink(const Run& run, Verdict& verdict) {
  constexpr uint64_t kFrameSize = 16;
  for_each_own_area(run, verdict, [&](const AreaHistory& area, const EventState& event) {
    for (const Chunk& chunk : area.chunks) {
      if (chunk.size == 0 || (chunk.flags & kAuxFlagRawFormat) != 0) continue;
      verdict.expect(event, "partial-frame", seen("an AUX record's size", chunk.size, chunk.step),
                     Relation::kMultipleOf, constant(kFrameSize));
      if (area.snapshot)
        verdict.expect_equal(
            event, "truncated-snapshot",
            seen("an AUX record's TRUNCATED flag", chunk.is_truncated(), chunk.step), constant(0));
    }
  });
}

void check_sinks_listed(const Run& run, Verdict& verdict) {
  for_each_own_area(run, verdict, [&](const AreaHistory& /*area*/, const EventState& event) {
    for (const CoreSightSource& source : run.machine.coresight.sources) {
      std::vector<std::string> sinks = source.all_sinks();
      std::erase_if(sinks,
                    [&](const std::string& sink) { return event.pmu->sinks.contains(sink); });
      verdict.applied_to.emplace(event.kind());
      if (!sinks.empty())
        verdict.violate(event, "missing",
                        {seen("the number of unlisted sinks", sinks.size()),
                         Relation::kOneOf,
                         {constant(0)},
                         sinks});
    }
  });
}

constexpr Rule kRules[] = {
    {.id = "cs.late-errors",
     .statement = "Open accepts any config. An unknown configid, or a sink that no allowed CPU "
                  "reaches, gives ENOMEM when the AUX area is mapped.",
     .exceptions = "An unknown sinkid means the default sink. A CPU without a path looks active "
                   "and traces nothing.",
     .source = "etm_event_init, etm_setup_aux",
     .check = check_outcomes,
     .pmu = "cs_etm",
     .has_consequences = true},
    {.id = "cs.shared-sink",
     .statement =
         "ETR, ETF and ETB deliver whole 16-byte frames, and never mark a snapshot TRUNCATED.",
     .exceptions = "Data is copied only when the sink's last user stops, into that user's buffer. "
                   "A failed start gives an empty TRUNCATED record.",
     .source = "tmc_update_etr_buffer, tmc_update_etf_buffer, etb_update_buffer",
     .check = check_shared_sink,
     .pmu = "cs_etm",
     .has_consequences = true},
    {.id = "cs.sinks-listed",
     .statement = "Every sink that a source's connections reach, and every per-CPU sink, is listed "
                  "under cs_etm/sinks.",
     .exceptions = "A TPIU or a dummy sink sends trace off the chip, and is left out.",
     .source = "etm_perf_add_symlink_sink",
     .check = check_sinks_listed,
     .pmu = "cs_etm"},
    {.id = "cs.trbe",
     .statement = "With a TRBE, a one-page AUX area gives ENOMEM. Records with data carry the raw "
                  "format flag exactly when the sink is a TRBE.",
     .exceptions = "Where only some CPUs have a TRBE, the default sink is not predicted.",
     .source = "arm_trbe_alloc_buffer, __arm_trbe_enable",
     .check = check_trbe,
     .pmu = "cs_etm"},
};

void add_paths(const Pmu& pmu, Scenarios& all) {
  for (const CoreSightSource& source : all.machine.coresight.sources) {
    if (!all.machine.is_usable(source.cpu)) continue;
    for (const std::string& sink : source.all_sinks()) {
      all.add(pmu, fmt::format("path-{}-to-{}", source.name, sink),
              all.set_up(
                  "a", fmt::format(
                           "{} on={}{}", Scenarios::event(pmu, "@" + sink), source.cpu,
                           source.cpu < kCpusWithAnId ? "" : fmt::format(" cpu={}", source.cpu))) +
                  "ioctl a enable\n" + Scenarios::work(pmu) + "ioctl a disable\n",
              {"trace.workload-present", "cs.sinks-listed"});
    }
  }
}

void add_timestamp_modes(const Pmu& pmu, Scenarios& all) {
  const unsigned cpu = all.some_cpus(pmu).back();
  for (const bool timestamps : {false, true}) {
    const std::string event = Scenarios::event(pmu, timestamps ? "timestamp" : "timestamp=0");
    const auto add = [&](std::string_view mode, const std::string& options) {
      all.add_simple(
          pmu, fmt::format("{}-timestamps-{}", timestamps ? "with" : "without", mode),
          event + options,
          {"trace.workload-present", timestamps ? "trace.switched-on" : "trace.switched-off"});
    };
    add("per-thread", "");
    add("cpu-wide", fmt::format(" target=all cpu={}", cpu));
    add("per-cpu", fmt::format(" inherit cpu={}", cpu));
  }
}

void add_context_ids(const Pmu& pmu, Scenarios& all, unsigned threads) {
  const unsigned cpu = all.some_cpus(pmu).back();
  std::string steps = all.set_up(
      "a", fmt::format("{} inherit cpu={} on={}", Scenarios::event(pmu, "contextid"), cpu, cpu));
  for (unsigned thread = 0; thread < threads; ++thread) steps += fmt::format("spawn t{}\n", thread);
  steps += "ioctl a enable\n";
  for (unsigned thread = 0; thread < threads; ++thread) {
    steps += Scenarios::work(
        pmu, fmt::format("function={} by=t{}", thread % PMUCHECK_WORK_FUNCTIONS, thread));
  }
  all.add(pmu, fmt::format("context-ids-of-{}-threads", threads), steps + "ioctl a disable\n",
          {"trace.workload-present", "trace.right-thread", "trace.switched-on"});
}

class CoreSight : public Tracer {
 public:
  // 0x70 is the Ignore packet, with which the TRBE driver pads.
  CoreSight()
      : Tracer({.model = PMUCHECK_MODEL_CORESIGHT,
                .padding = 0x70,
                .can_pause = Tri::kMaybe,
                .last_trace_id = 0x6f,
                .ample_loops = 2000,
                .most_loops_per_kib = uint64_t{24} * 1024,
                .decode = trace::decode_coresight}) {}

  void vet_aux(const EventState& event, const op::MapAux& map, const Machine& machine,
               Prediction& prediction) const override {
    const std::string sink = sink_of(event);
    const bool has_path =
        std::ranges::any_of(machine.coresight.sources, [&](const CoreSightSource& source) {
          return event.cpu.value_or(source.cpu) == source.cpu && reaches(source, sink);
        });
    const bool is_paired = uses_trbe(event, machine) && !machine.coresight.sources.empty() &&
                           !machine.coresight.sources.front().own_sink.empty();
    prediction.refuse(!has_path && (is_paired || (!sink.empty() && !sink.starts_with("trbe"))),
                      "cs.late-errors", "no-path", ENOMEM);
    prediction.refuse(event.term("configid") == kUnknownConfiguration, "cs.late-errors",
                      "unknown-configuration", ENOMEM);
    prediction.refuse(map.pages == 1 && uses_trbe(event, machine), "cs.trbe", "one-page", ENOMEM);
    prediction.excuse(!has_path || event.term("configid") != 0 || (map.pages == 1 && sink.empty()),
                      ENOMEM);
  }

  void vet_filter(const EventState& event, const Filter& filter,
                  Prediction& prediction) const override {
    const auto ranges =
        static_cast<size_t>(std::ranges::count(filter.entries, true, &Filter::Entry::is_range));
    const auto is_ranged_switch = [](const Filter::Entry& entry) {
      return entry.is_range && entry.action != Filter::Action::kFilter;
    };
    prediction.refuse(std::ranges::any_of(filter.entries, is_ranged_switch), "ioctl.set-filter",
                      "ranged-start-or-stop", EOPNOTSUPP);
    prediction.refuse(ranges != 0 && ranges != filter.entries.size(), "ioctl.set-filter",
                      "ranges-and-addresses", EOPNOTSUPP);
    prediction.refuse(filter.entries.size() > event.pmu->address_filters, "ioctl.set-filter",
                      "too-many", EOPNOTSUPP);
    prediction.excuse(ranges != filter.entries.size(), EINVAL);
  }

  bool leaves_gaps(uint64_t flags) const override { return (flags & kAuxFlagRawFormat) != 0; }
  bool uses_shared_sink(uint64_t flags) const override { return (flags & kAuxFlagRawFormat) == 0; }

  // The drivers put a barrier frame where a sink's memory wrapped.
  bool marks_overwrite(ByteView chunk) const override {
    return ByteReader(chunk).read<uint64_t>() == 0x7fffffff7fffffff;
  }

  std::string sink_type(const EventState& event, const Machine& machine) const override {
    std::string sink = uses_trbe(event, machine) ? "trbe" : sink_of(event);
    std::erase_if(sink, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    if (!sink.empty()) return sink;
    // The default sink is an ETR wherever there is one and no TRBE.
    return event.pmu->sinks.contains("tmc_etr0") ? "tmc_etr" : "default";
  }

  std::string route(const EventState& event, const State& state) const override {
    const std::string sink = sink_type(event, *state.machine);
    const bool has_company =
        sink != "trbe" && std::ranges::count(state.events, this, &EventState::tracer) > 1;
    return fmt::format("-via-{}{}", has_company ? "shared-" : "", sink);
  }

  Tri shows_loop(const EventState& event, const Machine& machine, unsigned cpu) const override {
    const CoreSightSource* source = machine.coresight.source_of(cpu);
    // Only a kernel at EL2 can start with contextid2, and there "contextid" is a name for it.
    const bool may_lack_el2 = event.term("contextid2") != 0 &&
                              (event.term("contextid") == 0 || event.term("contextid1") != 0);
    const bool is_ordinary = !may_lack_el2 && event.term("configid") == 0 &&
                             event.term("preset") == 0 && !event.may_lack_paths &&
                             !event.attr.exclude_host && !event.met_sysfs_mode &&
                             (event.cpu || cpu < kCpusWithAnId);
    return source != nullptr && reaches(*source, sink_of(event)) && is_ordinary ? Tri::kYes
                                                                                : Tri::kMaybe;
  }

  std::vector<Feature> switched_off(const EventState& event) const override {
    std::vector<Feature> features;
    if (event.term("timestamp") == 0) features.push_back(Feature::kTimestamp);
    if (event.term("cycacc") == 0) features.push_back(Feature::kCycleCount);
    if (event.term("contextid1") == 0 && event.term("contextid2") == 0)
      features.push_back(Feature::kContextId);
    return features;
  }

  std::vector<Feature> switched_on(const EventState& event) const override {
    std::vector<Feature> features;
    if (event.term("timestamp") != 0) features.push_back(Feature::kTimestamp);
    if (event.term("contextid1") != 0 || event.term("contextid2") != 0)
      features.push_back(Feature::kContextId);
    return features;
  }
};

void vet_open(const EventState& /*event*/, const State& /*state*/, Prediction& prediction) {
  if (prediction.success_rule == "open.valid") prediction.success_rule = "cs.late-errors";
}

TermMenu menu(const Pmu& pmu, const Machine& machine) {
  TermMenu menu{.valid = {{{{"timestamp"}}},
                          {{{"contextid"}}},
                          {{{"cycacc"}}},
                          {{{"retstack"}}, {{"branch_broadcast"}}}},
                .invalid = {{{"configid", kUnknownConfiguration}}}};
  // The rules can say little of the trace under a configuration.
  if (pmu.events.contains("autofdo") && machine.coresight.has_helpers())
    menu.valid.push_back({{{"autofdo"}}, {{"autofdo"}, {"preset", 3}}, {{"cc_threshold", 2}}});
  std::vector<Terms> sinks = {{{"sinkid", 1}}};
  for (const auto& [name, id] : pmu.sinks) {
    if (!name.starts_with("tpiu") && !name.starts_with("dummy")) sinks.push_back({{"@" + name}});
  }
  menu.targets = std::move(sinks);
  return menu;
}

void add_scenarios(const Pmu& pmu, Scenarios& all) {
  add_paths(pmu, all);
  add_timestamp_modes(pmu, all);
  add_context_ids(pmu, all, 2);
  add_context_ids(pmu, all, 10);
  add_filter_scenario(pmu, all);
  add_sysfs_mode_scenarios(pmu, all);
}

}  // namespace

const Driver& cs_etm_driver() {
  static const CoreSight kTracer;
  static const Driver kDriver{.kind = "cs_etm",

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
