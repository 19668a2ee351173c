#include "examine/replay.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "examine/checker.h"
#include "examine/interrupt.h"
#include "program/admission.h"
#include "report/render.h"

namespace pmucheck {
namespace {

struct ReplayInputs {
  std::vector<FixedProgram> programs;
  std::vector<std::pair<Path, Recording>> recordings;
};

// All of them first, so that a bad file is reported before anything is built or run.
Result<ReplayInputs> load_inputs(const std::vector<std::string>& paths) {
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
  ReplayInputs inputs;
  for (const Path& file : files) {
    if (file.extension() == ".json") {
      inputs.recordings.emplace_back(file, TRY(load_recording(file)));
    } else {
      inputs.programs.push_back(
          {FixedProgram::Provenance::kFile, file, TRY(load_program_file(file))});
    }
  }
  return inputs;
}

void add_trace(const std::string& name, const Program& program, const Transcript& transcript,
               RunResult& result) {
  result.steps.push_back(printable(name) + ":");
  std::ranges::move(describe_steps(program, transcript), std::back_inserter(result.steps));
}

Case judge_again(const std::string& name, const Recording& recording, ResultBuilder& builder) {
  const Machine machine(recording.machine);
  const Examined examined = builder.judge(machine, recording);
  Case item{name, CaseStatus::kPass, builder.reason_to_skip(machine, examined)};
  if (!item.reason.empty()) return {name, CaseStatus::kSkip, item.reason};
  builder.count(recording.program, examined.judgement);
  const std::vector<Sighting> sightings =
      triage_offline(builder.known(), machine, recording.program, examined);
  for (const Sighting& sighting : sightings) builder.note(sighting.finding, name);
  grade(item, sightings);
  return item;
}

// A run that did not end is taken to have.
bool has_met(const Transcript& transcript) {
  return transcript.ending != Ending::kFinished ||
         std::ranges::any_of(transcript.steps, [](const StepResult& result) {
           return result.interleaving && result.interleaving->has_met();
         });
}

// Runs a file as often as it is asked to, and counts its findings where a Checker would shrink
// them.
class Replayer : public Checker {
 public:
  Replayer(std::unique_ptr<Target> target, ResultBuilder& builder, const ReplaySettings& settings)
      : Checker(std::move(target), builder), settings_(settings) {}

  Status run_fixed(const FixedProgram& fixed) override {
    const auto [program, sweeps_run] = TRY(with_a_point(fixed.file.program));
    Tally tally{fixed, program, {fixed.name + suffix()}};
    std::string reason_to_skip = "interrupted";
    const std::optional<RaceSite> site = RaceSite::in(program);
    const bool is_aimed = site && (site->stopped().has_point() || site->stopped().inject);
    // The greatest depth is slow, so it is kept up only if it shows a slope.
    Depth depth = Depth::kRepeated;
    for (uint64_t time = 0; time < *settings_.repeat && !was_interrupted(); ++time) {
      logging::progress(
          fmt::format("{}: run {} of {}", printable(tally.item.name), time + 1, *settings_.repeat));
      const Examined examined = TRY(examiner_.run(program, depth));
      reason_to_skip = builder_.reason_to_skip(machine(), examined);
      if (!reason_to_skip.empty() && tally.runs == 0) {
        if (settings_.trace)
          add_trace(tally.item.name, program, examined.transcript, builder_.result);
        break;
      }
      if (!reason_to_skip.empty()) continue;
      if (has_met(examined.transcript) || !is_aimed) builder_.count(program, examined.judgement);
      depth = TRY(note_run(examined, depth, tally));
    }
    // A point need not come again, nor its finding.
    if (sweeps_run && tally.reproduced.empty() &&
        (tally.meetings == 0 || !sweeps_run->judgement.violations.empty()))
      TRY(note_run(*sweeps_run, Depth::kQuick, tally));
    if (tally.runs == 0) {
      builder_.add_case({tally.item.name, CaseStatus::kSkip, reason_to_skip});
      return {};
    }
    std::vector<std::string> counts = note_counts(tally.reproduced, tally.runs);
    if (!tally.has_shown_its_own) counts.push_back(absence_of(fixed.file.signature, tally.runs));
    if (site) {
      counts.push_back(
          fmt::format("{} in {} of {}", meeting_of(site->stopped()), tally.meetings, tally.runs));
      // It has then shown nothing about what it is there for.
      if (tally.meetings == 0 && tally.reproduced.empty() && is_aimed) {
        builder_.add_case({tally.item.name, CaseStatus::kSkip, counts.back()});
        return {};
      }
    }
    tally.item.detail = join(counts, "; ");
    if (settings_.lists_counts)
      builder_.result.steps.push_back(printable(tally.item.name + ": " + tally.item.detail));
    builder_.add_case(std::move(tally.item));
    return {};
  }

 private:
  using Reproductions = std::map<std::string, unsigned>;  // By the finding's identity.

  // What the runs of one file have shown.
  struct Tally {
    const FixedProgram& fixed;
    const Program& program;
    Case item;
    Reproductions reproduced;
    bool has_shown_its_own = false;
    unsigned runs = 0;
    unsigned meetings = 0;
  };

  struct Aim {
    Program program;
    std::optional<Examined> run;  // The one in which a sweep chose the point.
  };

  std::string suffix() const { return machine().variant.empty() ? "" : "." + machine().variant; }

  // Gives the depth for the next run.
  Result<Depth> note_run(const Examined& examined, Depth depth, Tally& tally) {
    const Program& program = tally.program;
    tally.meetings += has_met(examined.transcript) ? 1 : 0;
    std::vector<Sighting> sightings = TRY(triage_.sort(program, examined, depth));
    grade(tally.item, sightings);
    if (tally.runs++ == 0 || (tally.reproduced.empty() && !sightings.empty())) {
      if (settings_.trace)
        add_trace(tally.item.name, program, examined.transcript, builder_.result);
      TRY(builder_.save(Path(tally.fixed.name).stem().string() + suffix(),
                        {machine(), program, examined.transcript}));
    }
    const std::string& its_own = tally.fixed.file.signature;
    Depth next = Depth::kThorough;
    for (Sighting& sighting : sightings) {
      if (tally.reproduced[sighting.finding.identity()]++ == 0)
        sighting.finding.interleaving =
            TRY(describe_interleaving(examiner_, sighting.program, sighting.run.transcript));
      builder_.note(sighting.finding, tally.item.name);
      tally.has_shown_its_own |= its_own.empty() || sighting.finding.matches(its_own);
      next = std::max(next, depth_to_show(machine(), sighting));
    }
    return next;
  }

  std::string_view meeting_of(const Step& step) const {
    return step.has_point() && machine().has_points ? "its point was reached"
           : step.inject                            ? "only a lab can inject, which happened"
                                                    : "the two steps overlapped";
  }

  // A lab tries a race that names no point at all of them. This gives the first that shows a
  // finding, or else the last that was reached.
  Result<Aim> with_a_point(const Program& program) {
    Aim aim{program};
    const std::optional<RaceSite> site = RaceSite::in(program);
    if (!site || site->stopped().has_point() || !machine().has_points ||
        obstacle_to(program, machine()))
      return aim;
    RaceSearch search(examiner_, {},
                      [&](const Program& aimed, const Examined& examined) -> Result<bool> {
                        builder_.count(aimed, examined.judgement);
                        logging::progress("trying " + to_text(aimed.steps[site->step]));
                        const bool is_sound = examined.judgement.violations.empty();
                        if (!is_sound || has_met(examined.transcript)) aim = {aimed, examined};
                        return is_sound;
                      });
    TRY(search.sweep(*site));
    logging::info("{}: {} points were tried", printable(machine().variant), search.runs() - 1);
    return aim;
  }

  // Gives them in words.
  std::vector<std::string> note_counts(const Reproductions& reproduced, unsigned runs) {
    std::vector<std::string> counts;
    for (const auto& [identity, times] : reproduced) {
      Finding& finding = *builder_.result.find(identity);
      counts.push_back(fmt::format("{} reproduced {} of {}{}", finding.signature, times, runs,
                                   finding.defect ? ", as " + *finding.defect : ""));
      if (finding.reproduced >= times) continue;
      finding.replays = runs;
      finding.reproduced = times;
    }
    return counts;
  }

  const ReplaySettings& settings_;
};

}  // namespace

Result<RunResult> replay(const ReplaySettings& settings) {
  TRY(check_repeat(*settings.repeat));
  ReplayInputs inputs = TRY(load_inputs(settings.paths));
  RunSettings with_inputs = static_cast<const RunSettings&>(settings);
  for (const auto& [file, recording] : inputs.recordings) with_inputs.inputs.push_back(file);
  ResultBuilder builder = TRY(ResultBuilder::open(with_inputs));
  builder.result.target = "saved transcripts";
  for (const auto& [file, recording] : inputs.recordings) {
    const Machine machine(recording.machine);
    builder.meet(machine);
    TRY(builder.look_for_pmus(machine, {}));
    builder.add_case(judge_again(file, recording, builder));
    if (settings.trace) add_trace(file, recording.program, recording.transcript, builder.result);
  }
  if (inputs.programs.empty()) return builder.finish(false);

  std::vector<Program> programs;
  programs.reserve(inputs.programs.size());
  for (const FixedProgram& fixed : inputs.programs) programs.push_back(fixed.file.program);
  const TargetPlan targets =
      TRY(TargetPlan::make(settings.target, builder.result.seed, variants_for(programs)));
  builder.aim_at(targets);
  const BootPlan plan{.files = std::move(inputs.programs)};
  const InterruptGuard guard;
  for (size_t boot = 0; boot < targets.boots() && !was_interrupted(); ++boot) {
    Replayer replayer(TRY(targets.start(boot)), builder, settings);
    TRY(builder.look_for_pmus(replayer.machine(), {}));
    TRY(run_check_loop(plan, replayer));
  }
  return builder.finish(false);
}

Result<RunResult> review(const Survey& survey, const std::string& label,
                         const RunSettings& settings) {
  ResultBuilder builder = TRY(ResultBuilder::open(settings));
  const Machine machine(survey.machine);
  builder.result.target = label;
  builder.meet(machine);
  // What the survey left out, or could not judge, is no pass here either.
  std::set<std::string> skipped;
  for (const Case& item : survey.result.cases) {
    if (item.status == CaseStatus::kSkip) skipped.insert(item.name);
    if (item.status == CaseStatus::kSkip || item.name.ends_with(".present")) builder.add_case(item);
  }
  for (const auto& [stem, recording] : survey.recordings) {
    std::string name = stem;
    if (const std::string suffix = "." + machine.variant; name.ends_with(suffix))
      name.resize(name.size() - suffix.size());
    Case item = judge_again(name, recording, builder);
    if (item.status != CaseStatus::kPass || !skipped.contains(item.name))
      builder.add_case(std::move(item));
  }
  return builder.finish(false);
}

Status check_repeat(uint64_t repeat) {
  constexpr uint64_t kMost = 1'000'000;
  if (repeat == 0 || repeat > kMost) return input_error("--repeat is from 1 to {}", kMost);
  return {};
}

std::string absence_of(const std::string& signature, uint64_t runs) {
  if (!signature.empty()) return fmt::format("{} no longer reproduces: 0 of {}", signature, runs);
  return fmt::format("no finding in {} run{}; if it once had one, that no longer reproduces", runs,
                     runs == 1 ? "" : "s");
}

}  // namespace pmucheck
