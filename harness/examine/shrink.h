#pragma once

#include "examine/examiner.h"
#include "properties/generators/generator.h"
#include "report/outcome.h"

namespace pmucheck {

// After so long, shrinking keeps what it has reached.
struct Patience {
  Seconds in_all = Seconds::max();
  Seconds if_flaky = Seconds::max();
};

// Makes `finding`'s program as small as it can while the signature stays, and counts how often it
// then reproduces. `origin` helps if it came from the generators. Gives a transcript of the result.
Result<Transcript> shrink(Examiner& examiner, Finding& finding, const Transcript& first_seen,
                          const Generated& origin = {}, const Patience& patience = {});

// Whether some of the run's violations come only from repeating the program, as a slope does.
bool needs_repeats(const Machine& machine, const Program& program, const Examined& examined);

}  // namespace pmucheck
