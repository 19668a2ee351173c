#pragma once

#include <set>

#include "machine/machine.h"
#include "program/program.h"
#include "transcript/transcript.h"

// Where a surveyed machine and a lab's models differ.
namespace pmucheck {

struct Divergence {
  // "pmu", "capability", "format", "events", "id-register", "sinks" or "scenario".
  std::string topic;
  std::string name;
  std::string surveyed;
  std::string model;

  bool operator==(const Divergence&) const = default;
};

// How one scenario went on one side.
struct ScenarioRun {
  Transcript transcript;
  bool has_trace = false;
  std::set<std::string> signatures;
};

struct ModelComparison {
  std::string lab;  // In words, with its variants and kernel.
  uint64_t scenarios = 0;
  std::vector<Divergence> divergences;
};

std::vector<Divergence> compare_machines(const Machine& surveyed, const Machine& model,
                                         const std::vector<std::string>& kinds = trace_pmu_kinds());
// The first way in which they differ, since the others may follow from it.
std::optional<Divergence> compare_scenario_runs(const std::string& scenario, const Program& program,
                                                const ScenarioRun& surveyed,
                                                const ScenarioRun& model);

std::vector<std::string> describe(const ModelComparison& comparison);
// `result` is a JSON result, whose members are kept.
std::string to_json(const ModelComparison& comparison, const std::string& result);

}  // namespace pmucheck
