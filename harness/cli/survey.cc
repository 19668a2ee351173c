// `survey` writes a machine's archive, and `review` reads one.
#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "examine/model_comparison.h"
#include "examine/replay.h"
#include "report/render.h"

namespace pmucheck::cli {
namespace {

struct SurveyOptions : WithResultFiles<CheckSettings> {
  std::string archive;
  std::string model;
};

Option model_option(std::string& lab) {
  return {"--model", join(architecture_names(), "|") + "|DIR|none",
          "The lab to compare with (the machine's architecture's, built on first use)", &lab};
}

// Adds the differences to the result's text and to --json. Gives the new JSON, if there is any.
Result<std::optional<std::string>> add_comparison(const Survey& survey,
                                                  const SurveyOptions& options, RunResult& result) {
  const auto comparison = compare_with_model(survey, options.model);
  if (!comparison) {
    TRY(publish(result));  // The result must not be lost with the lab.
    return comparison.error();
  }
  const std::optional<ModelComparison>& found = *comparison;
  if (!found) return std::optional<std::string>();
  result.steps = describe(*found);
  const std::string json = to_json(*found, to_json(result));
  if (!options.files.json.empty()) TRY(write_file(options.files.json, json));
  return std::optional(json);
}

Result<int> run_survey(const SurveyOptions& given) {
  if (given.archive.empty()) return input_error("ARCHIVE: the name is empty");
  TRY(check_output_path("ARCHIVE", given.archive));
  TRY(check_model_option(given.model));
  TRY(given.files.check());
  const ScratchDirectory saved = TRY(ScratchDirectory::make());
  SurveyOptions options = given;
  options.save = saved.path();
  auto [result, machine, no_gcov] = TRY(check(options, 1));
  TRY(options.files.write(result));
  if (machine.kernel.empty()) return publish(result);  // Interrupted before it began.

  // Written at once, since the lab may take minutes to build, or fail to.
  if (const Status written = save_survey(options.archive, machine, to_json(result), saved.path());
      !written) {
    TRY(publish(result));
    return written.error();
  }
  logging::info("wrote {}", printable(options.archive));
  const auto json = TRY(add_comparison(TRY(load_survey(options.archive)), options, result));
  if (json) TRY(save_survey(options.archive, machine, *json, saved.path()));
  return publish(result);
}

Result<int> run_review(const SurveyOptions& options) {
  TRY(check_model_option(options.model));
  TRY(options.files.check());
  const Survey survey = TRY(load_survey(options.archive));
  RunResult result = TRY(review(survey, "survey " + options.archive, options));
  TRY(options.files.write(result));
  TRY(add_comparison(survey, options, result));
  return publish(result);
}

Options survey_options(SurveyOptions& options) {
  return Options{{"ARCHIVE", "", "The file to write, as in board.tar.gz", &options.archive, true},
                 model_option(options.model)} +
         without(
             check_options(options, options.files),
             {"--disposable", "--save", "--save-all-data", "--coverage", "--fail-fast", "--jobs"});
}

Options review_options(SurveyOptions& options) {
  return Options{{"ARCHIVE", "", "From 'pmucheck survey'", &options.archive, true},
                 model_option(options.model)} +
         judging_options(options, options.files);
}

}  // namespace

std::vector<CommandSpec> survey_commands() {
  return {make_command("survey", "Check real hardware safely, and keep it all in one archive",
                       run_survey, survey_options),
          make_command("review", "Judge a survey's archive again, and compare it with the models",
                       run_review, review_options)};
}

}  // namespace pmucheck::cli
