#pragma once

#include "lab/lab.h"

namespace pmucheck::lab {

struct SourcePlace {
  std::string function;
  std::string line;  // As in kernel/events/core.c:123.
};

// Keeps the line tables of a kernel that has just been built.
Status keep_line_tables(const Path& objects, const Lab& lab);

// Of the call that returns to `address`, in the innermost function that is not a header's. Empty
// outside the perf core and the drivers, and for a lab without line tables.
SourcePlace source_of(const Lab& lab, uint64_t address);

// Adds its file and line to each line of a kernel log that has a frame, such as "ioctl+0x1c/0x80".
void add_source_lines(const Lab& lab, std::vector<std::string>& log);

}  // namespace pmucheck::lab
