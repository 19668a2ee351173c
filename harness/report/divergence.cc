#include "report/divergence.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "program/text.h"

namespace pmucheck {
namespace {

// By topic and name. A machine with unlike CPUs has several values for one.
using Traits = std::map<std::pair<std::string, std::string>, std::set<std::string>>;

std::string listed(const std::set<std::string>& values, const char* otherwise) {
  return values.empty() ? otherwise : join({values.begin(), values.end()}, ", ");
}

std::string without_number(const std::string& device) {
  return device.substr(0, device.find_last_not_of("0123456789") + 1);
}

void add_coresight(const Machine& machine, Traits& traits) {
  for (const CoreSightSource& source : machine.coresight.sources) {
    traits[{"pmu", "cs_etm/source"}].insert(without_number(source.name));
    for (const auto& [name, value] : source.id_registers)
      traits[{"id-register", "cs_etm/" + name}].insert(fmt::format("{:#x}", value));
    for (const std::string& sink : source.all_sinks()) {
      traits[{"sinks", "cs_etm"}].insert(without_number(sink));
      const auto align = machine.file(fmt::format("{}/{}/align", kCoreSightDirectory, sink));
      if (!align.empty()) traits[{"capability", "cs_etm/trbe-align"}].emplace(align);
    }
  }
}

Traits traits_of(const Machine& machine, const std::string& kind) {
  Traits traits;
  for (const Pmu& pmu : machine.pmus) {
    if (pmu.kind != kind) continue;
    for (const auto& [name, value] : pmu.caps)
      traits[{"capability", fmt::format("{}/{}", kind, name)}].insert(value);
    traits[{"capability", kind + "/nr_addr_filters"}].insert(std::to_string(pmu.address_filters));
    for (const auto& [name, format] : pmu.formats) {
      traits[{"format", fmt::format("{}/{}", kind, name)}].emplace(
          machine.file(fmt::format("{}/{}/format/{}", kPmuDirectory, pmu.name, name)));
    }
  }
  if (kind == "cs_etm") add_coresight(machine, traits);
  // The driver picks its errata by it.
  if (kind == "intel_pt")
    traits[{"id-register", "cpuid.1.eax"}].insert(fmt::format("{:#x}", machine.x86_signature));
  return traits;
}

std::string ending_of(const Transcript& transcript) {
  if (transcript.ending == Ending::kFinished) return "ran to its end";
  return (transcript.ending == Ending::kRefused ? "cannot run: " : "did not end: ") +
         transcript.reason;
}

std::string result_of(const StepResult& step) {
  return step.ran ? errno_name(step.error) : "did not run";
}

// A PMU may list hundreds, so those that only one side has make one entry.
std::vector<Divergence> compare_events(const Machine& surveyed, const Machine& model,
                                       const std::string& kind) {
  const auto events_of = [&kind](const Machine& machine) {
    std::set<std::string> events;
    for (const Pmu& pmu : machine.pmus) {
      if (pmu.kind != kind) continue;
      for (const auto& [name, terms] : pmu.events)
        events.insert(fmt::format("{} ({})", name, terms));
    }
    return events;
  };
  std::set<std::string> ours = events_of(surveyed);
  std::set<std::string> theirs = events_of(model);
  std::erase_if(ours, [&](const std::string& event) { return theirs.erase(event) != 0; });
  if (ours.empty() && theirs.empty()) return {};
  return {{"events", kind, listed(ours, "no others"), listed(theirs, "no others")}};
}

}  // namespace

std::vector<Divergence> compare_machines(const Machine& surveyed, const Machine& model,
                                         const std::vector<std::string>& kinds) {
  std::vector<Divergence> divergences;
  for (const std::string& kind : kinds) {
    const bool is_surveyed = std::ranges::count(surveyed.pmus, kind, &Pmu::kind) != 0;
    if (is_surveyed != (std::ranges::count(model.pmus, kind, &Pmu::kind) != 0)) {
      divergences.push_back(
          {"pmu", kind, is_surveyed ? "present" : "absent", is_surveyed ? "absent" : "present"});
    } else if (is_surveyed) {
      Traits ours = traits_of(surveyed, kind);
      Traits theirs = traits_of(model, kind);
      for (const auto& [key, values] : theirs) ours.try_emplace(key);
      for (const auto& [key, values] : ours) {
        if (values == theirs[key]) continue;
        divergences.push_back(
            {key.first, key.second, listed(values, "absent"), listed(theirs[key], "absent")});
      }
      std::ranges::move(compare_events(surveyed, model, kind), std::back_inserter(divergences));
    }
  }
  return divergences;
}

std::optional<Divergence> compare_scenario_runs(const std::string& scenario, const Program& program,
                                                const ScenarioRun& surveyed,
                                                const ScenarioRun& model) {
  const auto differ = [&](std::string_view what, std::string ours, std::string theirs) {
    return Divergence{"scenario", fmt::format("{}, {}", scenario, what), std::move(ours),
                      std::move(theirs)};
  };
  const Transcript& ours = surveyed.transcript;
  const Transcript& theirs = model.transcript;
  if (ours.ending != theirs.ending) return differ("ending", ending_of(ours), ending_of(theirs));
  const size_t steps = std::min({program.steps.size(), ours.steps.size(), theirs.steps.size()});
  for (size_t step = 0; step < steps; ++step) {
    if (result_of(ours.steps[step]) == result_of(theirs.steps[step])) continue;
    return differ(fmt::format("step {} ({})", step + 1, to_text(program.steps[step])),
                  result_of(ours.steps[step]), result_of(theirs.steps[step]));
  }
  if (surveyed.has_trace != model.has_trace)
    return differ("trace", surveyed.has_trace ? "some" : "none", model.has_trace ? "some" : "none");
  if (surveyed.signatures == model.signatures) return std::nullopt;
  return differ("findings", listed(surveyed.signatures, "none"), listed(model.signatures, "none"));
}

std::vector<std::string> describe(const ModelComparison& comparison) {
  std::vector<std::string> lines = {
      fmt::format("differences from the models of {}, with {} scenarios run again: {}",
                  printable(comparison.lab), comparison.scenarios, comparison.divergences.size())};
  for (const Divergence& one : comparison.divergences) {
    lines.push_back(printable(fmt::format("  {} {}: surveyed {}; model {}", one.topic, one.name,
                                          one.surveyed, one.model)));
  }
  return lines;
}

std::string to_json(const ModelComparison& comparison, const std::string& result) {
  using Json = nlohmann::ordered_json;
  Json differences = Json::array();
  for (const Divergence& one : comparison.divergences) {
    differences.push_back({{"topic", one.topic},
                           {"name", one.name},
                           {"surveyed", one.surveyed},
                           {"model", one.model}});
  }
  Json json = Json::parse(result);
  json["model"] = {
      {"lab", comparison.lab}, {"scenarios", comparison.scenarios}, {"differences", differences}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace pmucheck
