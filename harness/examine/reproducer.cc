#include "examine/reproducer.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "examine/interrupt.h"
#include "examine/replay.h"
#include "examine/shrink.h"
#include "program/text.h"

namespace pmucheck {
namespace {

// Of those that match, a new one comes before a known one. Null if none does.
const Finding* pick(const std::vector<Finding>& findings, const std::string& glob) {
  const Finding* chosen = nullptr;
  for (const Finding& finding : findings) {
    if (finding.matches(glob) && (chosen == nullptr || (chosen->known && !finding.known)))
      chosen = &finding;
  }
  return chosen;
}

Result<Reproducer> choose_among(const std::vector<Finding>& findings,
                                const ReproducerSettings& settings, Reproducer reproducer) {
  if (findings.empty()) return input_error("{} holds no finding", settings.file);
  const Finding* chosen = pick(findings, reproducer.signature);
  if (chosen == nullptr) {
    std::vector<std::string> signatures;
    std::ranges::transform(findings, std::back_inserter(signatures), &Finding::signature);
    return input_error("{} holds no finding like {}; it has {}", settings.file,
                       excerpt(settings.signature), printable(join(signatures, ", ")));
  }
  if (findings.size() > 1 && reproducer.signature == "*")
    logging::info("taking {}; --signature picks another", printable(chosen->signature));
  reproducer.program = TRY(parse_program(chosen->program, settings.file + ", in a program"));
  reproducer.signature = chosen->signature;
  reproducer.variant = chosen->variant;
  if (chosen->witness && split(chosen->signature, ':').size() == 3) reproducer.finding = *chosen;
  return reproducer;
}

Result<Reproducer> from_result(const ReproducerSettings& settings, Reproducer reproducer) {
  const SavedResult result = TRY(load_result(settings.file));
  reproducer.result = result;
  reproducer.architecture = result.architecture;
  return choose_among(result.findings, settings, std::move(reproducer));
}

Result<Reproducer> from_recording(const Path& path, const ReproducerSettings& settings,
                                  Reproducer reproducer) {
  const Recording recording = TRY(load_recording(path));
  const Machine machine(recording.machine);
  reproducer.architecture = machine.architecture;
  KnownFindings known = TRY(KnownFindings::load(settings.known));
  known.meet(machine);
  std::vector<Finding> findings;
  for (const Violation& violation :
       judge(machine, recording.program, recording.transcript).violations) {
    findings.push_back(known.finding_for(violation, recording.program, machine));
    findings.back().origin = settings.file;
  }
  return choose_among(findings, settings, std::move(reproducer));
}

// A live target that has just shown the finding.
struct LiveSighting {
  Examiner examiner;
  Sighting sighting;
};

// Without a sighting, `item` says why.
Result<std::optional<Sighting>> seek_on(Examiner& examiner, const Reproducer& reproducer,
                                        uint64_t repeat, ResultBuilder& builder, Case& item) {
  // Where something else kills the kernel, each run costs a boot.
  constexpr unsigned kMostDeaths = 5;
  Triage triage(examiner, builder.known());
  unsigned deaths = 0;
  uint64_t runs = 0;
  for (; runs < repeat && deaths < kMostDeaths; ++runs) {
    // A slope shows only at the greatest depth, which is slow.
    const Depth depth =
        runs == std::min<uint64_t>(1, repeat - 1) ? Depth::kRepeated : Depth::kThorough;
    const Examined examined = TRY(examiner.run(reproducer.program, depth));
    item.reason = builder.reason_to_skip(examiner.machine(), examined);
    if (!item.reason.empty()) break;
    builder.count(reproducer.program, examined.judgement);
    std::vector<Sighting> sightings = TRY(triage.sort(reproducer.program, examined, depth));
    std::vector<Finding> findings;
    for (Sighting& sighting : sightings) {
      sighting.finding.origin = item.name;
      // Without a trigger it has lost the former signature by which it may have been asked for.
      if (const Violation* first = examined.judgement.find(sighting.finding.signature))
        sighting.finding.also_call(first->former_signatures);
      builder.note(sighting.finding, item.name);
      findings.push_back(sighting.finding);
    }
    if (const Finding* chosen = pick(findings, reproducer.signature))
      return std::optional(std::move(sightings[chosen - findings.data()]));
    deaths += examined.transcript.ending != Ending::kFinished ? 1 : 0;
  }
  if (!item.reason.empty()) item.status = CaseStatus::kSkip;
  item.detail = absence_of(reproducer.signature == "*" ? "" : reproducer.signature, runs);
  return std::optional<Sighting>();
}

// Runs the program until it shows the finding, on each of the target's variants in turn. Without a
// sighting, the result has a case that says why.
Result<std::optional<LiveSighting>> seek(const Reproducer& reproducer,
                                         const ReproducerSettings& settings,
                                         ResultBuilder& builder) {
  const auto may_show_it = [&, suits = variants_for({&reproducer.program, 1})](
                               const Architecture& architecture, const Variant& variant) {
    return variant.name == reproducer.variant || suits(architecture, variant);
  };
  TargetPlan plan = TRY(TargetPlan::make(settings.target, builder.result.seed, may_show_it));
  std::stable_partition(plan.guests.begin(), plan.guests.end(),
                        [&](const Guest& guest) { return guest.variant == reproducer.variant; });
  builder.aim_at(plan);
  for (size_t boot = 0; boot < plan.boots(); ++boot) {
    Examiner examiner(TRY(plan.start(boot)), builder.rule_filter());
    builder.meet(examiner.machine());
    Case item{settings.file};
    if (auto sighting = TRY(seek_on(examiner, reproducer, *settings.repeat, builder, item))) {
      builder.result.cases.clear();
      return std::optional<LiveSighting>({std::move(examiner), std::move(*sighting)});
    }
    builder.add_case(std::move(item));
  }
  const Case& item = builder.result.cases.front();
  logging::info("{}: {}", printable(settings.file),
                printable(item.status == CaseStatus::kSkip ? item.reason : item.detail));
  for (const Finding& other : builder.result.findings)
    logging::info("it does show {}", printable(other.signature));
  return std::optional<LiveSighting>();
}

}  // namespace

Result<Reproducer> load_reproducer(const ReproducerSettings& settings) {
  TRY(check_repeat(*settings.repeat));
  Reproducer reproducer{.signature = settings.signature.empty() ? "*" : settings.signature};
  if (settings.file.ends_with(kRecordingSuffix))
    return from_recording(settings.file, settings, std::move(reproducer));
  if (settings.file.ends_with(".json")) return from_result(settings, std::move(reproducer));
  ProgramFile file = TRY(load_program_file(settings.file));
  reproducer.program = std::move(file.program);
  if (settings.signature.empty() && !file.signature.empty()) reproducer.signature = file.signature;
  // --save puts each program beside its transcript, which holds the witness.
  const Path beside = Path(settings.file).replace_extension(kRecordingSuffix);
  auto recorded = from_recording(beside, settings, reproducer);
  if (recorded && recorded->program == reproducer.program) return recorded;
  return reproducer;
}

Result<RunResult> find_witness(Reproducer& reproducer, const ReproducerSettings& settings) {
  ResultBuilder builder = TRY(ResultBuilder::open(settings));
  if (!reproducer.finding) {
    if (const std::optional<LiveSighting> live = TRY(seek(reproducer, settings, builder))) {
      reproducer.finding = live->sighting.finding;
      reproducer.program = live->sighting.program;
    }
    reproducer.architecture = builder.result.architecture;
  }
  RunResult result = builder.finish(false);
  result.architecture = reproducer.architecture;
  result.findings.clear();
  if (!reproducer.finding) return result;
  result.kernel = reproducer.finding->kernel;
  result.findings.push_back(*reproducer.finding);
  return result;
}

Result<RunResult> minimize_reproducer(const ReproducerSettings& settings,
                                      const std::function<Status(const std::string&)>& deliver) {
  const Reproducer reproducer = TRY(load_reproducer(settings));
  RunSettings with_input = static_cast<const RunSettings&>(settings);
  with_input.inputs = {settings.file};
  ResultBuilder builder = TRY(ResultBuilder::open(with_input));
  std::optional<LiveSighting> live = TRY(seek(reproducer, settings, builder));
  if (!live) return builder.finish(false);
  auto& [finding, violation, program, run] = live->sighting;
  const InterruptGuard guard;
  const Status shrunk = shrink(live->examiner, builder.known(), live->sighting);
  TRY(deliver(to_text(ProgramFile{program, finding.signature})));
  TRY(shrunk);
  TRY(builder.save(finding.signature, {live->examiner.machine(), program, run.transcript}));
  logging::info("{}: from {} steps to {}, reproduced {} of {}", printable(finding.signature),
                reproducer.program.steps.size(), program.steps.size(), finding.reproduced,
                finding.replays);
  finding.minimized = true;
  builder.result.findings = {finding};
  return builder.finish(false);
}

}  // namespace pmucheck
