#include "benchmarks/mutants/survey.h"

#include <algorithm>

#include "base/text.h"
#include "examine/check_loop.h"
#include "fuzzers/search.h"
#include "lab/symbols.h"
#include "program/admission.h"
#include "validate/stored_programs.h"

namespace pmucheck::mutants {
namespace {

constexpr size_t kMostProgramsForOne = 150;
// Slow programs would leave the search no time, so they are kept only where few others reach.
constexpr size_t kMostSlowPrograms = 30;
constexpr uint64_t kSlowNs = 20'000'000;
// In place of a program's index, among the keys of a survey.
constexpr std::string_view kAtBoot = "boot ";

Result<protocol::Probes::Range> chances_in(const lab::Lab& lab) {
  constexpr uint64_t kCounters = 1024;
  const auto address =
      lab::address_in(TRY(read_file(lab.symbols())), "B", "pmucheck_mutant_chances");
  if (!address) return input_error("{} holds no mutants", lab.directory.string());
  return protocol::Probes::Range{*address, kCounters};
}

class Surveyor : public ProgramRunner {
 public:
  explicit Surveyor(Examiner& examiner) : examiner_(examiner) {}

  const Machine& machine() const override { return examiner_.machine(); }
  bool goes_on() override { return true; }
  Status run_fixed(const FixedProgram& fixed) override {
    TRY(run_with_fault(fixed.file.program));
    return {};
  }
  Status run_generated(Generated generated) override {
    return run_fixed({.file = {generated.program}});
  }
  Status finish() override { return {}; }

  Result<FaultEffect> run_with_fault(const Program& program) override {
    const Examined examined = TRY(examiner_.run(program, Depth::kQuick));
    const size_t place = found.programs.size();
    const bool is_slow = examined.transcript.extras.run_ns > kSlowNs;
    for (const uint32_t number :
         examined.transcript.extras.watched.value_or(std::vector<uint32_t>())) {
      std::vector<size_t>& places =
          found.functions[fmt::format("{}{}", program.steps.empty() ? kAtBoot : "", number)];
      // The earliest are the fixed ones. Of the later, ever fewer are kept.
      const bool is_wanted = places.size() < (is_slow ? kMostSlowPrograms : kMostProgramsForOne) &&
                             dice_.below(1 + places.size() / 25) == 0;
      if (!is_wanted || fuzz::has_upset_kernel(examined)) continue;
      places.push_back(place);
      found.programs.resize(place + 1, program);
    }
    return FaultEffect::of(examined);
  }

  fuzz::IndexedCorpus found;

 private:
  Examiner& examiner_;
  SeededDice dice_{1};
};

}  // namespace

std::vector<const Pmu*> subjects_on(const Machine& machine) {
  const std::vector<std::string> purpose =
      purpose_of(*find_architecture(machine.architecture)->find_variant(machine.variant));
  std::vector<const Pmu*> pmus = covered_pmus(machine);
  std::erase_if(pmus, [&](const Pmu* pmu) {
    return !purpose.empty() &&
           std::ranges::none_of(purpose, std::bind_front(&Pmu::answers_to, pmu));
  });
  return pmus;
}

Status survey(const Draw& draw, const std::string& variant, Seconds duration) {
  const TargetPlan plan = TRY(draw.plan(variant, 0));
  Examiner examiner(TRY(plan.start(0)));
  examiner.set_probes({.watched = {TRY(chances_in(*plan.lab))}});
  Surveyor surveyor(examiner);
  TRY(surveyor.run_with_fault({}));
  const Machine& machine = examiner.machine();
  const std::vector<const Pmu*> subjects = subjects_on(machine);
  TRY(run_check_loop({.subjects = subjects,
                      .keeps_to_subjects = true,
                      .runs_scenarios = true,
                      .runs_regressions = true,
                      .sweeps_faults = true,
                      .seed = 1,
                      .cases = ~uint64_t{0},
                      .avoided = KnownDefects(machine),
                      .sweeping_time = duration / 4,
                      .generating_time = duration / 2},
                     surveyor));
  const fuzz::Clock::time_point end = fuzz::after(duration / 4);
  for (const Program& program : TRY(load_shipped_corpus(*plan.lab->architecture)).programs) {
    if (fuzz::Clock::now() < end && opens_one_of(program, subjects, machine) &&
        !obstacle_to(program, machine))
      TRY(surveyor.run_with_fault(program));
  }
  return surveyor.found.save(draw.survey_of(variant));
}

Result<Reach> reach_of(const Draw& draw, const Mutant& mutant) {
  const Architecture& architecture = *TRY(lab::Lab::load(draw.lab())).architecture;
  const VariantChoice is_for_it = variants_for_change({mutant.file});
  Reach best;
  std::tuple<size_t, bool> best_merit;
  for (const Variant& variant : architecture.variants) {
    if (!path_exists(draw.survey_of(variant.name))) continue;
    const fuzz::IndexedCorpus found = TRY(fuzz::IndexedCorpus::load(draw.survey_of(variant.name)));
    const std::vector<size_t> places = found.entering({std::to_string(mutant.number)});
    const std::tuple merit(places.size(), is_for_it(architecture, variant));
    if ((places.empty() &&
         !found.functions.contains(fmt::format("{}{}", kAtBoot, mutant.number))) ||
        (!best.variant.empty() && merit <= best_merit))
      continue;
    best = {variant.name};
    best_merit = merit;
    for (const size_t place : places) best.programs.push_back(found.programs[place]);
  }
  return best;
}

}  // namespace pmucheck::mutants
