#pragma once

#include "base/fd.h"
#include "base/files.h"

namespace pmucheck {

// Follows a board's console: a log that another program writes, a pipe, or a serial device.
class ConsoleFile {
 public:
  // What a log already holds is passed over.
  static Result<ConsoleFile> open(const Path& path);

  // At most `limit` bytes of what came since the last call. Never waits.
  std::string take(size_t limit);

 private:
  ConsoleFile(Path path, Fd file) : path_(std::move(path)), file_(std::move(file)) {}

  void read_into(std::string& text, size_t limit) const;

  Path path_;
  Fd file_;
};

}  // namespace pmucheck
