#include "cli/output.h"

#include "base/fd.h"
#include "base/log.h"
#include "base/text.h"
#include "report/render.h"

namespace pmucheck::cli {

Status check_output_path(std::string_view option, const std::string& path) {
  if (path.empty() ||
      (!names_directory(path) && names_directory(std::filesystem::absolute(path).parent_path())))
    return {};
  return input_error("{}: cannot write a file at {}", option, printable(path));
}

Status check_is_no_input(std::string_view option, const std::string& path,
                         const std::string& input) {
  std::error_code ignored;
  if (!std::filesystem::equivalent(path, input, ignored)) return {};
  return input_error("{}: {} is the input, which would be lost", option, printable(path));
}

bool output_is_terminal() {
  return isatty(STDOUT_FILENO) != 0;
}

Status print(std::string_view text) {
  logging::end_progress();
  // A reader that has seen enough, such as head, is no failure.
  if (write_all(STDOUT_FILENO, as_bytes(text)) || errno == EPIPE) return {};
  return system_error("cannot write to standard output");
}

Result<int> publish(const RunResult& result) {
  TRY(print(output_is_terminal() ? to_summary(result) : to_ktap({&result, 1})));
  return static_cast<int>(result.exit_status());
}

Result<int> publish(const KernelComparison& comparison, const std::string& result,
                    const std::string& json_path, bool is_strict) {
  const Status printed = print(to_summary(comparison));
  if (!json_path.empty()) TRY(write_file(json_path, to_json(comparison, result)));
  TRY(printed);
  return static_cast<int>(comparison.exit_status(is_strict));
}

}  // namespace pmucheck::cli
