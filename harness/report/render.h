#pragma once

#include <span>

#include "report/outcome.h"
#include "transcript/transcript.h"

namespace pmucheck {

// The rule, the witness, the step and the program.
std::vector<std::string> describe(const Finding& finding);
std::string to_summary(const Outcome& outcome);
// Flat, since CI parsers see only the parent of a nested test. With several outcomes, each name
// starts with its target.
std::string to_ktap(std::span<const Outcome> outcomes);
std::string to_json(const Outcome& outcome);
// Each step with its result, heads and records.
std::vector<std::string> describe_steps(const Program& program, const Transcript& transcript);

}  // namespace pmucheck
