#pragma once

#include <string>

namespace pmucheck {

// What must come before `code` for it to compile: headers, then `more`, the constants that it
// shares with the agent, and the pieces of `runtime` that it uses.
std::string c_support_for(std::string_view code, std::string_view runtime, std::string_view more);

}  // namespace pmucheck
