#pragma once

#include <string>
#include <string_view>

namespace pmucheck {

// Any bytes as ASCII text for an HTML or XML element, or an attribute in double quotes. Line breaks
// are kept.
std::string escape(std::string_view text);

// All of a page before its content. The page needs no other file, and runs no script.
std::string html_head(std::string_view title);

}  // namespace pmucheck
