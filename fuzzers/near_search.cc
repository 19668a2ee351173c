#include "fuzzers/near_search.h"

#include "base/text.h"
#include "fuzzers/assembly.h"
#include "fuzzers/search.h"
#include "properties/generators/generator.h"

namespace pmucheck::fuzz {

NearSearch::NearSearch(const Machine& machine, const std::vector<const Pmu*>& subjects,
                       const Focus& focus, uint64_t seed)
    : machine_(machine),
      focus_(focus),
      mutator_(machine, subjects, seed),
      dice_(seed + 1),
      pacer_(seed + 2) {}

bool NearSearch::learn(const Program& program, const Examined& examined, const Nearness& nearness) {
  const size_t known = arcs_.size();
  arcs_.insert(nearness.arcs.begin(), nearness.arcs.end());
  const bool is_pioneer = arcs_.size() != known;
  // The neighbours of a program that costs a guest would cost one each.
  if (has_upset_kernel(examined)) {
    pacer_.discourage(program);
    return is_pioneer;
  }
  const Parent parent{program.without_expectations(),
                      Seconds(std::chrono::nanoseconds(examined.transcript.extras.run_ns)).count()};
  if (!examined.transcript.is_thorough) pacer_.learn(program, parent.seconds);
  if (is_pioneer) pioneers_.push_back(parent);
  if (!nearness.entered) return is_pioneer;
  if (met_.note(machine_, program, examined.transcript) != 0) combiners_.push_back(parent);
  const uint64_t path = digest({reinterpret_cast<const uint8_t*>(nearness.arcs.data()),
                                nearness.arcs.size() * sizeof(uint32_t)});
  const auto [place, is_new_path] = paths_.try_emplace(path, entrants_.size());
  if (is_new_path || nearness.arcs.empty()) {
    entrants_.push_back(parent);
  } else if (parent.seconds < entrants_[place->second].seconds) {
    entrants_[place->second] = parent;
  }
  return is_pioneer;
}

// Run times differ a hundredfold, so a fair draw would give nearly all the time to a few parents.
const Program& NearSearch::pick_quick(const std::vector<Parent>& parents) {
  const Parent* quickest = &parents[dice_.below(parents.size())];
  while (dice_.chance(70)) {
    const Parent& other = parents[dice_.below(parents.size())];
    if (other.seconds < quickest->seconds) quickest = &other;
  }
  return quickest->program;
}

Program NearSearch::next_candidate() {
  const auto& parents = !combiners_.empty() && dice_.chance(25)                         ? combiners_
                        : !entrants_.empty() && (pioneers_.empty() || dice_.chance(65)) ? entrants_
                                                                                        : pioneers_;
  // A new program may find another way in.
  const Program parent =
      parents.empty() || dice_.chance(5) ? mutator_.invent() : fit(pick_quick(parents), machine_);
  if (dice_.chance(55)) return mutator_.vary(parent, focus_);
  return parents.empty() || dice_.chance(70) ? mutator_.mutate(parent)
                                             : mutator_.cross(parent, pick_quick(parents));
}

Program NearSearch::propose() {
  constexpr size_t kChoices = 6;
  std::vector<Program> candidates;
  // Stories are long, and would never win against the rest.
  const bool wants_a_story = dice_.chance(15);
  while (candidates.size() < (wants_a_story ? kChoices / 2 : kChoices))
    candidates.push_back(wants_a_story ? mutator_.invent(met_.wish(dice_)) : next_candidate());
  return std::move(candidates[pacer_.choose(candidates)]);
}

}  // namespace pmucheck::fuzz
