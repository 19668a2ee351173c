#include "properties/scenario.h"

#include <stdexcept>

#include "program/text.h"
#include "properties/tracer.h"

namespace pmucheck {

Program parse_own_program(const std::string& steps, std::string_view name) {
  auto program = parse_program(fmt::format("{} {}\n{}", kProgramHeader, kProgramVersion, steps),
                               std::string(name));
  if (!program) throw std::logic_error(program.error().message);
  return std::move(*program);
}

void Scenarios::add(const Pmu& pmu, const std::string& name, const std::string& steps,
                    Shows shows) {
  // A second PMU of one kind is told apart by its name.
  const bool is_first = machine.find_pmu(pmu.kind) == &pmu;
  list.push_back({is_first ? name : name + "-" + pmu.name, pmu.kind, parse_own_program(steps, name),
                  std::move(shows)});
}

void Scenarios::add_simple(const Pmu& pmu, const std::string& name, const std::string& event,
                           Shows shows) {
  add(pmu, name,
      set_up("a", event) + fmt::format("ioctl a enable on={}\n", some_cpus(pmu).back()) +
          work(pmu) + "ioctl a disable\ndrain a\n",
      std::move(shows));
}

std::string Scenarios::event(const Pmu& pmu, std::string_view terms, std::string_view modifier) {
  return fmt::format("{}/{}/{}", pmu.name, terms, modifier);
}

std::string Scenarios::set_up(std::string_view name, std::string_view event, bool snapshot) const {
  constexpr uint64_t kAreaBytes = 256 << 10;
  return fmt::format("open {0} {1} disabled\nmap {0} pages=4\nmap-aux {0} pages={2}{3}\n", name,
                     event, std::max<uint64_t>(kAreaBytes / machine.page_size, 4),
                     snapshot ? " readonly" : "");
}

uint64_t Scenarios::loops(const Pmu& pmu) {
  return find_tracer(pmu.kind)->traits().ample_loops;
}

std::string Scenarios::work(const Pmu& pmu, std::string_view options) {
  return fmt::format("work loops={} {}\n", loops(pmu), options);
}

std::vector<unsigned> Scenarios::some_cpus(const Pmu& pmu) const {
  const std::vector<unsigned> cpus = machine.cpus_for(pmu);
  // On a high CPU, CoreSight may have no trace id left.
  constexpr size_t kLatest = 63;
  return cpus.size() > 2 ? std::vector{cpus.front(), cpus[std::min(cpus.size() - 1, kLatest)]}
                         : cpus;
}

std::vector<Scenario> scenarios_for(const Machine& machine) {
  Scenarios scenarios(machine);
  for (const Driver* driver : drivers()) {
    for (const Pmu& pmu : machine.pmus) {
      if (find_driver(pmu) != driver || machine.cpus_for(pmu).empty()) continue;
      if (driver->tracer != nullptr) add_trace_scenarios(pmu, scenarios);
      if (driver->add_scenarios != nullptr) driver->add_scenarios(pmu, scenarios);
    }
  }
  return std::move(scenarios.list);
}

}  // namespace pmucheck
