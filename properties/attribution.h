#pragma once

#include "properties/run.h"

namespace pmucheck {

// Makes signatures that one defect keeps and another does not share: it drops violations that only
// follow from an earlier one, and adds to each clause the circumstances that tell defects apart.
void attribute(const Run& run, std::vector<Violation>& violations);

}  // namespace pmucheck
