#include "report/export.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/patch_commands.h"
#include "cli/specimen.h"
#include "lab/places.h"

namespace pmucheck::cli {
namespace {

struct ExportOptions : SpecimenOptions {
  bool report = false;
};

Result<int> run_export(const ExportOptions& options) {
  const Specimen specimen = TRY(load_specimen(options));
  const std::string runtime =
      TRY(read_file(lab::data_directory() / "harness/report/c_runtime.c.in"));
  Ledger ledger = TRY(Ledger::open(options));
  Exhibit exhibit{specimen.program, specimen.finding, specimen.kernel, specimen.architecture};
  // A program alone does not say what should have held.
  if (!exhibit.finding) {
    if (const std::optional<Sighting> sighting = TRY(seek(specimen, options, ledger)))
      exhibit.finding = sighting->finding;
    exhibit.kernel = ledger.outcome.kernel;
    exhibit.architecture = ledger.outcome.architecture;
  }
  if (const Rule* rule = exhibit.finding ? find_rule(exhibit.finding->violation.rule) : nullptr) {
    exhibit.statement = rule->statement;
    exhibit.source = rule->source;
  }
  ledger.outcome.findings.clear();
  if (exhibit.finding) ledger.outcome.findings.push_back(*exhibit.finding);
  ledger.outcome.kernel = exhibit.kernel;
  TRY(ledger.close(false));
  if (options.report) {
    if (!exhibit.finding) return kNothingRan;
    logging::info(
        "if this could be a security bug, do not mail it to a public list: see the "
        "kernel's Documentation/process/security-bugs.rst");
    TRY(deliver(options, to_mail(exhibit, runtime)));
    return kClean;
  }
  const CProgram program = to_c(exhibit, runtime);
  if (!program.shortfall.empty())
    logging::info("the C program makes the calls but asserts nothing: {}", program.shortfall);
  TRY(deliver(options, program.text));
  return kClean;
}

}  // namespace

CommandSpec export_command() {
  return make_command(
      "export", "Write a finding as a C program that stands alone, or as a mail", run_export,
      [](ExportOptions& options) {
        return Options{{"--report", "", "Write a plain-text report, with the C program in it",
                        &options.report}} +
               specimen_options(options);
      });
}

}  // namespace pmucheck::cli
