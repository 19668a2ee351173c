#include "fuzzers/bench.h"

#include "base/log.h"
#include "fuzzers/search.h"
#include "program/text.h"
#include "properties/generators/generator.h"

namespace pmucheck::fuzz {
namespace {

// What agent/bare_loop.cc does.
constexpr std::string_view kReference = R"(pmucheck-program 1
open a task-clock:u disabled sample_period=1000000
map a pages=8
ioctl a reset
ioctl a enable
ioctl a disable
read a
unmap a
close a
)";

constexpr int kRounds = 4;

struct Stopwatch {
  // Calls `run`, which gives how many programs it ran, until `duration` has passed and none is
  // left under way. Its argument says whether to start more.
  Status time(const Examiner& examiner, Seconds duration,
              const std::function<Result<uint64_t>(bool)>& run) {
    const Clock::time_point started = Clock::now();
    do {
      programs += TRY(run(true));
    } while (Clock::now() - started < duration);
    while (examiner.has_uncollected()) programs += TRY(run(false));
    seconds += Clock::now() - started;
    return {};
  }

  double rate() const { return static_cast<double>(programs) / seconds.count(); }

  uint64_t programs = 0;
  Seconds seconds{};
};

}  // namespace

Result<Speeds> measure_speeds(Examiner& examiner, KnownFindings& known, Seconds duration,
                              uint64_t seed) {
  // As in a campaign, little time goes on known defects.
  known.brief(examiner);
  const Machine& machine = examiner.machine();
  const Program reference = TRY(parse_program(kReference, "the reference program"));
  std::optional<Search> search;

  // By the agent's clock, so that the way there and back does not count.
  Stopwatch bare;
  const auto run_bare = [&](bool /*goes_on*/) -> Result<uint64_t> {
    constexpr uint64_t kLoops = 200;
    const uint64_t taken = TRY(examiner.ask({.bare_loops = kLoops})).extras.run_ns;
    if (taken == 0)
      return tool_error("the reference program failed; 'pmucheck doctor' may say why");
    bare.programs += kLoops;
    bare.seconds += std::chrono::nanoseconds(taken);
    return kLoops;
  };
  const auto run_judged = [&](bool goes_on) -> Result<uint64_t> {
    if (examiner.is_audit_due()) TRY(examiner.audit());
    while (goes_on && examiner.has_room()) examiner.submit(reference);
    const Examined examined = TRY(examiner.collect()).second;
    if (examined.transcript.ending != Ending::kFinished)
      return tool_error("the reference program did not finish: {}", examined.transcript.reason);
    return uint64_t{1};
  };
  uint64_t steps = 0;
  const auto run_fuzzed = [&](bool goes_on) -> Result<uint64_t> {
    TRY(search->audit());
    const Execution execution = TRY(goes_on ? search->advance() : search->collect());
    if (execution.examined.transcript.ending == Ending::kRefused) return uint64_t{0};
    steps += execution.program.steps.size();
    return uint64_t{1};
  };

  // The fixed loops go first, since fuzzing leaves guests to replace and a spare to boot.
  Stopwatch judged;
  const auto set_calls = [&](Feedback feedback) -> Status {
    TRY(examiner.ask({.feedback = feedback}));
    TRY(run_bare(true));
    bare = {};
    return {};
  };
  Speeds speeds{.kernel = machine.kernel};
  TRY(set_calls(Feedback::kEdges));
  TRY(Stopwatch().time(examiner, duration / 25, run_bare));
  speeds.bare_per_s = bare.rate();
  // As in a check, the rest runs without KCOV's calls.
  TRY(set_calls(Feedback::kArcs));
  TRY(Stopwatch().time(examiner, duration / 50, run_judged));
  for (int round = 1; round <= kRounds; ++round) {
    logging::progress(fmt::format("the reference program, round {} of {}", round, kRounds));
    TRY(Stopwatch().time(examiner, duration / 16 / kRounds, run_bare));
    TRY(judged.time(examiner, duration / 10 / kRounds, run_judged));
  }
  speeds.limit_per_s = bare.rate();
  speeds.judged_per_s = judged.rate();
  if (machine.tier != Tier::kDisruptive) return speeds;

  logging::progress("fuzzing");
  search.emplace(TRY(Search::start(examiner, {.subjects = covered_pmus(machine),
                                              .seed = seed,
                                              .rests_kcov = true,
                                              .avoided = &known.defects()})));
  TRY(Stopwatch().time(examiner, duration * 0.3, run_fuzzed));
  steps = 0;
  Stopwatch fuzzed;
  TRY(fuzzed.time(examiner, duration / 2, run_fuzzed));
  speeds.guidance = search->guidance();
  speeds.fuzz_per_s = fuzzed.rate();
  speeds.fuzz_mean_steps = static_cast<double>(steps) / std::max<double>(fuzzed.programs, 1);
  return speeds;
}

}  // namespace pmucheck::fuzz
