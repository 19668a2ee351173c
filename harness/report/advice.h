#pragma once

#include <string>
#include <vector>

#include "machine/machine.h"

namespace pmucheck {

// Why something is missing, and what to do about it.
struct Advice {
  std::string subject;
  std::string reason;
  std::string remedy;
};

Advice explain_absence(const std::string& kind, const Machine& machine);
// Permissions and limits that keep rules from applying.
std::vector<Advice> explain_restrictions(const Machine& machine);

}  // namespace pmucheck
