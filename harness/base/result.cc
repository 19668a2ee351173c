#include "base/result.h"

#include <cerrno>
#include <cstring>

namespace pmucheck {

Error system_error(std::string_view action) {
  return tool_error("{}: {}", action, std::strerror(errno));
}

}  // namespace pmucheck
