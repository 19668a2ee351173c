#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "cli/ledger.h"
#include "cli/patch_commands.h"
#include "examine/interrupt.h"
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
  std::vector<std::pair<Path, ProgramFile>> programs;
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
      inputs.programs.emplace_back(file, TRY(load_program_file(file)));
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

  Status run(const Path& file, const ProgramFile& content, Examiner& examiner) {
    const Program& program = content.program;
    const Machine& machine = examiner.machine();
    const std::string suffix = machine.variant.empty() ? "" : "." + machine.variant;
    Case item{file.string() + suffix};
    std::map<std::string, unsigned> reproduced;
    unsigned time = 0;
    // The greatest depth is slow, so it is kept up only if it shows a slope.
    bool goes_deep = true;
    for (; time < *options_.repeat && item.status != Case::Status::kSkip && !was_interrupted();
         ++time) {
      logging::progress(
          fmt::format("{}: run {} of {}", printable(item.name), time + 1, *options_.repeat));
      Examined examined =
          TRY(examiner.run(program, goes_deep ? Depth::kRepeated : Depth::kThorough));
      goes_deep = needs_repeats(machine, program, examined);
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
      counts.push_back(fmt::format("{} reproduced {} of {}", signature, times, time));
      Finding& finding = *ledger_.outcome.find(signature);
      if (finding.reproduced >= times) continue;
      finding.replays = time;
      finding.reproduced = times;
    }
    const auto is_meant = [&](const auto& seen) {
      return content.signature.empty() || matches_glob(content.signature, seen.first);
    };
    if (time == 0) item = {item.name, Case::Status::kSkip, "interrupted"};
    if (item.status != Case::Status::kSkip && std::ranges::none_of(reproduced, is_meant))
      counts.push_back(absence_of(content.signature, time));
    item.detail = join(counts, "; ");
    if (output_is_terminal() && !item.detail.empty())
      ledger_.outcome.steps.push_back(printable(item.name + ": " + item.detail));
    ledger_.add_case(std::move(item));
    return {};
  }

 private:
  Status account(const Machine& machine, const Program& program, const Examined& examined,
                 Case& item, bool may_trace = true) {
    item.reason = obstacle_in(machine, examined.transcript);
    if (!item.reason.empty()) {
      item.status = Case::Status::kSkip;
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
  TRY(check_repeat(*options.repeat));
  const Inputs inputs = TRY(load_inputs(options.paths));
  Ledger ledger = TRY(Ledger::open(options));
  Replay replay(options, ledger);
  ledger.outcome.target = "saved transcripts";
  for (const auto& [file, recording] : inputs.recordings) TRY(replay.judge_again(file, recording));
  if (!inputs.programs.empty()) {
    const TargetPlan plan = TRY(TargetPlan::make(options.target, ledger.outcome.seed));
    ledger.outcome.target = plan.label;
    const InterruptGuard guard;
    for (size_t boot = 0; boot < plan.boots() && !was_interrupted(); ++boot) {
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
