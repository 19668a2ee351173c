#pragma once

#include <string>

namespace pmucheck::agent {

// Replaces {work}, {work0} ... with that code's range in this executable, and {at0} ... with its
// entry alone, in the kernel's address filter syntax.
std::string expand_filter(std::string text);

}  // namespace pmucheck::agent
