#pragma once

#include "cli/command.h"
#include "cli/result_files.h"
#include "examine/check.h"
#include "examine/reproducer.h"

// The options that several commands share.
namespace pmucheck::cli {

// What a command that judges programs is told, and where it writes its result.
template <typename Settings>
struct WithResultFiles : Settings {
  ResultFiles files;
};

Options addition_options(lab::Additions& additions);
Options boot_options(TargetOptions& options);
Options target_options(TargetOptions& options);
Options without(Options options, std::initializer_list<std::string_view> names);
// They are still accepted, for scripts that pass them, but mean nothing to this command.
Options unlisted(Options options, std::initializer_list<std::string_view> names);
Option known_option(std::optional<std::string>& path);
Option jobs_option(std::optional<uint64_t>& jobs);
Option require_option(RunSettings& settings);
// Those that need no target.
Options judging_options(RunSettings& settings, ResultFiles& files);
Options run_options(RunSettings& settings, ResultFiles& files);
Options check_options(CheckSettings& settings, ResultFiles& files);

struct ReproducerOptions : WithResultFiles<ReproducerSettings> {
  std::string out;

  // So that a mistake is reported before a long run.
  Status check() const;
  // To --out, or else to standard output.
  Status deliver(const std::string& text) const;
};

Options reproducer_options(ReproducerOptions& options);

}  // namespace pmucheck::cli
