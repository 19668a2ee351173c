#include <CLI/CLI.hpp>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"

namespace pmucheck::cli {
namespace {

struct Binder {
  CLI::App& command;
  const Option& option;

  CLI::Option* operator()(bool* value) const {
    return command.add_flag(option.name, *value, option.help);
  }

  CLI::Option* operator()(std::string* value) const {
    return command.add_option(option.name, *value, option.help)->capture_default_str();
  }

  CLI::Option* operator()(std::optional<std::string>* value) const {
    return command.add_option_function<std::string>(
        option.name, [value](const std::string& text) { *value = text; }, option.help);
  }

  // CLI11 would wrap a negative number around, and read a leading 0 as octal.
  CLI::Option* operator()(std::optional<uint64_t>* value) const {
    const auto store = [value, name = option.name](const std::string& text) {
      *value = parse_number(text);
      if (!*value) throw CLI::ValidationError(name, excerpt(text) + " is not a whole number");
    };
    return command.add_option_function<std::string>(option.name, store, option.help);
  }

  CLI::Option* operator()(std::vector<std::string>* values) const {
    return command.add_option(option.name, *values, option.help)
        ->allow_extra_args(!option.name.starts_with('-'));
  }
};

void add_option(CLI::App& command, const Option& option) {
  CLI::Option* added = std::visit(Binder{command, option}, option.value)->required(option.required);
  if (!option.value_name.empty()) added->type_name(option.value_name);
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
  if (!option.needs.empty()) added->needs(option.needs);
  for (const std::string& other : option.excludes) added->excludes(other);
  if (!option.heading.empty()) added->group(option.heading);
  if (!option.is_listed) added->group("");
}

}  // namespace

std::vector<CommandSpec> all_commands() {
  std::vector<CommandSpec> commands = {check_command(), doctor_command()};
  const std::vector<CommandSpec> from_finding_to_fix = {import_command(),   replay_command(),
                                                        minimize_command(), export_command(),
                                                        compare_command(),  validate_command()};
  for (const auto& more : {rule_commands(), from_finding_to_fix, campaign_commands(),
                           survey_commands(), lab_commands()})
    commands.insert(commands.end(), more.begin(), more.end());
  commands.push_back(convert_command());
  commands.push_back(manual_command());
  return commands;
}

Result<int> run_command_line(int count, const char* const* words) {
  CLI::App app("Generates perf_event programs, runs them on a kernel and judges the results.",
               "pmucheck");
  app.set_version_flag("--version", "pmucheck " PMUCHECK_VERSION);
  app.add_flag_callback(
      "-v,--verbose", [] { logging::set_verbose(true); }, "Say what is being started");
  app.require_subcommand(0, 1)->fallthrough();
  app.footer(
      "Without a command: check this machine and then, if it has no trace PMU, its "
      "architecture's lab.\n"
      "Exit status: 0 clean, 1 a new finding, 4 nothing could run, 64 bad usage or input, 70 the "
      "tool failed.");

  const std::vector<CommandSpec> commands = all_commands();
  std::function<Result<int>()> chosen = run_default;
  CLI::App* lab = nullptr;
  for (const CommandSpec& spec : commands) {
    const auto [first, second] = cut(spec.name, ' ');
    if (!second.empty() && lab == nullptr)
      lab = app.add_subcommand(std::string(first), "Build a lab, or run a command in one")
                ->require_subcommand(1)
                ->footer("Example: " + example_of("lab build"));
    CLI::App& command = second.empty() ? *app.add_subcommand(spec.name, spec.help)
                                       : *lab->add_subcommand(std::string(second), spec.help);
    // Or what follows "--" would go to the parent.
    command.fallthrough(spec.name != "lab exec")->callback([&] { chosen = spec.run; });
    command.footer("Example: " + example_of(spec.name));
    for (const Option& option : spec.options) add_option(command, option);
  }

  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return input_error("{}; see --help", printable(error.what()));
  }
  return chosen();
}

}  // namespace pmucheck::cli
