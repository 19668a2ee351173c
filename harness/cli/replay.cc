#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "cli/ledger.h"
#include "cli/targets.h"
#include "examine/shrink.h"
#include "program/text.h"
#include "report/render.h"

namespace pmucheck::cli {
namespace {

struct ReplayOptions : RunOptions {
  std::vector<std::string> paths;
  std::optional<uint64_t> repeat = 1;
  bool trace = false;
};

struct Inputs {
  std::vector<std::pair<Path, Program>> programs;
  std::vector<std::pair<Path, Recording>> recordings;
};

// All of them first, so that a bad file is reported before anything is built or run.
Result<Inputs> load_inputs(const std::vector<std::string>& paths) {
  std::vector<Path> files;
  for (const std::string& path : paths) {
    std::vector<Path> found = {path};
    if (names_directory(path)) {
      found = list_files_below(path);
      std::erase_if(found, [](const Path& file) {
        return file.extension() != kProgramSuffix && !file.string().ends_with(kRecordingSuffix);
      });
      if (found.empty())
        return input_error("{} holds no *{} or *{} file", path, kProgramSuffix, kRecordingSuffix);
    }
    files.insert(files.end(), found.begin(), found.end());
  }
  Inputs inputs;
  for (const Path& file : files) {
    if (file.extension() == ".json") {
      inputs.recordings.emplace_back(file, TRY(load_recording(file)));
    } else {
      inputs.programs.emplace_back(file, TRY(load_program(file)));
    }
  }
  return inputs;
}

class Replay {
 public:
  Replay(const ReplayOptions& options, Ledger& ledger) : options_(options), ledger_(ledger) {}

  Status judge_again(const Path& file, const Recording& recording) {
    const Machine machine(recording.machine);
    ledger_.meet(machine);
    Case item{file.string()};
    TRY(account(
        machine, recording.program,
        {recording.transcript, ledger_.judge(machine, recording.program, recording.transcript)},
        item));
    ledger_.add_case(std::move(item));
    return {};
  }

  Status run(const Path& file, const Program& program, Examiner& examiner) {
    const Machine& machine = examiner.machine();
    const std::string suffix = machine.variant.empty() ? "" : "." + machine.variant;
    Case item{file.string() + suffix};
    std::map<std::string, unsigned> reproduced;
    for (unsigned time = 0; time < *options_.repeat && item.status != Case::Status::kSkip; ++time) {
      logging::progress(
          fmt::format("{}: run {} of {}", printable(item.name), time + 1, *options_.repeat));
      Examined examined = TRY(examiner.run(program, Depth::kRepeated));
      const bool is_first_failure = reproduced.empty() && !examined.judgement.violations.empty();
      for (const Violation& violation : examined.judgement.violations)
        ++reproduced[violation.signature()];
      TRY(account(machine, program, examined, item, time == 0 || is_first_failure));
      if (ledger_.is_saving() && item.status != Case::Status::kSkip &&
          (time == 0 || is_first_failure)) {
        TRY(ledger_.save(file.stem().string() + suffix,
                         {machine, program, std::move(examined.transcript)}));
      }
    }
    std::vector<std::string> counts;
    for (const auto& [signature, times] : reproduced) {
      counts.push_back(fmt::format("{} reproduced {} of {}", signature, times, *options_.repeat));
      Finding& finding = *ledger_.outcome.find(signature);
      if (finding.replays != 0) continue;
      finding.replays = *options_.repeat;
      finding.reproduced = times;
    }
    item.detail = join(counts, "; ");
    ledger_.add_case(std::move(item));
    return {};
  }

 private:
  Status account(const Machine& machine, const Program& program, const Examined& examined,
                 Case& item, bool may_trace = true) {
    if (examined.transcript.ending == Ending::kRefused || machine.open_errno != 0) {
      item.status = Case::Status::kSkip;
      item.reason =
          "cannot run here, because " +
          (machine.open_errno != 0 ? "perf_event_open gives " + errno_name(machine.open_errno)
                                   : examined.transcript.reason);
      return {};
    }
    ledger_.count(program, examined.judgement);
    for (const Violation& violation : examined.judgement.violations)
      ledger_.note(violation, program, machine, item.name);
    item.status = std::max(item.status, ledger_.status_of(examined.judgement));
    if (!options_.trace || !may_trace) return {};
    std::vector<std::string>& steps = ledger_.outcome.steps;
    steps.push_back(printable(item.name) + ":");
    std::ranges::move(describe_steps(program, examined.transcript), std::back_inserter(steps));
    return {};
  }

  const ReplayOptions& options_;
  Ledger& ledger_;
};

Result<int> run_replay(const ReplayOptions& options) {
  if (options.repeat == 0 || options.repeat > 1'000'000)
    return input_error("--repeat is from 1 to 1000000");
  const Inputs inputs = TRY(load_inputs(options.paths));
  Ledger ledger = TRY(Ledger::open(options));
  Replay replay(options, ledger);
  ledger.outcome.target = "saved transcripts";
  for (const auto& [file, recording] : inputs.recordings) TRY(replay.judge_again(file, recording));
  if (!inputs.programs.empty()) {
    const TargetPlan plan = TRY(TargetPlan::make(options.target, ledger.outcome.seed));
    ledger.outcome.target = plan.label;
    for (size_t boot = 0; boot < plan.boots(); ++boot) {
      Examiner examiner(TRY(plan.start(boot)), ledger.rule_filter());
      ledger.meet(examiner.machine());
      for (const auto& [file, program] : inputs.programs) TRY(replay.run(file, program, examiner));
    }
  }
  return publish(TRY(ledger.close(false)));
}

}  // namespace

CommandSpec replay_command() {
  return make_command(
      "replay", "Run program files, or judge saved transcripts again", run_replay,
      [](ReplayOptions& options) {
        return Options{{"PATH", "", "Files, or directories of *.pmu and *.transcript.json",
                        &options.paths, true},
                       {"--repeat", "N", "Run each program this many times", &options.repeat},
                       {"--trace", "", "Print each step with its result, heads and records",
                        &options.trace}} +
               run_options(options);
      });
}

}  // namespace pmucheck::cli
