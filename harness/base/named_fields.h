#pragma once

#include <string>

#include "base/text.h"

namespace pmucheck {

// Calls use(name, member) for each that PMUCHECK_FIELDS lists.
template <typename Struct, typename Use>
void for_each_field(Struct& value, Use use) {
  value.fields([&use](const char* names, auto&... members) {
    const std::vector<std::string_view> keys = split(names, ',');
    size_t index = 0;
    (use(std::string(trim(keys[index++])), members), ...);
  });
}

}  // namespace pmucheck
