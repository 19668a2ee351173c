#pragma once

#include "validate/behaviour_comparison.h"
#include "validate/evidence.h"
#include "validate/run_cache.h"

namespace pmucheck {

// Runs the same programs on a base and a patched kernel. It believes a difference only once that
// has come again and again on fresh boots of both, and never the other way.
class DifferentialTest {
 public:
  using Starter = std::function<Result<std::unique_ptr<Target>>(Side)>;
  // Sees each program's first run on the patched kernel, and says whether that entered the change.
  using Observer = std::function<bool(const Program&, const Examined&, const std::string& origin)>;

  struct Settings {
    RuleFilter wants;
    Observer observer;
    // Without them, only the rules' verdicts are compared.
    const BothSides<lab::KernelSymbols>* symbols = nullptr;
    std::vector<protocol::Probes::Range> watched;  // On the patched kernel.
    std::string where;                             // Follows a proof's tally.
    bool shrinks_regressions = true;
  };

  DifferentialTest(Evidence& evidence, Settings settings);

  // Goes on in new guests, as for another variant. False if the patched kernel does not come up.
  Result<bool> boot(Starter starter);
  Examiner& examiner(Side side) { return *examiners_[side]; }
  const Machine& machine(Side side) const { return examiners_[side]->machine(); }
  SideBySide& side_by_side() { return side_by_side_; }

  // If the base kernel lets the rules in `shows` apply, the patched one must too.
  Status run(const Program& program, Depth depth, const std::string& origin,
             std::span<const std::string_view> shows = {});
  // Quick runs, for which neither guest waits for the other. The base skips those in `cache`.
  Status run_batch(std::span<const Program> programs, const std::string& origin,
                   RunCache* cache = nullptr);
  // For leaks by the quick runs so far.
  Status audit();

  uint64_t runs_from_cache() const { return runs_from_cache_; }

 private:
  using Pair = BothSides<std::optional<Examiner>>;
  using AspectsOf = Aspects (DifferentialTest::*)(Side, const Program&, const Examined&) const;

  struct FirstRun {
    Examined examined;
    Aspects aspects;
  };

  struct FirstRuns {
    std::vector<FirstRun> runs;
    std::vector<Culprit> culprits;
  };

  // Up to `end`, which either side may lower.
  Result<FirstRuns> stream(Side side, std::span<const Program> programs, RunCache* cache,
                           std::atomic<size_t>& end);
  Status compare(const Program& program, BothSides<FirstRun> first, Depth depth,
                 const std::string& origin, std::span<const std::string_view> shows = {});
  Status pursue(const BothSides<std::vector<Culprit>>& culprits);
  Result<BothSides<Examined>> run_both(Pair& pair, const Program& program, Depth depth);
  protocol::Probes probes_for(Side side) const;
  Examiner examiner_for(Side side, std::unique_ptr<Target> target) const;
  void set_watching(bool is_on);
  Result<Pair> boot_pair();
  Result<bool> look_into_findings(const Program& program, const BothSides<Examined>& first,
                                  Depth depth, const std::string& origin);
  Result<bool> shows_at_another_point(Side side, const Program& program,
                                      const std::string& signature);
  Status try_finding(Proof proof, Depth depth);
  Status shrink_regression(Pair& pair, Proof& proof, Depth depth);
  Status try_reach(const Program& program, const std::string& origin, std::string_view rule);
  Status compare_machines();
  Result<Examiner*> second(Side side);
  Aspects behaviour_in(Side side, const Program& program, const Examined& run) const;
  Aspects register_writes_in(Side side, const Program& program, const Examined& run) const;
  BehaviourComparison::Guests guests_for(AspectsOf aspects_of);

  Evidence& evidence_;
  Settings settings_;
  Starter starter_;
  SideBySide side_by_side_;  // Before the guests that its thread starts.
  Pair examiners_;
  Pair seconds_;  // Another guest of each kernel, booted on first use.
  BehaviourComparison behaviour_;
  BehaviourComparison register_writes_;
  uint64_t runs_from_cache_ = 0;
};

}  // namespace pmucheck
