#pragma once

#include "fuzzers/campaign_store.h"
#include "fuzzers/search.h"

namespace pmucheck::fuzz {

struct CampaignSettings {
  std::string target_label;
  // Called in a job's own process, with a variant's index and a seed for its models.
  std::function<Result<std::unique_ptr<Target>>(size_t variant, uint64_t seed)> start_target;
  size_t variants = 1;
  size_t minor_variants = 0;  // The last ones, which are there only for some of their PMUs.
  bool targets_this_machine = false;
  std::optional<lab::Lab> lab;  // For line coverage.
  std::string kernel_digest;    // Of a guest's image.

  std::vector<std::string> pmus;  // Names or kinds. Empty for all.
  KnownFindings known;
  std::vector<Program> seeds;
  bool runs_scenarios = true;
  bool is_guided = true;
  uint64_t seed = 0;
  size_t jobs = 1;
  std::optional<Seconds> duration;
};

// A campaign is a series of workers. Each is a new process with a new guest, so nothing piles up in
// either, and each starts from all that the others have found.
struct WorkerPlan {
  size_t variant = 0;
  uint64_t seed = 0;
  Clock::time_point end;
  bool runs_seeds = false;
  Path in_flight;
  Combinations met;
  Seconds time_to_shrink{};  // What the campaign has saved up, for when findings come in a flood.
};

// The part of a campaign's time that may then go on shrinking.
constexpr double kShareForShrinking = 0.15;

// What a worker tells its campaign.
struct WorkerUpdate {
  struct Greeting {
    std::string kernel;
    std::string architecture;
    std::string build;
    std::map<std::string, std::string> backing;

    PMUCHECK_FIELDS(kernel, architecture, build, backing)
  };
  struct Found {
    Finding finding;
    std::vector<std::string> programs_before;

    PMUCHECK_FIELDS(finding, programs_before)
  };

  std::optional<Greeting> greeting;
  std::string guidance;
  Effort effort;  // Since the last update.
  Corpus entries;
  std::vector<Found> findings;
  std::vector<SourceCoverage> coverage;
  std::optional<Combinations> met;
  std::string activity;  // What it is busy with, if not fuzzing.
  double seconds_shrinking = 0;
  bool is_last = false;
  std::string failure;  // Why it ended early.
  bool blames_input = false;

  PMUCHECK_FIELDS(greeting, guidance, effort, entries, findings, coverage, met, activity,
                  seconds_shrinking, is_last, failure, blames_input)
};

// `store` is this process's own copy, which it only reads.
void run_worker(const CampaignSettings& settings, const WorkerPlan& plan,
                const CampaignStore& store, const Channel& channel);

}  // namespace pmucheck::fuzz
