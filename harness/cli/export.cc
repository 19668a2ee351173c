#include "export/export.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "lab/places.h"
#include "lab/source_places.h"
#include "properties/known/defect.h"

namespace pmucheck::cli {
namespace {

struct ExportOptions : ReproducerOptions {
  bool report = false;
  bool kselftest = false;
};

std::string standing_of(const Finding& finding) {
  const Defect* defect = finding.defect ? find_defect(*finding.defect) : nullptr;
  if (defect == nullptr)
    return finding.known ? "It is known as: " + finding.note
                         : "It is none of the defects that pmucheck knows.";
  return fmt::format("This is the known defect {}: {} Versions: {}. Status: {}.", defect->id,
                     defect->summary, defect->versions(), defect->status);
}

// Only a lab says how it was built, and has the lines of its code.
void add_what_a_lab_knows(const std::string& directory, Exhibit& exhibit) {
  const Result<lab::Lab> lab = lab::Lab::load(directory);
  if (!lab) return;
  exhibit.build = lab->origin;
  if (exhibit.finding->witness) lab::add_source_lines(*lab, exhibit.finding->witness->evidence);
}

Result<int> run_export(const ExportOptions& options) {
  TRY(options.check());
  TRY(check_is_no_input("--out", options.out, options.file));
  Reproducer reproducer = TRY(load_reproducer(options));
  const CRuntime runtime = TRY(CRuntime::load(lab::data_directory() / "harness/export"));
  // What a program expects needs no run to be known.
  const bool asserts_by_itself = reproducer.program.states_expectations() && !options.report;
  const RunResult result = asserts_by_itself ? RunResult() : TRY(find_witness(reproducer, options));
  Exhibit exhibit{reproducer.program, std::nullopt, result.kernel, result.architecture};
  if (!result.findings.empty()) exhibit.finding = result.findings.front();
  if (const Rule* rule = exhibit.finding ? find_rule(exhibit.finding->rule) : nullptr) {
    exhibit.statement = rule->statement;
    exhibit.source = rule->source;
  }
  TRY(options.files.write(result));
  if (options.report) {
    if (!exhibit.finding) return kNothingRan;
    exhibit.standing = standing_of(*exhibit.finding);
    add_what_a_lab_knows(result.lab.empty() ? reproducer.result.lab : result.lab, exhibit);
    logging::info(
        "if this could be a security bug, do not mail it to a public list: see the "
        "kernel's Documentation/process/security-bugs.rst");
    TRY(options.deliver(to_mail(exhibit, runtime)));
    return kClean;
  }
  const CProgram program =
      to_c(exhibit, runtime, options.kselftest ? CForm::kKselftest : CForm::kStandalone);
  if (!program.shortfall.empty())
    logging::info("the C program makes the calls but asserts nothing: {}", program.shortfall);
  TRY(options.deliver(program.text));
  return kClean;
}

}  // namespace

CommandSpec export_command() {
  return make_command("export", "Write a finding as a C program that stands alone, or as a mail",
                      run_export, [](ExportOptions& options) {
                        return Options{
                                   {"--report", "", "Write a plain-text report, for a mailing list",
                                    &options.report},
                                   {.name = "--kselftest",
                                    .help = "Write the C for kselftest's harness",
                                    .value = &options.kselftest,
                                    .excludes = {"--report"}}} +
                               reproducer_options(options);
                      });
}

}  // namespace pmucheck::cli
