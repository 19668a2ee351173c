// `survey` writes a machine's archive, and `review` reads one.
#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "cli/check.h"
#include "cli/model_comparison.h"
#include "cli/patch_commands.h"
#include "report/render.h"

namespace pmucheck::cli {
namespace {

struct SurveyOptions : CheckOptions {
  std::string archive;
  std::string model;
};

Options without(Options options, std::initializer_list<std::string_view> names) {
  std::erase_if(options,
                [&](const Option& option) { return std::ranges::count(names, option.name) != 0; });
  return options;
}

// Adds the differences to the outcome's text and to --json. Gives the new JSON, if there is any.
Result<std::optional<std::string>> add_comparison(const Survey& survey,
                                                  const SurveyOptions& options, Outcome& outcome) {
  const auto comparison = compare_with_model(survey, options.model);
  if (!comparison) {
    TRY(publish(outcome));  // The result must not be lost with the lab.
    return comparison.error();
  }
  const std::optional<ModelComparison>& found = *comparison;
  if (!found) return std::optional<std::string>();
  outcome.steps = describe(*found);
  const std::string json = to_json(*found, to_json(outcome));
  if (!options.json.empty()) TRY(write_file(options.json, json));
  return std::optional(json);
}

Result<int> run_survey(const SurveyOptions& given) {
  if (given.archive.empty()) return input_error("ARCHIVE: the name is empty");
  TRY(check_output_path("ARCHIVE", given.archive));
  TRY(check_model_option(given.model));
  const ScratchDirectory saved = TRY(ScratchDirectory::make());
  SurveyOptions options = given;
  options.save = saved.path();
  auto [outcome, machine] = TRY(check(options, 1));
  if (machine.kernel.empty()) return publish(outcome);  // Interrupted before it began.

  // Written at once, since the lab may take minutes to build, or fail to.
  if (const Status written = save_survey(options.archive, machine, to_json(outcome), saved.path());
      !written) {
    TRY(publish(outcome));
    return written.error();
  }
  logging::info("wrote {}", printable(options.archive));
  const auto json = TRY(add_comparison(TRY(load_survey(options.archive)), options, outcome));
  if (json) TRY(save_survey(options.archive, machine, *json, saved.path()));
  return publish(outcome);
}

Case judge_again(std::string name, const Recording& recording, Ledger& ledger) {
  const Machine machine(recording.machine);
  if (const std::string suffix = "." + machine.variant; name.ends_with(suffix))
    name.resize(name.size() - suffix.size());
  if (std::string obstacle = obstacle_in(machine, recording.transcript); !obstacle.empty())
    return {name, Case::Status::kSkip, std::move(obstacle)};
  const Judgement judgement = ledger.judge(machine, recording.program, recording.transcript);
  ledger.count(recording.program, judgement);
  for (const Violation& violation : judgement.violations)
    ledger.note(violation, recording.program, machine, name);
  return {name, ledger.status_of(judgement), "",
          judgement.violations.empty() ? "" : judgement.violations.front().signature()};
}

Result<int> run_review(const SurveyOptions& options) {
  TRY(check_model_option(options.model));
  Ledger ledger = TRY(Ledger::open(options));
  const Survey survey = TRY(load_survey(options.archive));
  ledger.outcome.target = "survey " + options.archive;
  ledger.meet(Machine(survey.machine));
  // What the survey left out, or could not judge, is no pass here either.
  std::set<std::string> skipped;
  for (const Case& item : survey.result.cases) {
    if (item.status == Case::Status::kSkip) skipped.insert(item.name);
    if (item.status == Case::Status::kSkip || item.name.ends_with(".present"))
      ledger.add_case(item);
  }
  for (const auto& [name, recording] : survey.recordings) {
    Case item = judge_again(name, recording, ledger);
    if (item.status != Case::Status::kPass || !skipped.contains(item.name))
      ledger.add_case(std::move(item));
  }
  Outcome outcome = TRY(ledger.close(false));
  TRY(add_comparison(survey, options, outcome));
  return publish(outcome);
}

Options survey_options(SurveyOptions& options) {
  return Options{{"ARCHIVE", "", "The file to write, as in board.tar.gz", &options.archive, true},
                 model_option(options.model)} +
         without(check_options(options),
                 {"--disposable", "--save", "--save-all-data", "--coverage", "--fail-fast"});
}

Options review_options(SurveyOptions& options) {
  return Options{{"ARCHIVE", "", "From 'pmucheck survey'", &options.archive, true},
                 model_option(options.model)} +
         judging_options(options);
}

}  // namespace

std::vector<CommandSpec> survey_commands() {
  return {make_command("survey", "Check real hardware safely, and keep it all in one archive",
                       run_survey, survey_options),
          make_command("review", "Judge a survey's archive again, and compare it with the models",
                       run_review, review_options)};
}

}  // namespace pmucheck::cli
