#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace pmucheck {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;

// Reads untrusted bytes. Past the end it gives zeros and remembers that it ran out.
class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  ByteView take(uint64_t size) {
    if (size > rest_.size()) {
      fail();
      return {};
    }
    const ByteView taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  template <typename T>
  T read() {
    T value{};
    const ByteView taken = take(sizeof value);
    if (!taken.empty()) std::memcpy(&value, taken.data(), sizeof value);
    return value;
  }

  void fail() {
    ran_out_ = true;
    rest_ = {};
  }
  size_t remaining() const { return rest_.size(); }
  bool ran_out() const { return ran_out_; }

 private:
  ByteView rest_;
  bool ran_out_ = false;
};

// Quick rather than strong: it tells whether bytes changed by accident.
inline uint64_t digest(ByteView bytes) {
  uint64_t state = bytes.size();
  const auto mix = [&state](uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    state ^= state >> 32;
  };
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, &bytes[at], sizeof word);
    mix(word);
  }
  for (; at < bytes.size(); ++at) mix(bytes[at]);
  return state;
}

// `size` bytes of a circular buffer, from the free-running position `from`.
inline Bytes copy_from_ring(ByteView ring, uint64_t from, uint64_t size) {
  const size_t start = from % ring.size();
  const ByteView before_wrap = ring.subspan(start, std::min<uint64_t>(size, ring.size() - start));
  const ByteView after_wrap = ring.first(std::min<uint64_t>(size - before_wrap.size(), start));
  Bytes copy(before_wrap.begin(), before_wrap.end());
  copy.insert(copy.end(), after_wrap.begin(), after_wrap.end());
  return copy;
}

// How many are not 0. It is quick where none is.
inline size_t bytes_set_in(ByteView bytes) {
  const bool is_blank =
      bytes.empty() ||
      (bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
  return is_blank ? 0 : bytes.size() - std::count(bytes.begin(), bytes.end(), 0);
}

}  // namespace pmucheck
