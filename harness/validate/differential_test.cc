#include "validate/differential_test.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "examine/interrupt.h"
#include "examine/race_search.h"
#include "examine/shrink.h"
#include "program/text.h"
#include "properties/kernel_report.h"

namespace pmucheck {
namespace {

using Category = Difference::Category;

// If both kernels were alike, so many sightings would all fall to one of them once in 1,024 times.
constexpr unsigned kSightings = 10;
constexpr unsigned kMostRounds = 60;

// Fewer where each costs a boot, a time-out or many runs.
unsigned sightings_needed(const Examined& examined, Depth depth) {
  if (examined.transcript.ending == Ending::kHung) return 2;
  const auto report = KernelReport::find(examined.transcript.kernel_log);
  const bool costs_a_boot =
      examined.transcript.ending != Ending::kFinished || (report && !report->is_plain_warning);
  return costs_a_boot || depth == Depth::kRepeated ? 4 : kSightings;
}

constexpr std::string_view kNoFile = "(no such file)";

std::string text_of(const Machine& machine, const std::string& path) {
  return std::string(machine.files.contains(path) ? machine.file(path) : kNoFile);
}

// A PMU that only one kernel has is reported by itself.
bool is_outside_common_pmus(const std::string& path, const Machine& patched, const Machine& base) {
  if (!path.starts_with(kPmuDirectory + "/")) return true;
  const std::string type = path.substr(0, path.find('/', kPmuDirectory.size() + 1)) + "/type";
  return !patched.files.contains(type) || !base.files.contains(type);
}

// The files that differ, and those of a PMU that have come or gone, with their text on `patched`.
std::map<std::string, std::string> files_changed_by(const Machine& patched, const Machine& base) {
  std::map<std::string, std::string> changed;
  for (const Machine* machine : {&patched, &base}) {
    for (const auto& [path, text] : machine->files) {
      // A PMU's type is only a number that was free, and functions may be renamed.
      if (path == kPmuOwnersFile || path == "/proc/cmdline" || path == kTracepointList ||
          (path.ends_with("/type") && parse_number(text) >= PERF_TYPE_MAX))
        continue;
      const bool is_in_both = base.files.contains(path) && patched.files.contains(path);
      if (is_in_both ? base.file(path) != patched.file(path)
                     : !is_outside_common_pmus(path, patched, base))
        changed[path] = text_of(patched, path);
    }
  }
  return changed;
}

bool is_masked(const BothSides<Examined>& runs) {
  return std::ranges::any_of(runs[kBase].judgement.violations, [&](const Violation& violation) {
    return runs[kPatched].judgement.find(violation.signature()) == nullptr;
  });
}

}  // namespace

DifferentialTest::DifferentialTest(Evidence& evidence, Settings settings)
    : evidence_(evidence),
      settings_(std::move(settings)),
      behaviour_(guests_for(&DifferentialTest::behaviour_in), evidence.noise()),
      register_writes_(guests_for(&DifferentialTest::register_writes_in), evidence.noise(),
                       Category::kRegisterWrites) {}

Result<Examiner*> DifferentialTest::second(Side side) {
  if (!seconds_[side]) seconds_[side].emplace(examiner_for(side, TRY(starter_(side))));
  return &*seconds_[side];
}

Aspects DifferentialTest::behaviour_in(Side side, const Program& program,
                                       const Examined& run) const {
  if (settings_.symbols == nullptr) return {};
  const BothSides<lab::KernelSymbols>& symbols = *settings_.symbols;
  return aspects_of(machine(side), program, run, {symbols[side], symbols[other_than(side)]});
}

Aspects DifferentialTest::register_writes_in(Side side, const Program& program,
                                             const Examined& run) const {
  return register_aspects_of(machine(side), program, run);
}

BehaviourComparison::Guests DifferentialTest::guests_for(AspectsOf aspects_of) {
  const auto of = std::bind_front(aspects_of, this);
  const auto run_on = [=, this](Pair& pair, const Program& program) -> Result<BothSides<Aspects>> {
    const BothSides<Examined> runs = TRY(run_both(pair, program, Depth::kQuick));
    return BothSides<Aspects>{of(kBase, program, runs[kBase]),
                              of(kPatched, program, runs[kPatched])};
  };
  return {.run_on_both = [=, this](const Program& program) { return run_on(examiners_, program); },
          .run_on_base = [=, this](const Program& program) -> Result<Aspects> {
            return of(kBase, program, TRY(examiner(kBase).run(program, Depth::kQuick)));
          },
          .run_on_second_pair = [=, this](const Program& program) -> Result<BothSides<Aspects>> {
            for (const Side side : {kBase, kPatched}) TRY(second(side));
            return run_on(seconds_, program);
          },
          .boot_both_afresh = [=, this]() -> Result<BehaviourComparison::RunOnBoth> {
            const auto pair = std::make_shared<Pair>(TRY(boot_pair()));
            return BehaviourComparison::RunOnBoth(
                [=](const Program& program) { return run_on(*pair, program); });
          },
          .shrinks = settings_.shrinks_regressions};
}

protocol::Probes DifferentialTest::probes_for(Side side) const {
  if (settings_.symbols == nullptr) return {};
  protocol::Probes probes{.wants_registers = true};
  for (const auto& [name, address] : (*settings_.symbols)[side].statics())
    probes.statics.push_back(address);
  return probes;
}

Examiner DifferentialTest::examiner_for(Side side, std::unique_ptr<Target> target) const {
  Examiner examiner(std::move(target), settings_.wants);
  examiner.set_probes(probes_for(side));
  return examiner;
}

// Only for first runs. Watching moves the agent's page faults, which repeats would take for the
// patch's doing.
void DifferentialTest::set_watching(bool is_on) {
  protocol::Probes probes = probes_for(kPatched);
  if (is_on) probes.watched = settings_.watched;
  examiner(kPatched).set_probes(std::move(probes));
}

Result<DifferentialTest::Pair> DifferentialTest::boot_pair() {
  BothSides<std::unique_ptr<Target>> targets = TRY(side_by_side_.both(starter_));
  Pair pair;
  for (const Side side : {kBase, kPatched})
    pair[side].emplace(examiner_for(side, std::move(targets[side])));
  return pair;
}

Result<bool> DifferentialTest::boot(Starter starter) {
  starter_ = std::move(starter);
  examiners_ = {};
  seconds_ = {};
  TRY(side_by_side_.both<std::monostate>([this](Side side) -> Status {
    auto target = starter_(side);
    if (!target) return side == kBase ? target.error() : Status();
    examiners_[side].emplace(examiner_for(side, std::move(*target)));
    return {};
  }));
  if (!examiners_[kPatched]) {
    auto again = starter_(kPatched);
    if (!again) {
      logging::info("{}", again.error().message);
      evidence_.add(
          {Category::kRegressed, "boot",
           "the base kernel comes up, and the patched one twice did not" + settings_.where});
      return false;
    }
    examiners_[kPatched].emplace(examiner_for(kPatched, std::move(*again)));
  }
  for (const Side side : {kBase, kPatched}) {
    // Pinning a leak on its program is slow, and of no use if both kernels have it.
    examiner(side).spare_known([this, side](const std::string& signature) {
      return evidence_.has_seen(other_than(side), signature);
    });
  }
  if (settings_.symbols != nullptr) TRY(compare_machines());
  return true;
}

Status DifferentialTest::compare_machines() {
  for (const Side side : {kBase, kPatched}) {
    const Machine& other = examiner(other_than(side)).machine();
    for (const Pmu& pmu : examiner(side).machine().pmus) {
      if (std::ranges::count(other.pmus, pmu.name, &Pmu::name) != 0) continue;
      if (side == kPatched) evidence_.note_new_pmu(pmu.name);
      evidence_.add(
          side == kBase
              ? Difference{Category::kNewlySkipped, pmu.name, "this PMU is gone"}
              : Difference{Category::kBehaviour, pmu.name, std::string(Difference::kNewPmu)});
    }
  }
  auto changed = files_changed_by(machine(kPatched), machine(kBase));
  if (changed.empty()) return {};
  const Examiner* control = TRY(second(kBase));
  const auto noisy = files_changed_by(control->machine(), machine(kBase));
  std::erase_if(changed, [&](const auto& file) { return noisy.contains(file.first); });
  if (changed.empty()) return {};
  const Pair fresh = TRY(boot_pair());
  for (const auto& [path, text] : changed) {
    const std::string before = text_of(machine(kBase), path);
    if (text_of(fresh[kBase]->machine(), path) == before &&
        text_of(fresh[kPatched]->machine(), path) == text)
      evidence_.add({Category::kBehaviour, path, "this file has changed", before, text});
  }
  return {};
}

Result<BothSides<Examined>> DifferentialTest::run_both(Pair& pair, const Program& program,
                                                       Depth depth) {
  BothSides<Examined> runs =
      TRY(side_by_side_.both<Examined>([&](Side side) { return pair[side]->run(program, depth); }));
  for (const Side side : {kBase, kPatched}) evidence_.note(side, runs[side].judgement);
  return runs;
}

Status DifferentialTest::run(const Program& program, Depth depth, const std::string& origin,
                             std::span<const std::string_view> shows) {
  if (depth == Depth::kQuick &&
      (examiner(kBase).is_audit_due() || examiner(kPatched).is_audit_due()))
    TRY(audit());
  const auto run_on = [&](Side side) -> Result<FirstRun> {
    FirstRun run{TRY(examiner(side).examine(program, depth))};
    run.aspects = behaviour_in(side, program, run.examined);
    evidence_.note(side, run.examined.judgement);
    return run;
  };
  set_watching(true);
  BothSides<FirstRun> first = TRY(side_by_side_.both<FirstRun>(run_on));
  set_watching(false);
  return compare(program, std::move(first), depth, origin, shows);
}

// The models of both kernels, and of every validation, make the same choices for one program.
Result<DifferentialTest::FirstRuns> DifferentialTest::stream(Side side,
                                                             std::span<const Program> programs,
                                                             RunCache* cache,
                                                             std::atomic<size_t>& end) {
  Examiner& guest = examiner(side);
  FirstRuns first{std::vector<FirstRun>(programs.size())};
  const auto finish = [&](size_t place, Examined examined) {
    evidence_.note(side, examined.judgement);
    first.runs[place].aspects = behaviour_in(side, programs[place], examined);
    first.runs[place].examined = std::move(examined);
  };
  std::deque<size_t> under_way;
  for (size_t next = 0; next < end || !under_way.empty();) {
    if (next < end && guest.has_room()) {
      const Program& program = programs[next];
      if (auto stored = cache != nullptr ? cache->find(machine(side), program) : std::nullopt) {
        ++runs_from_cache_;
        finish(next++, std::move(*stored));
      } else {
        guest.submit(program, Feedback::kNone, digest(as_bytes(to_text(program))) | 1);
        under_way.push_back(next++);
      }
      continue;
    }
    if (under_way.empty()) break;
    if (guest.is_audit_due())
      std::ranges::move(TRY(guest.audit()), std::back_inserter(first.culprits));
    auto [program, examined] = TRY(guest.collect());
    if (cache != nullptr) cache->keep(program, examined);
    // Each hang costs a time-out, so it is looked into before anything else is run.
    if (examined.transcript.ending == Ending::kHung) {
      end = std::min<size_t>(end, under_way.front() + 1);
      guest.drop_uncollected();
      under_way.resize(1);
    }
    finish(under_way.front(), std::move(examined));
    under_way.pop_front();
  }
  return first;
}

Status DifferentialTest::run_batch(std::span<const Program> programs, const std::string& origin,
                                   RunCache* cache) {
  std::atomic<size_t> end = programs.size();
  set_watching(true);
  BothSides<FirstRuns> first = TRY(side_by_side_.both<FirstRuns>(
      [&](Side side) { return stream(side, programs, side == kBase ? cache : nullptr, end); }));
  set_watching(false);
  for (size_t place = 0; place < end && !was_interrupted(); ++place) {
    TRY(compare(programs[place],
                {std::move(first[kBase].runs[place]), std::move(first[kPatched].runs[place])},
                Depth::kQuick, origin));
  }
  TRY(pursue({std::move(first[kBase].culprits), std::move(first[kPatched].culprits)}));
  const bool is_done = end == programs.size() || was_interrupted() || evidence_.has_regressed();
  return is_done ? Status() : run_batch(programs.subspan(end), origin, cache);
}

Status DifferentialTest::compare(const Program& program, BothSides<FirstRun> first, Depth depth,
                                 const std::string& origin,
                                 std::span<const std::string_view> shows) {
  const BothSides<Examined> runs = {std::move(first[kBase].examined),
                                    std::move(first[kPatched].examined)};
  if (runs[kBase].transcript.ending == Ending::kRefused) return {};
  if (runs[kPatched].transcript.ending == Ending::kRefused) {
    evidence_.add({.kind = Category::kNewlySkipped,
                   .name = runs[kPatched].transcript.reason,
                   .detail = "this program ran on the base kernel",
                   .program = to_text(program)});
    return {};
  }
  const bool has_entered =
      settings_.observer && settings_.observer(program, runs[kPatched], origin);
  if (TRY(look_into_findings(program, runs, depth, origin))) return {};

  const BothSides<Aspects> aspects = {std::move(first[kBase].aspects),
                                      std::move(first[kPatched].aspects)};
  std::optional<Difference> difference = TRY(behaviour_.look_into(program, aspects, has_entered));
  if (!difference && has_entered && !behaviour_.shows_a_reported_cause(program, aspects)) {
    difference = TRY(register_writes_.look_into(
        program, {register_writes_in(kBase, program, runs[kBase]),
                  register_writes_in(kPatched, program, runs[kPatched])}));
  }
  if (difference) evidence_.add(std::move(*difference));
  for (const std::string_view rule : shows) {
    if (runs[kPatched].judgement.violations.empty() && runs[kBase].judgement.has_applied(rule) &&
        !runs[kPatched].judgement.has_applied(rule))
      return try_reach(program, origin, rule);
  }
  return {};
}

Status DifferentialTest::audit() {
  return pursue(TRY(side_by_side_.both<std::vector<Culprit>>(
      [this](Side side) { return examiner(side).audit(); })));
}

Status DifferentialTest::pursue(const BothSides<std::vector<Culprit>>& culprits) {
  for (const Side side : {kBase, kPatched}) {
    for (const Culprit& culprit : culprits[side]) evidence_.note(side, culprit.examined.judgement);
  }
  std::set<std::string> compared;
  for (const Side side : {kBase, kPatched}) {
    for (const auto& [program, examined] : culprits[side]) {
      if (!program.steps.empty() && compared.insert(to_text(program)).second) {
        TRY(run(program, examined.transcript.memory.empty() ? Depth::kThorough : Depth::kRepeated,
                "an audit for leaks"));
      }
    }
  }
  return {};
}

// Gives whether the rules told the kernels apart.
Result<bool> DifferentialTest::look_into_findings(const Program& program,
                                                  const BothSides<Examined>& first, Depth depth,
                                                  const std::string& origin) {
  bool differs = false;
  for (const Side side : {kPatched, kBase}) {
    const Side other = other_than(side);
    for (const Violation& violation : first[side].judgement.violations) {
      const std::string signature = violation.signature();
      if (first[other].judgement.find(signature) != nullptr) continue;
      differs = true;
      // A known defect that needs a certain timing can keep away from one guest for a whole boot.
      const bool may_be_known = !KnownDefects(machine(kBase)).suspects_of(violation).empty();
      const bool may_be_unmasked = side == kPatched && (is_masked(first) || may_be_known);

      Proof proof{side,
                  {Finding::of(violation, program, machine(side)), violation, program, first[side]},
                  "",
                  may_be_unmasked};
      proof.sighting.finding.origin = origin;
      if (evidence_.is_worth_trying(proof))
        TRY(try_finding(proof, needs_repeats(machine(side), program, first[side])
                                   ? depth
                                   : std::min(depth, Depth::kThorough)));
    }
  }
  return differs;
}

// A point's number need not mean the same place in both kernels.
Result<bool> DifferentialTest::shows_at_another_point(Side side, const Program& program,
                                                      const std::string& signature) {
  constexpr unsigned kMostBoots = 3;
  const std::optional<RaceSite> site = RaceSite::in(program);
  if (!site || !site->stopped().has_point()) return false;
  bool shows = false;
  unsigned boots = 0;
  const auto visit = [&](const Program& /*aimed*/, const Examined& examined) -> Result<bool> {
    logging::progress(fmt::format("looking for {} at the other kernel's points", signature));
    evidence_.note(side, examined.judgement);
    shows = examined.judgement.find(signature) != nullptr;
    boots += examined.needs_fresh_kernel() ? 1 : 0;
    return !shows && boots < kMostBoots;
  };
  TRY(RaceSearch(examiner(side), {}, visit).sweep(*site));
  // A kernel that keeps dying there has not been shown to be the better one.
  return shows || boots == kMostBoots;
}

Status DifferentialTest::try_finding(Proof proof, Depth depth) {
  Finding& finding = proof.sighting.finding;
  const std::string signature = finding.signature;
  const Program& program = proof.sighting.program;
  const Transcript& first_seen = proof.sighting.run.transcript;
  const Side side = proof.side;
  logging::debug("only the {} kernel showed {}", side == kBase ? "base" : "patched", signature);
  if (first_seen.ending != Ending::kFinished) depth = std::max(depth, Depth::kThorough);
  // Chance mostly gives itself away at once, which saves two boots.
  for (int round = 0; round < 2; ++round) {
    const Examined other = TRY(examiner(other_than(side)).run(program, depth));
    if (other.judgement.find(signature) == nullptr) continue;
    evidence_.note(other_than(side), other.judgement);
    return {};
  }
  if (TRY(shows_at_another_point(other_than(side), program, signature))) return {};
  Pair fresh = TRY(boot_pair());
  const unsigned needed = sightings_needed(proof.sighting.run, depth);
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
      finding.show_with(*violation, program);
      proof.sighting.violation = *violation;
      proof.sighting.run = std::move(runs[side]);
    }
  }
  const auto tally = [&](Side which) {
    return fmt::format("{} of {}", which == side ? finding.reproduced : 0, finding.replays);
  };
  proof.detail =
      fmt::format("base {}, patched {}{}", tally(kBase), tally(kPatched), settings_.where);
  if (side == kPatched && settings_.shrinks_regressions)
    TRY(shrink_regression(fresh, proof, depth));
  evidence_.add(std::move(proof));
  return {};
}

Status DifferentialTest::shrink_regression(Pair& pair, Proof& proof, Depth depth) {
  Sighting shrunk = proof.sighting;
  TRY(shrink(*pair[kPatched], KnownFindings(), shrunk, {},
             {Seconds(evidence_.has_regressed() ? 3 : 15)}));
  // Shrinking may have led to a program that has the defect on any kernel.
  const std::string signature = shrunk.finding.signature;
  for (int round = 0; round < 3; ++round) {
    const Examined base = TRY(pair[kBase]->run(shrunk.program, depth));
    if (base.judgement.find(signature) == nullptr) continue;
    evidence_.note(kBase, base.judgement);
    return {};
  }
  if (TRY(shows_at_another_point(kBase, shrunk.program, signature))) return {};
  proof.sighting = std::move(shrunk);
  return {};
}

Status DifferentialTest::try_reach(const Program& program, const std::string& origin,
                                   std::string_view rule) {
  unsigned applied = 0;
  for (unsigned round = 0; round < 2 * kSightings && applied < kSightings; ++round) {
    const BothSides<Examined> runs = TRY(run_both(examiners_, program, Depth::kThorough));
    if (runs[kPatched].judgement.has_applied(rule)) return {};
    applied += runs[kBase].judgement.has_applied(rule) ? 1 : 0;
  }
  if (applied == kSightings) {
    evidence_.add({.kind = Category::kNewlySkipped,
                   .name = origin,
                   .detail = fmt::format("{} can no longer be judged", rule),
                   .program = to_text(program)});
  }
  return {};
}

}  // namespace pmucheck
