#pragma once

#include "report/kernel_comparison.h"
#include "report/run_result.h"

namespace pmucheck::cli {

bool output_is_terminal();
// Fails if standard output cannot take it.
Status print(std::string_view text);
// So that a mistake is reported before a long run. An empty path is none.
Status check_output_path(std::string_view option, const std::string& path);
Status check_is_no_input(std::string_view option, const std::string& path,
                         const std::string& input);

// A summary on a terminal, and KTAP elsewhere. Gives the exit status.
Result<int> publish(const RunResult& result);
// Prints it, and writes it with `result` to `json_path` if that is given. Gives the exit status.
Result<int> publish(const KernelComparison& comparison, const std::string& result,
                    const std::string& json_path, bool is_strict = false);

}  // namespace pmucheck::cli
