#include "validate/lane.h"

#include <algorithm>
#include <regex>

#include "base/log.h"
#include "base/text.h"
#include "examine/interrupt.h"
#include "program/admission.h"

namespace pmucheck {
namespace {

using Clock = std::chrono::steady_clock;

// Unless --cases is given, so that a slow machine gives its answer in time.
constexpr Seconds kGeneratingTime(10);
constexpr Seconds kSweepingTime(10);
constexpr Seconds kCorpusTime(30);
constexpr Seconds kLeastRacingTime(6);
// After a regression the verdict is settled, and more of them are only a convenience.
constexpr Seconds kAfterRegression(10);
// The longer a batch, the less one guest waits for the other, and the later the search learns.
constexpr size_t kBatchSize = 64;

class Lane : public ProgramRunner {
 public:
  Lane(Trial& trial, size_t shares, LaneResult& result)
      : trial_(trial),
        shares_(shares),
        result_(result),
        test_(trial.evidence, {.wants = result.builder.rule_filter(),
                               .observer = std::bind_front(&Lane::observe, this),
                               .symbols = &trial.symbols,
                               .watched = trial.watch.ranges(),
                               .shrinks_regressions = !trial.wants_only_a_verdict}) {}

  Status run(const Share& share) {
    share_ = share;
    search_.reset();
    if (!goes_on() ||
        !TRY(test_.boot([this](Side side) { return trial_.plans[side].start(share_.boot); })))
      return {};
    TRY(require_modelled_pmus(machine()));
    result_.builder.meet(test_.machine(kPatched));
    if (!trial_.wants_only_a_verdict) test_.examiner(kPatched).keep_gcov();
    if (trial_.counts_the_base) test_.examiner(kBase).keep_gcov();
    subjects_ = choose_subjects();
    if (!subjects_.empty())
      search_.emplace(machine(), subjects_, trial_.site.focus,
                      result_.builder.result.seed + share.first_case);
    TRY(run_own());
    TRY(run_stored(trial_.stored.entering, "the corpus", nullptr));
    note_stage("programs that enter the change");
    if (trial_.wants_only_a_verdict) {
      if (goes_on()) TRY(test_.audit());
      return search();
    }
    TRY(run_check_loop(plan_boot(), *this));
    TRY(read_coverage());
    note_stage("coverage");
    result_.runs_from_cache = test_.runs_from_cache();
    return {};
  }

  const Machine& machine() const override { return test_.machine(kBase); }

  bool goes_on() override {
    if (!regressed_at_ && trial_.evidence.has_regressed()) regressed_at_ = Clock::now();
    return !was_interrupted() && !trial_.has_failed &&
           (!regressed_at_ || Clock::now() - *regressed_at_ < kAfterRegression);
  }

  Status run_fixed(const FixedProgram& fixed) override {
    const bool is_scenario = fixed.source == FixedProgram::Provenance::kScenario;
    const bool minds_memory = fixed.file.signature.starts_with("leak.kernel-memory");
    return test_.run(fixed.file.program,
                     !is_scenario && minds_memory ? Depth::kRepeated : Depth::kThorough, fixed.name,
                     fixed.shows);
  }

  Result<FaultEffect> run_with_fault(const Program& program) override {
    last_fault_ = {};
    TRY(test_.run(program, Depth::kQuick, "generated, with a fault"));
    return last_fault_;
  }

  Status run_generated(Generated generated) override {
    if (result_.builder.result.generated_programs++ == 0) note_stage("fixed programs and faults");
    batch_.push_back(std::move(generated.program));
    return batch_.size() == kBatchSize ? run_batch("generated") : Status();
  }

  Status finish() override {
    TRY(run_batch("generated"));
    note_stage("generated programs");
    const std::span others(trial_.stored.others);
    // A line that the patch removes has to be seen running.
    TRY(run_stored(
        others.first(std::min<uint64_t>(others.size(), trial_.cases.value_or(others.size()))),
        "the corpus", trial_.counts_the_base ? nullptr : &trial_.base_runs[share_.boot]));
    note_stage("the rest of the corpus");
    TRY(search());
    note_stage("search");
    if (goes_on() && !regressed_at_) TRY(race());
    note_stage("races");
    for (const Side side : {kBase, kPatched}) test_.examiner(side).announce_last_audit();
    return goes_on() ? test_.audit() : Status();
  }

 private:
  bool keeps_to_subjects() const {
    return trial_.is_about_the_core || trial_.plans[kBase].is_minor(share_.boot) ||
           machine().has_system_models;
  }

  // All that the lab names for the PMUs of which a changed file has one. The other PMUs of the same
  // driver share some of them, and that file may describe those too.
  std::set<std::string> functions_of_changed_drivers(const Machine& on) const {
    const auto is_changed = [this](const std::string& function) {
      return std::ranges::any_of(trial_.kernels.files, [&](const lab::FileChange& file) {
        return contains(file.after, function + "(");
      });
    };
    std::set<std::string> all;
    for (const Pmu& pmu : on.pmus) {
      const std::vector<std::string> own = owner_of(pmu.name, on).functions;
      if (std::ranges::any_of(own, is_changed)) all.insert(own.begin(), own.end());
    }
    return all;
  }

  // A driver's name stands in its source as a string.
  std::vector<std::string> devices_with_changed_driver() const {
    std::vector<std::string> names;
    for (const auto& device : machine().devices) {
      const auto names_it = [&](const lab::FileChange& file) {
        return contains(file.after, fmt::format("\"{}\"", device.second.driver));
      };
      if (!device.second.driver.empty() && std::ranges::any_of(trial_.kernels.files, names_it))
        names.push_back(device.first);
    }
    return names;
  }

  std::vector<const Pmu*> choose_subjects() const {
    std::vector<const Pmu*> pmus = covered_pmus(machine());
    if (!keeps_to_subjects()) return pmus;
    const std::vector<std::string> purpose =
        purpose_of(*find_architecture(machine().architecture)->find_variant(machine().variant));
    std::erase_if(pmus, [&](const Pmu* pmu) {
      return purpose.empty() ? !pmu->is_in_core()
                             : std::ranges::none_of(purpose, [pmu](const std::string& word) {
                                 return pmu->answers_to(word);
                               });
    });
    if (!machine().has_system_models) return pmus;
    const Machine& patched = test_.machine(kPatched);
    const std::set<std::string> changed = functions_of_changed_drivers(patched);
    if (changed.empty()) return pmus;
    std::erase_if(pmus, [&](const Pmu* pmu) {
      return std::ranges::none_of(owner_of(pmu->name, patched).functions,
                                  [&](const std::string& own) { return changed.contains(own); });
    });
    return pmus;
  }

  BootPlan plan_boot() const {
    constexpr uint64_t kCasesWorthASweep = 200;
    BootPlan plan{.subjects = subjects_,
                  .keeps_to_subjects = keeps_to_subjects(),
                  .runs_scenarios = share_.part == 0,
                  .runs_regressions = share_.part == 0,
                  .sweeps_faults = share_.part + 1 == share_.parts &&
                                   share_.cases * share_.parts >= kCasesWorthASweep,
                  .favoured_devices = devices_with_changed_driver(),
                  .is_later_variant = share_.boot != 0,
                  .seed = result_.builder.result.seed,
                  .first_case = share_.first_case,
                  .cases = share_.cases};
    if (trial_.cases) return plan;
    plan.sweeping_time =
        plan.favoured_devices.empty() ? kSweepingTime / shares_ : 2 * kSweepingTime;
    plan.generating_time = keeps_to_subjects() ? kGeneratingTime : kGeneratingTime / shares_;
    return plan;
  }

  fuzz::Nearness nearness_of(const Transcript& transcript) const {
    if (!transcript.extras.watched) return {.entered = true};
    const auto is_changed = [this](uint32_t arc) {
      return trial_.site.functions.contains(trial_.watch.function_of(arc));
    };
    return {std::ranges::any_of(*transcript.extras.watched, is_changed),
            *transcript.extras.watched};
  }

  bool observe(const Program& program, const Examined& examined, const std::string& origin) {
    ResultBuilder& builder = result_.builder;
    builder.count(program, examined.judgement);
    last_fault_ = FaultEffect::of(examined);
    for (const Violation& violation : examined.judgement.violations)
      builder.note(Finding::of(violation, program, test_.machine(kPatched)), origin);
    logging::progress(
        fmt::format("{}: {} programs compared", machine().variant, builder.result.programs));

    const fuzz::Nearness nearness = nearness_of(examined.transcript);
    const bool is_pioneer = search_ && search_->learn(program, examined, nearness);
    if (!nearness.entered) return false;
    result_.entered += nearness.arcs.empty() ? 0 : 1;
    Entrants& entrants = result_.entrants[share_.boot];
    if (examined.judgement.violations.empty() && examined.transcript.kernel_log.empty())
      (is_pioneer ? entrants.pioneers : entrants.others).push_back(program);
    return true;
  }

  void note_stage(std::string_view stage) const {
    logging::debug("{}: {} done at {:.1f} s, after {} programs", machine().variant, stage,
                   Seconds(Clock::now() - started_).count(), result_.builder.result.programs);
  }

  Status run_batch(const std::string& origin, RunCache* cache = nullptr) {
    const std::vector<Program> programs = std::exchange(batch_, {});
    return goes_on() ? test_.run_batch(programs, origin, cache) : Status();
  }

  Status run_own() {
    const std::vector<Program>& own = trial_.stored.own;
    for (size_t place = share_.part; place < own.size() && goes_on(); place += share_.parts) {
      if (obstacle_to(own[place], machine())) continue;
      result_.own_that_ran.insert(place);
      batch_.push_back(own[place]);
      if (batch_.size() == kBatchSize) TRY(run_batch("--corpus"));
    }
    return run_batch("--corpus");
  }

  // Variants differ only in their models, so they share out the programs that use none.
  bool is_for_this_boot(const Program& program, size_t place) const {
    std::vector<const Pmu*> modelled = subjects_;
    std::erase_if(modelled, [&](const Pmu* pmu) {
      return !pmu->is_replayed && !pmu->is_trace() && !keeps_to_subjects();
    });
    const TargetPlan& plan = trial_.plans[kBase];
    return opens_one_of(program, modelled, machine()) ||
           (!keeps_to_subjects() &&
            place / share_.parts % (plan.boots() - plan.minor_boots()) == share_.boot);
  }

  Status run_stored(std::span<const Program> programs, const std::string& origin, RunCache* cache) {
    const Clock::time_point started = Clock::now();
    for (size_t place = share_.part;
         place < programs.size() && goes_on() &&
         (trial_.cases || Clock::now() - started < kCorpusTime / shares_);
         place += share_.parts) {
      if (is_for_this_boot(programs[place], place) && !obstacle_to(programs[place], machine()))
        batch_.push_back(programs[place]);
      if (batch_.size() == kBatchSize) TRY(run_batch(origin, cache));
    }
    return run_batch(origin, cache);
  }

  Status search() {
    const Clock::time_point started = Clock::now();
    while (search_ && goes_on() && !regressed_at_ &&
           Clock::now() - started < trial_.search_time / shares_) {
      while (batch_.size() < kBatchSize) batch_.push_back(search_->propose());
      result_.searched += batch_.size();
      TRY(run_batch("the search"));
    }
    return {};
  }

  Status race() {
    ResultBuilder& builder = result_.builder;
    if (!result_.entrants.contains(share_.boot)) return {};
    Entrants& entrants = result_.entrants[share_.boot];
    entrants.subjects.clear();
    for (const Pmu* pmu : subjects_) entrants.subjects.push_back(pmu->name);
    RacePlan plan = trial_.plan_races(entrants, machine(), builder.result.seed + share_.first_case);
    plan.goes_on = [&](uint64_t runs, Seconds spent) {
      return !trial_.has_failed && !trial_.evidence.has_regressed() &&
             (trial_.cases ? runs < share_.cases
                           : spent < std::max(trial_.racing_time / shares_, kLeastRacingTime));
    };
    plan.observer = [&](const Program& program, const Examined& examined) {
      ++result_.raced;
      builder.count(program, examined.judgement);
      logging::progress(fmt::format("{}: {} races tried", machine().variant, result_.raced));
    };
    return compare_races(test_, trial_.evidence, plan);
  }

  // Of this boot, and of any that it replaced.
  Status read_coverage() {
    std::set<std::string> changed;
    for (const lab::FileChange& file : trial_.kernels.files) changed.insert(file.path);
    const auto count = [&](Side side) -> Result<lab::Coverage> {
      if (side == kBase && !trial_.counts_the_base) return lab::Coverage();
      return lab::count_lines(trial_.kernels.labs[side], TRY(test_.examiner(side).take_gcov()),
                              changed);
    };
    const BothSides<lab::Coverage> counts = TRY(test_.side_by_side().both<lab::Coverage>(count));
    for (const Side side : {kBase, kPatched}) {
      lab::add_up(result_.coverage[side], counts[side]);
      result_.a_guest_died |=
          (side == kPatched || trial_.counts_the_base) && test_.examiner(side).has_lost_gcov();
    }
    return {};
  }

  Trial& trial_;
  size_t shares_;
  LaneResult& result_;
  DifferentialTest test_;
  Share share_;
  std::vector<const Pmu*> subjects_;
  std::optional<fuzz::NearSearch> search_;
  std::vector<Program> batch_;
  FaultEffect last_fault_;  // On the patched kernel.
  Clock::time_point started_ = Clock::now();
  std::optional<Clock::time_point> regressed_at_;
};

}  // namespace

void Trial::watch_statics() {
  static const std::regex kCounter(
      R"(^(?:static )?(?:atomic_t|refcount_t|atomic_long_t|int|unsigned int) (\w+)[ ;])");
  std::set<std::string> names;
  for (const lab::FileChange& file : kernels.files) {
    for (const std::string_view line : split(file.after, '\n')) {
      std::match_results<std::string_view::const_iterator> found;
      if (line.ends_with(';') && std::regex_search(line.begin(), line.end(), found, kCounter))
        names.insert(found[1]);
    }
  }
  for (lab::KernelSymbols& side : symbols) side.choose_statics(names);
}

RacePlan Trial::plan_races(const Entrants& entrants, const Machine& machine, uint64_t seed) const {
  RacePlan plan{{.seed = seed, .avoided = KnownDefects(machine), .focus = raced_functions}};
  for (const std::string& name : entrants.subjects) {
    if (const Pmu* pmu = machine.find_pmu(name)) plan.settings.subjects.push_back(pmu);
  }
  // A pioneer counts for many, since the others are much alike.
  const size_t copies = 1 + entrants.others.size() / (entrants.pioneers.size() + 1) / 2;
  for (size_t copy = 0; copy < copies; ++copy)
    plan.bases.insert(plan.bases.end(), entrants.pioneers.begin(), entrants.pioneers.end());
  plan.bases.insert(plan.bases.end(), entrants.others.begin(), entrants.others.end());
  return plan;
}

Status run_lane(Trial& trial, std::span<const Share> shares, LaneResult& result) {
  Lane lane(trial, shares.size(), result);
  for (const Share& share : shares) TRY(lane.run(share));
  return {};
}

}  // namespace pmucheck
