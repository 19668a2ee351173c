#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"

// The command line as plain data, so that only one file compiles the parser.
namespace pmucheck::cli {

struct Option {
  std::string name;        // "--json", or "PATH" for a positional argument.
  std::string value_name;  // "FILE". Empty for a flag.
  std::string help;
  // A vector makes an option repeatable, and lets a positional argument take the rest.
  std::variant<bool*, std::string*, std::optional<std::string>*, std::optional<uint64_t>*,
               std::vector<std::string>*>
      value;
  bool required = false;
  std::vector<std::string> choices;
  // Names of earlier options.
  std::string needs;
  std::vector<std::string> excludes;
  std::string heading;  // In --help.
  bool is_listed = true;
};

using Options = std::vector<Option>;

inline Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Option json_option(std::string& path) {
  return {"--json", "FILE", "Also write the result to this file", &path};
}

struct CommandSpec {
  std::string name;  // "check", or "lab build".
  std::string help;
  Options options;
  std::function<Result<int>()> run;  // Gives the exit status.
};

// Makes the settings that `describe` points its options into, and that `run` then reads.
template <typename Settings, typename Describe>
CommandSpec make_command(std::string name, std::string help, Result<int> (*run)(const Settings&),
                         Describe describe) {
  const auto settings = std::make_shared<Settings>();
  return {std::move(name), std::move(help), describe(*settings),
          [run, settings] { return run(*settings); }};
}

CommandSpec check_command();
CommandSpec doctor_command();
CommandSpec replay_command();
CommandSpec import_command();
CommandSpec minimize_command();
CommandSpec export_command();
CommandSpec compare_command();
CommandSpec validate_command();
CommandSpec convert_command();
std::vector<CommandSpec> survey_commands();
std::vector<CommandSpec> rule_commands();
CommandSpec cache_command();
std::vector<CommandSpec> lab_commands();
std::vector<CommandSpec> campaign_commands();

CommandSpec manual_command();
std::vector<CommandSpec> all_commands();
// One whole command line.
std::string example_of(std::string_view command);

// For an empty command line.
Result<int> run_default();
Result<int> run_command_line(int count, const char* const* words);

}  // namespace pmucheck::cli
