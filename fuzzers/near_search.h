#pragma once

#include <map>
#include <set>

#include "examine/examiner.h"
#include "fuzzers/mutator.h"
#include "fuzzers/pacer.h"

namespace pmucheck::fuzz {

// How near one run came to the code that a search is after.
struct Nearness {
  bool entered = false;
  // Of that code and its callers. Where a lab cannot tell, there are none and all runs have
  // entered.
  std::vector<uint32_t> arcs;
};

// Proposes programs that are like those which came near some code, and differ in what it reads.
class NearSearch {
 public:
  // There is a subject. The machine and the focus must outlive the search.
  NearSearch(const Machine& machine, const std::vector<const Pmu*>& subjects, const Focus& focus,
             uint64_t seed);

  // Of any program, proposed or not. Gives whether it took an arc that none had before.
  bool learn(const Program& program, const Examined& examined, const Nearness& nearness);
  Program propose();

 private:
  struct Parent {
    Program program;
    double seconds = 0;  // What its run took.
  };

  const Program& pick_quick(const std::vector<Parent>& parents);
  Program next_candidate();

  const Machine& machine_;
  const Focus& focus_;
  Mutator mutator_;
  SeededDice dice_;
  Pacer pacer_;
  std::set<uint32_t> arcs_;
  Combinations met_;                  // By programs that entered.
  std::map<uint64_t, size_t> paths_;  // From the digest of a whole set of arcs to its entrant.
  std::vector<Parent> pioneers_;      // Each took a new arc.
  std::vector<Parent> combiners_;     // Each entered, and met a new combination.
  std::vector<Parent>
      entrants_;  // Each entered, and was the quickest on its path if that is known.
};

}  // namespace pmucheck::fuzz
