#include "fuzzers/campaign.h"

#include <poll.h>

#include <algorithm>
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "examine/interrupt.h"
#include "fuzzers/in_flight.h"
#include "report/campaign_render.h"

namespace pmucheck::fuzz {
namespace {

// Short at first, when jobs and variants have much to learn from each other.
constexpr Seconds kShortestLifetime(60);
constexpr Seconds kLongestLifetime(300);
// How long a job may go on shrinking after the end, and then how long it may take to stop.
constexpr Seconds kTimeToShrink(60);
constexpr Seconds kTimeToStop(20);
constexpr Seconds kLongestPause(30);
constexpr Seconds kSaveInterval(2);

struct Job {
  Path in_flight;
  std::optional<Child> child;
  Clock::time_point next_start;
  Seconds pause{};
  uint64_t programs = 0;  // By its present worker.
  std::string activity;
};

class Supervisor {
 public:
  Supervisor(const CampaignSettings& settings, CampaignStore& store)
      : settings_(settings),
        store_(store),
        campaign_(store.campaign),
        effort_(campaign_.efforts[store.directory().place_name(campaign_)]),
        jobs_(settings.jobs),
        end_(settings.duration ? after(*settings.duration) : Clock::time_point::max()),
        programs_at_start_(campaign_.total().programs) {
    for (size_t index = 0; index < jobs_.size(); ++index)
      jobs_[index].in_flight = store.directory().in_flight_directory() / std::to_string(index);
  }

  Status run() {
    store_.look_up_findings(settings_.known);
    for (const Path& file : list_directory(store_.directory().in_flight_directory()))
      account_for_crash_of_this_machine(file);
    if (campaign_.history.empty()) campaign_.mark({});
    while (!is_over() || std::ranges::any_of(jobs_, &Supervisor::is_working)) {
      for (Job& job : jobs_) {
        if (!job.child && !is_over() && Clock::now() >= job.next_start) start_worker(job);
      }
      listen();
      wind_down();
      keep_records();
    }
    mark_progress();
    logging::end_progress();
    TRY(store_.save_all());
    return status_;
  }

 private:
  static bool is_working(const Job& job) { return job.child.has_value(); }
  bool is_over() const { return gave_up_ || was_interrupted() || Clock::now() >= end_; }

  void account_for_crash_of_this_machine(const Path& file) {
    const auto remains = InFlight::collect(file);
    if (!remains || !remains->machine_went_down) return;
    const bool has_models = std::ranges::any_of(
        campaign_.backing, [](const auto& pmu) { return pmu.second == "model"; });
    Finding finding{.signature = "kernel.alive:machine-went-down:kernel",
                    .rule = "kernel.alive",
                    .pmu = "kernel",
                    .severity = std::string(name_of(Severity::kCrash)),
                    .expected = "the machine outlives the program",
                    .observed = "it has booted again since the program began",
                    .kernel = campaign_.kernel,
                    .backing = has_models ? "model" : "software",
                    .program = remains->program};
    settings_.known.look_up(finding);
    ++effort_.sightings[finding.signature];
    keep({finding});
    keep_lost_program(remains->program, "this machine went down");
  }

  Seconds worker_lifetime(size_t variant) const {
    constexpr size_t kUsualWeight = 3;
    const Seconds longest =
        std::clamp(Seconds(Clock::now() - started_) / 10, kShortestLifetime, kLongestLifetime);
    if (!settings_.duration) return longest;
    // Every variant gets a turn.
    const size_t usual = settings_.variants - settings_.minor_variants;
    const Seconds unit = *settings_.duration * std::min(jobs_.size(), settings_.variants) /
                         (usual * kUsualWeight + settings_.minor_variants);
    return std::min(longest, variant < usual ? unit * kUsualWeight : unit);
  }

  void start_worker(Job& job) {
    // A resumed campaign must not repeat itself, even with the same seed.
    const uint64_t ingredients[] = {settings_.seed, programs_at_start_, workers_started_};
    const size_t variant = (programs_at_start_ + workers_started_) % settings_.variants;
    const Seconds lifetime = worker_lifetime(variant);
    WorkerPlan plan{
        .variant = variant,
        .seed = digest({reinterpret_cast<const uint8_t*>(ingredients), sizeof ingredients}),
        .end = after(lifetime),
        .runs_seeds = workers_started_ < settings_.variants,
        .in_flight = job.in_flight,
        .met = met_,
        .time_to_shrink =
            Seconds(Clock::now() - started_) * kShareForShrinking - shrinking_ / jobs_.size()};
    if (after(lifetime * 1.25) > end_) plan.end = end_;
    ++workers_started_;
    job.programs = 0;
    auto child =
        Child::start([&](const Channel& channel) { run_worker(settings_, plan, store_, channel); });
    if (!child) return end_worker(job, {.failure = child.error().message});
    job.child.emplace(std::move(*child));
  }

  void listen() {
    constexpr int kWaitMs = 100;
    std::vector<pollfd> waits;
    waits.reserve(jobs_.size());
    for (const Job& job : jobs_)
      waits.push_back({job.child ? job.child->channel().descriptor() : -1, POLLIN});
    if (poll(waits.data(), waits.size(), kWaitMs) <= 0) return;
    for (size_t index = 0; index < jobs_.size(); ++index) {
      if (waits[index].revents != 0) hear(jobs_[index]);
    }
  }

  void hear(Job& job) {
    std::optional<WorkerUpdate> update = job.child->channel().receive<WorkerUpdate>();
    if (!update) {
      const std::string failure = "a job ended with " + job.child->stop();
      if (!is_over()) status_ = tool_error("{}; the campaign went on without it", failure);
      return end_worker(job, {.failure = failure});
    }
    if (update->greeting) meet(*update->greeting);
    if (!update->guidance.empty()) note_guidance(update->guidance);
    for (WorkerUpdate::Found& found : update->findings) keep(std::move(found));
    std::erase_if(update->effort.sightings, [this](const auto& sighting) {
      return campaign_.find(sighting.first) == nullptr;
    });
    effort_.add(update->effort);
    job.programs += update->effort.programs;
    job.activity = update->activity;
    shrinking_ += Seconds(update->seconds_shrinking);
    for (auto& [name, entry] : update->entries) {
      if (reached_.add(entry.features) || store_.corpus().contains(name))
        store_.keep(name, std::move(entry));
    }
    if (store_.corpus().size() > kMostEntries) store_.distil_corpus(kMostEntries * 3 / 4);
    for (const SourceCoverage& source : update->coverage) campaign_.cover(source);
    if (update->met) met_.add(*update->met);
    if (update->is_last) end_worker(job, *update);
  }

  void meet(const WorkerUpdate::Greeting& greeting) {
    campaign_.seed = settings_.seed;
    campaign_.target = settings_.target_label;
    campaign_.kernel = greeting.kernel;
    campaign_.architecture = greeting.architecture;
    for (const auto& [name, backing] : greeting.backing) campaign_.backing[name] = backing;
    if (std::exchange(build_, greeting.build) == greeting.build) return;
    reached_ = {};
    for (const auto& [name, entry] : store_.corpus()) {
      if (entry.build == build_) reached_.add(entry.features);
    }
  }

  void note_guidance(const std::string& guidance) {
    campaign_.guidance = guidance;
    if (guidance == "states" && !std::exchange(has_mentioned_kcov_, true))
      logging::info("the search is guided by {}", explain_guidance(guidance));
  }

  void keep(WorkerUpdate::Found found) {
    const Finding finding = found.finding;
    if (store_.keep(std::move(found.finding), std::move(found.programs_before)) && !finding.known) {
      logging::info("NEW finding {}, in {}", printable(finding.signature),
                    store_.directory().directory_of(finding).string());
    }
  }

  void keep_lost_program(const std::string& program, const std::string& cause) {
    const auto file = store_.directory().save_lost(program);
    logging::info("{}; the program in flight was{}", cause,
                  file ? " " + file->string() : ":\n" + program);
  }

  void end_worker(Job& job, const WorkerUpdate& last) {
    job.child.reset();
    job.activity.clear();
    const auto remains = InFlight::collect(job.in_flight);
    if (last.failure.empty()) {
      idle_workers_ = job.programs == 0 ? idle_workers_ + 1 : 0;
      job.pause = {};
      if (is_over() || idle_workers_ < settings_.variants) return;
      logging::info("nothing can run here; 'pmucheck doctor' says why");
      gave_up_ = true;
    } else if (build_.empty()) {
      if (!was_interrupted())
        status_ =
            Error{last.blames_input ? Error::Blame::kInput : Error::Blame::kTool, last.failure};
      gave_up_ = true;
    } else {
      job.pause =
          job.programs != 0 ? Seconds(1) : std::clamp(job.pause * 2, Seconds(1), kLongestPause);
      job.next_start = after(job.pause);
      job.activity = "waiting for the target";
      remains ? keep_lost_program(remains->program, last.failure)
              : logging::info("{}", last.failure);
    }
  }

  void wind_down() {
    const bool is_late = Clock::now() > end_ && Clock::now() - end_ > kTimeToShrink;
    if (!stop_by_ && (gave_up_ || was_interrupted() || is_late)) {
      stop_by_ = after(kTimeToStop);
      for (const Job& job : jobs_) {
        if (job.child) job.child->interrupt();
      }
    }
    for (Job& job : jobs_) {
      if (job.child && stop_by_ && Clock::now() > *stop_by_)
        end_worker(job, {.failure = "a job did not stop in time"});
    }
  }

  void keep_records() {
    const bool is_due = Clock::now() - last_marked_ >= kSaveInterval;
    if (is_due) mark_progress();
    if (is_due || can_save_) {
      const Status saved = is_due ? store_.save_all() : store_.save_changes();
      if (std::exchange(can_save_, static_cast<bool>(saved)) != static_cast<bool>(saved)) {
        logging::info("{}",
                      saved ? "all is saved again"
                            : saved.error().message + "; results stay in memory until it can be");
      }
    }
    show_progress();
  }

  void mark_progress() {
    const Seconds passed = Clock::now() - std::exchange(last_marked_, Clock::now());
    effort_.seconds += passed.count();
    const Effort total = campaign_.total();
    const uint64_t programs = total.programs - programs_at_start_;
    rate_ =
        static_cast<double>(programs - std::exchange(programs_marked_, programs)) / passed.count();
    const Reach before = campaign_.reach();
    const Combinations::Shares shares = met_.shares();
    campaign_.mark({total.seconds, store_.corpus().size(),
                    build_.empty() ? before.edges : reached_.edges(),
                    build_.empty() ? before.states : reached_.states(), campaign_.covered_lines(),
                    shares.pairs, shares.triples, shares.geometries});
  }

  void show_progress() {
    constexpr Seconds kInterval(0.1);
    if (Clock::now() - last_shown_ < kInterval) return;
    last_shown_ = Clock::now();
    // A job that shrinks shows its own progress.
    if (jobs_.size() == 1 && jobs_[0].child && !jobs_[0].activity.empty()) return;
    const bool is_waiting = std::ranges::none_of(jobs_, &Supervisor::is_working);
    logging::progress(is_waiting && !jobs_[0].activity.empty() ? jobs_[0].activity
                                                               : to_status_line(campaign_, rate_));
  }

  const CampaignSettings& settings_;
  CampaignStore& store_;
  Campaign& campaign_;
  Effort& effort_;  // This directory's own.
  std::vector<Job> jobs_;
  const Clock::time_point started_ = Clock::now();
  const Clock::time_point end_;
  const uint64_t programs_at_start_;
  std::optional<Clock::time_point> stop_by_;
  uint64_t workers_started_ = 0;
  Seconds shrinking_{};
  size_t idle_workers_ = 0;
  bool gave_up_ = false;
  Status status_;

  std::string build_;  // Empty until a target has answered.
  FeatureSet reached_;
  Combinations met_;  // In this run.
  bool has_mentioned_kcov_ = false;
  bool can_save_ = true;
  Clock::time_point last_marked_ = Clock::now();
  Clock::time_point last_shown_ = Clock::now();
  uint64_t programs_marked_ = 0;
  double rate_ = 0;
};

}  // namespace

Status run_campaign(const CampaignSettings& settings, CampaignStore& store) {
  const InterruptGuard guard;
  // Service managers stop a process so, and a limit on file size is one more kind of full disk.
  const auto on_terminate = std::signal(SIGTERM, [](int /*signal*/) { std::raise(SIGINT); });
  const auto on_large_file = std::signal(SIGXFSZ, SIG_IGN);
  Status status = Supervisor(settings, store).run();
  std::signal(SIGTERM, on_terminate);
  std::signal(SIGXFSZ, on_large_file);
  return status;
}

}  // namespace pmucheck::fuzz
