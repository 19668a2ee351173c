#include "properties/generators/faults.h"

#include <algorithm>

#include "properties/operations/open_choices.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

// Sets an event up with as many allocations as it can have, and uses it.
Program life_of(const EventName& event, const Pmu& pmu, const Machine& machine, Dice& dice) {
  const Driver& driver = *find_driver(pmu);
  const Tracer* tracer = driver.tracer;
  const unsigned cpu = dice.pick(machine.cpus_for(pmu));
  op::Open open{.name = "a", .event = event};
  open.attr = {.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
               .disabled = 1,
               .exclude_kernel = 1,
               .exclude_hv = 1};
  if (tracer == nullptr) open.attr.sample_type = PERF_SAMPLE_CALLCHAIN;
  if (driver.fit != nullptr) driver.fit(open.attr);
  if (dice.chance(50)) open.cpu = cpu;

  Draft draft(machine);
  draft.add({.operation = open, .on = cpu});
  draft.add(op::Map{.event = "a", .pages = 2});
  if (tracer != nullptr)
    draft.add(op::MapAux{.event = "a", .pages = 4, .readonly = dice.chance(30)});
  if (pmu.address_filters != 0) draft.add(op::SetFilter{.event = "a", .filter = "filter {work}"});
  draft.add(op::Enable{.event = "a"});
  draft.add(op::Work{.loops = tracer != nullptr ? tracer->traits().ample_loops : kDefaultLoops});
  draft.add(op::Disable{"a"});
  draft.add(op::Drain{"a"});
  draft.add(op::Read{"a"});
  return draft.program;
}

// Precise samples and call stacks each have buffers of their own.
Program sampling_of(const Pmu& pmu, const Machine& machine) {
  Draft draft(machine);
  const Attr attr{.sample_period = kSafeCorePeriod,
                  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK,
                  .exclude_kernel = 1,
                  .precise_ip = 1,
                  .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK};
  draft.add({.operation = op::Open{.name = "a", .event = {pmu.name, {{"cycles"}}}, .attr = attr},
             .on = machine.cpus_for(pmu).front()});
  draft.add(op::Map{.event = "a", .pages = 2});
  draft.add(op::Work{.loops = kSafeCorePeriod});
  return draft.program;
}

// A fork copies each member of an inherited group.
Program inheritance_of(const EventName& event, const Pmu& pmu, const Machine& machine) {
  Draft draft(machine);
  const Attr attr{
      .read_format = PERF_FORMAT_GROUP, .inherit = 1, .exclude_kernel = 1, .exclude_hv = 1};
  const unsigned cpu = machine.cpus_for(pmu).front();
  draft.add(op::Open{.name = "a", .event = event, .attr = attr, .cpu = cpu});
  draft.add(
      op::Open{.name = "b", .event = {"", {{"dummy"}}}, .attr = attr, .group = "a", .cpu = cpu});
  draft.add(op::Spawn{.name = "t"});
  draft.add(op::Read{.event = "a"});
  return draft.program;
}

// Takes the driver away and brings it back, in each way that there is.
std::vector<Program> renewals_of(const std::string& name, const Step& open,
                                 const Machine& machine) {
  const std::string module = owner_of(name, machine).module;
  const std::pair<Step, Step> ways[] = {{{op::Unbind{name}}, {op::Bind{name}}},
                                        {{op::Unload{module}}, {op::Load{module}}}};
  std::vector<Program> programs;
  for (const auto& [away, back] : ways) {
    if (machine.emulated && away.operation.lack(machine).empty())
      programs.push_back({{away, back, away, back, open}});
  }
  return programs;
}

// One device for each driver. CoreSight's probes are long, so a few are drawn beside the favoured.
void add_probe_sites(const Pmu& pmu, const Step& open, const Machine& machine,
                     const std::vector<std::string>& favoured, std::set<std::string>& drivers,
                     Dice& dice, std::vector<FaultSite>& sites) {
  std::vector<std::string> names = {pmu.name};
  if (const auto others = machine.children(kCoreSightDirectory);
      !pmu.sinks.empty() && !others.empty()) {
    names = favoured;
    if (machine.coresight.has_helpers())
      names.insert(names.end(), {dice.pick(others), dice.pick(others)});
  }
  for (const std::string& name : names) {
    const Device* device = machine.find_device(name);
    if (!drivers
             .insert(device != nullptr ? device->bus + device->driver
                                       : owner_of(name, machine).module)
             .second)
      continue;
    for (Program& program : renewals_of(name, open, machine))
      sites.push_back({std::move(program), 1});
  }
}

// Its second step starts the session.
Program session_into(const std::string& sink, const std::string& source, const Machine& machine) {
  Draft draft(machine);
  draft.add(op::Store{coresight_attribute(sink, "enable_sink"), "1"});
  draft.add(op::Store{coresight_attribute(source, "enable_source"), "1"});
  draft.add(op::Store{coresight_attribute(source, "enable_source"), "0"});
  draft.add(op::Dump{sink});
  return draft.program;
}

void add_session_sites(const Machine& machine, Dice& dice, std::vector<FaultSite>& sites) {
  std::vector<std::string> sources;
  for (const auto& [name, device] : machine.coresight.devices) {
    if (device.is_source) sources.push_back(name);
  }
  for (const auto& [name, device] : machine.coresight.devices) {
    if (has_memory(name)) sites.push_back({session_into(name, dice.pick(sources), machine), 1});
  }
}

template <typename... Calls>
void add_sites(const Program& program, std::vector<FaultSite>& sites) {
  for (size_t step = 0; step < program.steps.size(); ++step) {
    if (program.steps[step].is<Calls...>()) sites.push_back({program, step});
  }
}

}  // namespace

Program FaultSite::failing(uint64_t nth) const {
  Program faulty = program;
  std::vector<Step> attempt = {program.steps[step]};
  attempt[0].fail_nth = nth;
  if (const Syntax& syntax = attempt[0].syntax(); syntax.defines()) {
    syntax.subject()->text(attempt[0]) = "first";
    if (attempt[0].is<op::Open>()) attempt.push_back({op::Close{"first"}});
  } else {
    faulty.steps[step].retry = true;
  }
  faulty.steps.insert(faulty.steps.begin() + static_cast<ptrdiff_t>(step), attempt.begin(),
                      attempt.end());
  return faulty;
}

std::vector<FaultSite> choose_fault_sites(const Machine& machine,
                                          const std::vector<const Pmu*>& subjects,
                                          const std::vector<std::string>& favoured, Dice& dice) {
  std::vector<FaultSite> sites;
  if (machine.tier != Tier::kDisruptive) return sites;
  std::set<std::string> drivers;
  std::set<std::string> system_kinds;
  for (const Pmu* pmu : subjects) {
    if (pmu->is_system && !system_kinds.insert(pmu->kind).second) continue;
    const Step open = valid_open(Draft(machine), *pmu, dice);
    const EventName& event = open.get<op::Open>().event;
    if (pmu->is_system ||
        (!pmu->sinks.empty() && (machine.coresight.has_helpers() || !favoured.empty())))
      add_probe_sites(*pmu, open, machine, favoured, drivers, dice, sites);
    if (pmu->is_system) {
      sites.push_back({{{open}}, 0});
      continue;
    }
    add_sites<op::Open, op::Map, op::MapAux, op::SetFilter>(life_of(event, *pmu, machine, dice),
                                                            sites);
    const Driver& driver = *find_driver(*pmu);
    if (driver.branch_recorder != nullptr) add_sites<op::Open>(sampling_of(*pmu, machine), sites);
    if (!driver.closes_slowly) add_sites<op::Spawn>(inheritance_of(event, *pmu, machine), sites);
    if (pmu->kind == "cs_etm" && machine.coresight.has_helpers() && !machine.attributes.empty())
      add_session_sites(machine, dice, sites);
    for (const Terms& target : driver.menu(*pmu, machine).targets)
      add_sites<op::MapAux>(life_of({pmu->name, target}, *pmu, machine, dice), sites);
  }
  return sites;
}

}  // namespace pmucheck
