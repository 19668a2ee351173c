#include "cli/patch_commands.h"

#include "base/text.h"

namespace pmucheck::cli {

std::vector<CommandSpec> patch_commands() {
  return {replay_command(), minimize_command(), export_command(), compare_command(),
          validate_command()};
}

std::string obstacle_in(const Machine& machine, const Transcript& transcript) {
  if (machine.open_errno == 0 && transcript.ending != Ending::kRefused) return "";
  return "cannot run here, because " +
         (machine.open_errno != 0 ? "perf_event_open gives " + errno_name(machine.open_errno)
                                  : transcript.reason);
}

std::string absence_of(const std::string& signature, uint64_t runs) {
  if (!signature.empty()) return fmt::format("{} no longer reproduces: 0 of {}", signature, runs);
  return fmt::format("no finding in {} run{}; if it once had one, that no longer reproduces", runs,
                     runs == 1 ? "" : "s");
}

Status check_repeat(uint64_t repeat) {
  constexpr uint64_t kMost = 1'000'000;
  if (repeat == 0 || repeat > kMost) return input_error("--repeat is from 1 to {}", kMost);
  return {};
}

Status check_output_path(std::string_view option, const std::string& path) {
  if (path.empty() ||
      (!names_directory(path) && names_directory(std::filesystem::absolute(path).parent_path())))
    return {};
  return input_error("{}: cannot write a file at {}", option, path);
}

}  // namespace pmucheck::cli
