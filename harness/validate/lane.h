#pragma once

#include <atomic>

#include "examine/check_loop.h"
#include "examine/jobs.h"
#include "examine/result_builder.h"
#include "fuzzers/near_search.h"
#include "fuzzers/watch.h"
#include "validate/change_site.h"
#include "validate/differential_test.h"
#include "validate/kernel_pair.h"
#include "validate/race_comparison.h"
#include "validate/stored_programs.h"

namespace pmucheck {

// The programs that entered the change on one variant, and broke no rule there.
struct Entrants {
  std::vector<Program> pioneers;  // Each took an arc that none before it had.
  std::vector<Program> others;
  std::vector<std::string> subjects;  // The PMUs that programs were made for.
};

// What all lanes of one validation work from, and what they find.
struct Trial {
  const KernelPair& kernels;
  BothSides<TargetPlan> plans;
  BothSides<lab::KernelSymbols> symbols;
  ChangeSite site;
  fuzz::Watch watch;  // The site, in the patched kernel.
  StoredPrograms stored;
  bool is_about_the_core = false;  // The patch changes only the drivers of core PMUs.
  bool counts_the_base = false;    // Its lines, since the patch removes some.
  // And neither shrunk programs, line counts, nor programs that may not come near the change.
  bool wants_only_a_verdict = false;
  // How many programs to generate, and to take from the corpus beyond those that enter the change.
  // Without it, time limits each stage.
  std::optional<uint64_t> cases;
  Seconds search_time{};
  Seconds racing_time{};
  std::set<std::string> raced_functions;  // Those that the changed ones were compiled into.

  std::deque<RunCache> base_runs;  // For each variant.
  Evidence evidence;
  std::atomic<bool> has_failed = false;

  // Once `symbols` is set: has both kernels report the static counters that the changed files
  // declare.
  void watch_statics();
  // All but how long it goes on, and who is told.
  RacePlan plan_races(const Entrants& entrants, const Machine& machine, uint64_t seed) const;
};

// What came of one lane, apart from its evidence.
struct LaneResult {
  ResultBuilder builder;
  BothSides<lab::Coverage> coverage;
  std::map<size_t, Entrants> entrants;  // By boot.
  uint64_t searched = 0;
  uint64_t raced = 0;
  uint64_t runs_from_cache = 0;
  uint64_t entered = 0;
  std::set<size_t> own_that_ran;  // Places in StoredPrograms::own.
  bool a_guest_died = false;
};

// One pair of guests at a time, which runs these shares of the programs on both kernels.
Status run_lane(Trial& trial, std::span<const Share> shares, LaneResult& result);

}  // namespace pmucheck
