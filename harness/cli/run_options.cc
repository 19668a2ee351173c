#include "cli/run_options.h"

#include <algorithm>

#include "base/text.h"
#include "cli/output.h"

namespace pmucheck::cli {

Options addition_options(lab::Additions& additions) {
  return {
      {"--config", "FILE", "A kernel configuration, or a fragment, for the lab; may be repeated",
       &additions.configs},
      {"--module", "FILE",
       "A C file or a directory, to build and load as a module; may be repeated",
       &additions.modules}};
}

Options boot_options(TargetOptions& options) {
  return {{"--device", "FILE", "The description of a device for the arm64 lab; may be repeated",
           &options.devices},
          {"--append", "TEXT", "More boot arguments for the guest's kernel", &options.append}};
}

Options target_options(TargetOptions& options) {
  Options list = {{"--lab", join(architecture_names(), "|") + "|DIR", "A lab, built on first use",
                   &options.lab},
                  {.name = "--kernel",
                   .value_name = "IMAGE",
                   .help = "Any bootable kernel, in QEMU, without models",
                   .value = &options.kernel,
                   .excludes = {"--lab"}},
                  {.name = "--ssh",
                   .value_name = "HOST",
                   .help = "A board, as in root@board or ssh://root@board:2222",
                   .value = &options.ssh,
                   .excludes = {"--lab", "--kernel"}},
                  {.name = "--ssh-config",
                   .value_name = "FILE",
                   .help = "For ssh to read instead of its own configuration",
                   .value = &options.ssh_config,
                   .needs = "--ssh"},
                  {.name = "--console",
                   .value_name = "FILE",
                   .help = "The log or device where the board's console arrives",
                   .value = &options.console,
                   .needs = "--ssh"},
                  {.name = "--reset-cmd",
                   .value_name = "CMD",
                   .help = "A shell command that resets the board once it is lost",
                   .value = &options.reset_command,
                   .needs = "--ssh"},
                  {.name = "--variant",
                   .value_name = "NAME",
                   .help = "Boot only this variant of the lab",
                   .value = &options.variant,
                   .needs = "--lab"},
                  {.name = "--free-running",
                   .help = "Make the lab's models behave as hardware does",
                   .value = &options.free_running,
                   .needs = "--lab"},
                  {"--system-wide", "", "Allow CPU-wide events on this machine or a board",
                   &options.system_wide},
                  {"--disposable", "", "Allow steps that can harm this machine or a board",
                   &options.disposable},
                  {"--timeout", "TIME", "When to call the target hung", &options.timeout}};
  for (Option option : addition_options(options.additions) + boot_options(options)) {
    if (option.name != "--append") option.needs = "--lab";
    list.push_back(std::move(option));
  }
  for (Option& option : list) option.heading = "Target (this machine unless given)";
  return list;
}

Options without(Options options, std::initializer_list<std::string_view> names) {
  std::erase_if(options,
                [&](const Option& option) { return std::ranges::count(names, option.name) != 0; });
  return options;
}

Options unlisted(Options options, std::initializer_list<std::string_view> names) {
  for (Option& option : options) option.is_listed &= std::ranges::count(names, option.name) == 0;
  return options;
}

Option known_option(std::optional<std::string>& path) {
  return {"--known", "FILE", "A list to use instead of the known defects; /dev/null leaves none",
          &path};
}

Option jobs_option(std::optional<uint64_t>& jobs) {
  return {"--jobs", "N", "How many guests to run at once (as many as this machine can carry)",
          &jobs};
}

Option require_option(RunSettings& settings) {
  return {"--require", "PMU", "Fail if this PMU is absent, or none of its events opens",
          &settings.required};
}

Options judging_options(RunSettings& settings, ResultFiles& files) {
  return Options{{"--rule", "GLOB", "Judge by these rules only", &settings.rules},
                 known_option(settings.known),
                 json_option(files.json)} +
         files.ci.options();
}

Options run_options(RunSettings& settings, ResultFiles& files) {
  return judging_options(settings, files) +
         Options{{"--seed", "N", "Repeat the programs of an earlier run", &settings.seed},
                 {"--save", "DIR", "Write programs and transcripts here", &settings.save},
                 {.name = "--save-all-data",
                  .help = "Keep CPU-wide records and trace in saved transcripts",
                  .value = &settings.save_all_data,
                  .needs = "--save"}} +
         target_options(settings.target);
}

Options check_options(CheckSettings& settings, ResultFiles& files) {
  return Options{{"--pmu", "PMU", "Aim at these PMUs only", &settings.pmus},
                 require_option(settings),
                 {"--cases", "N",
                  "How many programs to generate (1600; in an arm64 guest, 800; more for further "
                  "variants)",
                  &settings.cases},
                 {"--for", "TIME", "Generate programs for this long, as in 90s, 5m or 2h",
                  &settings.duration},
                 {"--only",
                  "SOURCE",
                  "Leave out the other sources of programs",
                  &settings.only,
                  false,
                  {"scenarios", "corpus", "generated", "races"}},
                 {"--around", "FUNCTION", "Try races in and around this kernel function first",
                  &settings.around},
                 {"--fail-fast", "", "Stop at the first new finding that replays reliably",
                  &settings.fail_fast},
                 jobs_option(settings.jobs)} +
         run_options(settings, files) +
         Options{{.name = "--coverage",
                  .value_name = "FILE",
                  .help = "Write the kernel's line coverage, as an lcov tracefile",
                  .value = &settings.coverage,
                  .needs = "--lab"}};
}

Status ReproducerOptions::check() const {
  TRY(check_output_path("--out", out));
  return files.check();
}

Status ReproducerOptions::deliver(const std::string& text) const {
  if (out.empty()) return print(text);
  Status written = write_file(out, text);
  if (!written) TRY(print(text));  // It may have taken long to make.
  return written;
}

Options reproducer_options(ReproducerOptions& options) {
  return Options{{"FILE", "", "A program, a saved transcript, or a result of --json", &options.file,
                  true},
                 {"--signature", "GLOB", "Which finding is meant, if there are several",
                  &options.signature},
                 {"--repeat", "N", "How often to run the program for it to show", &options.repeat},
                 {"--out", "FILE", "Write here, and not to standard output", &options.out}} +
         unlisted(run_options(options, options.files),
                  {"--junit", "--lava", "--kcidb", "--kcidb-origin", "--kcidb-build"});
}

}  // namespace pmucheck::cli
