#pragma once

#include "base/text.h"
#include "properties/known/triggers.h"

// Triggers of defects in system PMUs. A record's `pmu` picks, among their victims, its own.
namespace pmucheck {

// At each call that passes test(call, event), for each live event of a group with a system PMU.
template <typename Test>
Triggers beside_device_events(const Timeline& timeline, Test test) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    for (int index = 0; index < std::ssize(call.after->events); ++index) {
      const EventState& event = call.after->events[index];
      if (event.is_alive() && event.is_among_devices && test(call, event))
        triggers.push_back({call.index, call.index, {index}});
    }
  }
  return triggers;
}

// At each open of a PMU of such a name that passes test(call, event), even if it failed.
template <typename Test>
Triggers opens_of(const Timeline& timeline, std::string_view glob, Test test) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (!call.step->is<op::Open>()) continue;
    const EventState event = call.before->describe(*call.step);
    if (event.is_system() && matches_glob(glob, event.pmu->name) && test(call, event))
      triggers.push_back({call.index, call.index});
  }
  return triggers;
}

Indices events_of(const Pmu* pmu, const Timeline& timeline);

Triggers long_runs(const Timeline& timeline);
// Whatever has a running event started once more: its own enable, or another's that shares its PMU.
Triggers restarts(const Timeline& timeline);
Triggers departures_of_cpus(const Timeline& timeline);
// Each attempt to open an event beside a live one of its PMU.
Triggers second_events(const Timeline& timeline);
// A group's second event of its PMU, and each later one.
Triggers second_members(const Timeline& timeline);
// Each step that leads to another probe by a driver with such a name.
Triggers probes_of(const Timeline& timeline, std::string_view driver_glob);
Triggers failed_probes_of(const Timeline& timeline, std::string_view driver_glob);

// The culprit's work is no longer than any other.
void shorten_run(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite);
// No device goes or comes.
void keep_devices(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite);

// What an open that is wrongly refused can come to.
Symptoms refused_open(Symptoms more = {});
// What a count that is off can come to.
Symptoms wrong_count(Symptoms more = {});

}  // namespace pmucheck
