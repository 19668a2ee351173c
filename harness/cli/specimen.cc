#include "cli/specimen.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "cli/patch_commands.h"
#include "program/text.h"

namespace pmucheck::cli {
namespace {

Error nothing_in(const SpecimenOptions& options, const std::vector<std::string>& signatures) {
  if (signatures.empty()) return input_error("{} holds no finding", options.file);
  return input_error("{} holds no finding like {}; it has {}", options.file,
                     excerpt(options.signature), printable(join(signatures, ", ")));
}

Result<Specimen> from_result(const SpecimenOptions& options, Specimen specimen) {
  specimen.result = TRY(load_result(options.file));
  const SavedFinding* chosen = nullptr;
  std::vector<std::string> signatures;
  for (const SavedFinding& finding : specimen.result.findings) {
    signatures.push_back(finding.signature);
    if (matches_glob(specimen.signature, finding.signature) &&
        (chosen == nullptr || (chosen->is_known && !finding.is_known)))
      chosen = &finding;
  }
  if (chosen == nullptr) return nothing_in(options, signatures);
  if (signatures.size() > 1 && options.signature.empty())
    logging::info("taking {}; --signature picks another", printable(chosen->signature));
  specimen.program = TRY(parse_program(chosen->program, options.file + ", in a program"));
  specimen.signature = chosen->signature;
  specimen.variant = chosen->variant;
  specimen.kernel = specimen.result.kernel;
  specimen.architecture = specimen.result.architecture;
  const std::vector<std::string_view> parts = split(chosen->signature, ':');
  if (!chosen->witness || parts.size() != 3) return specimen;
  specimen.finding = {.violation = {std::string(parts[0]), std::string(parts[1]),
                                    std::string(parts[2]), "", *chosen->witness},
                      .program = specimen.program,
                      .origin = chosen->origin,
                      .variant = chosen->variant,
                      .backing = chosen->backing,
                      .replays = chosen->replays,
                      .reproduced = chosen->reproduced};
  return specimen;
}

Result<Specimen> from_recording(const Path& path, const SpecimenOptions& options,
                                Specimen specimen) {
  const Recording recording = TRY(load_recording(path));
  const Machine machine(recording.machine);
  specimen.program = recording.program;
  specimen.variant = machine.variant;
  specimen.kernel = machine.kernel;
  specimen.architecture = machine.architecture;
  const Judgement judgement = judge(machine, recording.program, recording.transcript);
  std::vector<std::string> signatures;
  for (const Violation& violation : judgement.violations) {
    signatures.push_back(violation.signature());
    if (!matches_glob(specimen.signature, violation.signature())) continue;
    specimen.signature = violation.signature();
    Ledger ledger;
    specimen.finding = *ledger.note(violation, recording.program, machine, options.file);
    return specimen;
  }
  return nothing_in(options, signatures);
}

// A new finding comes before a known one.
std::optional<Finding> pick(const Specimen& specimen, const Examined& examined,
                            const Machine& machine, const std::string& origin, Ledger& ledger) {
  std::optional<Finding> chosen;
  for (const Violation& violation : examined.judgement.violations) {
    ledger.note(violation, specimen.program, machine, origin);
    const Finding& finding = *ledger.outcome.find(violation.signature());
    if (matches_glob(specimen.signature, violation.signature()) &&
        (!chosen || (chosen->known_as && !finding.known_as)))
      chosen = finding;
  }
  return chosen;
}

}  // namespace

Options specimen_options(SpecimenOptions& options) {
  return Options{{"FILE", "", "A program, a saved transcript, or a result of --json", &options.file,
                  true},
                 {"--signature", "GLOB", "Which finding is meant, if there are several",
                  &options.signature},
                 {"--repeat", "N", "How often to run the program for it to show", &options.repeat},
                 {"--out", "FILE", "Write here, and not to standard output", &options.out}} +
         run_options(options);
}

Result<Specimen> load_specimen(const SpecimenOptions& options) {
  TRY(check_repeat(*options.repeat));
  TRY(check_output_path("--out", options.out));
  Specimen specimen{.signature = options.signature.empty() ? "*" : options.signature};
  if (options.file.ends_with(kRecordingSuffix))
    return from_recording(options.file, options, std::move(specimen));
  if (options.file.ends_with(".json")) return from_result(options, std::move(specimen));
  ProgramFile file = TRY(load_program_file(options.file));
  specimen.program = std::move(file.program);
  if (options.signature.empty() && !file.signature.empty()) specimen.signature = file.signature;
  // --save puts each program beside its transcript, which holds the witness.
  const Path beside = Path(options.file).replace_extension(kRecordingSuffix);
  auto recorded = from_recording(beside, options, specimen);
  if (recorded && recorded->program == specimen.program) return recorded;
  return specimen;
}

Result<std::optional<Sighting>> seek(const Specimen& specimen, const SpecimenOptions& options,
                                     Ledger& ledger) {
  TargetPlan plan = TRY(TargetPlan::make(options.target, ledger.outcome.seed));
  std::stable_partition(plan.guests.begin(), plan.guests.end(),
                        [&](const Guest& guest) { return guest.variant == specimen.variant; });
  ledger.outcome.target = plan.label;
  // Where something else kills the kernel, each run costs a boot.
  constexpr unsigned kMostDeaths = 5;
  for (size_t boot = 0; boot < plan.boots(); ++boot) {
    Examiner examiner(TRY(plan.start(boot)), ledger.rule_filter());
    ledger.meet(examiner.machine());
    Case item{options.file};
    unsigned deaths = 0;
    uint64_t runs = 0;
    for (; runs < *options.repeat && deaths < kMostDeaths; ++runs) {
      // A slope shows only at the greatest depth, which is slow.
      const bool goes_deep = runs == std::min<uint64_t>(1, *options.repeat - 1);
      Examined examined =
          TRY(examiner.run(specimen.program, goes_deep ? Depth::kRepeated : Depth::kThorough));
      item.reason = obstacle_in(examiner.machine(), examined.transcript);
      if (!item.reason.empty()) break;
      ledger.count(specimen.program, examined.judgement);
      if (auto finding = pick(specimen, examined, examiner.machine(), options.file, ledger)) {
        ledger.outcome.cases.clear();
        return std::optional<Sighting>(
            {std::move(examiner), std::move(examined.transcript), std::move(*finding)});
      }
      deaths += examined.transcript.ending != Ending::kFinished ? 1 : 0;
    }
    if (!item.reason.empty()) item.status = Case::Status::kSkip;
    item.detail = absence_of(specimen.signature == "*" ? "" : specimen.signature, runs);
    ledger.add_case(std::move(item));
  }
  const Case& item = ledger.outcome.cases.front();
  logging::info("{}: {}", printable(options.file),
                printable(item.status == Case::Status::kSkip ? item.reason : item.detail));
  for (const Finding& other : ledger.outcome.findings)
    logging::info("it does show {}", printable(other.violation.signature()));
  return std::optional<Sighting>();
}

Status deliver(const SpecimenOptions& options, const std::string& text) {
  if (options.out.empty()) return print(text);
  Status written = write_file(options.out, text);
  if (!written) TRY(print(text));  // It may have taken long to make.
  return written;
}

}  // namespace pmucheck::cli
