#pragma once

#include "base/files.h"

namespace pmucheck {

// The image itself or, if it is gzipped or in EFI's zboot form, an unpacked copy in memory, which
// lasts as long as this process.
Result<Path> unpacked_image(const Path& image);

}  // namespace pmucheck
