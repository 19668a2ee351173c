#include "properties/known/system_triggers.h"

#include <algorithm>

#include "abi/model_abi.h"

namespace pmucheck {
namespace {

// The devices that a step brings back.
std::vector<std::string> probed_by(const Call& call) {
  if (const auto* bind = call.step->as<op::Bind>()) return {bind->device};
  if (call.step->is<op::Rescan>()) return call.before->removed_devices;
  return {};
}

std::string name_taken_by(const Step& step) {
  if (const auto* unbind = step.as<op::Unbind>()) return unbind->device;
  return step.is<op::Remove>() ? step.get<op::Remove>().device : "";
}

bool has_driver(const Machine& machine, const std::string& name, std::string_view glob) {
  const Device* device = machine.find_device(name);
  return device != nullptr && matches_glob(glob, device->driver);
}

}  // namespace

Indices events_of(const Pmu* pmu, const Timeline& timeline) {
  Indices events;
  for (int index = 0; index < std::ssize(timeline.final_state().events); ++index) {
    if (timeline.event(index).pmu == pmu) events.push_back(index);
  }
  return events;
}

Triggers long_runs(const Timeline& timeline) {
  return beside_device_events(timeline, [](const Call& call, const EventState& /*event*/) {
    return call.did<op::Work>() && call.step->get<op::Work>().has_effect(PMUCHECK_EFFECT_LONG);
  });
}

Triggers restarts(const Timeline& timeline) {
  return beside_device_events(timeline, [](const Call& call, const EventState& event) {
    return call.index > event.opened_at && (call.did<op::Open, op::Close, op::Enable, op::EnableAll,
                                                     op::Disable, op::DisableAll, op::Crowd>() ||
                                            call.step->changes_hardware());
  });
}

Triggers departures_of_cpus(const Timeline& timeline) {
  return beside_device_events(
      timeline, [](const Call& call, const EventState& /*event*/) { return takes_a_cpu(call); });
}

Triggers second_events(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    const bool is_open = call.step->is<op::Open>();
    if (!is_open && (!call.step->is<op::Crowd>() || call.event == kNone)) continue;
    const Pmu* pmu = is_open ? call.before->describe(*call.step).pmu : call.subject().pmu;
    const auto is_rival = [pmu](const EventState& other) {
      return other.pmu == pmu && other.is_alive();
    };
    if (pmu != nullptr && pmu->is_system && std::ranges::any_of(call.before->events, is_rival))
      triggers.push_back({call.index, call.index, events_of(pmu, timeline)});
  }
  return triggers;
}

Triggers second_members(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    const auto* open = call.step->as<op::Open>();
    const int leader = open != nullptr ? call.before->find(open->group) : kNone;
    // One that was refused may be accepted once an earlier one is taken out.
    const Pmu* pmu = leader != kNone ? call.before->describe(*call.step).pmu : nullptr;
    if (pmu == nullptr || !pmu->is_system) continue;
    Indices peers;
    for (int index = 0; index < std::ssize(timeline.final_state().events); ++index) {
      const op::Open& other =
          timeline.run.program.steps[timeline.event(index).opened_at].get<op::Open>();
      if (timeline.event(index).pmu == pmu &&
          (other.name == open->group || other.group == open->group))
        peers.push_back(index);
    }
    if (!peers.empty() && timeline.event(peers.front()).opened_at < call.index)
      triggers.push_back({call.index, call.index, peers});
  }
  return triggers;
}

// The agent brings back what the program does not, so taking a device away is enough.
Triggers probes_of(const Timeline& timeline, std::string_view driver_glob) {
  return steps_where(timeline, [&](const Call& call) {
    return has_driver(timeline.run.machine, name_taken_by(*call.step), driver_glob);
  });
}

Triggers failed_probes_of(const Timeline& timeline, std::string_view driver_glob) {
  const auto is_its = [&](const std::string& name) {
    return has_driver(timeline.run.machine, name, driver_glob);
  };
  return steps_where(timeline, [&](const Call& call) {
    return call.may_have_faulted && std::ranges::any_of(probed_by(call), is_its);
  });
}

void shorten_run(const Timeline& /*timeline*/, const Trigger& trigger, Rewrite& rewrite) {
  rewrite.operation<op::Work>(trigger.culprit).effects.reset();
}

void keep_devices(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
  const std::string name = name_taken_by(timeline.run.program.steps[trigger.culprit]);
  for (int index = 0; index < std::ssize(timeline.run.program.steps); ++index) {
    if (name_taken_by(timeline.run.program.steps[index]) == name) rewrite.drop(index);
  }
}

Symptoms refused_open(Symptoms more) {
  for (const char* rule :
       {"system.listed-events", "partial.alloc-failure", "partial.failed-call", "group.join-rules"})
    more.push_back({rule, "valid-call-refused"});
  more.push_back({"priv.paranoid"});
  return more;
}

Symptoms wrong_count(Symptoms more) {
  more.insert(more.end(), {{"system.counts"}, {"read.count-monotonic", "decreased"}});
  return more;
}

}  // namespace pmucheck
