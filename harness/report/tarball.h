#pragma once

#include <map>

#include "base/result.h"

// Gzipped tar files, in memory.
namespace pmucheck {

// Contents by name.
using Members = std::map<std::string, std::string>;

Result<std::string> pack_tarball(const Members& members);
// Gives only regular files, and refuses to unpack more than `limit` bytes.
Result<Members> unpack_tarball(std::string_view tarball, size_t limit);

}  // namespace pmucheck
