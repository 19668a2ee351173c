#include "cli/output.h"
#include "cli/run_options.h"
#include "report/render.h"
#include "validate/validation.h"

namespace pmucheck::cli {
namespace {

struct ValidateOptions : ValidateSettings {
  std::string json;
  std::string html;
  std::string lab;
  bool is_strict = false;
};

Result<int> run_validate(const ValidateOptions& options) {
  TRY(check_output_path("--json", options.json));
  TRY(check_output_path("--html", options.html));
  ValidateSettings settings = static_cast<const ValidateSettings&>(options);
  if (!options.lab.empty()) settings.change.architecture = options.lab;
  if (settings.change.architecture.empty()) return input_error("--arch is required");
  const Validated validated = TRY(validate(settings));
  const int status = TRY(
      publish(validated.comparison, to_json(validated.patched), options.json, options.is_strict));
  if (!options.html.empty()) TRY(write_file(options.html, to_html(validated.comparison)));
  return status;
}

Options validate_options(ValidateOptions& options) {
  KernelChange& change = options.change;
  options.target.timeout = "20s";
  return Options{
             {"--arch", "ARCH", "The lab's architecture", &change.architecture, false,
              architecture_names()},
             {.name = "--lab",
              .value_name = "ARCH",
              .help = "The same, as other commands spell it",
              .value = &options.lab,
              .choices = architecture_names(),
              .excludes = {"--arch"}},
             {"--patch", "FILE", "A diff, a mail or an mbox; may be repeated", &change.patches},
             {"--source", "DIR", "A kernel tree, which is never changed (Debian's 6.12)",
              &change.source},
             {.name = "--range",
              .value_name = "A..B",
              .help = "Commits of that tree's repository, instead of a patch",
              .value = &change.range,
              .needs = "--source",
              .excludes = {"--patch"}},
             {"--profile",
              "PROFILE",
              "Only this one; by default, what reaches the change in fast also runs in debug",
              &change.profile,
              false,
              {"fast", "debug"}},
             {"--for", "TIME", "How long to search around the changes", &options.duration},
             {"--corpus", "PATH",
              "Your own programs, campaign or distilled corpus; may be repeated", &options.corpora},
             {"--jobs", "N", "How many pairs of guests to run at once (one for each CPU)",
              &options.jobs},
             {"--cases", "N", "How many programs to generate for both kernels", &options.cases},
             {"--rule", "GLOB", "Judge by these rules only", &options.rules},
             {"--seed", "N", "Repeat the generated programs of an earlier run", &options.seed},
             {"--variant", "NAME", "Boot only this variant of the lab", &options.target.variant},
             {"--free-running", "", "Make the models behave as hardware does",
              &options.target.free_running},
             {"--timeout", "TIME", "When to call a kernel hung", &options.target.timeout},
             {"--strict", "",
              "Exit with 1 if behaviour changed, and else with 4 if changed code did not run",
              &options.is_strict},
             {"--html", "FILE", "Also write a page, with the changed lines coloured by what ran",
              &options.html},
             json_option(options.json)} +
         addition_options(change.additions) + boot_options(options.target);
}

}  // namespace

CommandSpec validate_command() {
  return make_command("validate", "Build a lab with and without a patch, and compare the two",
                      run_validate, validate_options);
}

}  // namespace pmucheck::cli
