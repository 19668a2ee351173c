#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pmucheck {

constexpr int kNoStep = -1;

// A named observation, such as a's aux_head after step 4, or a constant with an optional name.
struct Operand {
  std::string_view name;  // Always a literal.
  int64_t value = 0;
  int step = kNoStep;
  bool is_errno = false;
};

enum class Relation { kOneOf, kNot, kAtLeast, kAtMost, kAbove, kMultipleOf };

// The comparison that should have held. Reports render it, so that no rule is written twice.
struct Witness {
  Operand left;
  Relation relation = Relation::kOneOf;
  std::vector<Operand> right;         // Several only for kOneOf.
  std::vector<std::string> evidence;  // Kernel log lines and the like.

  std::string expected() const;
  std::string observed() const;
};

// Counters may wrap, so order is judged by the signed difference.
bool holds(int64_t left, Relation relation, int64_t right);

struct Violation {
  std::string rule;
  std::string clause;
  std::string pmu;    // Its kind, or "kernel" where no one PMU is concerned.
  std::string event;  // May be empty.
  Witness witness;

  int step() const { return witness.left.step; }
  std::string signature() const { return rule + ":" + clause + ":" + pmu; }
};

}  // namespace pmucheck
