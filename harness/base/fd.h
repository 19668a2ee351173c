#pragma once

#include <unistd.h>

#include <utility>

#include "base/bytes.h"

namespace pmucheck {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

// Both give false on an error or at the end of the stream.
bool read_exactly(int fd, std::span<uint8_t> bytes);
bool write_all(int fd, ByteView bytes);

}  // namespace pmucheck
