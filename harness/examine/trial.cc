#include "examine/trial.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "examine/interrupt.h"
#include "examine/shrink.h"
#include "program/syntax.h"
#include "program/text.h"

namespace pmucheck {
namespace {

using Kind = Difference::Kind;

// Programs that are looked into for one difference before it is left as flaky.
constexpr unsigned kMostTries = 5;
// If both kernels were alike, so many sightings would all fall to one of them once in 1,024 times.
constexpr unsigned kSightings = 10;
constexpr unsigned kMostRounds = 60;
constexpr unsigned kSteadyRounds = 6;
constexpr size_t kMostBehaviours = 12;

Side other_than(Side side) {
  return side == kBase ? kPatched : kBase;
}

// Fewer where each costs a boot, a time-out or many runs.
unsigned sightings_needed(const Transcript& transcript, Depth depth) {
  if (transcript.ending == Ending::kHung) return 2;
  return transcript.ending != Ending::kFinished || depth == Depth::kRepeated ? 4 : kSightings;
}

// The part of a step's outcome that is the same from run to run.
std::string answer_to(const Step& step, const StepResult& result) {
  if (!result.ran || result.error != 0) return result.ran ? errno_name(result.error) : "no call";
  if (step.op == Op::kRead) return fmt::format("{} bytes", result.result);
  if (step.op == Op::kPoll) return fmt::format("revents {:#x}", result.value);
  return "success";
}

// The first call that the two kernels answer differently.
std::optional<Difference> behaviour_in(const Program& program, const BothSides<Examined>& runs) {
  const Transcript& base = runs[kBase].transcript;
  const Transcript& patched = runs[kPatched].transcript;
  for (size_t index = 0; index < std::min(base.steps.size(), patched.steps.size()); ++index) {
    const Step& step = program.steps[index];
    // From here on, chance or the order of allocations decides.
    if (step.race || step.fail_nth) break;
    const std::string before = answer_to(step, base.steps[index]);
    const std::string after = answer_to(step, patched.steps[index]);
    if (before == after) continue;
    return Difference{.kind = Kind::kBehaviour,
                      .name = fmt::format("{}: {} -> {}", name_of(step.op), before, after),
                      .detail = fmt::format("at step {}, and no rule is broken", index + 1),
                      .program = to_text(program)};
  }
  return std::nullopt;
}

bool is_masked(const BothSides<Examined>& runs) {
  return std::ranges::any_of(runs[kBase].judgement.violations, [&](const Violation& violation) {
    return runs[kPatched].judgement.find(violation.signature()) == nullptr;
  });
}

}  // namespace

Result<Trial::Pair> Trial::boot_pair() {
  BothSides<Target> targets = TRY(tandem_.both(starter_));
  Pair pair;
  for (const Side side : {kBase, kPatched}) pair[side].emplace(std::move(targets[side]), wants_);
  return pair;
}

Result<bool> Trial::boot(Starter starter) {
  starter_ = std::move(starter);
  examiners_ = {};
  TRY(tandem_.both<std::monostate>([this](Side side) -> Status {
    auto target = starter_(side);
    if (!target) return side == kBase ? target.error() : Status();
    examiners_[side].emplace(std::move(*target), wants_);
    return {};
  }));
  if (!examiners_[kPatched]) {
    auto again = starter_(kPatched);
    if (!again) {
      logging::info("{}", again.error().message);
      add({Kind::kRegressed, "boot",
           "the base kernel comes up, and the patched one twice did not"});
      return false;
    }
    examiners_[kPatched].emplace(std::move(*again), wants_);
  }
  for (const Side side : {kBase, kPatched}) {
    examiner(side).keep_gcov();
    // Pinning a leak on its program is slow, and of no use if both kernels have it.
    examiner(side).spare_known([this, side](const std::string& signature) {
      return has_seen(other_than(side), signature);
    });
  }
  compare_machines();
  return true;
}

void Trial::compare_machines() {
  for (const Side side : {kBase, kPatched}) {
    const Machine& other = examiner(other_than(side)).machine();
    for (const Pmu& pmu : examiner(side).machine().pmus) {
      if (std::ranges::count(other.pmus, pmu.name, &Pmu::name) != 0) continue;
      add(side == kBase ? Difference{Kind::kNewlySkipped, pmu.name, "this PMU is gone"}
                        : Difference{Kind::kBehaviour, pmu.name, "this PMU is new"});
    }
  }
}

Result<BothSides<Examined>> Trial::run_both(Pair& pair, const Program& program, Depth depth) {
  BothSides<Examined> runs =
      TRY(tandem_.both<Examined>([&](Side side) { return pair[side]->run(program, depth); }));
  for (const Side side : {kBase, kPatched}) note(side, runs[side].judgement);
  return runs;
}

Status Trial::run(const Program& program, Depth depth, const std::string& origin,
                  std::span<const std::string_view> shows) {
  if (depth == Depth::kQuick &&
      (examiner(kBase).is_audit_due() || examiner(kPatched).is_audit_due()))
    TRY(audit());
  const BothSides<Examined> runs = TRY(
      tandem_.both<Examined>([&](Side side) { return examiner(side).examine(program, depth); }));
  for (const Side side : {kBase, kPatched}) note(side, runs[side].judgement);
  if (runs[kBase].transcript.ending == Ending::kRefused) return {};
  if (runs[kPatched].transcript.ending == Ending::kRefused) {
    add({.kind = Kind::kNewlySkipped,
         .name = runs[kPatched].transcript.reason,
         .detail = "this program ran on the base kernel",
         .program = to_text(program)});
    return {};
  }
  observer_(program, runs[kPatched], origin);
  TRY(look_into(program, runs, depth, origin));
  for (const std::string_view rule : shows) {
    if (runs[kPatched].judgement.violations.empty() && runs[kBase].judgement.has_applied(rule) &&
        !runs[kPatched].judgement.has_applied(rule))
      return try_reach(program, origin, rule);
  }
  return {};
}

Status Trial::audit() {
  using Culprit = std::optional<std::pair<Program, Examined>>;
  const BothSides<Culprit> culprits =
      TRY(tandem_.both<Culprit>([this](Side side) { return examiner(side).audit(); }));
  for (const Side side : {kBase, kPatched}) {
    if (culprits[side]) note(side, culprits[side]->second.judgement);
  }
  std::set<std::string> compared;
  for (const Culprit& culprit : culprits) {
    if (!culprit || culprit->first.steps.empty() ||
        !compared.insert(to_text(culprit->first)).second)
      continue;
    const Depth depth =
        culprit->second.transcript.memory.empty() ? Depth::kThorough : Depth::kRepeated;
    TRY(run(culprit->first, depth, "an audit for leaks"));
  }
  return {};
}

Status Trial::look_into(const Program& program, const BothSides<Examined>& first, Depth depth,
                        const std::string& origin) {
  bool differs = false;
  for (const Side side : {kPatched, kBase}) {
    const Side other = other_than(side);
    for (const Violation& violation : first[side].judgement.violations) {
      const std::string signature = violation.signature();
      if (first[other].judgement.find(signature) != nullptr) continue;
      differs = true;
      const bool may_be_unmasked = side == kPatched && is_masked(first);
      const Machine& machine = examiner(side).machine();
      const Proof proof{
          side,
          {violation, program, origin, machine.variant, machine.backing_for(violation.pmu)},
          "",
          may_be_unmasked};
      const auto is_same = [&](const Proof& earlier) {
        return earlier.side == side && earlier.finding.violation.signature() == signature &&
               stands(earlier);
      };
      if (stands(proof) && std::ranges::none_of(proofs_, is_same) &&
          may_try(fmt::format("{} {}", static_cast<int>(side), signature)))
        TRY(try_finding(proof, first[side].transcript,
                        needs_repeats(machine, program, first[side])
                            ? depth
                            : std::min(depth, Depth::kThorough)));
    }
  }
  return differs ? Status() : try_behaviour(program, first);
}

Status Trial::try_finding(Proof proof, const Transcript& first_seen, Depth depth) {
  const std::string signature = proof.finding.violation.signature();
  const Program& program = proof.finding.program;
  const Side side = proof.side;
  logging::debug("only the {} kernel showed {}", side == kBase ? "base" : "patched", signature);
  if (first_seen.ending != Ending::kFinished) depth = std::max(depth, Depth::kThorough);
  // Chance mostly gives itself away at once, which saves two boots.
  for (int round = 0; round < 2; ++round) {
    if (TRY(examiner(other_than(side)).run(program, depth)).judgement.find(signature) == nullptr)
      continue;
    ++seen_[other_than(side)][signature];
    return {};
  }
  Pair fresh = TRY(boot_pair());
  const unsigned needed = sightings_needed(first_seen, depth);
  Transcript evidence;
  Finding& finding = proof.finding;
  while (finding.reproduced < needed) {
    // At the rate so far, it would not get there.
    if (finding.replays >= (finding.reproduced + 2) * kMostRounds / kSightings ||
        finding.replays == kMostRounds || was_interrupted())
      return {};
    logging::progress(fmt::format("repeating {} on both kernels", signature));
    BothSides<Examined> runs = TRY(run_both(fresh, program, depth));
    if (runs[other_than(side)].judgement.find(signature) != nullptr) return {};
    ++finding.replays;
    if (const Violation* violation = runs[side].judgement.find(signature)) {
      ++finding.reproduced;
      finding.violation = *violation;
      evidence = std::move(runs[side].transcript);
    }
  }
  const auto tally = [&](Side which) {
    return fmt::format("{} of {}", which == side ? finding.reproduced : 0, finding.replays);
  };
  proof.detail = fmt::format("base {}, patched {}", tally(kBase), tally(kPatched));
  if (side == kPatched) TRY(shrink_regression(fresh, proof, evidence, depth));
  proofs_.push_back(std::move(proof));
  return {};
}

Status Trial::shrink_regression(Pair& pair, Proof& proof, const Transcript& seen, Depth depth) {
  Finding shrunk = proof.finding;
  TRY(shrink(*pair[kPatched], shrunk, seen, {}, {Seconds(has_regressed() ? 3 : 15)}));
  // Shrinking may have led to a program that has the defect on any kernel.
  const std::string signature = shrunk.violation.signature();
  for (int round = 0; round < 3; ++round) {
    if (TRY(pair[kBase]->run(shrunk.program, depth)).judgement.find(signature) == nullptr) continue;
    ++seen_[kBase][signature];
    return {};
  }
  proof.finding = std::move(shrunk);
  return {};
}

Status Trial::try_behaviour(const Program& program, const BothSides<Examined>& first) {
  std::optional<Difference> latest = behaviour_in(program, first);
  if (!latest) return {};
  const std::string name = latest->name;
  if (std::ranges::count(others_, name, &Difference::name) != 0 ||
      others_.size() >= kMostBehaviours || !may_try(name))
    return {};
  Status health;
  const auto is_steady = [&](Pair& pair, const Program& candidate, unsigned rounds) {
    std::optional<Difference> now;
    for (unsigned round = 0; round < rounds; ++round) {
      if (!health || was_interrupted()) return false;
      const auto runs = run_both(pair, candidate, Depth::kQuick);
      if (!runs) health = runs.error();
      now = runs ? behaviour_in(candidate, *runs) : std::nullopt;
      if (!now || now->name != name) return false;
    }
    latest = std::move(now);
    return true;
  };
  if (!is_steady(examiners_, program, kSteadyRounds)) return health;
  Pair fresh = TRY(boot_pair());
  if (!is_steady(fresh, program, kSteadyRounds)) return health;
  constexpr size_t kBudget = 100;
  minimize(
      program, [&](const Program& candidate) { return is_steady(fresh, candidate, 2); }, kBudget);
  add(std::move(*latest));
  return health;
}

Status Trial::try_reach(const Program& program, const std::string& origin, std::string_view rule) {
  unsigned applied = 0;
  for (unsigned round = 0; round < 2 * kSightings && applied < kSightings; ++round) {
    const BothSides<Examined> runs = TRY(run_both(examiners_, program, Depth::kThorough));
    if (runs[kPatched].judgement.has_applied(rule)) return {};
    applied += runs[kBase].judgement.has_applied(rule) ? 1 : 0;
  }
  if (applied == kSightings) {
    add({.kind = Kind::kNewlySkipped,
         .name = origin,
         .detail = fmt::format("{} can no longer be judged", rule),
         .program = to_text(program)});
  }
  return {};
}

void Trial::note(Side side, const Judgement& judgement) {
  for (const Violation& violation : judgement.violations) ++seen_[side][violation.signature()];
}

bool Trial::may_try(const std::string& what) {
  return ++tries_[what] <= kMostTries;
}

void Trial::add(Difference difference) {
  if (std::ranges::count(others_, difference.name, &Difference::name) == 0)
    others_.push_back(std::move(difference));
}

// A defect that the other side shows elsewhere is not fixed. It has regressed all the same if a
// program that was sound now shows it.
bool Trial::stands(const Proof& proof) const {
  return (proof.side == kPatched && !proof.may_be_unmasked) ||
         !has_seen(other_than(proof.side), proof.finding.violation.signature());
}

bool Trial::has_regressed() const {
  const auto is_certain = [](const Proof& proof) {
    return proof.side == kPatched && !proof.may_be_unmasked;
  };
  const auto is_loss = [](const Difference& other) { return other.kind != Kind::kBehaviour; };
  return std::ranges::any_of(proofs_, is_certain) || std::ranges::any_of(others_, is_loss);
}

std::vector<Finding> Trial::regressions() const {
  std::vector<Finding> findings;
  for (const Proof& proof : proofs_) {
    if (proof.side == kPatched && stands(proof)) findings.push_back(proof.finding);
  }
  return findings;
}

void Trial::conclude(Contrast& contrast) const {
  std::set<std::string> settled;
  for (const Proof& proof : proofs_) {
    const Violation& violation = proof.finding.violation;
    if (!stands(proof) || !settled.insert(violation.signature()).second) continue;
    contrast.differences.push_back({proof.side == kBase ? Kind::kFixed : Kind::kRegressed,
                                    violation.signature(), proof.detail,
                                    violation.witness.expected(), violation.witness.observed(),
                                    proof.finding.backing, to_text(proof.finding.program)});
  }
  for (const Side side : {kPatched, kBase}) {
    for (const auto& [signature, times] : seen_[side]) {
      if (!settled.insert(signature).second) continue;
      if (has_seen(other_than(side), signature)) {
        contrast.unchanged.push_back(signature);
      } else {
        contrast.differences.push_back(
            {Kind::kFlaky, signature,
             fmt::format("seen in {} run{} of the {} kernel alone, but it did not repeat enough",
                         times, times == 1 ? "" : "s", side == kBase ? "base" : "patched")});
      }
    }
  }
  contrast.differences.insert(contrast.differences.end(), others_.begin(), others_.end());
}

}  // namespace pmucheck
