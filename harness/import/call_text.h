#pragma once

#include "base/result.h"
#include "program/syntax.h"

// System calls as strace and syzkaller print them.
namespace pmucheck::importing {

struct CallText {
  std::string_view before;  // As in "r0 = ", or strace's pid and time.
  std::string_view name;
  std::vector<std::string_view> arguments;
  std::string_view after;  // As in "= 3".

  static std::optional<CallText> in(std::string_view line);
  // Empty past the last.
  std::string_view operator[](size_t index) const {
    return index < arguments.size() ? arguments[index] : "";
  }
};

// The items between the first bracket of that kind and its match.
std::vector<std::string_view> items_in(std::string_view text, char bracket);
// The first string in quotes, without its escapes, and up to any NUL.
std::string string_in(std::string_view text);
// Numbers and the header's names, with | and << between them.
Result<uint64_t> evaluate(std::string_view expression);

Error broken_line(size_t number);

}  // namespace pmucheck::importing
