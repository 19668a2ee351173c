// Known defects in CoreSight's sysfs mode and helpers.
#include "base/text.h"
#include "properties/known/system_triggers.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

using DevicePath = std::vector<std::string>;

// The path that a step asks for. Empty unless it tries to start a session.
DevicePath path_tried(const Call& call) {
  const auto* store = call.step->as<op::Store>();
  const auto* emit = call.step->as<op::Emit>();
  const bool enables =
      store != nullptr && store->file.ends_with("/enable_source") && switches_on(store->value);
  if (!enables && emit == nullptr) return {};
  const std::string_view source = enables ? AttributeName(store->file).device : emit->source;
  return call.before->sysfs.session_of(source) != nullptr
             ? DevicePath()
             : call.before->sysfs.path_for(source, *call.before->machine);
}

// Those of every event that may be tracing.
std::vector<DevicePath> paths_of_events(const State& state) {
  const CoreSightTopology& topology = state.machine->coresight;
  std::vector<DevicePath> paths;
  for (int index = 0; index < std::ssize(state.events); ++index) {
    const EventState& event = state.events[index];
    if (event.kind() != "cs_etm" || state.area_of(index) == kNone || event.on == Tri::kNo) continue;
    std::string sink = event.tracer()->sink_type(event, *state.machine) + "0";
    for (const auto& [name, id] : event.pmu->sinks) {
      if (id == event.term("sinkid")) sink = name;
    }
    for (const CoreSightSource& source : topology.sources) {
      if (event.cpu.value_or(source.cpu) != source.cpu) continue;
      const DevicePath path = topology.path_from(source.name, {sink});
      paths.push_back(path.empty() ? DevicePath{source.name, sink} : path);
    }
  }
  return paths;
}

// Each session that meets, at some step of its life, an event's path that passes the test.
template <typename Test>
Triggers sessions_meeting_events(const Timeline& timeline, Test test) {
  Triggers triggers;
  for (auto start = timeline.calls.begin(); start != timeline.calls.end(); ++start) {
    const DevicePath own = path_tried(*start);
    for (auto call = start; !own.empty() && call != timeline.calls.end(); ++call) {
      if (call != start && call->before->sysfs.session_of(own.front()) == nullptr) break;
      if (std::ranges::none_of(paths_of_events(*call->after),
                               [&](const DevicePath& other) { return test(own, other); }))
        continue;
      triggers.push_back({call->index, start->index});
      break;
    }
  }
  return triggers;
}

bool has_helper(const Timeline& timeline, const std::string& name) {
  const auto& devices = timeline.run.machine.coresight.devices;
  return devices.contains(name) && !devices.at(name).helpers.empty();
}

Triggers failed_starts_with_helpers(const Timeline& timeline) {
  if (!timeline.run.machine.coresight.has_helpers()) return {};
  Triggers triggers =
      sessions_meeting_events(timeline, [&](const DevicePath& own, const DevicePath& other) {
        return (own.front() == other.front() && has_helper(timeline, own.front())) ||
               (own.back() == other.back() && has_helper(timeline, own.back()));
      });
  add_steps_where(timeline, triggers, [&](const Call& call) {
    if (const auto* dump = call.step->as<op::Dump>())
      return dump->keep_open && has_helper(timeline, dump->sink);
    const DevicePath path = path_tried(call);
    const bool may_fail = call.error != 0 || !call.before->offline_cpus.empty();
    return !path.empty() &&
           ((may_fail && has_helper(timeline, path.front())) ||
            ((may_fail || call.may_have_faulted) && has_helper(timeline, path.back())));
  });
  // An event can fail to start by itself, or beside another.
  for (const Trigger& area : calls_where(timeline, std::mem_fn(&Call::did<op::MapAux>))) {
    const int index = area.victims.front();
    const EventState& event = timeline.event(index);
    if (event.kind() != "cs_etm") continue;
    const auto is_rival = [&](const EventState& other) {
      return &other != &event && other.driver == event.driver && other.overlaps(event) &&
             other.opener != event.opener;
    };
    const bool is_refused = (event.term("contextid2") != 0 && event.term("contextid") == 0) ||
                            (event.term("contextid2") != 0 && event.term("contextid1") != 0) ||
                            event.term("preset") > 9;
    if (is_refused || std::ranges::any_of(timeline.final_state().events, is_rival))
      triggers.push_back({area.step, area.culprit});
  }
  return triggers;
}

bool ends_in_etf(const DevicePath& path) {
  return path.back().starts_with("tmc_etf");
}

Triggers sessions_into_an_events_etf(const Timeline& timeline) {
  return sessions_meeting_events(timeline, [](const DevicePath& own, const DevicePath& other) {
    return ends_in_etf(own) && own.back() == other.back();
  });
}

bool need_an_etf_in_both_roles(const DevicePath& one, const DevicePath& other) {
  const auto passes_through = [](const DevicePath& path, const DevicePath& shorter) {
    return ends_in_etf(shorter) && std::ranges::count(path, shorter.back()) != 0;
  };
  return one.back() != other.back() && (passes_through(one, other) || passes_through(other, one));
}

Triggers sessions_across_an_etf(const Timeline& timeline) {
  Triggers triggers = sessions_meeting_events(timeline, need_an_etf_in_both_roles);
  add_steps_where(timeline, triggers, [](const Call& call) {
    const DevicePath own = path_tried(call);
    return !own.empty() &&
           std::ranges::any_of(call.before->sysfs.sessions, [&](const Session& other) {
             return need_an_etf_in_both_roles(own, other.path);
           });
  });
  return triggers;
}

Triggers reads_of_a_tmc_in_use(const Timeline& timeline) {
  return steps_where(timeline, [&](const Call& call) {
    const auto* dump = call.step->as<op::Dump>();
    if (dump == nullptr || !dump->sink.starts_with("tmc_") || call.error != 0) return false;
    const auto has_an_event = [&](const State& state) {
      return std::ranges::any_of(paths_of_events(state),
                                 [&](const DevicePath& path) { return path.back() == dump->sink; });
    };
    const auto comes_later = [&](const Call& other) {
      return other.index > call.index && has_an_event(*other.after);
    };
    return has_an_event(*call.before) ||
           (dump->keep_open && (call.before->sysfs.uses_sink(dump->sink) ||
                                std::ranges::any_of(timeline.calls, comes_later)));
  });
}

Triggers disablings_of_a_paths_cti(const Timeline& timeline) {
  std::map<std::string, int> times_on;
  return steps_where(timeline, [&](const Call& call) {
    const auto* store = call.step->as<op::Store>();
    if (store == nullptr || !matches_glob("coresight/cti*/enable", store->file) ||
        !parse_number(store->value))
      return false;
    int& times = times_on[store->file];
    const bool is_unowned = !switches_on(store->value) && times == 0;
    if (call.error == 0 && !is_unowned) times += switches_on(store->value) ? 1 : -1;
    return is_unowned &&
           (!call.before->sysfs.sessions.empty() || !paths_of_events(*call.before).empty());
  });
}

Triggers disablings_of_an_offline_cti(const Timeline& timeline) {
  return steps_where(timeline, [&](const Call& call) {
    const auto* store = call.step->as<op::Store>();
    if (store == nullptr || !is_switch(store->file) || switches_on(store->value) ||
        call.before->offline_cpus.empty())
      return false;
    const std::string device(AttributeName(store->file).device);
    return device.starts_with("cti_cpu") || has_helper(timeline, device);
  });
}

Triggers shows_of_an_offline_unit(const Timeline& timeline) {
  return steps_where(timeline, [](const Call& call) {
    const auto* show = call.step->as<op::Show>();
    return show != nullptr && !call.before->offline_cpus.empty() &&
           matches_glob("coresight/et[me][0-9]*/*/trc*", show->file);
  });
}

Triggers faulted_sessions(const Timeline& timeline) {
  return steps_where(timeline, [](const Call& call) {
    return call.may_have_faulted && !path_tried(call).empty();
  });
}

Triggers sessions_through_a_catu(const Timeline& timeline) {
  return steps_where(timeline, [&](const Call& call) {
    const DevicePath path = path_tried(call);
    return !path.empty() && path.back().starts_with("tmc_etr") && has_helper(timeline, path.back());
  });
}

Triggers unbindings_with_clocks(const Timeline& timeline) {
  return steps_where(timeline, [](const Call& call) {
    const auto* unbind = call.step->as<op::Unbind>();
    return unbind != nullptr &&
           std::ranges::any_of(std::array{"etb", "stm", "tpiu", "funnel", "replicator"},
                               [&](const char* kind) { return unbind->device.starts_with(kind); });
  });
}

Triggers faulted_coresight_probes(const Timeline& timeline) {
  return steps_where(timeline, [&](const Call& call) {
    const auto* bind = call.step->as<op::Bind>();
    return bind != nullptr && call.may_have_faulted &&
           timeline.run.machine.coresight.devices.contains(bind->device);
  });
}

// The agent brings back what the program does not.
Triggers absences_of_a_helper(const Timeline& timeline) {
  return steps_where(timeline, [&](const Call& call) {
    const auto* unbind = call.step->as<op::Unbind>();
    const auto is_helped = [&](const auto& device) {
      return std::ranges::count(device.second.helpers, unbind->device) != 0;
    };
    const auto goes_without = [&](const Call& other) {
      return (other.did<op::MapAux>() || !path_tried(other).empty()) &&
             std::ranges::count(other.before->unbound_devices, unbind->device) != 0;
    };
    return unbind != nullptr &&
           std::ranges::any_of(timeline.run.machine.coresight.devices, is_helped) &&
           std::ranges::any_of(timeline.calls, goes_without);
  });
}

// An earlier program may have been the one to name it.
Triggers unbindings_of_a_sink(const Timeline& timeline) {
  const auto& devices = timeline.run.machine.coresight.devices;
  return steps_where(timeline, [&](const Call& call) {
    const auto* unbind = call.step->as<op::Unbind>();
    return unbind != nullptr && devices.contains(unbind->device) &&
           devices.at(unbind->device).is_sink;
  });
}

constexpr std::string_view kRoot = "root";

}  // namespace

std::span<const Defect> coresight_defects() {
  static const Defect kDefects[] = {
      {.id = "etf-session-beside-event",
       .summary = "A sysfs session that asks for an event's ETF corrupts memory.",
       .severity = Severity::kMemory,
       .privilege = kRoot,
       .pmu = "cs_etm",
       .symptoms = {{"kernel.log-clean", "*-in-tmc_*"}, {"kernel.alive", "*-in-tmc_*"}},
       .find_triggers = sessions_into_an_events_etf,
       .take_out = drop_culprit,
       .is_avoided = true,
       .lingers = true},
      {.id = "etf-session-in-both-roles",
       .summary = "A sysfs session can use an ETF as a sink while it is a link, or the reverse.",
       .severity = Severity::kWarning,
       .privilege = kRoot,
       .pmu = "cs_etm",
       .symptoms = {{"kernel.log-clean", "warning-in-tmc_update_etf_buffer"},
                    {"kernel.log-clean", "warning-in-coresight_disclaim_device_unlocked"},
                    {"kernel.alive", "oops-in-*tmc_etb_*"},
                    {"cs.sink-dump"},
                    {"cs.at-rest", "device-*"}},
       .find_triggers = sessions_across_an_etf,
       .take_out = drop_culprit,
       .is_avoided = true,
       .lingers = true},
      {.id = "tmc-stays-on-after-read",
       .summary = "A TMC stays in use if its last user stops while it is being read.",
       .severity = Severity::kLeak,
       .privilege = kRoot,
       .pmu = "cs_etm",
       .symptoms = {{"cs.at-rest", "device-*"},
                    {"model.register-use", "an-access-with-the-clock-off"},
                    {"model.register-use", "a-tmc-*"},
                    {"cs.sysfs-session", "valid-call-refused"},
                    {"cs.sink-dump"}},
       .find_triggers = reads_of_a_tmc_in_use,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "cs-helper-stays-on",
       .summary = "A CTI or CATU stays enabled after a start that failed.",
       .severity = Severity::kLeak,
       .pmu = "cs_etm",
       .symptoms = {{"cs.at-rest", "helper-*"},
                    {"model.register-use", "an-access-with-the-clock-off"},
                    {"model.register-use", "the-etrs-buffer-*"},
                    {"cs.sysfs-session", "valid-call-refused"}},
       .find_triggers = failed_starts_with_helpers,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "catu-session-sleeps",
       .summary = "A sysfs session into an ETR with a CATU allocates with interrupts off.",
       .severity = Severity::kWarning,
       .privilege = kRoot,
       .pmu = "cs_etm",
       .symptoms = {{"kernel.log-clean", "bug-sleeping-function-*-in-tmc_alloc_etr_buf"}},
       .find_triggers = sessions_through_a_catu,
       .take_out = drop_culprit},
      {.id = "cti-disable-unbalanced",
       .summary = "Disabling a CTI that only a path has enabled unbalances its counts.",
       .severity = Severity::kWarning,
       .privilege = kRoot,
       .pmu = "cs_etm",
       .symptoms = {{"cs.all-returned", "runtime-pm-*"},
                    {"model.register-use", "an-access-with-the-clock-off"}},
       .find_triggers = disablings_of_a_paths_cti,
       .take_out = drop_culprit,
       .is_avoided = true,
       .lingers = true},
      {.id = "cti-disabled-while-offline",
       .summary = "A CTI that is disabled while its CPU is offline stays on, and later warns.",
       .severity = Severity::kWarning,
       .privilege = kRoot,
       .pmu = "cs_etm",
       .symptoms = {{"cs.at-rest", "helper-*"},
                    {"kernel.log-clean", "warning-in-coresight_disclaim_device_unlocked"},
                    {"model.register-use", "an-access-with-the-clock-off"}},
       .find_triggers = disablings_of_an_offline_cti,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "etm-offline-register",
       .summary = "A trace unit's register shows a wrong value while its CPU is offline.",
       .severity = Severity::kMemory,
       .privilege = "any user, once a CPU is offline",
       .pmu = "cs_etm",
       .symptoms = {{"sysfs.show", "changed"}},
       .find_triggers = shows_of_an_offline_unit,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "cs-session-fault-leaks",
       .summary = "Memory and references leak after a fault in starting a sysfs session.",
       .severity = Severity::kLeak,
       .privilege = kFailedAllocation,
       .pmu = "cs_etm",
       .symptoms = {{"leak.kernel-memory", "*-in-_coresight_build_path"},
                    {.rule = "cs.all-returned", .clause = "runtime-pm-count", .lingers = true}},
       .find_triggers = faulted_sessions,
       .take_out = drop_fault},
      {.id = "cs-clocks-stay-on",
       .summary =
           "Some CoreSight drivers leave their clocks enabled when they go, or fail to come.",
       .severity = Severity::kLeak,
       .privilege = kRoot,
       .pmu = "cs_etm",
       .symptoms = {{"cs.all-returned", "*-clock"}},
       .find_triggers = unbindings_with_clocks,
       .take_out = drop_culprit},
      {.id = "cs-late-helper",
       .summary = "The probe of a CTI or CATU beside a trace can unbalance its counts.",
       .severity = Severity::kMemory,
       .privilege = kRoot,
       .pmu = "cs_etm",
       .symptoms = {{"cs.all-returned", "runtime-pm-*"},
                    {"kernel.log-clean", "refcount-*"},
                    {"kernel.alive", "refcount-*"}},
       .find_triggers = absences_of_a_helper,
       .take_out = keep_devices,
       .is_avoided = true,
       .lingers = true},
      {.id = "cs-named-sink-held",
       .summary = "The removal of a sink that an event has named does not free its device.",
       .severity = Severity::kLeak,
       .privilege = kRoot,
       .pmu = "cs_etm",
       .symptoms = {{"leak.kernel-memory", "*-in-coresight_register"},
                    {"leak.kernel-memory", "*-in-kstrdup"}},
       .find_triggers = unbindings_of_a_sink,
       .take_out = keep_devices},
      {.id = "cs-probe-fault-dangles",
       .summary = "A fault in a CoreSight device's probe can leave a connection unsound.",
       .severity = Severity::kMemory,
       .privilege = kFailedAllocation,
       .pmu = "cs_etm",
       .symptoms = {{"cs.at-rest", "connection-*"}},
       .find_triggers = faulted_coresight_probes,
       .take_out = drop_fault},
      {.id = "cs-probe-fault-leaks",
       .summary = "A reference leaks after a fault in a CoreSight device's probe.",
       .severity = Severity::kLeak,
       .privilege = kFailedAllocation,
       .pmu = "cs_etm",
       .symptoms = {{"life.leftovers", "references-*"}},
       .find_triggers = faulted_coresight_probes,
       .take_out = drop_fault},
  };
  return kDefects;
}

}  // namespace pmucheck
