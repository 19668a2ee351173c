#include "fuzzers/search.h"

#include "program/text.h"
#include "properties/kernel_report.h"

namespace pmucheck::fuzz {
namespace {

// Comparisons, and the programs that they suggest, get one turn in this many.
constexpr uint64_t kTurnsPerHint = 16;
// So do combinations that have not been met.
constexpr uint64_t kTurnsPerWish = 8;
// Where arcs can steer, KCOV gets a stretch of turns now and then. It halves the rate, and so does
// switching it often.
constexpr uint64_t kTurnsPerCycle = 8000;
constexpr uint64_t kFirstTurnOfKcov = 1000;  // By then there are novel programs to compare in.
constexpr uint64_t kTurnsOfKcov = 250;
constexpr size_t kMostUncompared = 256;
constexpr size_t kCandidates = 12;

}  // namespace

bool has_upset_kernel(const Examined& examined) {
  return examined.needs_fresh_kernel() || KernelReport::find(examined.transcript.kernel_log);
}

Result<Search> Search::start(Examiner& examiner, SearchSettings settings) {
  Engine engine = TRY(Engine::start(examiner.machine(), settings.subjects, settings.seed));
  // Known defects cost a guest every few seconds.
  TRY(examiner.keep_a_spare_guest());
  return Search(examiner, std::move(settings), std::move(engine));
}

void Search::build_on(EngineInput input) {
  if (!settings_.is_guided) return;
  input.features = reached_.take_in(input.features);
  if (!input.features.empty()) engine_.adopt(std::move(input));
}

Execution Search::learn_from(Program program, Examined examined) {
  Execution execution{std::move(program), std::move(examined)};
  const Transcript& transcript = execution.examined.transcript;
  has_kcov_ |= transcript.extras.has_kcov;
  has_arcs_ |= transcript.extras.arcs.has_value();
  // The neighbours of a program that costs a guest would cost one each.
  const bool is_upset = has_upset_kernel(execution.examined);
  if (is_upset) pacer_.discourage(execution.program);
  if (is_upset || transcript.ending != Ending::kFinished) return execution;
  if (!transcript.extras.comparisons.empty()) {
    std::ranges::move(
        hints_.follow(execution.program, transcript.extras.comparisons, examiner_->machine()),
        std::back_inserter(hinted_));
    return execution;
  }
  pacer_.learn(execution.program,
               Seconds(std::chrono::nanoseconds(transcript.extras.run_ns)).count());
  settings_.met.note(examiner_->machine(), execution.program, transcript);
  if (!settings_.is_guided) return execution;
  execution.features = features_of(examiner_->machine(), execution.program, transcript,
                                   execution.examined.judgement);
  Features fresh = reached_.take_in(execution.features);
  execution.is_novel = !fresh.empty();
  if (!execution.is_novel) return execution;
  engine_.adopt({to_text(execution.program), std::move(fresh)});
  pacer_.encourage(execution.program);
  if (has_kcov_ && pacer_.finds_quick(execution.program)) uncompared_.push_back(execution.program);
  if (uncompared_.size() > kMostUncompared) uncompared_.pop_front();
  return execution;
}

Result<Execution> Search::attempt(Program program) {
  if (settings_.announce) settings_.announce(program);
  Examined examined = TRY(examiner_->examine(program, Depth::kQuick,
                                             settings_.is_guided ? Feedback::kEdges : feedback()));
  return learn_from(std::move(program), std::move(examined));
}

void Search::suggest(Program program) {
  examiner_->submit(std::move(program), feedback());
}

bool Search::is_kcovs_turn() const {
  const uint64_t turn = turns_ % kTurnsPerCycle;
  return !can_rest_kcov() || (turn >= kFirstTurnOfKcov && turn < kFirstTurnOfKcov + kTurnsOfKcov);
}

// A blind search asks for arcs only so as to run as fast as a guided one.
Feedback Search::feedback() const {
  return settings_.is_guided && is_kcovs_turn() ? Feedback::kEdges : Feedback::kArcs;
}

Program Search::steered(Program program) {
  if (settings_.avoided == nullptr) return program;
  return settings_.avoided->steer_around(examiner_->machine(), std::move(program),
                                         dice_.below(~uint64_t{0}));
}

Status Search::submit_one() {
  const bool is_hints_turn = ++turns_ % kTurnsPerHint == 0;
  // A stretch has to make up for the turns without KCOV.
  const bool may_compare = can_rest_kcov() ? is_kcovs_turn() && turns_ % 2 == 0 : is_hints_turn;
  if (is_hints_turn && !hinted_.empty()) {
    suggest(steered(std::move(hinted_.back())));
    hinted_.pop_back();
  } else if (may_compare && !uncompared_.empty()) {
    examiner_->submit(std::move(uncompared_.back()), Feedback::kComparisons);
    uncompared_.pop_back();
  } else if (settings_.is_guided && turns_ % kTurnsPerWish == 1) {
    const Program stories[] = {inventor_.invent(settings_.met.wish(dice_)),
                               inventor_.invent(settings_.met.wish(dice_)),
                               inventor_.invent(settings_.met.wish(dice_))};
    suggest(steered(stories[pacer_.choose(stories)]));
  } else {
    std::vector<Program> candidates;
    while (candidates.size() < kCandidates) candidates.push_back(TRY(engine_.propose()));
    suggest(steered(std::move(candidates[pacer_.choose(candidates)])));
  }
  return {};
}

Result<Execution> Search::advance() {
  while (examiner_->has_room()) TRY(submit_one());
  return collect();
}

Result<Execution> Search::collect() {
  if (settings_.announce) settings_.announce(examiner_->next_to_collect());
  auto [program, examined] = TRY(examiner_->collect());
  return learn_from(std::move(program), std::move(examined));
}

Result<std::vector<Execution>> Search::audit(bool even_if_early) {
  std::vector<Execution> culprits;
  if (!even_if_early && !examiner_->is_audit_due()) return culprits;
  for (Culprit& culprit : TRY(examiner_->audit()))
    culprits.push_back({std::move(culprit.program), std::move(culprit.examined)});
  return culprits;
}

std::string Search::guidance() const {
  if (!settings_.is_guided) return "none";
  return has_kcov_ ? "kcov" : "states";
}

}  // namespace pmucheck::fuzz
