#include "target/console_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

namespace pmucheck {
namespace {

Fd open_without_waiting(const Path& path) {
  return Fd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

}  // namespace

Result<ConsoleFile> ConsoleFile::open(const Path& path) {
  if (names_directory(path)) return input_error("--console: {} is a directory", path.string());
  Fd file = open_without_waiting(path);
  if (!file) return as_input_error(system_error("--console: cannot read " + path.string()));
  lseek(file.get(), 0, SEEK_END);
  return ConsoleFile(path, std::move(file));
}

std::string ConsoleFile::take(size_t limit) {
  std::string text;
  read_into(text, limit);
  // A logger that starts again empties its file, or makes a new one.
  struct stat ours{};
  struct stat named{};
  if (fstat(file_.get(), &ours) != 0 || stat(path_.c_str(), &named) != 0) return text;
  if (ours.st_ino != named.st_ino ||
      (S_ISREG(named.st_mode) && named.st_size < lseek(file_.get(), 0, SEEK_CUR))) {
    if (Fd again = open_without_waiting(path_)) file_ = std::move(again);
    read_into(text, limit);
  }
  return text;
}

void ConsoleFile::read_into(std::string& text, size_t limit) const {
  std::array<char, 4096> block;
  while (text.size() < limit) {
    const ssize_t size =
        read(file_.get(), block.data(), std::min(block.size(), limit - text.size()));
    if (size <= 0) return;
    text.append(block.data(), size);
  }
  lseek(file_.get(), 0, SEEK_END);
}

}  // namespace pmucheck
