#include "agent/kcov.h"

#include <fcntl.h>
#include <linux/kcov.h>
#include <sys/ioctl.h>

#include <bitset>

namespace pmucheck::agent {
namespace {

using protocol::Feedback;

constexpr uint64_t kWords = 1 << 18;
constexpr unsigned kHashBits = 18;

uint32_t hash_of(uint64_t value) {
  return value * 0x9e3779b97f4a7c15U >> (64 - kHashBits);
}

void collect_edges(std::span<const uint64_t> addresses, Extras& extras) {
  std::bitset<1 << kHashBits> seen;
  uint64_t previous = 0;
  for (const uint64_t address : addresses) {
    const uint32_t edge = hash_of(address ^ std::exchange(previous, address) << 24);
    if (!seen[edge]) extras.edges.push_back(edge);
    seen[edge] = true;
  }
}

// Each entry is four words: its type, both operands and its address.
void collect_comparisons(std::span<const uint64_t> words, Extras& extras) {
  constexpr size_t kMostComparisons = 1024;
  std::bitset<1 << kHashBits> seen;
  for (; words.size() >= 4 && extras.comparisons.size() < kMostComparisons;
       words = words.subspan(4)) {
    const uint32_t key = hash_of(words[1] ^ words[2] << 20);
    if ((words[0] & KCOV_CMP_CONST) == 0 || words[1] == words[2] || seen[key]) continue;
    seen[key] = true;
    extras.comparisons.push_back(
        {words[1], words[2], uint64_t{1} << ((words[0] & KCOV_CMP_MASK) >> 1)});
  }
}

}  // namespace

Kcov::Kcov() : device_(open("/sys/kernel/debug/kcov", O_RDWR | O_CLOEXEC)) {
  if (device_ && ioctl(device_.get(), KCOV_INIT_TRACE, kWords) == 0)
    buffer_ = Mapping(kWords * sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, device_.get());
  // Or each fork would copy its page tables.
  if (buffer_) madvise(buffer_.bytes().data(), buffer_.bytes().size(), MADV_DONTFORK);
}

void Kcov::start(Feedback feedback) {
  if (feedback == Feedback::kNone || !buffer_) return;
  buffer_.as<uint64_t>()[0] = 0;
  if (ioctl(device_.get(), KCOV_ENABLE,
            feedback == Feedback::kEdges ? KCOV_TRACE_PC : KCOV_TRACE_CMP) == 0)
    recording_ = feedback;
}

void Kcov::stop(Extras& extras) {
  extras.has_kcov = static_cast<bool>(buffer_);
  const Feedback feedback = std::exchange(recording_, Feedback::kNone);
  if (feedback == Feedback::kNone) return;
  ioctl(device_.get(), KCOV_DISABLE, 0);
  const uint64_t* words = buffer_.as<uint64_t>();
  if (feedback == Feedback::kEdges)
    return collect_edges({words + 1, std::min(words[0], kWords - 1)}, extras);
  collect_comparisons({words + 1, std::min(words[0] * 4, kWords - 1)}, extras);
}

}  // namespace pmucheck::agent
