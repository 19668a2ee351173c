#include <algorithm>

#include "base/text.h"
#include "program/resolve.h"
#include "properties/operations/dice.h"
#include "properties/pmus/system/parts.h"

namespace pmucheck::system_pmu {
namespace {

// Drivers differ on how they turn an event down.
constexpr int kRefusals[] = {EINVAL, EOPNOTSUPP, ENOENT, ENODEV};

// As perf stat opens it.
bool is_plain(const EventState& event, const State& state) {
  const Attr plain{.type = event.attr.type,
                   .size = event.attr.size,
                   .config = event.attr.config,
                   .read_format = event.attr.read_format,
                   .disabled = 1,
                   .config1 = event.attr.config1,
                   .config2 = event.attr.config2};
  return event.attr == plain && event.task == kEveryTask && !event.in_cgroup && event.cpu &&
         event.pmu->serves(*event.cpu) && state.offline_cpus.empty() && !event.attr_size;
}

void vet_open(const EventState& event, const State& state, Prediction& prediction) {
  const Attr& attr = event.attr;
  const auto refuse = [&](bool condition, std::string_view clause) {
    // Without a cpumask it may be a CPU's own, as x86's msr is.
    for (const int error : kRefusals)
      prediction.refuse(condition && !event.pmu->cpus.empty(), "system.refusals", clause, error);
  };
  refuse(attr.sample_period != 0, "sampling");
  refuse(event.task != kEveryTask, "task-event");
  refuse(attr.exclude_user || attr.exclude_kernel, "exclusion");
  const auto listed = event.pmu->events.find(event.listed_name);
  if (listed != event.pmu->events.end() && !contains(listed->second, "?") &&
      is_plain(event, state)) {
    prediction.success_rule = "system.listed-events";
    return;
  }
  for (const int error : kRefusals) prediction.excuse(true, error);
  prediction.excuse(true, {EBUSY, ENOSPC, EAGAIN, EACCES, EPERM, ERANGE});
}

TermMenu menu(const Pmu& pmu, const Machine& /*machine*/) {
  TermMenu menu;
  for (const auto& [name, terms] : pmu.events) menu.events.push_back(name);
  for (const auto& [name, format] : pmu.formats) menu.invalid.push_back({{name, format.largest()}});
  menu.invalid.push_back({{"config", ~uint64_t{0}}});
  return menu;
}

uint64_t some_value(const Format& format, Dice& dice) {
  constexpr uint64_t kSmall = 8;
  constexpr uint64_t kByte = 256;
  const uint64_t bound = dice.one_of<uint64_t>({2, kSmall, kSmall, kByte, kByte, 0});
  return bound == 0 ? format.largest() : dice.below(bound) & format.largest();
}

void embellish(op::Open& open, const Pmu& pmu, const Machine& machine, Dice& dice) {
  Terms& terms = open.event.terms;
  if (!resolve_event(open, machine)) terms.clear();
  const std::string listed = terms.empty() ? "" : pmu.events.at(terms[0].name);
  const unsigned percent = dice.chance(terms.empty() ? 50 : 30, "device-fields") ? 30 : 0;
  for (const auto& [name, format] : pmu.formats) {
    const bool is_asked_for =
        contains("," + listed, "," + name + "=?") || (listed.empty() && name == "event");
    if (is_asked_for || dice.chance(percent)) terms.push_back({name, some_value(format, dice)});
  }
  const Attr chosen = open.attr;
  open.attr = {.read_format = chosen.read_format,
               .disabled = chosen.disabled,
               .pinned = chosen.pinned,
               .exclusive = chosen.exclusive};
  open.attr_size.reset();
  if (pmu.cpus.empty() && !open.is_on_a_cgroup() && dice.chance(50)) return;
  open.target = kEveryTask;
  open.cpu =
      dice.pick(dice.chance(15, "other-reader") ? machine.online_cpus : machine.cpus_for(pmu));
  // What it must refuse.
  if (!dice.chance(6, "unfit-for-a-device")) return;
  const uint64_t flaw = dice.below(4);
  if (flaw == 0) open.attr.sample_period = kSafeCorePeriod;
  open.attr.exclude_kernel = flaw == 1;
  open.attr.exclude_user = flaw == 2;
  if (flaw == 3) open.target.clear();
}

bool is_usable(const Pmu& pmu, const Machine& machine) {
  return can_be_written(pmu.name) && machine.tier >= Tier::kSystem && machine.may_watch_cpus();
}

constexpr Rule kRules[] = {
    {.id = "system.refusals",
     .statement = "A system PMU refuses what it cannot honour: sampling, an event on a task, and "
                  "leaving out user or kernel mode.",
     .exceptions =
         "Only if it has a cpumask. Any of EINVAL, EOPNOTSUPP, ENOENT and ENODEV will do.",
     .source = "each driver's event_init, PERF_PMU_CAP_NO_EXCLUDE, perf_invalid_context",
     .check = check_outcomes,
     .pmu = kSystemKind,
     .has_consequences = true},
    {.id = "system.listed-events",
     .statement = "Every event that a system PMU lists opens, on a CPU of its cpumask, as perf "
                  "stat would open it.",
     .exceptions = "Not those that leave a field to the user.",
     .source = "each driver's event_init",
     .check = check_outcomes,
     .pmu = kSystemKind},
    {.id = "system.sysfs",
     .statement = "A system PMU's formats and cpumask parse. Each listed event names fields that "
                  "exist, with values that fit and do not "
                  "overwrite each other. A field that every event has overlaps another only if one "
                  "lies within the other.",
     .exceptions = "Judged by a program that only opens one event of the PMU.",
     .source = "each driver's attribute groups",
     .check = check_sysfs,
     .pmu = kSystemKind},
    {.id = "system.groups",
     .statement = "A group that a system PMU has accepted runs whenever it has the PMU to itself.",
     .exceptions = "Another user may hold counters.",
     .source = "each driver's event_init and add",
     .check = check_groups,
     .pmu = kSystemKind,
     .has_consequences = true,
     .disturbable = true},
    {.id = "system.counts",
     .statement =
         "A system PMU's count is what its device counted while the event ran: from 0 on a counter "
         "that was used before, across "
         "wraps, and across the move to another CPU. It never jumps by the counter's width.",
     .exceptions = "Exact only on a model. Elsewhere a jump shows if it is over 2^40 or so. A "
                   "counter without an interrupt may lose a lap "
                   "that passes between two reads. Work that races with any call but a read may go "
                   "uncounted, since the call may pause the PMU.",
     .source = "each driver's start, stop, read and interrupt handler",
     .check = check_counts,
     .pmu = kSystemKind},
    {.id = "system.hotplug",
     .statement = "When a CPU of a system PMU's cpumask goes offline, exactly one other takes its "
                  "place. The mask holds no offline CPU, and has "
                  "its first size again once all are back.",
     .exceptions = "There is no heir if no other CPU of the package, or of associated_cpus, is "
                   "online, or if the mask has several CPUs in the package.",
     .source = "each driver's hotplug callbacks, perf_event_clear_cpumask",
     .check = check_hotplug,
     .pmu = kSystemKind,
     .has_consequences = true,
     .taints_kernel = true},
};

}  // namespace

std::vector<std::string> complete_events(const Pmu& pmu, const Machine& machine) {
  std::vector<std::string> names;
  for (const auto& [name, terms] : pmu.events) {
    if (!contains(terms, "?") && resolve_event({.event = {pmu.name, {{name}}}}, machine))
      names.push_back(name);
  }
  return names;
}

}  // namespace pmucheck::system_pmu

namespace pmucheck {

const Driver& system_driver() {
  static const Driver kDriver{.kind = kSystemKind,
                              .scheduling = Scheduling::kDeviceCounter,
                              .vet_open = system_pmu::vet_open,
                              .menu = system_pmu::menu,
                              .subject_weight = 2,
                              .companion_weight = 1,
                              .is_usable = system_pmu::is_usable,
                              .embellish = system_pmu::embellish,
                              .rules = system_pmu::kRules,
                              .add_scenarios = system_pmu::add_scenarios};
  return kDriver;
}

}  // namespace pmucheck
