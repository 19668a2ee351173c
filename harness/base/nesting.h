#pragma once

#include "base/result.h"

namespace pmucheck {

constexpr unsigned kDeepestJson = 16;

// To be called before JSON is parsed: the parser would take any depth, and all the memory for it.
Status check_nesting(std::string_view json);

}  // namespace pmucheck
