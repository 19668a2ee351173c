#include <random>

#include "base/log.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "examine/jobs.h"
#include "fuzzers/bench.h"
#include "fuzzers/campaign.h"
#include "fuzzers/distillation.h"
#include "lab/places.h"
#include "program/text.h"
#include "report/campaign_render.h"

namespace pmucheck::cli {
namespace {

struct FuzzOptions {
  TargetOptions target;
  std::string work;
  std::string duration;
  std::optional<uint64_t> jobs;
  std::vector<std::string> pmus;
  std::optional<uint64_t> seed;
  std::optional<std::string> known;
  bool no_seeds = false;
  bool no_feedback = false;
  std::string json;
};

// For `status` and `report`.
struct ViewOptions {
  std::string work;
  std::optional<std::string> known;
  std::string out;
  std::string json;
};

struct MergeOptions {
  std::string out;
  std::vector<std::string> sources;
  std::optional<uint64_t> most;
  std::string json;
};

struct DistilOptions {
  std::string out;
  std::vector<std::string> sources;
  std::string lab;
};

struct BenchOptions {
  TargetOptions target;
  std::string duration = "30s";
  std::optional<uint64_t> seed;
  std::string json;
};

uint64_t seed_from(const std::optional<uint64_t>& given) {
  return given.value_or(std::random_device()() % 1'000'000'000);
}

Status show(const Campaign& campaign, bool is_running, const std::string& json) {
  TRY(print(to_summary(campaign, is_running)));
  return json.empty() ? Status() : write_file(json, to_json(campaign, is_running));
}

// All that can be checked without a target.
Result<fuzz::CampaignSettings> settings_from(const FuzzOptions& options) {
  const bool is_guest = !options.target.lab.empty() || !options.target.kernel.empty();
  if (!is_guest && !options.target.disposable) {
    return input_error(
        "fuzzing can crash the machine that it runs on; give --lab or --kernel to use a guest, or "
        "--disposable if the machine may be lost");
  }
  if (options.work.empty()) return input_error("--work: the name is empty");
  fuzz::CampaignSettings settings{.pmus = options.pmus,
                                  .runs_scenarios = !options.no_seeds,
                                  .is_guided = !options.no_feedback,
                                  .seed = seed_from(options.seed),
                                  .jobs = options.jobs.value_or(1)};
  TRY(check_jobs(options.jobs, is_guest));
  if (!options.duration.empty()) settings.duration = TRY(parse_duration("--for", options.duration));
  settings.known = TRY(KnownFindings::load(options.known));
  for (const Path& file : list_files_below(lab::data_directory() / "corpus/seeds")) {
    if (!options.no_seeds && file.extension() == kProgramSuffix)
      settings.seeds.push_back(TRY(load_program(file)));
  }
  return settings;
}

Status aim(fuzz::CampaignSettings& settings, const TargetPlan& plan) {
  settings.target_label = plan.label;
  settings.variants = plan.boots();
  settings.minor_variants = plan.minor_boots();
  settings.targets_this_machine = plan.label == "host";
  settings.lab = plan.lab;
  if (!plan.guests.empty())
    settings.kernel_digest =
        std::to_string(digest(as_bytes(TRY(read_file(plan.guests[0].kernel)))));
  settings.start_target = [plan](size_t variant, uint64_t seed) {
    TargetPlan reseeded = plan;
    for (Guest& guest : reseeded.guests) guest.seed = seed;
    return reseeded.start(variant);
  };
  return {};
}

// A short campaign would spend its time in starting them all.
VariantChoice variants_to_fuzz(const fuzz::CampaignSettings& settings,
                               const TargetOptions& target) {
  constexpr std::chrono::minutes kTimeForAll(10);
  if (!settings.pmus.empty()) return variants_with(settings.pmus, settings.seed);
  if (target.brings_a_driver()) return variants_with({std::string(kSystemKind)}, settings.seed);
  return settings.duration && *settings.duration < kTimeForAll ? usual_variants() : all_variants();
}

Result<int> run_fuzz(const FuzzOptions& options) {
  fuzz::CampaignSettings settings = TRY(settings_from(options));
  // The result may go into a work directory that is yet to be made.
  if (Path(options.json).parent_path() / "" != Path(options.work) / "")
    TRY(check_output_path("--json", options.json));
  // A directory's faults show before minutes of building, and a bad target leaves no directory.
  std::optional<fuzz::CampaignStore> store;
  if (path_exists(options.work)) store.emplace(TRY(fuzz::CampaignStore::claim(options.work)));
  TRY(aim(settings, TRY(TargetPlan::make(options.target, settings.seed,
                                         variants_to_fuzz(settings, options.target)))));
  if (!store) store.emplace(TRY(fuzz::CampaignStore::claim(options.work)));

  const uint64_t programs_before = store->campaign.total().programs;
  if (programs_before != 0) {
    logging::info("resuming after {} programs, with {} in the corpus", programs_before,
                  store->corpus().size());
  }
  const Status status = fuzz::run_campaign(settings, *store);
  const bool ran = store->campaign.total().programs != programs_before;
  for (const Finding& finding : store->unsaved_findings())
    TRY(print("This finding could not be saved:\n" + to_stored(finding)));
  if (status || ran) TRY(show(store->campaign, false, options.json));
  if (!status) return status.error();
  // Only a boot can tell whether a lab has a system PMU of that name.
  for (const std::string& name : settings.pmus) {
    if (!ran && settings.lab && name != kSystemKind && is_system_kind(kind_of_pmu(name, false)))
      return input_error("unknown PMU {}; no variant that was booted has it", excerpt(name));
  }
  return static_cast<int>(ran ? store->campaign.exit_status() : kNothingRan);
}

Result<Campaign> load_for_view(const fuzz::WorkDirectory& directory, const ViewOptions& options) {
  TRY(check_output_path("--json", options.json));
  Campaign campaign = TRY(directory.load_campaign());
  if (options.known) {
    const KnownFindings known = TRY(KnownFindings::load(options.known));
    for (Finding& finding : campaign.findings) known.look_up(finding);
  }
  return campaign;
}

Result<int> run_status(const ViewOptions& options) {
  const auto directory = TRY(fuzz::WorkDirectory::open(options.work));
  const Campaign campaign = TRY(load_for_view(directory, options));
  TRY(show(campaign, directory.is_claimed_by_another(), options.json));
  return static_cast<int>(campaign.new_findings() != 0 ? kNewFinding : kClean);
}

Result<int> run_report(const ViewOptions& options) {
  TRY(check_output_path("--out", options.out));
  const auto directory = TRY(fuzz::WorkDirectory::open(options.work));
  const Campaign campaign = TRY(load_for_view(directory, options));
  const Path page = options.out.empty() ? directory.path() / "report.html" : Path(options.out);
  TRY(write_file(page, to_html(campaign)));
  if (!options.json.empty())
    TRY(write_file(options.json, to_json(campaign, directory.is_claimed_by_another())));
  TRY(print(page.string() + "\n"));
  return kClean;
}

Result<int> run_merge(const MergeOptions& options) {
  TRY(check_output_path("--json", options.json));
  const uint64_t most = options.most.value_or(fuzz::kMostEntries);
  if (most == 0 || most > fuzz::kMostEntries)
    return input_error("--most: give a number from 1 to {}", fuzz::kMostEntries);
  std::vector<fuzz::WorkDirectory> sources;
  for (const std::string& path : options.sources) {
    sources.push_back(TRY(fuzz::WorkDirectory::open(path)));
    TRY(sources.back().load_campaign());
  }
  fuzz::CampaignStore store = TRY(fuzz::CampaignStore::claim(options.out));
  TRY(fuzz::merge(store, sources, most));
  TRY(show(store.campaign, false, options.json));
  return kClean;
}

Result<int> run_distil(const DistilOptions& options) {
  TRY(check_output_path("OUT", options.out));
  fuzz::Corpus corpus;
  for (const std::string& path : options.sources)
    corpus.merge(TRY(fuzz::WorkDirectory::open(path)).load_corpus());
  const fuzz::IndexedCorpus distilled =
      TRY(fuzz::distil_and_index(corpus, TRY(TargetPlan::make({.lab = options.lab}, 0))));
  TRY(distilled.save(options.out));
  TRY(print(fmt::format("kept {} of {} programs, which enter {} functions\n",
                        distilled.programs.size(), corpus.size(), distilled.functions.size())));
  return static_cast<int>(distilled.programs.empty() ? kNothingRan : kClean);
}

Result<int> run_bench(const BenchOptions& options) {
  TRY(check_output_path("--json", options.json));
  const Seconds duration = TRY(parse_duration("--for", options.duration));
  const uint64_t seed = seed_from(options.seed);
  const TargetPlan plan = TRY(TargetPlan::make(options.target, seed));
  KnownFindings known = TRY(KnownFindings::load(std::nullopt));
  Examiner examiner(TRY(plan.start(0)));
  if (examiner.machine().open_errno != 0) {
    logging::info("nothing can run here; 'pmucheck doctor' says why");
    return kNothingRan;
  }
  Speeds speeds = TRY(fuzz::measure_speeds(examiner, known, duration, seed));
  speeds.target = plan.label;
  TRY(print(to_summary(speeds)));
  if (!options.json.empty()) TRY(write_file(options.json, to_json(speeds)));
  return kClean;
}

Option seed_option(std::optional<uint64_t>& seed) {
  return {"--seed", "N", "Where the search's choices start from", &seed};
}

Options fuzz_options(FuzzOptions& options) {
  return Options{{"--work", "DIR", "The campaign's directory; the same command resumes",
                  &options.work, true},
                 {"--for", "TIME", "Stop after this long, as in 5m or 2d (at Ctrl-C)",
                  &options.duration},
                 {"--jobs", "N", "How many guests to run at once (1)", &options.jobs},
                 {"--pmu", "PMU", "Aim at these PMUs only", &options.pmus},
                 {"--no-seeds", "", "Leave out corpus/seeds and the scenarios", &options.no_seeds},
                 {"--no-feedback", "", "Search blindly, to measure what guidance gains",
                  &options.no_feedback},
                 seed_option(options.seed),
                 known_option(options.known),
                 json_option(options.json)} +
         target_options(options.target);
}

Options status_options(ViewOptions& options) {
  return {{"DIR", "", "A campaign's directory", &options.work, true},
          known_option(options.known),
          json_option(options.json)};
}

Options report_options(ViewOptions& options) {
  return status_options(options) +
         Options{{"--out", "FILE", "Where to write the page (DIR/report.html)", &options.out}};
}

Options merge_options(MergeOptions& options) {
  return {{"OUT", "", "A new directory, or a campaign to add to", &options.out, true},
          {"DIR", "", "Campaigns, which are only read", &options.sources, true},
          {"--most", "N", "Keep only the N programs that add most", &options.most},
          json_option(options.json)};
}

Options distil_options(DistilOptions& options) {
  return {{"OUT", "", "The file to write, as in corpus.json.gz", &options.out, true},
          {"DIR", "", "Campaigns, which are only read", &options.sources, true},
          {"--lab", join(architecture_names(), "|") + "|DIR", "Where to run their programs",
           &options.lab, true}};
}

Options bench_options(BenchOptions& options) {
  return Options{{"--for", "TIME", "How long to measure in all", &options.duration},
                 seed_option(options.seed),
                 json_option(options.json)} +
         target_options(options.target);
}

}  // namespace

std::vector<CommandSpec> campaign_commands() {
  return {make_command("fuzz", "Search for findings, guided by kernel coverage", run_fuzz,
                       fuzz_options),
          make_command("status", "Show where a campaign stands", run_status, status_options),
          make_command("report", "Write a campaign's results as one HTML page", run_report,
                       report_options),
          make_command("merge", "Join campaigns, keeping only what adds coverage", run_merge,
                       merge_options),
          make_command("distil", "Pack campaigns' sound programs for validate, indexed by function",
                       run_distil, distil_options),
          make_command("bench", "Measure programs a second: bare, judged and fuzzed", run_bench,
                       bench_options)};
}

}  // namespace pmucheck::cli
