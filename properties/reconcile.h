#pragma once

#include "properties/judge.h"
#include "properties/state/orderings.h"

namespace pmucheck {

// The one judgement of a run with races, where each of its orderings has broken some rule.
Judgement reconcile(const Program& program, const std::vector<Ordering>& orderings,
                    std::vector<Judgement> judgements);

}  // namespace pmucheck
