#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string_view>

namespace pmucheck {

// Where the generators' choices come from. Low numbers give the simpler choice, so that shrinking
// the numbers shrinks the program.
class Dice {
 public:
  virtual ~Dice() = default;

  // `bound` is at least 1.
  virtual uint64_t below(uint64_t bound) = 0;

  // Whether the choice with this name is to be made more often than usual.
  virtual bool favours(std::string_view /*choice*/) const { return false; }

  bool chance(unsigned percent) { return below(100) >= 100 - percent; }
  // For a choice that is rare, unless it is favoured. Only its name tells it from others, so a seed
  // gives the same program wherever the call stands.
  bool chance(unsigned percent, std::string_view choice) {
    constexpr unsigned kOften = 60;
    return chance(percent < kOften && favours(choice) ? std::min(percent * 15, kOften) : percent);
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

class SeededDice : public Dice {
 public:
  explicit SeededDice(uint64_t seed) : source_(seed) {}
  uint64_t below(uint64_t bound) override { return source_() % bound; }

 private:
  std::mt19937_64 source_;
};

}  // namespace pmucheck
