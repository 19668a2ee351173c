#include "properties/driver.h"

#include "base/text.h"
#include "properties/operations/dice.h"

namespace pmucheck {
namespace {

constexpr const char* kRename = "task_rename";

Quantity quantity(const EventState& event) {
  if (event.is_unlisted_tracepoint()) return Quantity::kUnknown;
  const auto rename = event.pmu->events.find(kRename);
  const bool is_rename = rename != event.pmu->events.end() &&
                         rename->second == "config=" + std::to_string(event.attr.config);
  return is_rename ? Quantity::kRenames : Quantity::kOccurrences;
}

void vet_open(const EventState& event, const State& /*state*/, Prediction& prediction) {
  prediction.excuse(!event.privilege.has_perfmon && event.privilege.paranoid >= 0, EPERM);
  prediction.excuse(!event.is_named, {EINVAL, ENOENT});
  // A tracepoint may have a rule of its own.
  prediction.excuse(event.is_unlisted_tracepoint(), EPERM);
}

TermMenu menu(const Pmu& pmu, const Machine& /*machine*/) {
  TermMenu menu;
  for (const auto& [name, terms] : pmu.events) menu.events.push_back(name);
  if (pmu.events.contains(kRename)) menu.favourite_events = {kRename};
  return menu;
}

void choose_any(op::Open& open, const Pmu& /*pmu*/, const Machine& machine, Dice& dice) {
  // The wakeup for a sample fires these, so that one sample could lead to the next for ever.
  constexpr std::string_view kEndless[] = {"irq_vectors", "ipi", "csd",  "irq",
                                           "signal",      "rcu", "lock", "preemptirq"};
  if (dice.chance(70))
    open.attr.exclude_kernel = open.attr.exclude_kernel && !machine.may_watch_kernel();
  if (machine.tier != Tier::kDisruptive || machine.tracepoints.empty() ||
      !dice.chance(35, "any-tracepoint"))
    return;
  // These also fire for the task that is woken, and then only for its events on the waker's CPU.
  const std::string wakeup = dice.chance(50) ? "sched:sched_waking" : "sched:sched_wakeup";
  if (!open.target.empty() && std::ranges::binary_search(machine.tracepoints, wakeup) &&
      dice.chance(50, "wakeup")) {
    open.event.terms = {{wakeup}};
    if (!open.cpu && dice.chance(70)) open.cpu = dice.pick(machine.usable_cpus);
    return;
  }
  const bool is_the_schedulers = dice.chance(50);
  std::string name = dice.pick(machine.tracepoints);
  for (int attempt = 0; is_the_schedulers && attempt < 30 && !name.starts_with("sched:"); ++attempt)
    name = dice.pick(machine.tracepoints);
  if (std::ranges::count(kEndless, cut(name, ':').first) == 0) open.event.terms = {{name}};
}

void add_scenarios(const Pmu& pmu, Scenarios& all) {
  if (!all.machine.has_bpf || !pmu.events.contains(kRename)) return;
  all.add(pmu, "steered-by-bpf",
          "open t dummy:u bpf_event ksymbol\nmap t pages=2\nopen a tracepoint/task_rename/ "
          "sample_period=1\nmap a pages=1\n"
          "ioctl a set-bpf does=drop link\nioctl a set-bpf does=pass\nioctl a "
          "query-bpf\nrename\ndetach-bpf a\nioctl a query-bpf\n",
          {"bpf.attach", "bpf.steers"});
}

// Switching a tracepoint on patches the kernel's code for everyone.
bool is_usable(const Pmu& pmu, const Machine& machine) {
  return !pmu.events.empty() && machine.tier != Tier::kSafe;
}

}  // namespace

const Driver& tracepoint_driver() {
  static const Counter kCounter{.quantity = quantity};
  static const Sampler kSampler{.raw_data_starts_with_config = true};
  static const Driver kDriver{.kind = "tracepoint",
                              .filters_by_expression = true,
                              .closes_slowly = true,
                              .counter = &kCounter,
                              .sampler = &kSampler,
                              .vet_open = vet_open,
                              .menu = menu,
                              .subject_weight = 1,
                              .companion_weight = 1,
                              .is_usable = is_usable,
                              .embellish = choose_any,
                              .add_scenarios = add_scenarios};
  return kDriver;
}

}  // namespace pmucheck
