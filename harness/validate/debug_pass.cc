#include "validate/debug_pass.h"

#include <algorithm>

#include "base/log.h"
#include "examine/interrupt.h"
#include "fuzzers/assembly.h"
#include "program/admission.h"
#include "program/text.h"

namespace pmucheck {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kInDebugProfile = ", in the debug profile";
constexpr const char* kDebugOrigin = "the debug profile";

Program one_after_the_other(std::span<const Program> programs, const Machine& machine) {
  Draft draft(machine);
  for (const Program& program : programs) fuzz::Graft(draft).add(program.steps);
  return std::move(draft.program);
}

}  // namespace

DebugPass::DebugPass(Evidence& evidence, DifferentialTest::Starter starter, const RuleFilter& wants)
    : evidence_(evidence),
      starter_(std::move(starter)),
      wants_([wants](std::string_view rule) {
        return rule.starts_with("kernel.") && (!wants || wants(rule));
      }),
      test_(evidence, {.wants = wants_, .where = std::string(kInDebugProfile)}) {}

Result<uint64_t> DebugPass::run(std::span<const Program> programs, Seconds duration,
                                const std::function<RacePlan(const Machine&)>& plan_races) {
  auto target = starter_(kPatched);
  if (!target) {
    // This blames the patch only if the base comes up.
    if (!TRY(test_.boot(starter_))) return uint64_t{0};
    target = TRY(starter_(kPatched));
  }
  std::optional<Examiner> guest(std::in_place, std::move(*target), wants_);
  uint64_t ran = TRY(search(*guest, programs, duration));
  std::vector<Program> races;
  if (plan_races && !evidence_.has_regressed()) {
    RacePlan plan = plan_races(guest->machine());
    plan.goes_on = [&](uint64_t /*runs*/, Seconds spent) {
      return spent < 2 * duration && !evidence_.has_regressed();
    };
    plan.observer = [&](const Program& /*program*/, const Examined& /*examined*/) {
      logging::progress(
          fmt::format("{}: {} programs in the debug profile", guest->machine().variant, ++ran));
    };
    races = TRY(search_for_races(*guest, kPatched, evidence_, plan));
  }
  guest.reset();
  if (!races.empty() && TRY(test_.boot(starter_))) {
    for (const Program& program : races) {
      if (!was_interrupted() && !evidence_.has_regressed())
        TRY(test_.run(program, Depth::kThorough, kDebugOrigin));
    }
  }
  for (Suspicion& suspicion : std::exchange(suspicions_, {})) {
    if (!was_interrupted() && !evidence_.has_regressed()) TRY(prove(std::move(suspicion)));
  }
  return ran;
}

Result<uint64_t> DebugPass::search(Examiner& guest, std::span<const Program> programs,
                                   Seconds duration) {
  // Each costs a boot, and a kernel that reports so often has been judged.
  constexpr unsigned kMostReports = 4;
  uint64_t ran = 0;
  unsigned reports = 0;
  Seconds spent(0);
  std::vector<Program> history;
  for (auto next = programs.begin();
       spent < duration && reports < kMostReports && !was_interrupted();) {
    for (; next != programs.end() && guest.has_room(); ++next) {
      if (!obstacle_to(*next, guest.machine())) guest.submit(*next);
    }
    if (!guest.has_uncollected()) break;
    const Clock::time_point asked = Clock::now();
    const auto [program, examined] = TRY(guest.collect());
    if (!history.empty()) spent += Clock::now() - asked;
    history.push_back(program);
    logging::progress(
        fmt::format("{}: {} programs in the debug profile", guest.machine().variant, ++ran));
    evidence_.note(kPatched, examined.judgement);
    for (const Violation& violation : examined.judgement.violations) {
      if (!is_settled(violation.signature()))
        suspicions_.push_back(
            {{Finding::of(violation, program, guest.machine()), violation, program, examined},
             history});
    }
    if (examined.needs_fresh_kernel()) {
      history.clear();
      ++reports;
    }
  }
  return ran;
}

bool DebugPass::is_settled(const std::string& signature) const {
  return evidence_.has_seen(kBase, signature) ||
         std::ranges::count(evidence_.regressions(), signature, &Finding::signature) != 0;
}

Status DebugPass::prove(Suspicion suspicion) {
  const std::string signature = suspicion.sighting.finding.signature;
  if (is_settled(signature) || !TRY(test_.boot(starter_))) return {};
  TRY(test_.run(suspicion.sighting.program, Depth::kThorough, kDebugOrigin));
  return is_settled(signature) ? Status() : prove_sequence(std::move(suspicion));
}

Result<bool> DebugPass::shows(Side side, std::span<const Program> programs,
                              const std::string& signature) {
  Examiner guest(TRY(starter_(side)), wants_);
  for (auto next = programs.begin();
       !was_interrupted() && (next != programs.end() || guest.has_uncollected());) {
    for (; next != programs.end() && guest.has_room(); ++next) guest.submit(*next);
    const Examined examined = TRY(guest.collect()).second;
    evidence_.note(side, examined.judgement);
    if (examined.judgement.find(signature) != nullptr) return true;
  }
  return false;
}

// Two orders of locks may come from two programs, and freed memory may be used long after.
Status DebugPass::prove_sequence(Suspicion suspicion) {
  constexpr unsigned kBoots = 3;
  constexpr Seconds kTimeToHalve(60);
  Finding& finding = suspicion.sighting.finding;
  const std::string signature = finding.signature;
  const auto repeat = [&](std::span<const Program> programs) -> Result<bool> {
    const BothSides<bool> shown = TRY(test_.side_by_side().both<bool>(
        [&](Side side) { return shows(side, programs, signature); }));
    return shown[kPatched] && !shown[kBase];
  };
  std::vector<Program>& history = suspicion.history;
  if (history.size() == 1 || !TRY(repeat(history))) return {};
  for (const auto started = Clock::now();
       history.size() > 2 && Clock::now() - started < kTimeToHalve;) {
    const auto middle = history.begin() + std::ssize(history) / 2;
    BothSides<std::vector<Program>> halves = {std::vector(history.begin(), middle),
                                              std::vector(middle, history.end())};
    halves[0].push_back(history.back());
    const BothSides<bool> shown = TRY(test_.side_by_side().both<bool>(
        [&](Side half) { return shows(kPatched, halves[half], signature); }));
    if (!shown[0] && !shown[1]) break;
    history = std::move(halves[shown[0] ? 0 : 1]);
  }
  if (history.size() == 2) {
    TRY(test_.run(one_after_the_other(history, test_.machine(kPatched)), Depth::kThorough,
                  kDebugOrigin));
    if (is_settled(signature)) return {};
  }
  for (unsigned boot = 0; boot < kBoots; ++boot) {
    if (!TRY(repeat(history))) return {};
  }
  finding.origin = kDebugOrigin;
  finding.programs_before = history.size() - 1;
  const std::string detail =
      fmt::format("base 0 of {0}, patched {0} of {0}{1}, but only after {2} other programs", kBoots,
                  kInDebugProfile, history.size() - 1);
  evidence_.add(Proof{kPatched, std::move(suspicion.sighting), detail});
  return {};
}

}  // namespace pmucheck
