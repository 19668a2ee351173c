#pragma once

#include "benchmarks/mutants/draw.h"

// Each gives a line: the outcome, the seconds, the variant and what showed, with tabs between.
namespace pmucheck::mutants {

// As `validate` does, between the lab with no mutant on and with this one, but without races or the
// debug profile. The outcome is "rule", "difference", "missed" or "not-reached".
Result<std::string> hunt(const Draw& draw, unsigned number, Seconds limit);

// As `fuzz` does from an empty corpus, so only the rules can catch it.
Result<std::string> search(const Draw& draw, unsigned number, Seconds limit, bool is_guided);

}  // namespace pmucheck::mutants
