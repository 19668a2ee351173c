#include "base/nesting.h"

namespace pmucheck {

Status check_nesting(std::string_view json) {
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    in_string ^= letter == '"';
    if (in_string) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > static_cast<int>(kDeepestJson)) {
      return input_error("nested deeper than the limit of {}", kDeepestJson);
    }
  }
  return {};
}

}  // namespace pmucheck
