#pragma once

#include "validate/evidence.h"

namespace pmucheck {

// Takes a finding from the check of a PMU that only the patched kernel has. It is the patch's,
// unless its program needs no such PMU and shows it on the base too.
Status weigh_finding_on_new_pmu(const Finding& finding,
                                const std::function<Result<std::unique_ptr<Target>>()>& start_base,
                                Evidence& evidence);

}  // namespace pmucheck
