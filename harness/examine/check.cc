#include "examine/check.h"

#include <algorithm>

#include "base/text.h"
#include "examine/checker.h"
#include "examine/interrupt.h"
#include "examine/jobs.h"
#include "lab/places.h"
#include "lab/symbols.h"
#include "report/advice.h"

namespace pmucheck {
namespace {

// A shorter run was asked to be short.
constexpr uint64_t kCasesWorthASweep = 500;
// Races get this share of a whole check, and this much more when they are asked for alone.
constexpr uint64_t kCasesPerRaceRun = 3;
constexpr uint64_t kRaceRunsPerCase = 3;

// What is asked of one boot: a minor variant keeps to its purpose, and none has another's core.
std::vector<std::string> pmus_asked_of(const CheckSettings& settings, const TargetPlan& targets,
                                       size_t boot) {
  std::vector<std::string> names = settings.pmus;
  if (!targets.lab) return names;
  const Variant& variant = *targets.lab->architecture->find_variant(targets.guests[boot].variant);
  if (names.empty() && (targets.is_minor(boot) || variant.is_system())) return purpose_of(variant);
  const auto has = [](const Guest& guest, const std::string& name) {
    return std::ranges::count(guest.architecture->find_variant(guest.variant)->core_pmus, name) !=
           0;
  };
  std::erase_if(names, [&](const std::string& name) {
    return !has(targets.guests[boot], name) &&
           std::ranges::any_of(targets.guests,
                               [&](const Guest& other) { return has(other, name); });
  });
  return names;
}

uint64_t usual_cases_for(const CheckSettings& settings, const TargetPlan& targets, size_t boots,
                         size_t minor_boots) {
  constexpr uint64_t kLeastForABoot = kDefaultCases / 4;
  const uint64_t for_minor = minor_boots * kDefaultCases / 2 / kMinorSharesInOne;
  return (settings.pmus.empty() ? kDefaultCases + for_minor
                                : std::max(kDefaultCases, boots * kLeastForABoot)) /
         (targets.guests.empty() ? 1 : targets.guests[0].architecture->slowness);
}

Status report_what_is_missing(const std::vector<std::string>& pmus, const Machine& machine,
                              ResultBuilder& builder) {
  TRY(builder.look_for_pmus(machine, pmus.empty() ? covered_pmu_kinds() : pmus));
  TRY(require_modelled_pmus(machine));
  for (const Advice& advice : explain_restrictions(machine))
    builder.add_case({advice.subject, CaseStatus::kSkip, advice.reason + "; " + advice.remedy});
  return {};
}

Status check_functions(const std::vector<std::string>& functions, const TargetPlan& targets) {
  if (functions.empty()) return {};
  if (!targets.lab || targets.guests.front().free_running)
    return input_error("--around needs an obedient lab, since only that has points");
  const lab::KernelSymbols symbols(TRY(read_file(targets.lab->symbols())));
  for (const std::string& function : functions) {
    if (!symbols.has(function))
      return input_error(
          "--around: the kernel has no function {}; if it was inlined, name a caller",
          excerpt(function));
  }
  return {};
}

// All but how long it may take.
BootPlan plan_boot(const CheckSettings& settings, const std::vector<std::string>& pmus,
                   const Machine& machine, const Share& share) {
  const auto wants = [&](std::string_view source) {
    return settings.only.empty() || settings.only == source;
  };
  BootPlan plan{
      .keeps_to_subjects = !pmus.empty(),
      .runs_scenarios = wants("scenarios") && share.part == 0,
      .runs_regressions = wants("corpus") && share.part == 0,
      .is_later_variant = share.boot != 0,
      .first_case = share.first_case,
      .cases = wants("generated") ? share.cases : 0,
      // Unless asked for more, a check keeps within kselftest's time limit.
      .most_moves = settings.cases || !settings.duration.empty() ? kManyMoves : kFewMoves};
  if (settings.only.empty()) plan.race_runs = share.cases / kCasesPerRaceRun;
  if (settings.only == "races")
    plan.race_runs = settings.cases ? share.cases : share.cases * kRaceRunsPerCase;
  plan.raced_functions = {settings.around.begin(), settings.around.end()};
  plan.sweeps_faults = share.part + 1 == share.parts && wants("generated") &&
                       (!settings.cases || plan.cases >= kCasesWorthASweep / share.parts);
  for (const Pmu* pmu : covered_pmus(machine)) {
    const auto names_it = [pmu](const std::string& name) { return pmu->answers_to(name); };
    if (machine.open_errno == 0 && (pmus.empty() || std::ranges::any_of(pmus, names_it)))
      plan.subjects.push_back(pmu);
  }
  return plan;
}

// What one of several workers has found.
struct CheckWorker {
  ResultBuilder builder;
  Snapshot machine;
  std::vector<lab::GcovFiles> gcov;

  Status run(const CheckSettings& settings, const TargetPlan& targets, const Share& share,
             Seconds duration, std::atomic<bool>& is_over) {
    Checker checker(TRY(targets.start(share.boot)), builder);
    checker.end_with(is_over, settings.fail_fast);
    machine = checker.machine();
    const std::vector<std::string> pmus = pmus_asked_of(settings, targets, share.boot);
    TRY(report_what_is_missing(pmus, checker.machine(), builder));
    BootPlan plan = plan_boot(settings, pmus, checker.machine(), share);
    plan.seed = builder.result.seed;
    plan.avoided = builder.known().defects();
    plan.duration = duration;
    if (settings.only.empty() && duration != Seconds::max()) plan.racing_time = duration / 4;
    if (settings.only == "races" && checker.machine().tier != Tier::kDisruptive)
      builder.add_case({"races", CaseStatus::kSkip, "a race needs --disposable, or a lab"});
    if (settings.counts_lines()) checker.examiner().keep_gcov();
    TRY(run_check_loop(plan, checker));
    if (settings.counts_lines())
      std::ranges::move(TRY(checker.examiner().take_gcov()), std::back_inserter(gcov));
    if (!checker.goes_on()) is_over = true;
    return {};
  }
};

}  // namespace

Result<Checked> check(const CheckSettings& settings, size_t most_boots) {
  ResultBuilder builder = TRY(ResultBuilder::open(settings));
  TRY(check_jobs(settings.jobs, !settings.target.lab.empty() || !settings.target.kernel.empty()));
  std::optional<Seconds> duration;
  if (!settings.duration.empty()) duration = TRY(parse_duration("--for", settings.duration));
  const bool is_for_own_driver = settings.pmus.empty() && settings.target.brings_a_driver();
  const TargetPlan targets = TRY(TargetPlan::make(
      settings.target, builder.result.seed,
      variants_with(is_for_own_driver ? std::vector{std::string(kSystemKind)} : settings.pmus,
                    builder.result.seed)));
  TRY(check_functions(settings.around, targets));
  const size_t boots = std::min(targets.boots(), most_boots);
  const size_t minor_boots =
      settings.pmus.empty() && boots == targets.boots() ? targets.minor_boots() : 0;
  const uint64_t usual_cases = usual_cases_for(settings, targets, boots, minor_boots);
  const auto hands =
      deal_shares(boots, settings.cases.value_or(duration ? uint64_t{1} << 56 : usual_cases),
                  guests_at_once(settings.jobs, targets), minor_boots);
  builder.aim_at(targets);
  std::vector<CheckWorker> workers(hands.size(), {builder});
  std::atomic<bool> is_over = false;
  const InterruptGuard guard;
  const auto work = [&](size_t index) -> Status {
    const Seconds each = duration ? *duration / hands[index].size() : Seconds::max();
    for (const Share& share : hands[index]) {
      if (!is_over) TRY(workers[index].run(settings, targets, share, each, is_over));
    }
    return {};
  };
  TRY(run_at_once(hands.size(), work, [&] { is_over = true; }));

  CheckWorker& all = workers.front();
  for (CheckWorker& worker : std::span(workers).subspan(1)) {
    all.builder.absorb(worker.builder);
    std::ranges::move(worker.gcov, std::back_inserter(all.gcov));
  }
  if (all.builder.result.programs == 0)
    TRY(all.builder.require_pmus_met(settings.pmus, all.machine));
  if (!settings.coverage.empty())
    TRY(write_file(settings.coverage, to_lcov(TRY(count_lines(*targets.lab, all.gcov)))));
  if (was_interrupted()) all.builder.add_case({"the-rest", CaseStatus::kSkip, "interrupted"});
  return Checked{all.builder.finish(all.builder.result.generated_programs >= usual_cases),
                 std::move(all.machine), std::move(all.gcov)};
}

bool can_build_labs() {
  return path_exists(lab::data_directory() / "harness/lab/models");
}

}  // namespace pmucheck
