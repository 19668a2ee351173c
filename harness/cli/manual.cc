// The man page and the shell completion, made from the commands' own tables.
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "machine/architecture.h"

namespace pmucheck::cli {
namespace {

struct ManualOptions {
  std::string form;
};

std::string roff(std::string_view text) {
  return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
}

std::string describe(const Option& option) {
  if (!option.is_listed) return "";
  const std::string value = option.choices.empty() ? option.value_name : join(option.choices, "|");
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option.name), roff(value),
                     roff(option.help));
}

std::string man_page() {
  std::string text =
      ".TH PMUCHECK 1\n.SH NAME\npmucheck \\- test Linux's perf_event core and PMU drivers\n"
      ".SH SYNOPSIS\n\\fBpmucheck\\fR [\\fICOMMAND\\fR] [\\fIOPTION\\fR]...\n.SH DESCRIPTION\n"
      "Generates perf_event programs, runs them on a kernel and judges the results.\n"
      "Without a command, it checks this machine and then, if that has no trace PMU, its lab.\n"
      ".SH COMMANDS\n";
  for (const CommandSpec& command : all_commands()) {
    text += fmt::format(".SS {}\n{}.\n", command.name, roff(command.help));
    text += fmt::format("For example:\n.B {}\n", roff(example_of(command.name)));
    for (const Option& option : command.options) text += describe(option);
  }
  return text +
         ".SH EXIT STATUS\n0 clean or only known findings, 1 a new finding or a regression, 4 "
         "nothing\n"
         "could run, 64 bad usage or input, 70 the tool or the lab failed.\n"
         ".SH ENVIRONMENT\n.TP\n.B PMUCHECK_CACHE\nWhere labs are built; by default "
         "~/.cache/pmucheck.\n"
         ".SH SEE ALSO\n\\fBperf_event_open\\fR(2), and the manual in share/doc/pmucheck.\n";
}

std::string bash_completion() {
  std::vector<std::string> first_words;
  std::vector<std::string> second_words;
  std::string cases;
  for (const CommandSpec& command : all_commands()) {
    const auto [first, second] = cut(command.name, ' ');
    first_words.emplace_back(first);
    if (!second.empty()) second_words.emplace_back(second);
    std::vector<std::string> names = {"--help"};
    for (const Option& option : command.options) {
      if (option.name.starts_with('-')) names.push_back(option.name);
      const std::string choices =
          join(option.name == "--lab" ? architecture_names() : option.choices, " ");
      if (!choices.empty() && option.name.starts_with('-'))
        cases +=
            fmt::format("    '{} '*'{} ') words='{}' ;;\n", command.name, option.name, choices);
    }
    cases += fmt::format("    '{} '*) [[ $2 != -* ]] || words='{}' ;;\n", command.name,
                         join(names, " "));
  }
  return fmt::format(
      "# shellcheck shell=bash\n_pmucheck() {{\n  local words=\n  case "
      "\"${{COMP_WORDS[*]:1:COMP_CWORD-1}} \" in\n"
      "    ' ') words='{}' ;;\n    'lab ') words='{}' ;;\n{}  esac\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}}\n"
      "complete -o default -F _pmucheck pmucheck\n",
      join(first_words, " "), join(second_words, " "), cases);
}

Result<int> run_manual(const ManualOptions& options) {
  TRY(print(options.form == "man" ? man_page() : bash_completion()));
  return kClean;
}

}  // namespace

CommandSpec manual_command() {
  return make_command(
      "manual", "Print the man page, or the completion for bash", run_manual,
      [](ManualOptions& options) {
        return Options{{"FORM", "", "Which one", &options.form, true, {"man", "bash"}}};
      });
}

}  // namespace pmucheck::cli
