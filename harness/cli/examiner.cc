#include "cli/examiner.h"

#include <algorithm>

#include "base/log.h"
#include "cli/interrupt.h"
#include "properties/kernel_report.h"

namespace pmucheck::cli {
namespace {

constexpr size_t kProgramsPerAudit = 100;

bool may_have_spoilt_kernel(const Examined& examined) {
  const auto report = KernelReport::find(examined.transcript.kernel_log);
  const auto is_leak = [](const Violation& violation) {
    return violation.rule.starts_with("leak.");
  };
  return examined.transcript.ending > Ending::kRefused || (report && !report->is_plain_warning) ||
         std::ranges::any_of(examined.judgement.violations, is_leak);
}

}  // namespace

Examiner::Examiner(Target target, Ledger& ledger) : target_(std::move(target)), ledger_(ledger) {
  ledger_.meet(machine());
}

Result<Examined> Examiner::run(const Program& program, bool thorough) {
  Examined examined{TRY(target_.run({program, thorough}))};
  examined.judgement = ledger_.judge(machine(), program, examined.transcript);
  if (may_have_spoilt_kernel(examined)) {
    target_.discard();
    audited_holdings_.reset();
  }
  return examined;
}

Status Examiner::discard_unrepeatable(const Program& program, Judgement& judgement) {
  constexpr int kRepeats = 2;
  const auto is_disturbable = [](const Violation& violation) {
    return find_rule(violation.rule)->disturbable;
  };
  for (int repeat = 0;
       repeat < kRepeats && std::ranges::any_of(judgement.violations, is_disturbable); ++repeat) {
    const Examined again = TRY(run(program, true));
    std::erase_if(judgement.violations, [&](const Violation& violation) {
      return is_disturbable(violation) && again.judgement.find(violation.signature()) == nullptr;
    });
  }
  return {};
}

Result<Examined> Examiner::examine(const Generated& candidate, const std::string& origin,
                                   bool thorough) {
  if (!thorough && (!audited_holdings_ || unaudited_.size() >= kProgramsPerAudit)) TRY(audit());
  Examined examined = TRY(run(candidate.program, thorough));
  if (examined.transcript.ending == Ending::kRefused) return examined;
  if (machine().is_shared()) TRY(discard_unrepeatable(candidate.program, examined.judgement));
  if (!thorough) unaudited_.emplace_back(candidate, origin);
  ledger_.count(candidate.program, examined.judgement);
  for (const Violation& violation : examined.judgement.violations) {
    Finding* finding = ledger_.note(violation, candidate.program, machine(), origin);
    if (finding != nullptr && !finding->known_as)
      TRY(shrink(*finding, candidate, examined.transcript));
  }
  return examined;
}

Status Examiner::audit() {
  const auto suspects = std::exchange(unaudited_, {});
  const Holdings now = TRY(run(Program(), true)).transcript.after;
  const std::optional<Holdings> before = std::exchange(audited_holdings_, now);
  if (!before ||
      (before->user_charge == now.user_charge && before->perf_mappings == now.perf_mappings))
    return {};
  logging::debug("something leaked in the last {} programs", suspects.size());
  target_.discard();
  audited_holdings_.reset();
  for (const auto& [candidate, origin] : suspects) {
    const Examined examined = TRY(examine(candidate, origin, true));
    if (may_have_spoilt_kernel(examined)) break;
  }
  return {};
}

Status Examiner::shrink(Finding& finding, const Generated& candidate,
                        const Transcript& first_seen) {
  const std::string signature = finding.violation.signature();
  logging::debug("shrinking {}", signature);
  // The report must show the witness of the very program that it prints.
  Transcript evidence = first_seen;
  const bool needs_thorough = first_seen.is_thorough || first_seen.ending != Ending::kFinished;
  Status health;
  size_t runs = 0;
  const auto shows = [&](const Program& program) {
    logging::progress(fmt::format("shrinking {}: {} steps after {} runs", signature,
                                  finding.program.steps.size(), ++runs));
    auto examined = health ? run(program, needs_thorough) : Result<Examined>(health.error());
    if (!examined) health = examined.error();
    const Violation* violation = examined ? examined->judgement.find(signature) : nullptr;
    if (violation == nullptr) return false;
    finding.violation = *violation;
    finding.program = program;
    evidence = std::move(examined->transcript);
    return true;
  };
  const auto replay = [&](unsigned times) {
    finding.replays = times;
    finding.reproduced = 0;
    for (unsigned time = 0; time < times; ++time)
      finding.reproduced += shows(Program(finding.program)) ? 1 : 0;
  };

  // Each success costs a boot after a crash, and a time-out after a hang.
  const bool is_costly = first_seen.ending != Ending::kFinished;
  const size_t budget = first_seen.ending == Ending::kHung ? 25 : is_costly ? 150 : 400;
  replay(is_costly ? 1 : 5);
  if (finding.reproduced != 0) {
    const unsigned attempts = finding.reproduced == finding.replays ? 1 : 3;
    // Twice, so that a lucky run cannot trade a reliable program for a flaky one.
    const auto still_shows = [&](const Program& program) {
      const Finding kept = finding;
      Transcript kept_evidence = evidence;
      for (unsigned attempt = 0; attempt < attempts && !was_interrupted(); ++attempt) {
        if (shows(program) && (is_costly || attempts > 1 || shows(program))) return true;
      }
      finding = kept;
      evidence = std::move(kept_evidence);
      return false;
    };
    if (candidate.shrink && !is_costly) candidate.shrink(still_shows, budget / 20);
    minimize(finding.program, still_shows, budget);
    replay(is_costly ? 2 : 10);
  }
  TRY(health);
  return ledger_.save(signature, {machine(), finding.program, std::move(evidence)});
}

}  // namespace pmucheck::cli
