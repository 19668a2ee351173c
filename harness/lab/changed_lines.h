#pragma once

#include "lab/overlay.h"

namespace pmucheck::lab {

// Lines [first, first + count) of a file, counted from 1.
struct LineRange {
  unsigned first = 0;
  unsigned count = 0;
};

// One run of lines that was replaced by another. Either may be empty.
struct Hunk {
  LineRange removed;
  LineRange added;
};

struct FileChange {
  std::string path;
  std::string before;  // Its whole text.
  std::string after;
  std::vector<Hunk> hunks;
};

// Empty for a file that is not there.
std::string text_of(const Path& source, const Changes& changes, const std::string& path);

// What a whole series comes to, in the line numbers of the two trees that are built.
Result<std::vector<FileChange>> files_changed(const Path& source, const Changes& base,
                                              const Changes& patched);

}  // namespace pmucheck::lab
