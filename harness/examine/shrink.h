#pragma once

#include "examine/examiner.h"
#include "properties/generators/generator.h"
#include "report/outcome.h"

namespace pmucheck {

// Makes `finding`'s program as small as it can while the signature stays, and counts how often it
// then reproduces. `origin` helps if it came from the generators. Gives a transcript of the result.
// Once `limit` has passed, it keeps what it has reached.
Result<Transcript> shrink(Examiner& examiner, Finding& finding, const Transcript& first_seen,
                          const Generated& origin = {}, Seconds limit = Seconds::max());

// Whether some of the run's violations come only from repeating the program, as a slope does.
bool needs_repeats(const Machine& machine, const Program& program, const Examined& examined);

}  // namespace pmucheck
