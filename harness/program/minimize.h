#pragma once

#include <functional>

#include "program/program.h"

namespace pmucheck {

// Whether a candidate still shows what the original showed.
using Predicate = std::function<bool(const Program&)>;

// Drops steps, then options and terms, then lowers numbers, for as long as `still_shows` agrees.
// It sees only valid programs, each once, and at most `budget` of them.
Program minimize(Program program, const Predicate& still_shows, size_t budget);

}  // namespace pmucheck
