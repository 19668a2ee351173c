#pragma once

#include <string>
#include <vector>

#include "base/files.h"

// Gets plain unified diffs out of the forms in which people keep them.
namespace pmucheck::lab {

constexpr size_t kLargestPatchFile = 64 << 20;
constexpr size_t kMostMails = 1000;

struct Patch {
  std::string origin;  // The file, and for a series which mail of it.
  std::string diff;
};

// The diffs in a patch file, a saved mail or an mbox, in the order in which they apply. Cover
// letters and replies are left out. Blames the input if none is left.
Result<std::vector<Patch>> read_patches(const Path& file);

// The diffs that turn a working tree into each end of a range. An empty one means that it is there.
struct RangeEnds {
  std::string base;
  std::string tip;
};

// `range` is A..B, A...B, or one commit. Writes nothing to the tree or its repository.
Result<RangeEnds> diffs_to_ends(const Path& tree, const std::string& range);

}  // namespace pmucheck::lab
