#include "validate/race_comparison.h"

#include "examine/interrupt.h"
#include "program/admission.h"

namespace pmucheck {

Result<std::vector<Program>> search_for_races(Examiner& examiner, Side side, Evidence& evidence,
                                              const RacePlan& plan) {
  constexpr unsigned kProgramsPerSignature = 2;
  // Each costs a boot, and a kernel that reports so often has been judged.
  constexpr unsigned kMostBoots = 4;
  std::vector<Program> found;
  std::map<std::string, unsigned> sightings;
  unsigned boots = 0;
  const auto visit = [&](const Program& program, const Examined& examined) -> Result<bool> {
    evidence.note(side, examined.judgement);
    if (side == kPatched && plan.observer) plan.observer(program, examined);
    boots += examined.needs_fresh_kernel() ? 1 : 0;
    bool is_news = false;
    for (const Violation& violation : examined.judgement.violations)
      is_news |= ++sightings[violation.signature()] <= kProgramsPerSignature;
    if (is_news) found.push_back(program);
    return examined.judgement.violations.empty();
  };
  RaceSearch::Settings settings = plan.settings;
  for (const Pmu*& pmu : settings.subjects) pmu = examiner.machine().find_pmu(pmu->name);
  std::erase(settings.subjects, nullptr);
  if (settings.subjects.empty()) return found;
  SeededDice dice(settings.seed);
  RaceSearch search(examiner, std::move(settings), visit);
  if (examiner.machine().has_points) TRY(examiner.list_points({}));
  const auto started = std::chrono::steady_clock::now();
  for (uint64_t sites = 0;
       boots < kMostBoots && !was_interrupted() &&
       plan.goes_on(std::max(sites, search.runs()), std::chrono::steady_clock::now() - started);
       ++sites) {
    Program base = plan.bases.empty() || dice.chance(15) ? Program() : dice.pick(plan.bases);
    const bool is_usable = !base.steps.empty() && !obstacle_to(base, examiner.machine());
    TRY(is_usable ? search.explore([&] { return base; }) : search.explore());
  }
  return found;
}

Status compare_races(DifferentialTest& test, Evidence& evidence, const RacePlan& plan) {
  const auto found = TRY(test.side_by_side().both<std::vector<Program>>(
      [&](Side side) { return search_for_races(test.examiner(side), side, evidence, plan); }));
  for (const Side side : {kPatched, kBase}) {
    for (const Program& program : found[side]) {
      if (!was_interrupted()) TRY(test.run(program, Depth::kQuick, "a race"));
    }
  }
  return {};
}

}  // namespace pmucheck
