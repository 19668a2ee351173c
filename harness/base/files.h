#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace pmucheck {

using Path = std::filesystem::path;

// Refuses a file longer than `limit` without reading the rest of it.
Result<std::string> read_file(const Path& path, size_t limit = size_t{1} << 30);
// A regular file is replaced in one step, so that a failure leaves its old content.
Status write_file(const Path& path, std::string_view content);
// For sysfs, procfs and debugfs files, which must be written in place.
bool write_setting(const Path& path, std::string_view value);
Status make_directories(const Path& path);
// Sorted. Empty if the directory cannot be read.
std::vector<Path> list_directory(const Path& path);
// Every regular file below a directory, sorted.
std::vector<Path> list_files_below(const Path& path);
bool path_exists(const Path& path);
bool names_directory(const Path& path);

// A new directory below the system's temporary one, removed with this object.
class ScratchDirectory {
 public:
  static Result<ScratchDirectory> make();

  ScratchDirectory(ScratchDirectory&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~ScratchDirectory();

  const Path& path() const { return path_; }

 private:
  explicit ScratchDirectory(Path path) : path_(std::move(path)) {}

  Path path_;
};

}  // namespace pmucheck
