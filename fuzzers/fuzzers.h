#pragma once

#include "examine/examiner.h"

namespace pmucheck {

// How near a program came to what the caller is after. 0 is not at all.
using Interest = std::function<unsigned(const Program&, const Examined&)>;

// A short search on `examiner`'s target, guided by kernel coverage and starting from `seeds`. Every
// program is judged and shown to `interest`, and those that score are mutated most. Gives the
// programs that scored and added coverage.
Result<std::vector<Program>> search_toward(Examiner& examiner, const std::vector<Program>& seeds,
                                           const Interest& interest, Seconds duration,
                                           uint64_t seed);

}  // namespace pmucheck
