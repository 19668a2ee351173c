#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

// Small mistakes that can be made in a C file, each behind a switch.
namespace pmucheck::mutants {

inline constexpr std::string_view kEditKinds[] = {
    "dropped-statement", "dropped-check",  "dropped-release", "flipped-condition",
    "shifted-condition", "wrong-constant", "wrong-field",     "swapped-statements"};

struct Edit {
  std::string_view kind;
  unsigned first_line = 0;
  unsigned last_line = 0;
  std::string before;
  std::string after;
  // What takes the place of its lines. MUTANT stands for the switch, which counts each time it is
  // asked.
  std::string switched;
  unsigned number = 0;  // From 1, once it is drawn.
};

// In statements that have one of these lines. Logging, assertions and memory barriers are left
// alone.
std::vector<Edit> possible_edits(const std::string& text, const std::set<unsigned>& compiled_lines);

// No two may share a line. Every line keeps its number.
std::string with_edits(const std::string& text, std::span<const Edit> edits);

}  // namespace pmucheck::mutants
