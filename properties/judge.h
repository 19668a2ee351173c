#pragma once

#include "properties/rule.h"
#include "transcript/transcript.h"

namespace pmucheck {

struct Judgement {
  std::vector<std::pair<const Rule*, std::string>> applied;  // With the kind of PMU.
  std::vector<Violation> violations;
  bool aux_head_moved = false;
  std::vector<std::string> faults;  // For each that was really injected, the kind of PMU.

  const Violation* find(std::string_view signature) const;
  bool has_applied(std::string_view rule) const;
};

// A pure function: a saved transcript gets the same answer anywhere.
Judgement judge(const Machine& machine, const Program& program, const Transcript& transcript);

}  // namespace pmucheck
