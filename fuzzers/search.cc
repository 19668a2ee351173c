#include "fuzzers/search.h"

#include <algorithm>

#include "program/text.h"
#include "properties/kernel_report.h"

namespace pmucheck::fuzz {
namespace {

// Comparisons, and the programs that they suggest, get one turn in this many.
constexpr uint64_t kTurnsPerHint = 8;
constexpr size_t kMostUncompared = 256;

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

Result<Trial> Search::run(Program program) {
  if (settings_.announce) settings_.announce(program);
  const Feedback feedback = settings_.is_guided ? Feedback::kEdges : Feedback::kNone;
  Trial trial{.examined = TRY(examiner_->examine(program, Depth::kQuick, feedback))};
  trial.program = std::move(program);
  const Transcript& transcript = trial.examined.transcript;
  has_kcov_ |= transcript.extras.has_kcov;
  // The neighbours of a program that costs a guest would cost one each.
  if (!settings_.is_guided || transcript.ending != Ending::kFinished ||
      has_spoilt_kernel(trial.examined))
    return trial;
  trial.features =
      features_of(examiner_->machine(), trial.program, transcript, trial.examined.judgement);
  trial.is_novel = reached_.add(trial.features);
  if (trial.is_novel && has_kcov_) uncompared_.push_back(trial.program);
  if (uncompared_.size() > kMostUncompared) uncompared_.pop_front();
  return trial;
}

Result<Trial> Search::attempt(Program program) {
  Trial trial = TRY(run(std::move(program)));
  if (trial.is_novel) engine_.adopt({to_text(trial.program), trial.features});
  return trial;
}

Result<Trial> Search::run_proposal() {
  Result<Trial> trial = run(TRY(engine_.propose()));
  engine_.report(trial ? trial->features : Features());
  return trial;
}

Result<Trial> Search::run_for_comparisons() {
  Trial trial{std::move(uncompared_.back())};
  uncompared_.pop_back();
  if (settings_.announce) settings_.announce(trial.program);
  trial.examined = TRY(examiner_->examine(trial.program, Depth::kQuick, Feedback::kComparisons));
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
  if (!even_if_early && !examiner_->is_audit_due()) return std::optional<Trial>();
  auto culprit = TRY(examiner_->audit());
  if (!culprit) return std::optional<Trial>();
  return std::optional(Trial{std::move(culprit->first), std::move(culprit->second)});
}

std::string Search::guidance() const {
  if (!settings_.is_guided) return "none";
  return has_kcov_ ? "kcov" : "states";
}

}  // namespace pmucheck::fuzz
