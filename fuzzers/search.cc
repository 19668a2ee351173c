#include "fuzzers/search.h"

#include <algorithm>

#include "program/text.h"
#include "properties/kernel_report.h"

namespace pmucheck::fuzz {
namespace {

// Comparisons, and the programs that they suggest, get one turn in this many.
constexpr uint64_t kTurnsPerHint = 16;
constexpr size_t kMostUncompared = 256;
constexpr int kMostRefusals = 50;

}  // namespace

bool has_spoilt_kernel(const Examined& examined) {
  const auto spoils = [](const Violation& violation) {
    return find_rule(violation.rule)->spoils_kernel;
  };
  return examined.transcript.ending > Ending::kRefused ||
         KernelReport::find(examined.transcript.kernel_log) ||
         std::ranges::any_of(examined.judgement.violations, spoils);
}

Result<Search> Search::start(Examiner& examiner, Settings settings) {
  Engine engine = TRY(Engine::start(examiner.machine(), settings.subjects, settings.seed));
  return Search(examiner, std::move(settings), std::move(engine));
}

void Search::build_on(Specimen specimen) {
  if (settings_.is_guided && reached_.add(specimen.features)) engine_.adopt(std::move(specimen));
}

Result<Trial> Search::examine(Program program, Feedback feedback) {
  if (settings_.announce) settings_.announce(program);
  Examined examined = TRY(examiner_->examine(program, Depth::kQuick, feedback));
  // A new guest needs an audit at once, to have something to compare the next with.
  unaudited_ = has_spoilt_kernel(examined) ? kProgramsPerAudit : unaudited_ + 1;
  return Trial{std::move(program), std::move(examined)};
}

Result<Trial> Search::run(Program program) {
  const Feedback feedback = settings_.is_guided ? Feedback::kEdges : Feedback::kNone;
  const Clock::time_point started = Clock::now();
  Trial trial = TRY(examine(std::move(program), feedback));
  const Transcript& transcript = trial.examined.transcript;
  has_kcov_ |= transcript.extras.has_kcov;
  // The neighbours of a program that costs a guest would cost one each.
  const bool is_spoilt = has_spoilt_kernel(trial.examined);
  if (is_spoilt) pacer_.discourage(trial.program);
  if (is_spoilt || transcript.ending != Ending::kFinished) return trial;
  pacer_.learn(trial.program, Seconds(Clock::now() - started).count());
  if (!settings_.is_guided) return trial;
  trial.features =
      features_of(examiner_->machine(), trial.program, transcript, trial.examined.judgement);
  trial.is_novel = reached_.add(trial.features);
  if (trial.is_novel && has_kcov_ && pacer_.admits(trial.program))
    uncompared_.push_back(trial.program);
  if (uncompared_.size() > kMostUncompared) uncompared_.pop_front();
  return trial;
}

Result<Trial> Search::attempt(Program program) {
  Trial trial = TRY(run(std::move(program)));
  if (trial.is_novel) engine_.adopt({to_text(trial.program), trial.features});
  return trial;
}

Result<Trial> Search::run_proposal() {
  Program program = TRY(engine_.propose());
  for (int refusals = 0; refusals < kMostRefusals && !pacer_.admits(program); ++refusals) {
    engine_.report({});
    program = TRY(engine_.propose());
  }
  Result<Trial> trial = run(std::move(program));
  engine_.report(trial ? trial->features : Features());
  return trial;
}

Result<Trial> Search::run_for_comparisons() {
  Trial trial = TRY(examine(std::move(uncompared_.back()), Feedback::kComparisons));
  uncompared_.pop_back();
  hinted_ = hints_.follow(trial.program, trial.examined.transcript.extras.comparisons,
                          examiner_->machine());
  return trial;
}

Result<Trial> Search::advance() {
  if (++turns_ % kTurnsPerHint != 0) return run_proposal();
  if (hinted_.empty()) return uncompared_.empty() ? run_proposal() : run_for_comparisons();
  Program program = std::move(hinted_.back());
  hinted_.pop_back();
  return attempt(std::move(program));
}

Result<std::optional<Trial>> Search::audit(bool even_if_early) {
  if (!even_if_early && (unaudited_ < kProgramsPerAudit || !examiner_->is_audit_due()))
    return std::optional<Trial>();
  auto culprit = TRY(examiner_->audit());
  unaudited_ = culprit ? kProgramsPerAudit : 0;
  if (!culprit) return std::optional<Trial>();
  return std::optional(Trial{std::move(culprit->first), std::move(culprit->second)});
}

std::string Search::guidance() const {
  if (!settings_.is_guided) return "none";
  return has_kcov_ ? "kcov" : "states";
}

}  // namespace pmucheck::fuzz
