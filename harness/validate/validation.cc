#include "validate/validation.h"

#include <algorithm>
#include <random>

#include "base/log.h"
#include "examine/check.h"
#include "examine/interrupt.h"
#include "lab/uapi.h"
#include "validate/debug_pass.h"
#include "validate/lane.h"
#include "validate/new_pmus.h"

namespace pmucheck {
namespace {

// Locks are only seen to be taken in two orders if the code that did not change runs too.
std::vector<Program> programs_to_debug(Entrants entrants, std::span<const Program> others,
                                       uint64_t seed) {
  constexpr size_t kEntrantsPerOther = 3;
  std::ranges::shuffle(entrants.others, std::mt19937_64(seed));
  std::vector<Program> programs = std::move(entrants.pioneers);
  for (size_t index = 0; index < entrants.others.size(); ++index) {
    if (index % kEntrantsPerOther == 0 && !others.empty()) {
      programs.push_back(others.front());
      others = others.subspan(1);
    }
    programs.push_back(std::move(entrants.others[index]));
  }
  programs.insert(programs.end(), others.begin(), others.end());
  return programs;
}

class Validation {
 public:
  Validation(const ValidateSettings& settings, KernelPair& kernels, const ResultBuilder& builder)
      : settings_(settings), kernels_(kernels), trial_{kernels}, all_{builder} {}

  Result<Validated> run(const std::vector<fuzz::IndexedCorpus>& own) {
    TRY(prepare(own));
    const InterruptGuard guard;
    TRY(run_lanes());
    for (const RunCache& cache : trial_.base_runs) {
      if (const Status saved = cache.save(); !saved) logging::info("{}", saved.error().message);
    }
    TRY(check_new_pmus(kernels_.labs[kPatched], settings_.cases));
    comparison_.lines = changed_lines();
    comparison_.reached = std::ranges::any_of(comparison_.lines, &ChangedLine::was_reached);
    describe_lanes();
    if (settings_.change.profile.empty() && !was_interrupted() &&
        !trial_.evidence.has_regressed() && !all_.entrants.empty())
      TRY(check_memory_and_locks());
    TRY(debug_new_pmus());
    conclude();
    return Validated{std::move(comparison_), all_.builder.finish(false)};
  }

 private:
  uint64_t seed() const { return all_.builder.result.seed; }

  Result<TargetPlan> plan_for(const lab::Lab& lab) const {
    TargetOptions target = settings_.target;
    target.lab = lab.directory;
    return TargetPlan::make(target, seed(), variants_for_change(changed_paths()));
  }

  std::vector<std::string> changed_paths() const {
    std::vector<std::string> paths;
    for (const lab::FileChange& file : kernels_.files) {
      if (!file.path.starts_with("Documentation/") && file.path != "MAINTAINERS")
        paths.push_back(file.path);
    }
    return paths;
  }

  std::vector<ChangedLine> changed_lines() const {
    return trace_changes(kernels_.files, kernels_.trees[kBase], kernels_.trees[kPatched]);
  }

  Status prepare(const std::vector<fuzz::IndexedCorpus>& own) {
    for (const Side side : {kBase, kPatched}) {
      trial_.symbols[side] = lab::KernelSymbols(TRY(read_file(kernels_.labs[side].symbols())));
      trial_.plans[side] = TRY(plan_for(kernels_.labs[side]));
    }
    all_.builder.aim_at(trial_.plans[kPatched]);
    trial_.is_about_the_core =
        only_drive_the_core(*kernels_.labs[kBase].architecture, changed_paths());
    locate();
    trial_.watch_statics();
    trial_.stored = StoredPrograms::sort(
        own, TRY(load_shipped_corpus(*kernels_.labs[kBase].architecture)), trial_.site.functions);
    trial_.counts_the_base = std::ranges::any_of(changed_lines(), &ChangedLine::is_removed);
    trial_.cases = settings_.cases;
    trial_.search_time = TRY(parse_duration("--for", settings_.duration));
    trial_.racing_time = trial_.search_time * (trial_.site.concerns_concurrency ? 3 : 0.5);
    for (const Guest& guest : trial_.plans[kBase].guests)
      trial_.base_runs.emplace_back(TRY(RunCache::file_for(kernels_.labs[kBase], guest)));
    return {};
  }

  void locate() {
    const CoveredTree& tree = kernels_.trees[kPatched];
    std::vector<std::string> sources;
    for (const std::string& file : lab::counted_files(kernels_.labs[kPatched]))
      sources.push_back(lab::text_of(tree.source, tree.changes, file));
    std::set<std::string> counted;
    for (const auto& counters : trial_.symbols[kPatched].counters())
      counted.insert(counters.function);
    const auto has_counters = [&](const std::string& name) { return counted.contains(name); };
    const ChangeSite& site = trial_.site = locate_change(kernels_.files, sources, has_counters);
    trial_.raced_functions = locate_change(kernels_.files, sources, [&](const std::string& name) {
                               return trial_.symbols[kPatched].has(name);
                             }).functions;
    // Otherwise no program could be seen to enter, and all must be taken to.
    if (std::ranges::none_of(site.functions, has_counters)) return;
    trial_.watch = fuzz::Watch(trial_.symbols[kPatched], [&](const std::string& name) {
      return site.functions.contains(name) || site.callers.contains(name);
    });
  }

  size_t jobs() const { return guests_at_once(settings_.jobs, trial_.plans[kBase]); }

  Status run_lanes() {
    const size_t boots = trial_.plans[kBase].boots();
    const uint64_t cases = settings_.cases.value_or(kDefaultCases * std::max<size_t>(boots, 2) / 2 /
                                                    kernels_.labs[kBase].architecture->slowness);
    const auto hands = deal_shares(boots, cases, jobs());
    std::vector<LaneResult> lanes(hands.size(), all_);
    TRY(run_at_once(
        hands.size(), [&](size_t index) { return run_lane(trial_, hands[index], lanes[index]); },
        [this] { trial_.has_failed = true; }));
    all_.builder = lanes.front().builder;
    for (LaneResult& lane : lanes) {
      if (&lane != &lanes.front()) all_.builder.absorb(lane.builder);
      for (const Side side : {kBase, kPatched})
        lab::add_up(kernels_.trees[side].coverage, lane.coverage[side]);
      for (auto& [boot, entrants] : lane.entrants) {
        std::ranges::move(entrants.pioneers, std::back_inserter(all_.entrants[boot].pioneers));
        std::ranges::move(entrants.others, std::back_inserter(all_.entrants[boot].others));
        if (!entrants.subjects.empty()) all_.entrants[boot].subjects = entrants.subjects;
      }
      all_.searched += lane.searched;
      all_.raced += lane.raced;
      all_.runs_from_cache += lane.runs_from_cache;
      all_.entered += lane.entered;
      all_.own_that_ran.merge(lane.own_that_ran);
      all_.a_guest_died |= lane.a_guest_died;
    }
    return {};
  }

  Status check_new_pmus(const lab::Lab& lab, std::optional<uint64_t> cases) {
    CheckSettings settings{{.rules = settings_.rules, .seed = seed()}};
    settings.target = settings_.target;
    settings.target.lab = lab.directory;
    settings.pmus = trial_.evidence.new_pmus();
    settings.cases = cases;
    settings.jobs = settings_.jobs;
    const bool is_debug_pass = lab.directory != kernels_.labs[kPatched].directory;
    settings.keeps_gcov = !is_debug_pass;
    if (settings.pmus.empty() || was_interrupted()) return {};
    const Checked checked = TRY(check(settings));
    remark(
        fmt::format("{} programs ran on {}, which only the patched kernel has, in the {} profile",
                    checked.result.programs, printable(join(settings.pmus, ", ")), lab.profile));
    for (const Finding& finding : checked.result.findings) {
      const auto start_base = [&]() -> Result<std::unique_ptr<Target>> {
        TargetOptions target = settings_.target;
        target.lab = (is_debug_pass ? *TRY(debug_plan(kBase)).lab : kernels_.labs[kBase]).directory;
        target.variant = finding.variant;
        return TRY(TargetPlan::make(target, seed())).start(0);
      };
      if (!finding.known) TRY(weigh_finding_on_new_pmu(finding, start_base, trial_.evidence));
    }
    const std::vector<std::string> paths = changed_paths();
    if (settings.keeps_gcov)
      lab::add_up(kernels_.trees[kPatched].coverage,
                  TRY(lab::count_lines(lab, checked.gcov, {paths.begin(), paths.end()})));
    return {};
  }

  Status debug_new_pmus() {
    constexpr uint64_t kDebugCases = 100;
    if (!settings_.change.profile.empty() || trial_.evidence.has_regressed() ||
        trial_.evidence.new_pmus().empty() || was_interrupted())
      return {};
    return check_new_pmus(*TRY(debug_plan(kPatched)).lab, kDebugCases);
  }

  void remark(std::string text) { comparison_.remarks.push_back(std::move(text)); }

  void describe_lanes() {
    remark(fmt::format(
        "{} programs were compared, {} of them from the search, seed {}; hardware PMUs are models",
        all_.builder.result.programs, all_.searched, seed()));
    if (all_.raced != 0)
      remark(fmt::format("{} of them were races or injected interrupts", all_.raced));
    if (all_.entered != 0)
      remark(fmt::format("{} of them entered a changed function", all_.entered));
    if (all_.runs_from_cache != 0)
      remark(fmt::format("{} of the base kernel's runs came from the cache", all_.runs_from_cache));
    if (comparison_.lines.empty()) remark("the patch changes no code");
    for (const lab::FileChange& file : kernels_.files) {
      const auto unknown = lab::unknown_in_uapi(file.path == lab::kUapiHeader ? file.after : "");
      if (!unknown.empty()) remark(fmt::format("no program can use {}", join(unknown, ", ")));
    }
    if (all_.a_guest_died &&
        !std::ranges::all_of(comparison_.lines, &ChangedLine::was_fully_reached))
      remark("a guest died and took its line counts with it, so more changed lines may have run");
    if (trial_.evidence.has_regressed()) {
      remark(fmt::format(
          "the run ended soon after the first regression; 'pmucheck check --lab {}' looks further",
          kernels_.labs[kPatched].directory.string()));
    } else if (const size_t left = trial_.stored.own.size() - all_.own_that_ran.size(); left != 0) {
      remark(
          fmt::format("{} of the {} programs of --corpus did not run; 'pmucheck replay' says why",
                      left, trial_.stored.own.size()));
    }
  }

  // Built when first asked for, since the base's is seldom needed.
  Result<TargetPlan> debug_plan(Side side) {
    const std::scoped_lock held(debug_mutex_);
    if (debug_plans_[side]) return *debug_plans_[side];
    TargetPlan plan = TRY(plan_for(TRY(build_debug_lab(settings_.change, kernels_, side))));
    for (Guest& guest : plan.guests) guest.looks_for_lost_memory = false;
    return *(debug_plans_[side] = std::move(plan));
  }

  Status check_memory_and_locks() {
    constexpr Seconds kDebugTime(8);
    if (const auto patched = debug_plan(kPatched); !patched) {
      if (patched.error().blame == Error::Blame::kTool || debug_plan(kBase)) return patched.error();
      comparison_.lacks_a_check = true;
      remark(
          "memory and locks were not checked, since not even the base builds with --profile debug");
      return {};
    }
    const auto hands = deal_shares(trial_.plans[kBase].boots(), 0, jobs());
    std::atomic<uint64_t> ran = 0;
    const auto work = [&](size_t index) -> Status {
      for (const Share& share : hands[index]) {
        const auto entrants = all_.entrants.find(share.boot);
        if (entrants == all_.entrants.end()) continue;
        const auto start = [&](Side side) -> Result<std::unique_ptr<Target>> {
          return TRY(debug_plan(side)).start(share.boot);
        };
        const auto plan_races = [&](const Machine& machine) {
          return trial_.plan_races(entrants->second, machine, ~seed() + index);
        };
        ran += TRY(DebugPass(trial_.evidence, start, all_.builder.rule_filter())
                       .run(programs_to_debug(entrants->second, trial_.stored.others, seed()),
                            std::max(kDebugTime, trial_.search_time / 3) / hands[index].size(),
                            plan_races));
      }
      return {};
    };
    TRY(run_at_once(hands.size(), work, [] {}));
    remark(fmt::format("{} programs also ran under KASAN, lockdep and list debugging", ran.load()));
    if (trial_.evidence.has_regressed())
      remark(fmt::format("to see it again, replay with --lab {}",
                         debug_plans_[kPatched]->lab->directory.string()));
    return {};
  }

  void conclude() {
    comparison_.advice = kernels_.advice;
    trial_.evidence.conclude(comparison_);
    std::vector<Finding> findings = trial_.evidence.regressions();
    for (Finding& finding : all_.builder.result.findings) {
      if (std::ranges::count(comparison_.unchanged, finding.signature) == 0) continue;
      finding.known = true;
      finding.note = "the base kernel shows it too";
      findings.push_back(std::move(finding));
    }
    all_.builder.result.findings = std::move(findings);
    if (was_interrupted()) comparison_.cut_short();
  }

  const ValidateSettings& settings_;
  KernelPair& kernels_;
  Trial trial_;
  LaneResult all_;
  KernelComparison comparison_{kernels_.titles[kBase], kernels_.titles[kPatched]};
  std::mutex debug_mutex_;
  BothSides<std::optional<TargetPlan>> debug_plans_;
};

}  // namespace

Result<Validated> validate(const ValidateSettings& settings) {
  TRY(parse_duration("--for", settings.duration));
  TRY(parse_duration("--timeout", settings.target.timeout));
  TRY(check_jobs(settings.jobs, true));
  TRY(check_variant(*find_architecture(settings.change.architecture), settings.target.variant));
  RunSettings knowing_nothing = static_cast<const RunSettings&>(settings);
  knowing_nothing.known = "/dev/null";
  ResultBuilder builder = TRY(ResultBuilder::open(knowing_nothing));
  std::vector<fuzz::IndexedCorpus> own;
  own.reserve(settings.corpora.size());
  for (const std::string& path : settings.corpora) own.push_back(TRY(load_own_corpus(path)));

  KernelPair kernels = TRY(build_kernel_pair(settings.change));
  if (kernels.is_change_compiled) return Validation(settings, kernels, builder).run(own);
  return Validated{
      {.base = kernels.titles[kBase],
       .changed = kernels.titles[kPatched],
       .reached = false,
       .lines = trace_changes(kernels.files, kernels.trees[kBase], kernels.trees[kPatched]),
       .advice = kernels.advice},
      builder.finish(false)};
}

}  // namespace pmucheck
