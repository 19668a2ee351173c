#include "base/fd.h"

#include <cerrno>

namespace pmucheck {
namespace {

template <typename Span, typename Call>
bool transfer(int fd, Span bytes, Call call) {
  while (!bytes.empty()) {
    const ssize_t moved = call(fd, bytes.data(), bytes.size());
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    bytes = bytes.subspan(moved);
  }
  return true;
}

}  // namespace

bool read_exactly(int fd, std::span<uint8_t> bytes) {
  return transfer(fd, bytes, read);
}

bool write_all(int fd, ByteView bytes) {
  return transfer(fd, bytes, write);
}

}  // namespace pmucheck
