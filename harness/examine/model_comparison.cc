#include "examine/model_comparison.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "examine/check.h"
#include "examine/examiner.h"
#include "examine/interrupt.h"

namespace pmucheck {
namespace {

constexpr std::string_view kNoModel = "none";

ScenarioRun scenario_run_of(const Transcript& transcript, const Judgement& judgement) {
  ScenarioRun run{transcript, judgement.aux_head_moved};
  for (const Violation& violation : judgement.violations)
    run.signatures.insert(violation.signature());
  return run;
}

// PMUs that are compared with one variant, since a chip has them together.
struct Part {
  std::vector<std::string> kinds;
  std::string purpose;  // Of the variants that may have them, beside the usual ones.
  std::optional<size_t> nearest;
  std::vector<Divergence> divergences;

  bool has_its_match() const { return nearest && divergences.empty(); }
};

// The others, such as x86's msr, are there on any virtual machine.
bool counts_for_a_device(const Pmu& pmu) {
  return pmu.is_system && !pmu.cpus.empty();
}

std::vector<Part> parts_of(const Machine& machine) {
  std::set<std::string> core;
  std::set<std::string> system;
  for (const Pmu& pmu : machine.pmus) {
    if (pmu.is_in_core()) core.insert(pmu.kind);
    if (counts_for_a_device(pmu)) system.insert(pmu.kind);
  }
  std::vector<Part> parts;
  if (std::ranges::any_of(machine.pmus, &Pmu::is_trace)) parts.push_back({trace_pmu_kinds()});
  if (!core.empty()) parts.push_back({{core.begin(), core.end()}, "core"});
  if (!system.empty()) parts.push_back({{system.begin(), system.end()}, std::string(kSystemKind)});
  return parts;
}

// To lack a PMU is worse than to differ in any number of its files.
std::pair<size_t, size_t> distance_of(const std::vector<Divergence>& divergences) {
  return {std::ranges::count(divergences, "pmu", &Divergence::topic), divergences.size()};
}

Status find_nearest_variants(const TargetPlan& plan, const Machine& surveyed,
                             std::vector<Part>& parts) {
  for (size_t boot = 0; boot < plan.boots(); ++boot) {
    const Guest& guest = plan.guests[boot];
    const std::vector<std::string> purpose =
        purpose_of(*guest.architecture->find_variant(guest.variant));
    std::unique_ptr<Target> model;
    for (Part& part : parts) {
      if (part.has_its_match() ||
          (!purpose.empty() && std::ranges::count(purpose, part.purpose) == 0))
        continue;
      logging::progress("looking at the variant " + guest.variant);
      if (!model) model = TRY(plan.start(boot));
      std::vector<Divergence> found = compare_machines(surveyed, model->machine(), part.kinds);
      if (part.nearest && distance_of(found) >= distance_of(part.divergences)) continue;
      part.nearest = boot;
      part.divergences = std::move(found);
    }
  }
  return {};
}

Status compare_scenarios(const Survey& survey, const Part& part, Examiner& model,
                         ModelComparison& comparison) {
  for (const auto& [name, recording] : survey.recordings) {
    const std::string kind(cut(name, '.').first);
    if (!name.starts_with(kind + ".scenario.") || std::ranges::count(part.kinds, kind) == 0 ||
        model.machine().find_pmu(kind) == nullptr)
      continue;
    logging::progress("on the model: " + printable(name));
    const auto& [machine, program, transcript] = recording;
    const Examined modelled = TRY(model.run(program, Depth::kThorough));
    const auto divergence = compare_scenario_runs(
        name, program, scenario_run_of(transcript, judge(Machine(machine), program, transcript)),
        scenario_run_of(modelled.transcript, modelled.judgement));
    if (divergence) comparison.divergences.push_back(*divergence);
    ++comparison.scenarios;
  }
  return {};
}

Result<ModelComparison> compare(const Survey& survey, const std::string& lab) {
  const Machine surveyed(survey.machine);
  const Architecture* architecture = find_architecture(lab);
  if (architecture == nullptr) architecture = TRY(lab::Lab::load(lab)).architecture;
  if (architecture->name != surveyed.architecture) {
    return input_error("--model: {} is an {} lab, but the surveyed machine is {}", lab,
                       architecture->name, excerpt(surveyed.architecture));
  }
  const TargetPlan plan =
      TRY(TargetPlan::make({.lab = lab, .free_running = true}, 0, all_variants()));
  std::vector<Part> parts = parts_of(surveyed);
  // A lab that was asked for says what the machine lacks.
  if (parts.empty()) parts.push_back({trace_pmu_kinds()});
  TRY(find_nearest_variants(plan, surveyed, parts));
  ModelComparison comparison;
  std::vector<std::string> variants;
  std::string kernel;
  for (const Part& part : parts) {
    Examiner model(TRY(plan.start(part.nearest.value_or(0))));
    kernel = model.machine().kernel;
    variants.push_back(fmt::format("variant {} for {} PMUs", model.machine().variant,
                                   part.purpose.empty() ? "trace" : part.purpose));
    std::ranges::copy(part.divergences, std::back_inserter(comparison.divergences));
    TRY(compare_scenarios(survey, part, model, comparison));
  }
  comparison.lab = fmt::format("{}, {}, Linux {}", plan.label, join(variants, ", "), kernel);
  return comparison;
}

// Why not to use the lab of the machine's own architecture unasked.
std::optional<std::string> case_against_default(const Machine& machine) {
  if (parts_of(machine).empty()) return "the machine has no trace, core or system PMU";
  if (find_architecture(machine.architecture) == nullptr) return "no lab is like the machine";
  if (!can_build_labs()) return "this build has no lab; run 'pmucheck review' where there is one";
  return std::nullopt;
}

}  // namespace

Status check_model_option(const std::string& lab) {
  if (lab.empty() || lab == kNoModel || find_architecture(lab) != nullptr) return {};
  const auto loaded = lab::Lab::load(lab);
  return loaded ? Status() : input_error("--model: {}", loaded.error().message);
}

Result<std::optional<ModelComparison>> compare_with_model(const Survey& survey,
                                                          const std::string& lab) {
  using Answer = std::optional<ModelComparison>;
  if (lab == kNoModel || was_interrupted()) return Answer();
  if (!lab.empty()) return Answer(TRY(compare(survey, lab)));
  std::optional<std::string> obstacle = case_against_default(Machine(survey.machine));
  if (!obstacle) {
    auto comparison = compare(survey, survey.machine.architecture);
    if (comparison) return Answer(std::move(*comparison));
    obstacle = comparison.error().message;
  }
  logging::info("not compared with the models: {}", *obstacle);
  return Answer();
}

}  // namespace pmucheck
