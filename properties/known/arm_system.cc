// Known defects in the drivers of the system PMUs under drivers/perf.
#include "properties/known/system_triggers.h"

namespace pmucheck {
namespace {

Symptoms never_running(Symptoms more = {}) {
  more.insert(more.end(), {{"system.groups"}, {"system.counts", "too-low"}});
  return more;
}

Symptoms too_low_on(std::initializer_list<std::string_view> kinds) {
  Symptoms symptoms;
  for (const std::string_view kind : kinds) symptoms.push_back({"system.counts", "too-low", kind});
  return symptoms;
}

Symptoms never_running_on(std::initializer_list<std::string_view> kinds) {
  Symptoms symptoms = too_low_on(kinds);
  for (const std::string_view kind : kinds) symptoms.push_back({"system.groups", "*", kind});
  return symptoms;
}

Triggers long_runs_in_company(const Timeline& timeline) {
  Triggers triggers = long_runs(timeline);
  std::erase_if(triggers, [&](const Trigger& trigger) {
    return events_of(timeline.event(trigger.victims[0]).pmu, timeline).size() < 2;
  });
  return triggers;
}

Triggers starts(const Timeline& timeline) {
  return beside_device_events(timeline, [](const Call& call, const EventState& event) {
    return event.on != Tri::kNo &&
           (call.index == event.opened_at || call.did<op::Enable, op::EnableAll>());
  });
}

Triggers early_hisi_interrupts(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    const auto* bind = call.step->as<op::Bind>();
    if (bind != nullptr && bind->pending && bind->device.starts_with("hisi_s"))
      triggers.push_back({call.index, call.index});
  }
  return triggers;
}

Triggers far_watchpoints(const Timeline& timeline) {
  return opens_of(timeline, "arm_cmn_*", [](const Call& /*call*/, const EventState& event) {
    return event.term("type") == 0x7770 && event.term("wp_dev_sel") > 1;
  });
}

Triggers unlisted_marvell_events(const Timeline& timeline) {
  return opens_of(timeline, "mrvl_ddr_pmu*", [](const Call& /*call*/, const EventState& event) {
    return std::ranges::none_of(event.pmu->events, [&](const auto& listed) {
      return parse_number(cut(listed.second, '=').second) == (event.attr.config & 0xff);
    });
  });
}

// Those for which the core asks one PMU after another.
Triggers opens_offered_to_starlink(const Timeline& timeline) {
  Triggers triggers;
  if (timeline.run.machine.find_pmu("starfive_starlink_pmu") == nullptr) return triggers;
  for (const Call& call : timeline.calls) {
    if (!call.step->is<op::Open>()) continue;
    const EventState event = call.before->describe(*call.step);
    if (event.pmu == nullptr || event.attr.type != event.pmu->type)
      triggers.push_back({call.index, call.index});
  }
  return triggers;
}

// Its events may be opened only afterwards.
Triggers departures_beside_alibaba(const Timeline& timeline) {
  Triggers triggers;
  const auto is_its = [](const Step& step) {
    return step.is<op::Open>() && step.get<op::Open>().event.pmu.starts_with("ali_drw");
  };
  for (const Call& call : timeline.calls) {
    if (takes_a_cpu(call) && std::ranges::any_of(timeline.run.program.steps, is_its))
      triggers.push_back({call.index, call.index});
  }
  return triggers;
}

}  // namespace

std::span<const Defect> arm_system_defects() {
  static const Defect kDefects[] = {
      {.id = "dmc620-overflow",
       .summary = "A DMC-620 can raise an endless interrupt.",
       .severity = Severity::kCrash,
       .privilege = kCpuWatcher,
       .pmu = "arm_dmc620*",
       .symptoms = wrong_count({{"model.register-use", "*dmc*-leaves-an-overflow-pending"}}),
       .find_triggers = long_runs_in_company,
       .take_out = shorten_run,
       .is_avoided = true},
      {.id = "hisi-early-interrupt",
       .summary = "The kernel can oops in the probe of a HiSilicon uncore PMU.",
       .severity = Severity::kCrash,
       .privilege = kAdministrator,
       .pmu = "hisi_s*",
       .symptoms = {{"kernel.alive", "oops-in-hisi_uncore_pmu_isr"}},
       .find_triggers = early_hisi_interrupts,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Bind>(trigger.culprit).pending = false;
           },
       .is_avoided = true},
      {.id = "starlink-overflow",
       .summary = "A StarLink PMU can raise an endless interrupt.",
       .severity = Severity::kCrash,
       .privilege = kCpuWatcher,
       .pmu = "starfive*",
       .symptoms = {{"model.register-use", "starlink-*-leaves-an-overflow-pending"}},
       .find_triggers = starts,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "cmn-watchpoint",
       .summary = "Some CMN watchpoints are accepted and never run.",
       .severity = Severity::kMemory,
       .privilege = kCpuWatcher,
       .pmu = "arm_cmn",
       .symptoms = never_running(),
       .find_triggers = far_watchpoints,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "marvell-ddr-event",
       .summary = "Some events of the Marvell DDR PMU are accepted and never run.",
       .severity = Severity::kMemory,
       .privilege = kCpuWatcher,
       .pmu = "mrvl_ddr_pmu*",
       .symptoms = never_running({{"kernel.log-clean", "error-ddr_perf_get_event_bitmap-*"}}),
       .find_triggers = unlisted_marvell_events,
       .take_out = drop_culprit,
       .is_avoided = true,
       .lingers = true},
      {.id = "imx9-ddr-event",
       .summary = "Some events of the i.MX9 DDR PMU are accepted and never run.",
       .severity = Severity::kMemory,
       .privilege = kCpuWatcher,
       .pmu = "imx9_ddr*",
       .symptoms = never_running(),
       .find_triggers =
           [](const Timeline& timeline) {
             return opens_of(timeline, "imx9_ddr*", [](const Call&, const EventState& event) {
               return (event.attr.config >> 16 & 0xff) > 10;
             });
           },
       .take_out = drop_culprit,
       .is_avoided = true,
       .lingers = true},
      {.id = "starlink-takes-any-type",
       .summary = "The StarLink PMU's driver does not pass on events of other types.",
       .privilege = kAnyUser,
       .symptoms = {{"open.unknown-type"},
                    {"open.valid", "*", "core"},
                    {"partial.failed-call", "*", "core"},
                    {"partial.alloc-failure", "*", "core"},
                    {"group.join-rules", "*", "core"},
                    {"priv.paranoid", "*", "core"},
                    {"counter.count"},
                    {"counter.total"},
                    {"read.count-advances", "*", "core"}},
       .find_triggers = opens_offered_to_starlink,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "starlink-exclusions",
       .summary = "The StarLink PMU accepts exclusions that it cannot honour.",
       .privilege = kCpuWatcher,
       .pmu = "starfive*",
       .symptoms = {{"system.refusals", "exclusion"}},
       .find_triggers =
           [](const Timeline& timeline) {
             return opens_of(timeline, "starfive*", [](const Call&, const EventState& event) {
               return event.attr.exclude_user || event.attr.exclude_kernel;
             });
           },
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             Attr& attr = rewrite.operation<op::Open>(trigger.culprit).attr;
             attr.exclude_user = attr.exclude_kernel = 0;
           }},
      {.id = "alibaba-cpumask",
       .summary =
           "The Alibaba Driveway PMU's cpumask, and its new events, stay on a CPU that has gone.",
       .privilege = kAdministrator,
       .pmu = "ali_drw*",
       .symptoms = never_running({{"system.hotplug", "offline-cpu-stays"}}),
       .find_triggers = departures_beside_alibaba,
       .take_out = drop_culprit},
      {.id = "alibaba-lock-order",
       .summary = "The Alibaba Driveway driver takes its own lock and that of CPU hotplug in both "
                  "orders.",
       .severity = Severity::kWarning,
       .privilege = kAdministrator,
       .pmu = "ali_drw*",
       .symptoms = {{"kernel.log-clean", "warning-possible-circular-*-at-ali_drw_pmu_irqs_lock-*"}},
       .find_triggers = [](const Timeline& timeline) { return steps_where(timeline, takes_a_cpu); },
       .take_out = drop_culprit},
      {.id = "alibaba-cycles-wrap",
       .summary = "The Alibaba Driveway PMU's cycle count goes back when its counter wraps.",
       .privilege = kCpuWatcher,
       .pmu = "ali_drw*",
       .symptoms = {{"read.count-monotonic", "decreased"}, {"system.counts", "jumps"}},
       .find_triggers = long_runs,
       .take_out = shorten_run},
      {.id = "lap-lost",
       .summary = "The CCN and Alibaba Driveway drivers let a counter run a whole lap between "
                  "interrupts, and lose that lap.",
       .privilege = kCpuWatcher,
       .symptoms = too_low_on({"ccn*", "ali_drw*"}),
       .find_triggers = long_runs,
       .take_out = shorten_run},
      {.id = "ccn-stale-overflow",
       .summary = "A CCN without an interrupt warns if an event goes between its overflow and the "
                  "next poll.",
       .severity = Severity::kWarning,
       .privilege = kCpuWatcher,
       .pmu = "ccn*",
       .symptoms = {{"kernel.log-clean", "warning-in-arm_ccn_pmu_overflow_handler"}},
       .find_triggers = long_runs,
       .take_out = shorten_run,
       .is_avoided = true,
       .lingers = true},
      {.id = "alibaba-stale-overflow",
       .summary = "The Alibaba Driveway driver warns if an event goes between its overflow and the "
                  "interrupt.",
       .severity = Severity::kWarning,
       .privilege = kCpuWatcher,
       .pmu = "ali_drw*",
       .symptoms = {{"kernel.log-clean", "warning-in-ali_drw_pmu_isr"}},
       .find_triggers = long_runs,
       .take_out = shorten_run},
      {.id = "pair-shares-a-counter",
       .summary = "On HiSilicon PCIe and HNS3 PMUs, two members with one event code share a "
                  "counter, which stops when either does.",
       .privilege = kCpuWatcher,
       .symptoms = too_low_on({"hisi_pcie*", "hns3_pmu*"}),
       .find_triggers = second_members,
       .take_out = drop_culprit},
      {.id = "group-unchecked",
       .summary = "Nine drivers of system PMUs accept a group that needs more counters, or more "
                  "of one kind, than there are.",
       .privilege = kCpuWatcher,
       .symptoms = never_running_on({"ccn*", "cxl_pmu*", "imx?_ddr*", "hisi_sccl*_ddrc*", "tad",
                                     "mrvl_ddr_pmu*", "arm_cmn", "dwc_rootport*"}),
       .find_triggers = second_members,
       .take_out = drop_culprit},
      {.id = "alibaba-shared-control",
       .summary = "On the Alibaba Driveway PMU, opening or stopping one event resets or stops the "
                  "others' counters.",
       .privilege = kCpuWatcher,
       .pmu = "ali_drw*",
       .symptoms = wrong_count(),
       .find_triggers = second_events,
       .take_out = drop_culprit},
      {.id = "marvell-ddr-shared-control",
       .summary = "On the Marvell DDR PMU, a second event zeroes the first's counter, or is given "
                  "the same fixed one.",
       .privilege = kCpuWatcher,
       .pmu = "mrvl_ddr_pmu*",
       .symptoms = wrong_count(),
       .find_triggers = second_events,
       .take_out = drop_culprit},
      {.id = "starlink-shared-control",
       .summary = "On the StarLink PMU, stopping one event stops all, and a seventeenth gets a "
                  "counter that does not exist.",
       .privilege = kCpuWatcher,
       .pmu = "starfive*",
       .symptoms = {{"system.counts", "too-low"}},
       .find_triggers = second_events,
       .take_out = drop_culprit},
      {.id = "count-lost-at-restart",
       .summary = "A Marvell TAD or Amlogic DDR count goes back when its event is started again.",
       .privilege = kCpuWatcher,
       .symptoms = {{"read.count-monotonic", "decreased", "tad"},
                    {"system.counts", "jumps", "tad"},
                    {"read.count-monotonic", "decreased", "meson_ddr*"}},
       .find_triggers = restarts,
       .take_out = drop_culprit},
  };
  return kDefects;
}

}  // namespace pmucheck
