// kprobes and uprobes that perf_event_open makes for one event.
#include "properties/driver.h"

#include <fmt/core.h>

#include "properties/operations/dice.h"

namespace pmucheck {
namespace {

Quantity quantity(const EventState& event) {
  const ProbeSite* site = event.aim.site;
  if (site == nullptr || event.attr.config2 != 0) return Quantity::kUnknown;
  if (site->kind() == "uprobe") return Quantity::kCalls;
  return site->name == "rename" ? Quantity::kRenames : Quantity::kOccurrences;
}

void vet_open(const EventState& event, const State& state, Prediction& prediction) {
  const ProbeSite* site = event.aim.site;
  prediction.refuse(!event.privilege.has_perfmon, "probe.open", "unprivileged", EACCES);
  prediction.excuse(!event.privilege.is_administrator, EACCES);
  prediction.excuse(site == nullptr || event.attr.config2 != 0,
                    {EINVAL, ENOENT, EFAULT, EILSEQ, EOPNOTSUPP});
  if (site == nullptr) return;
  prediction.refuse(site->error != 0, "probe.open", site->name, site->error);
  if (event.kind() != "uprobe") return;
  const uint64_t counter = event.term("ref_ctr_offset");
  prediction.refuse(counter % sizeof(uint16_t) != 0, "probe.open", "unaligned-counter", EINVAL);
  for (const EventState& other : state.events) {
    prediction.refuse(other.is_alive() && other.aim == event.aim &&
                          other.attr.config2 == event.attr.config2 &&
                          other.term("ref_ctr_offset") != counter,
                      "probe.open", "other-counter", EINVAL);
  }
}

TermMenu menu(const Pmu& pmu, const Machine& machine) {
  TermMenu menu{.valid = {{{{"retprobe"}}}, {{{"retprobe"}}}}};
  for (const ProbeSite& site : probe_sites()) {
    if (site.kind() != pmu.kind) continue;
    if (site.error != 0) {
      menu.invalid.push_back({{std::string(site.name)}});
    } else if (site.holder != ProbeSite::Holder::kCompatProgram ||
               machine.files.contains(kCompatFile)) {
      menu.events.emplace_back(site.name);
    }
  }
  menu.favourite_events = {menu.events.front()};
  if (pmu.kind == "kprobe") return menu;
  menu.favourite_events.emplace_back("calling");
  menu.valid.push_back({{{"ref_ctr_offset", kSemaphoreOffset}}});
  if (lack_of_overlay(machine).empty()) menu.valid.push_back({{{"overlay"}}});
  menu.invalid.push_back({{"plain"}, {"ref_ctr_offset", kSemaphoreOffset + 1}});
  return menu;
}

// Two rows may have chosen the same term.
void embellish(op::Open& open, const Pmu& pmu, const Machine& /*machine*/, Dice& dice) {
  std::vector<Term>& terms = open.event.terms;
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  if (pmu.kind == "kprobe" && dice.chance(85)) open.attr.exclude_kernel = 0;
}

bool may_probe(const Pmu& /*pmu*/, const Machine& machine) {
  return machine.tier == Tier::kDisruptive;
}

// On two threads, QEMU may run kernel code that has since been patched.
bool may_patch_the_kernel(const Pmu& pmu, const Machine& machine) {
  return may_probe(pmu, machine) && (!machine.has_models || machine.models_take_requests);
}

void add_kprobe_scenarios(const Pmu& pmu, Scenarios& all) {
  if (!may_patch_the_kernel(pmu, all.machine)) return;
  all.add(pmu, "entry-and-return",
          "open t dummy:u text_poke\nmap t pages=2\nopen a kprobe/rename/ sample_period=1 "
          "sample_type=tid+raw disabled\n"
          "open b kprobe/rename,retprobe/\nmap a pages=1\nioctl a enable\nrename\nlinger "
          "ms=40\nrename\nioctl a disable\n"
          "read a\nread b\nopen c kprobe/missing/\n",
          {"read.count-known", "probe.open"});
}

void add_uprobe_scenarios(const Pmu& pmu, Scenarios& all) {
  if (!may_probe(pmu, all.machine)) return;
  all.add(pmu, "entry-and-return",
          fmt::format("open a uprobe/plain,ref_ctr_offset={}/\nopen b uprobe/calling,retprobe/\n"
                      "call entry=nested times=3\ncall entry=escaping keep\ncall "
                      "entry=forking\nread a\nread b\nclose a\ncall\n",
                      kSemaphoreOffset),
          {"read.count-known", "probe.transparent"});
  if (!all.machine.files.contains(kCompatFile)) return;
  all.add(
      pmu, "in-a-32-bit-task",
      "spawn p process\nopen a uprobe/compat/ target=p\nopen b uprobe/compat,retprobe/ target=p\n"
      "exec p compat\nread a\nread b\n",
      {"probe.transparent"});
}

constexpr Counter kCounter{.quantity = quantity};
constexpr Sampler kSampler{};

constexpr Rule kRules[] = {
    {.id = "probe.open",
     .statement = "A kprobe or uprobe needs CAP_PERFMON, and a place that exists and may be "
                  "probed. Uprobes at one "
                  "place share one reference counter, which is aligned.",
     .exceptions = "Newer kernels ask CAP_SYS_ADMIN for a uprobe. Needs --disposable.",
     .source = "perf_kprobe_init, perf_uprobe_init, uprobe_register",
     .check = check_outcomes,
     .needs = Rule::Needs::kGuest,
     .has_consequences = true},
};

Driver probe_driver(std::string_view kind) {
  return {.kind = kind,
          .filters_by_expression = true,
          .closes_slowly = true,
          .counter = &kCounter,
          .sampler = &kSampler,
          .vet_open = vet_open,
          .menu = menu,
          .subject_weight = 1,
          .companion_weight = 0,
          .is_usable = kind == "kprobe" ? may_patch_the_kernel : may_probe,
          .embellish = embellish,
          .rules = kind == "kprobe" ? std::span<const Rule>(kRules) : std::span<const Rule>(),
          .add_scenarios = kind == "kprobe" ? add_kprobe_scenarios : add_uprobe_scenarios};
}

}  // namespace

const Driver& kprobe_driver() {
  static const Driver kDriver = probe_driver("kprobe");
  return kDriver;
}

const Driver& uprobe_driver() {
  static const Driver kDriver = probe_driver("uprobe");
  return kDriver;
}

}  // namespace pmucheck
