#include "benchmarks/mutants/hunt.h"

#include <algorithm>
#include <future>

#include "base/text.h"
#include "benchmarks/mutants/survey.h"
#include "fuzzers/search.h"
#include "validate/lane.h"

namespace pmucheck::mutants {
namespace {

using fuzz::Clock;

std::string line_of(std::string_view outcome, Seconds spent, const Reach& reach,
                    std::string_view shown = "") {
  return fmt::format("{}\t{:.1f}\t{}\t{}", outcome, spent.count(), reach.variant, printable(shown));
}

// A mutant that mends a known defect differs too.
std::optional<Difference> first_difference(const Evidence& evidence) {
  using Category = Difference::Category;
  KernelComparison comparison;
  evidence.conclude(comparison);
  std::erase_if(comparison.differences,
                [](const Difference& one) { return one.kind == Category::kFlaky; });
  if (comparison.differences.empty()) return std::nullopt;
  return std::ranges::min(comparison.differences, {}, &Difference::kind);
}

Status prepare(Trial& trial, const Draw& draw, const Mutant& mutant, const Reach& reach,
               Seconds limit) {
  const lab::Lab& lab = trial.kernels.labs[kBase];
  for (const Side side : {kBase, kPatched}) {
    trial.symbols[side] = lab::KernelSymbols(TRY(read_file(lab.symbols())));
    trial.plans[side] = TRY(draw.plan(reach.variant, side == kBase ? 0 : mutant.number));
  }
  std::set<std::string> counted;
  for (const auto& counters : trial.symbols[kPatched].counters()) counted.insert(counters.function);
  const ChangeSite& site = trial.site =
      locate_change(trial.kernels.files, {trial.kernels.files[0].after},
                    [&](const std::string& name) { return counted.contains(name); });
  trial.watch = fuzz::Watch(trial.symbols[kPatched], [&](const std::string& name) {
    return site.functions.contains(name) || site.callers.contains(name);
  });
  trial.watch_statics();
  trial.stored.own = reach.programs;
  trial.is_about_the_core = !purpose_of(*lab.architecture->find_variant(reach.variant)).empty();
  trial.wants_only_a_verdict = true;
  trial.cases = 0;
  trial.search_time = limit;
  trial.base_runs.emplace_back(Path());
  return {};
}

}  // namespace

Result<std::string> hunt(const Draw& draw, unsigned number, Seconds limit) {
  const Mutant mutant = TRY(draw.find(number));
  const Reach reach = TRY(reach_of(draw, mutant));
  if (reach.variant.empty()) return line_of("not-reached", {}, reach);
  const lab::Lab lab = TRY(lab::Lab::load(draw.lab()));
  const std::string text = TRY(read_file(Path(lab.source) / mutant.file));
  const KernelPair kernels{
      .labs = {lab, lab},
      .files = {{mutant.file, text, text, {{{mutant.line, 1}, {mutant.line, 1}}}}}};
  Trial trial{kernels};
  TRY(prepare(trial, draw, mutant, reach, limit));
  LaneResult result{TRY(ResultBuilder::open({.known = "/dev/null", .seed = 1}))};
  const Share share;
  const Clock::time_point started = Clock::now();
  auto lane = std::async(std::launch::async, [&] { return run_lane(trial, {&share, 1}, result); });
  std::optional<Difference> found;
  for (bool is_over = false; !is_over && !found && Clock::now() - started < limit;) {
    is_over = lane.wait_for(std::chrono::milliseconds(100)) == std::future_status::ready;
    found = first_difference(trial.evidence);
  }
  // What is being confirmed by then is finished, and its time shows that.
  Seconds spent = Clock::now() - started;
  trial.has_failed = true;
  const Status ran = lane.get();
  if (!found) {
    found = first_difference(trial.evidence);
    spent = Clock::now() - started;
  }
  if (!ran && !found) return ran.error();
  if (!found)
    return line_of("missed", spent, reach,
                   fmt::format("{} programs", result.builder.result.programs));
  return line_of(found->kind == Difference::Category::kRegressed ? "rule" : "difference", spent,
                 reach, found->name);
}

Result<std::string> search(const Draw& draw, unsigned number, Seconds limit, bool is_guided) {
  const Reach reach = TRY(reach_of(draw, TRY(draw.find(number))));
  if (reach.variant.empty()) return line_of("not-reached", {}, reach);
  auto target = TRY(draw.plan(reach.variant, number)).start(0);
  if (!target) return line_of("rule", {}, reach, "boot");
  Examiner examiner(std::move(*target));
  const KnownDefects known(examiner.machine());
  examiner.expect_defects(known);
  fuzz::Search search =
      TRY(fuzz::Search::start(examiner, {.subjects = subjects_on(examiner.machine()),
                                         .seed = number,
                                         .is_guided = is_guided,
                                         .rests_kcov = true,
                                         .avoided = &known}));
  const Clock::time_point started = Clock::now();
  while (Clock::now() - started < limit) {
    std::vector<fuzz::Execution> runs = TRY(search.audit());
    runs.push_back(TRY(search.advance()));
    for (const fuzz::Execution& run : runs) {
      for (const Violation& violation : run.examined.judgement.violations) {
        if (known.suspects_to_try(violation).empty() && !run.program.steps.empty())
          return line_of("rule", Clock::now() - started, reach, violation.signature());
      }
    }
  }
  return line_of("missed", limit, reach);
}

}  // namespace pmucheck::mutants
