#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "lab/build.h"
#include "validate/apply.h"

namespace pmucheck::cli {

namespace {

struct LabBuildOptions {
  std::string architecture;
  std::string source;
  std::vector<std::string> patches;
  lab::Additions additions;
  std::string profile = "fast";
  std::string page_size = "4k";
  std::string out;
  std::string json;
};

struct LabExecOptions {
  TargetOptions target{.timeout = "10m"};
  std::string files;
  std::vector<std::string> command;
};

Result<int> run_lab_build(const LabBuildOptions& options) {
  const std::vector<Patch> patches =
      TRY(read_patches({options.patches.begin(), options.patches.end()}));
  lab::Changes changes;
  if (!patches.empty())
    changes = TRY(apply_patches(TRY(lab::source_tree(options.source)), patches));
  std::vector<std::string> applied;
  applied.reserve(patches.size());
  for (const Patch& patch : patches) applied.push_back(patch.name);
  const lab::Lab built = TRY(lab::build({.architecture = find_architecture(options.architecture),
                                         .source = options.source,
                                         .changes = std::move(changes),
                                         .additions = options.additions,
                                         .profile = options.profile,
                                         .large_pages = options.page_size == "64k",
                                         .out = options.out,
                                         .patch_names = applied}));
  TRY(print(built.directory.string() + "\n"));

  const nlohmann::ordered_json json = {{"version", 1},
                                       {"directory", built.directory.string()},
                                       {"architecture", options.architecture},
                                       {"profile", built.profile},
                                       {"source", built.source},
                                       {"applied", applied}};
  if (!options.json.empty())
    TRY(write_file(options.json,
                   json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n"));
  return kClean;
}

Result<int> run_lab_exec(const LabExecOptions& options) {
  if (!options.files.empty() && !names_directory(options.files))
    return input_error("--files: {} is not a directory", options.files);
  const TargetPlan plan = TRY(TargetPlan::make(options.target, 0));
  if (plan.guests.empty()) return input_error("'lab exec' needs --lab or --kernel");
  Guest guest = plan.guests.front();
  guest.files = options.files;
  guest.command = options.command;
  Connection connection = TRY(TRY(guest_launcher(guest))());
  for (;;) {
    const Connection::Received received = connection.receive(plan.patience);
    if (received.message == protocol::Message::kExit)
      return wire::decode<int>(received.body).value_or(kToolFailed);
    if (received.message != protocol::Message::kOutput) {
      return tool_error(
          "the guest {} before the command ended{}",
          received.kind == Connection::Received::Arrival::kTimedOut ? "fell silent" : "died",
          quote_console(connection.take_console()));
    }
    TRY(print(wire::decode<std::string>(received.body).value_or("")));
  }
}

Options build_options(LabBuildOptions& options) {
  return Options{
             {"--arch", "ARCH", "The lab's architecture", &options.architecture, true,
              architecture_names()},
             {"--source", "DIR", "A kernel tree, which is never changed (Debian's 6.12)",
              &options.source},
             {"--patch", "FILE", "A diff, a mail or an mbox to apply first; may be repeated",
              &options.patches},
             {"--profile",
              "NAME",
              "debug adds KASAN, lockdep and kmemleak",
              &options.profile,
              false,
              {"fast", "debug"}},
             {"--page-size", "SIZE", "64k is for arm64", &options.page_size, false, {"4k", "64k"}},
             {"--out", "DIR", "Where to put the lab (the cache)", &options.out},
             json_option(options.json)} +
         addition_options(options.additions);
}

Options exec_options(LabExecOptions& options) {
  return Options{{"--files", "DIR", "Copy this directory's content to the guest's root",
                  &options.files},
                 {"COMMAND", "", "After --", &options.command, true}} +
         unlisted(target_options(options.target), {"--ssh", "--ssh-config", "--console",
                                                   "--reset-cmd", "--system-wide", "--disposable"});
}

}  // namespace

std::vector<CommandSpec> lab_commands() {
  return {make_command("lab build", "Build a small kernel whose PMU drivers run over models",
                       run_lab_build, build_options),
          make_command("lab exec", "Run one command in a guest, and give its output and status",
                       run_lab_exec, exec_options),
          cache_command()};
}

}  // namespace pmucheck::cli
