#include <CLI/CLI.hpp>

#include "base/log.h"
#include "base/text.h"
#include "cli/options.h"

namespace pmucheck::cli {
namespace {

// CLI11 would wrap a negative number around, and read a leading 0 as octal.
CLI::Option* add_number(CLI::App& command, const std::string& name, std::optional<uint64_t>& value,
                        const std::string& help) {
  const auto store = [&value, name](const std::string& text) {
    value = parse_number(text);
    if (!value) throw CLI::ValidationError(name, excerpt(text) + " is not a whole number");
  };
  return command.add_option_function<std::string>(name, store, help)->type_name("N");
}

void add_json(CLI::App& command, std::string& path) {
  command.add_option("--json", path, "Also write the result to this file")->type_name("FILE");
}

void add_target(CLI::App& command, TargetOptions& options) {
  const std::string group = "Target (this machine unless given)";
  CLI::Option* lab = command.add_option("--lab", options.lab, "A lab, built on first use")
                         ->type_name("x86_64|arm64|DIR")
                         ->group(group);
  command.add_option("--kernel", options.kernel, "Any bootable kernel, in QEMU, without models")
      ->type_name("IMAGE")
      ->excludes(lab)
      ->group(group);
  command.add_option("--variant", options.variant, "Boot only this variant of the lab")
      ->type_name("NAME")
      ->needs(lab)
      ->group(group);
  command
      .add_flag("--free-running", options.free_running,
                "Make the lab's models behave as hardware does")
      ->needs(lab)
      ->group(group);
  command.add_flag("--system-wide", options.system_wide, "Allow CPU-wide events on this machine")
      ->group(group);
  command.add_flag("--disposable", options.disposable, "Allow steps that can harm this machine")
      ->group(group);
  command.add_option("--timeout", options.timeout, "When to call the target hung")
      ->type_name("TIME")
      ->capture_default_str()
      ->group(group);
}

void add_run_options(CLI::App& command, RunOptions& options) {
  command.add_option("--rule", options.rules, "Judge by these rules only")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  add_number(command, "--seed", options.seed, "Repeat the programs of an earlier run");
  command
      .add_option_function<std::string>(
          "--known", [&options](const std::string& path) { options.known = path; },
          "Replace the list of known findings; /dev/null leaves none")
      ->type_name("FILE");
  add_json(command, options.json);
  CLI::Option* save =
      command.add_option("--save", options.save, "Write programs and transcripts here")
          ->type_name("DIR");
  command
      .add_flag("--save-all-data", options.save_all_data,
                "Keep CPU-wide records and trace in saved transcripts")
      ->needs(save);
  add_target(command, options.target);
}

class Commands {
 public:
  Commands() {
    app.set_version_flag("--version", "pmucheck " PMUCHECK_VERSION);
    app.add_flag_callback(
        "-v,--verbose", [] { logging::set_verbose(true); }, "Say what is being started");
    app.require_subcommand(0, 1)->fallthrough();
    app.footer(
        "Without a command: check this machine and then, if it has no trace PMU, its "
        "architecture's lab.\n"
        "Exit status: 0 clean, 1 a new finding, 4 nothing could run, 64 bad usage or input, 70 the "
        "tool failed.");
    add_check();
    add_replay();
    add_catalogue();
    add_lab();
  }

  CLI::App app{"Generates perf_event programs, runs them on a kernel and judges the results.",
               "pmucheck"};
  std::function<Result<int>()> chosen = run_default;

 private:
  template <typename Options>
  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& help,
                Result<int> (*run)(const Options&), const Options& options) {
    return *parent.add_subcommand(name, help)->callback([this, run, &options] {
      chosen = [run, &options] { return run(options); };
    });
  }

  void add_check() {
    CLI::App& check =
        add(app, "check", "Run scenarios, the regression corpus and generated programs", run_check,
            check_);
    check.add_option("--pmu", check_.pmus, "Aim at these PMUs only")
        ->type_name("PMU")
        ->allow_extra_args(false);
    check.add_option("--require", check_.required, "Fail if this PMU is absent")
        ->type_name("PMU")
        ->allow_extra_args(false);
    add_number(check, "--cases", check_.cases,
               "How many programs to generate (1600; in an arm64 guest, 800)");
    check
        .add_option("--for", check_.duration,
                    "Generate programs for this long, as in 90s, 5m or 2h")
        ->type_name("TIME");
    check.add_option("--only", check_.only, "Leave out the other sources of programs")
        ->check(CLI::IsMember({"scenarios", "corpus", "generated"}));
    add_run_options(check, check_);
  }

  void add_replay() {
    CLI::App& replay = add(app, "replay", "Run program files, or judge saved transcripts again",
                           run_replay, replay_);
    replay
        .add_option("PATH", replay_.paths, "Files, or directories of *.pmu and *.transcript.json")
        ->required();
    replay.add_option("--repeat", replay_.repeat, "Run each program this many times")
        ->type_name("N")
        ->check(CLI::Range(1, 1'000'000));
    replay.add_flag("--trace", replay_.trace, "Print each step with its result, heads and records");
    add_run_options(replay, replay_);
  }

  void add_catalogue() {
    CLI::App& doctor =
        add(app, "doctor", "Show PMUs, sinks and limits, and why something is absent", run_doctor,
            doctor_);
    add_json(doctor, doctor_.json);
    add_target(doctor, doctor_.target);
    CLI::App& rules = add(app, "rules", "List the rules", run_rules, rules_);
    rules.add_flag("--markdown", rules_.markdown, "Print the manual's catalogue");
    add_json(rules, rules_.json);
    CLI::App& explain =
        add(app, "explain", "Show one rule's statement, exceptions and kernel source", run_explain,
            rules_);
    explain.add_option("RULE", rules_.rule, "A rule's id, or a finding's signature")->required();
    add_json(explain, rules_.json);
  }

  void add_lab() {
    CLI::App& lab =
        *app.add_subcommand("lab", "Build a lab, or run a command in one")->require_subcommand(1);
    CLI::App& build = add(lab, "build", "Build a small kernel whose trace drivers run over models",
                          run_lab_build, build_);
    build.add_option("--arch", build_.architecture, "The lab's architecture")
        ->required()
        ->check(CLI::IsMember({"x86_64", "arm64"}));
    build
        .add_option("--source", build_.source,
                    "A kernel tree, which is never changed (Debian's 6.12)")
        ->type_name("DIR");
    build.add_option("--patch", build_.patches, "Apply this first; may be repeated")
        ->type_name("FILE");
    build.add_option("--profile", build_.profile, "debug adds KASAN and lockdep")
        ->check(CLI::IsMember({"fast", "debug"}))
        ->capture_default_str();
    build.add_option("--page-size", build_.page_size, "64k is for arm64")
        ->check(CLI::IsMember({"4k", "64k"}))
        ->capture_default_str();
    build.add_option("--out", build_.out, "Where to put the lab (the cache)")->type_name("DIR");
    add_json(build, build_.json);
    CLI::App& exec = add(lab, "exec", "Run one command in a guest, and give its output and status",
                         run_lab_exec, exec_);
    exec.add_option("--files", exec_.files, "Copy this directory's content to the guest's root")
        ->check(CLI::ExistingDirectory);
    exec.add_option("COMMAND", exec_.command, "After --")->required();
    exec.fallthrough(false);
    add_target(exec, exec_.target);
  }

  CheckOptions check_;
  ReplayOptions replay_;
  DoctorOptions doctor_;
  RulesOptions rules_;
  LabBuildOptions build_;
  LabExecOptions exec_;
};

}  // namespace

Result<int> run_command_line(int count, const char* const* words) {
  Commands commands;
  try {
    commands.app.parse(count, words);
  } catch (const CLI::Success& request) {
    return commands.app.exit(request);
  } catch (const CLI::ParseError& error) {
    return input_error("{}; see --help", printable(error.what()));
  }
  return commands.chosen();
}

}  // namespace pmucheck::cli
