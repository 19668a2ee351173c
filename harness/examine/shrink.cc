#include "examine/shrink.h"

#include "base/log.h"
#include "examine/interrupt.h"

namespace pmucheck {

Result<Transcript> shrink(Examiner& examiner, Finding& finding, const Transcript& first_seen,
                          const Generated& origin) {
  const std::string signature = finding.violation.signature();
  logging::debug("shrinking {}", signature);
  // The report must show the witness of the very program that it prints.
  Transcript evidence = first_seen;
  Depth depth = first_seen.is_thorough || first_seen.ending != Ending::kFinished ? Depth::kThorough
                                                                                 : Depth::kQuick;
  if (!first_seen.memory.empty()) depth = Depth::kRepeated;
  Status health;
  size_t runs = 0;
  const auto shows = [&](const Program& program) {
    logging::progress(fmt::format("shrinking {}: {} steps after {} runs", signature,
                                  finding.program.steps.size(), ++runs));
    auto examined = health ? examiner.run(program, depth) : Result<Examined>(health.error());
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

  // Each success costs a boot after a crash, and a time-out after a hang. A slope takes many runs.
  const bool is_costly = first_seen.ending != Ending::kFinished || depth == Depth::kRepeated;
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
    if (origin.shrink && !is_costly) origin.shrink(still_shows, budget / 20);
    minimize(finding.program, still_shows, budget);
    replay(is_costly ? 2 : 10);
  }
  TRY(health);
  return evidence;
}

}  // namespace pmucheck
