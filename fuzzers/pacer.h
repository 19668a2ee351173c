#pragma once

#include <unordered_map>

#include "fuzzers/mutator.h"

namespace pmucheck::fuzz {

// Keeps slow programs from taking all the time. What is slow differs by a hundredfold between
// operations, and from one target to the next, so it is learnt from the runs.
class Pacer {
 public:
  explicit Pacer(uint64_t seed) : dice_(seed) {}

  // A program that should take n times as long as a quick one gets one chance in n ^ 4.
  bool finds_quick(const Program& program);
  // That alone would starve what is always slow, such as an exec, so each such trait may also spend
  // a small share of the time.
  bool admits(const Program& program);
  void learn(const Program& program, double seconds);
  // For one that reached something new: its slowest trait gets its time back.
  void encourage(const Program& program);
  // For one that cost a guest. A boot's real time would drown all else that is known.
  void discourage(const Program& program) { learn(program, 30 * quick_seconds_); }

 private:
  struct Estimate {
    double seconds = 0;
    double variance = 1;  // In units of one measurement's.
    double spent = 0;     // Of its share, in seconds.
  };
  using Traits = std::unordered_map<Estimate*, double>;  // How much of each.

  Traits traits_of(const Program& program);
  static double expected_time(const Traits& traits);
  Estimate* slow_trait_in(const Traits& traits) const;
  bool wins_draw(double seconds);

  std::unordered_map<uint64_t, Estimate> estimates_;
  double quick_seconds_ = 0;
  double total_seconds_ = 0;
  SeededDice dice_;
};

}  // namespace pmucheck::fuzz
