#include "fuzzers/worker.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "examine/check_loop.h"
#include "examine/interrupt.h"
#include "examine/result_builder.h"
#include "examine/shrink.h"
#include "fuzzers/in_flight.h"
#include "fuzzers/line_meter.h"
#include "program/admission.h"
#include "program/text.h"

namespace pmucheck::fuzz {
namespace {

constexpr size_t kMostProgramsBefore = 200;
// Races come in stretches, since a lab takes a while to make its points.
constexpr uint64_t kTurnsBetweenRaces = 1500;
constexpr uint64_t kFirstTurnOfRaces = 500;
constexpr uint64_t kRacesInAStretch = 300;
constexpr Seconds kLeastShrinking(5);
constexpr Seconds kUpdateInterval(0.25);
constexpr Seconds kGcovInterval(4);
constexpr Seconds kLineCountInterval(20);

// Says when an interval has passed since it last said so.
class Timer {
 public:
  explicit Timer(Seconds interval) : interval_(interval), next_(after(interval)) {}

  bool is_due() {
    if (Clock::now() < next_) return false;
    next_ = after(interval_);
    return true;
  }

 private:
  Seconds interval_;
  Clock::time_point next_;
};

Result<std::vector<const Pmu*>> subjects_for(const std::vector<std::string>& names,
                                             const Machine& machine) {
  if (machine.open_errno != 0) return std::vector<const Pmu*>();
  if (names.empty() && machine.has_system_models)
    return subjects_for({std::string(kSystemKind)}, machine);
  if (names.empty()) return covered_pmus(machine);
  std::vector<const Pmu*> subjects;
  for (const std::string& name : names) {
    // Another variant may have it.
    if (machine.find_pmu(name) == nullptr && !machine.has_system_models &&
        std::ranges::count(covered_pmu_kinds(), kind_of_pmu(name, false)) == 0) {
      return input_error("unknown PMU {}; give a name from 'pmucheck doctor', or one of {}",
                         excerpt(name), join(covered_pmu_kinds(), ", "));
    }
    for (const Pmu* pmu : covered_pmus(machine)) {
      if (pmu->answers_to(name)) subjects.push_back(pmu);
    }
  }
  return subjects;
}

class Worker : ProgramRunner {
 public:
  Worker(const CampaignSettings& settings, const WorkerPlan& plan, const CampaignStore& store,
         const Channel& channel, WorkerUpdate& update, std::unique_ptr<Target> target)
      : settings_(settings),
        plan_(plan),
        store_(store),
        channel_(channel),
        update_(update),
        examiner_(std::move(target)),
        known_(settings.known),
        triage_(examiner_, known_, Triage::Reruns::kSampled),
        in_flight_(plan.in_flight, settings.targets_this_machine),
        build_(fmt::format("{:016x}", digest(as_bytes(machine().architecture + machine().kernel +
                                                      settings.kernel_digest)))) {
    // To pin a leak on its program is slow, and once is enough.
    examiner_.spare_known([this](const std::string& signature) {
      return known_.lists(signature) || new_findings_.contains(signature);
    });
    if (settings.lab) meter_.emplace(examiner_, *settings.lab);
    for (const Finding& finding : store.campaign.findings) {
      if (!finding.known) new_findings_.insert(finding.identity());
      // What is known on one kernel is new on another.
      settled_.emplace(finding.identity(), true);
      if (finding.minimized && !finding.known) settled_.emplace(finding.identity(), false);
    }
  }

  Status work() {
    subjects_ = TRY(subjects_for(settings_.pmus, machine()));
    greet();
    if (subjects_.empty()) return {};
    search_.emplace(TRY(Search::start(
        examiner_, {.subjects = subjects_,
                    .seed = plan_.seed,
                    .is_guided = settings_.is_guided,
                    .announce = [this](const Program& program) { in_flight_.note(program); },
                    .rests_kcov = true,
                    .avoided = &known_.defects(),
                    .met = plan_.met})));
    TRY(finish_shrinking());
    if (settings_.is_guided) TRY(take_up_corpus());
    if (plan_.runs_seeds) TRY(run_seeds());
    for (uint64_t turn = 1; has_time(); ++turn) {
      TRY(run([this] { return search_->advance(); }));
      if (turn % kTurnsBetweenRaces == kFirstTurnOfRaces && machine().tier == Tier::kDisruptive)
        TRY(race());
    }
    while (examiner_.has_uncollected()) TRY(run([this] { return search_->collect(); }));
    if (meter_) TRY(meter_->fetch());
    count_lines();
    send_update();
    return audit(true);
  }

 private:
  const Machine& machine() const override { return examiner_.machine(); }
  bool has_time() const { return Clock::now() < plan_.end && !was_interrupted(); }

  void send_update() { channel_.send(std::exchange(update_, {})); }

  void greet() {
    update_.greeting = {machine().kernel, machine().architecture, build_};
    for (const Pmu& pmu : machine().pmus) update_.greeting->backing[pmu.name] = pmu.backing;
    for (const Rule* rule : all_rules()) {
      if (rule->can_apply_to(machine())) update_.effort.rules[std::string(rule->id)];
    }
    send_update();
  }

  bool suits(const Program& program) const {
    return !obstacle_to(program, machine()) &&
           (settings_.pmus.empty() || opens_one_of(program, subjects_, machine()));
  }

  // A few findings get all that they need. A flood of them must not keep the search from the rest.
  Seconds time_to_shrink() const {
    constexpr size_t kFewFindings = 3;
    if (new_findings_.size() <= kFewFindings) return Seconds::max();
    return plan_.time_to_shrink + Seconds(Clock::now() - started_) * kShareForShrinking -
           shrinking_;
  }

  Status shrink_in_time(Sighting& sighting) {
    const Seconds limit = time_to_shrink();
    if (limit < kLeastShrinking) return {};
    update_.activity = "shrinking " + sighting.finding.signature;
    send_update();
    const Clock::time_point began = Clock::now();
    TRY(shrink(examiner_, known_, sighting, {}, {.in_all = limit}));
    const Seconds spent = Clock::now() - began;
    shrinking_ += spent;
    update_.seconds_shrinking += spent.count();
    sighting.finding.minimized =
        sighting.finding.reproduced != 0 && spent < limit && !was_interrupted();
    report(sighting);
    return {};
  }

  // Of the findings for which there was no time. Not on this machine, which one of them may bring
  // down at every start.
  Status finish_shrinking() {
    if (settings_.targets_this_machine) return {};
    for (const Finding& stored : store_.campaign.findings) {
      if (time_to_shrink() < kLeastShrinking) break;
      const auto program = parse_program(stored.program, stored.signature);
      if (!has_time() || stored.variant != machine().variant || !program || !suits(*program))
        continue;
      Finding here = stored;
      here.kernel = machine().kernel;
      known_.look_up(here);
      const bool never_repeated = stored.replays != 0 && stored.reproduced == 0;
      if (!here.known && !settled_.contains({stored.identity(), false}) && !never_repeated)
        TRY(attempt(*program));
    }
    return {};
  }

  // Short programs first, so that the search builds on those where it has the choice.
  Status take_up_corpus() {
    std::vector<const Corpus::value_type*> items;
    for (const auto& item : store_.corpus()) items.push_back(&item);
    std::ranges::sort(items, {}, [this](const auto* item) {
      return std::pair(item->second.build != build_, item->second.text.size());
    });
    for (const auto* item : items) {
      const auto& [name, entry] = *item;
      const auto program = parse_program(entry.text, name);
      if (!program || !suits(*program)) continue;
      if (entry.build == build_) {
        search_->build_on({entry.text, entry.features});
      } else if (has_time()) {
        TRY(attempt(*program, name));
      }
    }
    return {};
  }

  // A short-lived worker must leave time to search.
  Status run_seeds() {
    const Seconds left = plan_.end - Clock::now();
    const bool is_minor = plan_.variant + settings_.minor_variants >= settings_.variants;
    seeds_end_ = after(left / 5);
    for (const Program& program : settings_.seeds) {
      if (goes_on() && !is_minor) TRY(run_fixed({.file = {program}}));
    }
    seeds_end_ = plan_.end - std::chrono::duration_cast<Clock::duration>(left * 0.4);
    return run_check_loop({.subjects = subjects_,
                           .runs_scenarios = settings_.runs_scenarios,
                           .sweeps_faults = settings_.runs_scenarios,
                           .is_later_variant = is_minor,
                           .seed = plan_.seed,
                           .avoided = known_.defects(),
                           .sweeping_time = left / 4},
                          *this);
  }

  bool goes_on() override { return has_time() && Clock::now() < seeds_end_; }
  Status run_fixed(const FixedProgram& fixed) override {
    return suits(fixed.file.program) ? attempt(fixed.file.program) : Status();
  }
  Result<FaultEffect> run_with_fault(const Program& program) override {
    last_fault_ = {};
    TRY(attempt(program));
    return last_fault_;
  }
  Status run_generated(Generated generated) override { return attempt(generated.program); }
  Status finish() override { return {}; }

  // Of the programs that have just run, which the guidance has chosen.
  Status race() {
    if (!races_) {
      races_.emplace(examiner_,
                     RaceSearch::Settings{
                         .subjects = subjects_,
                         .seed = plan_.seed,
                         .avoided = known_.defects(),
                         .announce = [this](const Program& program) { in_flight_.note(program); }},
                     [this](const Program& program, const Examined& examined) -> Result<bool> {
                       Execution execution{program, examined};
                       count(execution);
                       TRY(follow_up(execution));
                       if (update_timer_.is_due()) send_update();
                       return examined.judgement.violations.empty() && has_time();
                     });
    }
    const std::deque<Program> bases = recent_;
    const uint64_t end = races_->runs() + kRacesInAStretch;
    for (const Program& base : bases) {
      if (races_->runs() >= end || !has_time()) break;
      TRY(audit(false));
      TRY(races_->explore([&] { return base; }));
    }
    may_have_new_lines_ = true;
    return {};
  }

  Status attempt(const Program& program, const std::string& entry_name = "") {
    return run([&] { return search_->attempt(program); }, entry_name);
  }

  // An `entry_name` says that the program is in the corpus, and is being measured again.
  Status run(const std::function<Result<Execution>()>& execute,
             const std::string& entry_name = "") {
    TRY(audit(false));
    Execution execution = TRY(execute());
    if (execution.examined.transcript.ending == Ending::kRefused) return {};
    count(execution);
    last_fault_ = FaultEffect::of(execution.examined);
    if (execution.is_novel || !entry_name.empty()) {
      CorpusEntry entry{to_text(execution.program), build_, std::move(execution.features)};
      const std::string name = entry_name.empty() ? name_for(entry) : entry_name;
      update_.entries[name] = std::move(entry);
    }
    TRY(follow_up(execution));
    if (!update_.entries.empty() || update_timer_.is_due()) send_update();
    // Only a guest's death can lose lines, and only those that no earlier program covered.
    may_have_new_lines_ |= execution.is_novel || !settings_.is_guided;
    if (meter_ && gcov_timer_.is_due() && std::exchange(may_have_new_lines_, false))
      TRY(meter_->fetch());
    if (count_timer_.is_due()) count_lines();
    return {};
  }

  Status audit(bool even_if_early) {
    for (Execution& culprit : TRY(search_->audit(even_if_early))) {
      count(culprit);
      TRY(follow_up(culprit));
    }
    return {};
  }

  void count(const Execution& execution) {
    const Judgement& judgement = execution.examined.judgement;
    Effort& effort = update_.effort;
    ++effort.programs;
    effort.steps += execution.program.steps.size();
    count_rules(judgement, {}, effort.rules, effort.abstentions);
    if (execution.examined.transcript.ending == Ending::kFinished)
      update_.guidance = search_->guidance();
  }

  // A new finding that a campaign of release 0.1 stored under a former signature stays that one.
  void adopt_stored_identity(Finding& finding) const {
    for (const Finding& stored : store_.campaign.findings) {
      if (!finding.known && !stored.known && stored.signature != finding.signature &&
          finding.is_called(stored.signature))
        finding.key = stored.identity();
    }
  }

  Status follow_up(Execution& execution) {
    const Examined& examined = execution.examined;
    const bool is_lost = examined.transcript.ending >= Ending::kTargetDied;
    if (is_lost) {
      ++update_.effort.lost_targets;
      if (meter_) meter_->note_lost_guest();
      if (examined.judgement.violations.empty()) return tool_error("the target dropped out");
    }
    // All are stored before any is shrunk, which may take long and may be cut short.
    std::vector<Sighting> unshrunk;
    for (Sighting& sighting : TRY(triage_.sort(execution.program, examined, Depth::kQuick))) {
      Finding& finding = sighting.finding;
      adopt_stored_identity(finding);
      ++update_.effort.sightings[finding.identity()];
      if (!settled_.emplace(finding.identity(), finding.known).second) continue;
      report(sighting);
      if (!finding.known) new_findings_.insert(finding.identity());
      if (!finding.known && !sighting.program.steps.empty())
        unshrunk.push_back(std::move(sighting));
    }
    for (Sighting& sighting : unshrunk) TRY(shrink_in_time(sighting));
    // An audit's finding may have no program.
    if (!execution.program.steps.empty()) recent_.push_back(std::move(execution.program));
    if (recent_.size() > kMostProgramsBefore) recent_.pop_front();
    if (is_lost || (!unshrunk.empty() && has_upset_kernel(examined))) recent_.clear();
    return {};
  }

  void report(const Sighting& sighting) {
    const Finding& finding = sighting.finding;
    WorkerUpdate::Found& found = update_.findings.emplace_back(WorkerUpdate::Found{finding});
    const bool is_unexplained =
        has_upset_kernel(sighting.run) || sighting.program.steps.empty() || finding.replays != 0;
    if (!finding.known && finding.reproduced == 0 && is_unexplained) {
      for (const Program& program : recent_) found.programs_before.push_back(to_text(program));
    }
    send_update();
  }

  void count_lines() {
    update_.met = search_->combinations();
    if (!meter_) return;
    auto coverage = meter_->count();
    if (coverage) {
      update_.coverage = std::move(*coverage);
    } else if (plan_.runs_seeds) {
      logging::info("no line coverage: {}", coverage.error().message);
    }
  }

  const CampaignSettings& settings_;
  const WorkerPlan& plan_;
  const CampaignStore& store_;
  const Channel& channel_;
  WorkerUpdate& update_;
  Examiner examiner_;
  KnownFindings known_;
  Triage triage_;
  InFlight in_flight_;
  std::string build_;
  std::vector<const Pmu*> subjects_;
  std::optional<Search> search_;
  std::optional<RaceSearch> races_;
  std::optional<LineMeter> meter_;
  // What needs only counting: a finding's identity, and whether it is known.
  std::set<std::pair<std::string, bool>> settled_;
  std::set<std::string> new_findings_;
  const Clock::time_point started_ = Clock::now();
  Seconds shrinking_{};
  Clock::time_point seeds_end_;
  FaultEffect last_fault_;
  std::deque<Program> recent_;
  bool may_have_new_lines_ = false;
  Timer update_timer_{kUpdateInterval};
  Timer gcov_timer_{kGcovInterval};
  Timer count_timer_{kLineCountInterval};
};

}  // namespace

void run_worker(const CampaignSettings& settings, const WorkerPlan& plan,
                const CampaignStore& store, const Channel& channel) {
  WorkerUpdate update;
  const auto work = [&]() -> Status {
    std::unique_ptr<Target> target = TRY(settings.start_target(plan.variant, plan.seed));
    return Worker(settings, plan, store, channel, update, std::move(target)).work();
  };
  if (const Status status = work(); !status) {
    update.failure = status.error().message;
    update.blames_input = status.error().blame == Error::Blame::kInput;
  }
  update.is_last = true;
  channel.send(update);
}

}  // namespace pmucheck::fuzz
