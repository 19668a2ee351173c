#include "base/log.h"
#include "base/text.h"
#include "cli/patch_commands.h"
#include "cli/specimen.h"
#include "examine/interrupt.h"
#include "examine/shrink.h"
#include "program/text.h"

namespace pmucheck::cli {
namespace {

Result<int> run_minimize(const SpecimenOptions& options) {
  const Specimen specimen = TRY(load_specimen(options));
  Ledger ledger = TRY(Ledger::open(options));
  std::optional<Sighting> sighting = TRY(seek(specimen, options, ledger));
  if (!sighting) {
    TRY(ledger.close(false));
    return kNothingRan;
  }
  Finding& finding = sighting->finding;
  const std::string signature = finding.violation.signature();
  const InterruptGuard guard;
  auto evidence = shrink(sighting->examiner, finding, sighting->transcript);
  // Even if the target was lost, what has been reached is worth having.
  TRY(deliver(options, to_text(ProgramFile{finding.program, signature})));
  TRY(ledger.save(signature, {sighting->examiner.machine(), finding.program, TRY(evidence)}));
  logging::info("{}: from {} steps to {}, reproduced {} of {}", printable(signature),
                specimen.program.steps.size(), finding.program.steps.size(), finding.reproduced,
                finding.replays);
  ledger.outcome.findings = {finding};
  TRY(ledger.close(false));
  return kClean;
}

}  // namespace

CommandSpec minimize_command() {
  return make_command("minimize", "Make a program as small as it can be and still show its finding",
                      run_minimize, specimen_options);
}

}  // namespace pmucheck::cli
