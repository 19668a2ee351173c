#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace pmucheck {

// Where the generators' choices come from. Low numbers give the simpler choice, so that shrinking
// the numbers shrinks the program.
class Dice {
 public:
  virtual ~Dice() = default;

  // `bound` is at least 1.
  virtual uint64_t below(uint64_t bound) = 0;

  // Whether a choice, known by any number that stays the same, is to be made more often than usual.
  virtual bool favours(unsigned /*choice*/) const { return false; }

  bool chance(unsigned percent, unsigned choice = __builtin_LINE()) {
    constexpr unsigned kOften = 60;
    if (percent < kOften && favours(choice)) percent = std::min(percent * 15, kOften);
    return below(100) >= 100 - percent;
  }
  uint64_t between(uint64_t least, uint64_t most) { return least + below(most - least + 1); }

  template <typename Range>
  auto pick(const Range& choices) {
    return *std::next(std::begin(choices), static_cast<ptrdiff_t>(below(std::size(choices))));
  }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return pick(choices);
  }
};

}  // namespace pmucheck
