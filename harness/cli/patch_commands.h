#pragma once

#include "cli/command.h"
#include "report/contrast.h"
#include "transcript/transcript.h"

// The commands that lead from a finding to its fix, and what they share.
namespace pmucheck::cli {

CommandSpec replay_command();
CommandSpec minimize_command();
CommandSpec export_command();
CommandSpec compare_command();
CommandSpec validate_command();

// "cannot run here, because ...", or empty if it did run.
std::string obstacle_in(const Machine& machine, const Transcript& transcript);
// Says that it no longer reproduces. The signature is empty if it is not known.
std::string absence_of(const std::string& signature, uint64_t runs);

Status check_repeat(uint64_t repeat);
// So that a mistake is reported before a long run. An empty path is none.
Status check_output_path(std::string_view option, const std::string& path);
// Prints it, and writes it with `result` to `json_path` if that is given. Gives the exit status.
Result<int> publish(const Contrast& contrast, const std::string& result,
                    const std::string& json_path);

}  // namespace pmucheck::cli
