#include "examine/shrink.h"

#include <algorithm>

#include "base/log.h"
#include "examine/interrupt.h"
#include "examine/points.h"

namespace pmucheck {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<std::string> all_suspects_of(const Violation& violation) {
  std::vector<std::string> ids = violation.suspects;
  ids.insert(ids.end(), violation.unproven_suspects.begin(), violation.unproven_suspects.end());
  return ids;
}

class Shrinker {
 public:
  Shrinker(Examiner& examiner, const KnownFindings& known, Sighting& sighting,
           const ShrinkLimits& limits)
      : examiner_(examiner),
        known_(known),
        best_(sighting),
        finding_(sighting.finding),
        suspects_(all_suspects_of(sighting.violation)),
        depth_(depth_to_show(examiner.machine(), sighting)),
        // Each success costs a boot after a crash or a leak, and a time-out after a hang. A slope
        // takes many runs.
        is_costly_(ending() != Ending::kFinished || depth_ == Depth::kRepeated ||
                   find_rule(finding_.rule)->taints_kernel),
        limits_(limits) {}

  Status run(const Generated& origin) {
    constexpr unsigned kMostReplays = 100;
    constexpr unsigned kMostAttempts = 40;
    logging::debug("shrinking {}", finding_.signature);
    const size_t budget = ending() == Ending::kHung ? 25 : is_costly_ ? kCostlyBudget : 400;
    replay(is_costly_ ? 1 : 5);
    // A miss is cheap even where a success is not, so a flaky finding gets its rate measured.
    const unsigned most_replays = depth_ == Depth::kRepeated ? 5 : kMostReplays;
    while (finding_.reproduced < std::min(finding_.replays, 3U) &&
           finding_.replays < most_replays && goes_on())
      replay_once();
    if (finding_.reproduced != 0) {
      // Enough that a candidate as good as the original is missed about once in twenty times.
      if (finding_.reproduced != finding_.replays)
        attempts_ = std::min(3 * finding_.replays / finding_.reproduced, kMostAttempts);
      const Sighting original = best_;
      anchor_ = TRY(PointAnchor::drop(examiner_, best_.program));
      reduce(origin, budget);
      if (!is_costly_ && is_flakier_than(original.finding) && goes_on()) {
        best_ = original;
        confirmations_ = kStrictConfirmations;
        reduce({}, budget);
      }
      if (leans_on_earlier_runs()) reduce_on_fresh_kernels(original);
    }
    TRY(health_);
    finding_.interleaving =
        TRY(describe_interleaving(examiner_, best_.program, best_.run.transcript));
    return {};
  }

 private:
  static constexpr unsigned kStrictConfirmations = 10;
  static constexpr unsigned kLeastReplays = 10;
  static constexpr size_t kCostlyBudget = 150;
  static constexpr unsigned kRunsOnAFreshKernel = 3;

  Ending ending() const { return best_.run.transcript.ending; }

  void reduce(const Generated& origin, size_t budget) {
    const auto predicate = [this](const Program& program) { return still_shows(program); };
    if (origin.shrink && origin.program == best_.program && !is_costly_)
      origin.shrink(predicate, budget / 20);
    minimize(best_.program, predicate, budget);
    if (ending() != Ending::kHung || goes_on())
      replay(is_costly_ ? 2 * attempts_ : std::max(kLeastReplays, 3 * attempts_));
  }

  // A run can leave the kernel so that an innocent program shows the finding every time.
  bool leans_on_earlier_runs() {
    return !is_costly_ && attempts_ == 1 && examiner_.machine().emulated && goes_on() &&
           !shows_on_a_fresh_kernel(Program(best_.program));
  }

  void reduce_on_fresh_kernels(const Sighting& original) {
    best_ = original;
    if (shows_on_a_fresh_kernel(original.program)) {
      const auto predicate = [this](const Program& candidate) {
        const std::optional<Program> program = goes_on() ? aimed(candidate) : std::nullopt;
        return program && shows_on_a_fresh_kernel(*program);
      };
      minimize(best_.program, predicate, kCostlyBudget);
    }
    if (health_) health_ = examiner_.renew_guest();
    replay(kLeastReplays);
  }

  bool shows_on_a_fresh_kernel(const Program& program) {
    if (health_) health_ = examiner_.renew_guest();
    for (unsigned run = 0; run < kRunsOnAFreshKernel; ++run) {
      if (shows(program)) return true;
    }
    return false;
  }

  bool is_flakier_than(const Finding& original) const {
    if (original.reproduced == original.replays) return finding_.reproduced != finding_.replays;
    return 2 * finding_.reproduced * original.replays < original.reproduced * finding_.replays;
  }

  bool goes_on() const {
    const Seconds spent = Clock::now() - started_;
    return health_ && !was_interrupted() && spent < limits_.in_all &&
           (attempts_ == 1 || spent < limits_.if_flaky);
  }

  // A smaller program must not come to show a known defect in its place, or cease to.
  bool is_the_same(const Violation& violation, const Program& program) const {
    const std::vector<std::string> suspects = all_suspects_of(violation);
    const auto was_suspected = [this](const std::string& id) {
      return std::ranges::count(suspects_, id) != 0;
    };
    if (violation.signature() != finding_.signature ||
        !std::ranges::all_of(suspects, was_suspected))
      return false;
    if (finding_.defect) return std::ranges::count(suspects, *finding_.defect) != 0;
    const Finding other = known_.finding_for(violation, program, examiner_.machine());
    return other.defect || other.known == finding_.known;
  }

  // The report must show the witness of the very program that it prints.
  bool shows(const Program& program) {
    if (!health_) return false;
    logging::progress(fmt::format("shrinking {}: {} steps after {} runs", finding_.signature,
                                  best_.program.steps.size(), ++runs_));
    auto examined = examiner_.run(program, depth_);
    if (!examined) health_ = examined.error();
    if (!examined) return false;
    for (const Violation& violation : examined->judgement.violations) {
      if (!is_the_same(violation, program)) continue;
      finding_.show_with(violation, program);
      best_.violation = violation;
      best_.program = program;
      best_.run = std::move(*examined);
      return true;
    }
    return false;
  }

  bool shows_within_attempts(const Program& program) {
    for (unsigned attempt = 0; attempt < attempts_ && goes_on(); ++attempt) {
      if (shows(program)) return true;
    }
    return false;
  }

  std::optional<Program> aimed(const Program& program) {
    auto result = anchor_ ? anchor_->aim(examiner_, program) : std::optional(program);
    if (!result) health_ = result.error();
    return result ? std::move(*result) : std::nullopt;
  }

  bool still_shows(const Program& candidate) {
    const std::optional<Program> program = goes_on() ? aimed(candidate) : std::nullopt;
    if (!program) return false;
    Sighting kept = best_;
    unsigned confirmed = 0;
    while (confirmed < confirmations_ && shows_within_attempts(*program)) ++confirmed;
    if (confirmed == confirmations_) return true;
    best_ = std::move(kept);
    return false;
  }

  void replay_once() {
    ++finding_.replays;
    finding_.reproduced += shows(Program(best_.program)) ? 1 : 0;
  }

  void replay(unsigned times) {
    finding_.replays = finding_.reproduced = 0;
    while (finding_.replays < times) replay_once();
  }

  Examiner& examiner_;
  const KnownFindings& known_;
  Sighting& best_;
  Finding& finding_;                   // Its own.
  std::vector<std::string> suspects_;  // Of the original.
  std::optional<PointAnchor> anchor_;
  Depth depth_;
  bool is_costly_;
  ShrinkLimits limits_;
  Clock::time_point started_ = Clock::now();
  unsigned attempts_ = 1;
  // So that a lucky run cannot trade a program for a flakier one.
  unsigned confirmations_ = is_costly_ ? 1 : 2;
  size_t runs_ = 0;
  Status health_;
};

}  // namespace

Status shrink(Examiner& examiner, const KnownFindings& known, Sighting& sighting,
              const Generated& origin, const ShrinkLimits& limits) {
  return Shrinker(examiner, known, sighting, limits).run(origin);
}

}  // namespace pmucheck
