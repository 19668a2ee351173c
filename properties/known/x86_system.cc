// Known defects in the drivers of x86's uncore and RAPL.
#include "properties/known/system_triggers.h"

namespace pmucheck {
namespace {

constexpr std::string_view kUncoreOnPci = "*_uncore";

bool is_package_offline(uint64_t cpu, const State& state) {
  const Machine& machine = *state.machine;
  return std::ranges::none_of(machine.online_cpus, [&](unsigned other) {
    return state.is_online(other) && machine.package_of(other) == machine.package_of(cpu);
  });
}

Triggers joins_beside_disabled_members(const Timeline& timeline) {
  Triggers triggers;
  for (const Trigger& join : second_members(timeline)) {
    for (const Call& call : timeline.calls) {
      const bool is_peer = std::ranges::count(join.victims, call.event) != 0;
      if (call.index < join.step && is_peer &&
          (call.subject().leader != call.event || call.step->acts_on_group()) &&
          (call.did<op::Disable>() || (call.did<op::Open>() && call.subject().attr.disabled)))
        triggers.push_back({join.step, call.index, join.victims});
    }
  }
  return triggers;
}

Triggers second_links(const Timeline& timeline) {
  return opens_of(timeline, "uncore_*upi_*", [](const Call& call, const EventState& event) {
    return std::ranges::any_of(call.before->events, [&](const EventState& other) {
      return other.is_alive() && other.kind() == event.kind() && other.pmu != event.pmu;
    });
  });
}

// A link's registers are function 1 of one of the first four devices of its bus.
Triggers removals_of_links(const Timeline& timeline) {
  return steps_where(timeline, [](const Call& call) {
    return call.did<op::Remove>() &&
           matches_glob("*:0[1-4].1", call.step->get<op::Remove>().device);
  });
}

}  // namespace

std::span<const Defect> x86_system_defects() {
  static const Defect kDefects[] = {
      {.id = "uncore-fixed-event-listed",
       .summary = "Every CBox of a client lists clockticks, and only the first opens it.",
       .privilege = kCpuWatcher,
       .pmu = "uncore_cbox",
       .symptoms = refused_open(),
       .find_triggers =
           [](const Timeline& timeline) {
             return opens_of(timeline, "uncore_cbox_[1-9]*",
                             [](const Call&, const EventState& event) {
                               return event.listed_name == "clockticks";
                             });
           },
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "uncore-clock-uses-msr-0",
       .summary =
           "The clock box accepts events for a general counter that it lacks, and then uses MSR 0.",
       .privilege = kCpuWatcher,
       .pmu = "uncore_clock",
       .symptoms = wrong_count({{"model.register-use", "used-an-msr-that-the-chip-lacks"}}),
       .find_triggers =
           [](const Timeline& timeline) {
             return opens_of(timeline, "uncore_clock", [](const Call&, const EventState& event) {
               return event.attr.config != 0xff;
             });
           },
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "uncore-links-share-a-box",
       .summary =
           "On Sapphire Rapids, the PMUs of all UPI links program the first link's counters.",
       .privilege = kCpuWatcher,
       .pmu = "uncore_*upi",
       .symptoms = wrong_count({{"model.register-use", "took-a-counter-that-was-still-counting*"}}),
       .find_triggers = second_links,
       .take_out = drop_culprit},
      {.id = "uncore-memory-box-offline",
       .summary = "The kernel can oops when a CPU goes under events of a memory-mapped uncore box.",
       .severity = Severity::kCrash,
       .privilege = kAdministrator,
       .pmu = "uncore_*",
       .symptoms = {{"model.register-use", "used-a-register-that-is-not-mapped"}},
       .find_triggers = departures_of_cpus,
       .take_out = drop_culprit},
      {.id = "uncore-imc-failed-probe",
       .summary = "The kernel can oops after an allocation has failed in the probe of a client's "
                  "memory controller.",
       .severity = Severity::kCrash,
       .privilege = kFailedAllocation,
       .pmu = "uncore_imc",
       .symptoms = {{"model.register-use", "used-a-register-that-is-not-mapped"},
                    {"system.counts", "too-low"}},
       .find_triggers =
           [](const Timeline& timeline) { return failed_probes_of(timeline, kUncoreOnPci); },
       .take_out = drop_fault},
      {.id = "uncore-links-not-reset",
       .summary = "On Ice Lake Xeons, the probe of a UPI or M3UPI box writes its reset to an "
                  "earlier chip's offset.",
       .privilege = kAdministrator,
       .pmu = "uncore_*upi",
       .symptoms = {{"model.register-use", "used-an-address-where-the-device-has-no*"}},
       .find_triggers = [](const Timeline& timeline) { return probes_of(timeline, "icx_uncore"); },
       .take_out = keep_devices},
      {.id = "uncore-links-held",
       .summary = "The boot of an Ice Lake or Sapphire Rapids Xeon keeps a reference to each UPI "
                  "link's device but the last, so a removal never frees it.",
       .severity = Severity::kLeak,
       .privilege = kAdministrator,
       .pmu = "uncore_*upi",
       .symptoms = {{"life.leftovers", "references-after-removal"}},
       .find_triggers = removals_of_links,
       .take_out = keep_devices},
      {.id = "uncore-dead-after-rescan",
       .summary = "An uncore box on PCI that is probed after the boot has no CPU, and refuses "
                  "every event.",
       .privilege = kAdministrator,
       .pmu = "uncore_*",
       .symptoms = refused_open(),
       .find_triggers = [](const Timeline& timeline) { return probes_of(timeline, kUncoreOnPci); },
       .take_out = keep_devices,
       .is_avoided = true,
       .lingers = true},
      {.id = "rapl-offline-package",
       .summary = "The kernel can oops on a RAPL event after CPUs have gone offline.",
       .severity = Severity::kCrash,
       .privilege = kCpuWatcher,
       .pmu = "power",
       .symptoms = {{"kernel.alive", "oops-in-find_get_context"}},
       .find_triggers =
           [](const Timeline& timeline) {
             return opens_of(timeline, "power", [](const Call& call, const EventState& event) {
               return event.cpu && is_package_offline(*event.cpu, *call.before);
             });
           },
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "amd-uncore-half-lap",
       .summary =
           "An AMD uncore count goes back if half of the counter's range passes between two reads.",
       .privilege = kCpuWatcher,
       .pmu = "amd_*",
       .symptoms = wrong_count(),
       .find_triggers = long_runs,
       .take_out = shorten_run},
      {.id = "uncore-disabled-members",
       .summary = "Intel's and AMD's uncore accept a group that can never run, since its disabled "
                  "members are left out of the test.",
       .privilege = kCpuWatcher,
       .symptoms = {{"system.groups", "*", "uncore_*"},
                    {"system.counts", "too-low", "uncore_*"},
                    {"system.groups", "*", "amd_*"},
                    {"system.counts", "too-low", "amd_*"}},
       .find_triggers = joins_beside_disabled_members,
       .take_out = keep_enabled},
  };
  return kDefects;
}

}  // namespace pmucheck
