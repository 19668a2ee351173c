#pragma once

#include "base/result.h"
#include "import/sources.h"

namespace pmucheck::importing {

// The words of a perf record or perf stat command.
struct PerfCommand {
  bool records = false;
  // By long name, in order. A flag has no value.
  std::vector<std::pair<std::string, std::string>> options;
  bool has_workload = false;

  // The first among the lines. A backslash at a line's end continues it.
  static Result<PerfCommand> in(const Lines& lines);

  bool has(std::string_view name) const { return value_of(name).has_value(); }
  // The last that was given.
  std::optional<std::string> value_of(std::string_view name) const;
};

}  // namespace pmucheck::importing
