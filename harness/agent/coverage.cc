#include "agent/coverage.h"

namespace pmucheck::agent {

using protocol::Feedback;

// Switching is slow, so a run that can do with the calls as they are mostly does.
unsigned long Coverage::calls_for(Feedback feedback, bool needs_points) const {
  constexpr unsigned kRunsWorthASwitch = 400;
  if (needs_points) return PMUCHECK_CALLS_TO_POINTS;
  if (feedback == Feedback::kEdges || feedback == Feedback::kComparisons)
    return PMUCHECK_CALLS_TO_KCOV;
  const bool may_stay = calls_ == PMUCHECK_CALLS_TO_POINTS
                            ? runs_without_points_ < kRunsWorthASwitch
                            : has_chosen_calls_ && feedback == Feedback::kNone;
  return may_stay ? calls_ : PMUCHECK_CALLS_OUT;
}

void Coverage::prepare(Feedback feedback, bool needs_points) {
  runs_without_points_ = needs_points ? 0 : runs_without_points_ + 1;
  const unsigned long calls = calls_for(feedback, needs_points);
  if (!std::exchange(has_chosen_calls_, true) || calls != calls_)
    models_.set_kcov_calls(calls_ = calls);
  const bool wants_arcs = feedback == Feedback::kEdges || feedback == Feedback::kArcs;
  // Those of the boot, or of a run that did not ask for them, are not this one's.
  if (!std::exchange(wants_arcs_, wants_arcs) && wants_arcs) models_.new_arcs();
}

void Coverage::start(Feedback feedback) {
  if (feedback != Feedback::kArcs) kcov_.start(feedback);
}

void Coverage::stop(Extras& extras) {
  kcov_.stop(extras);
  if (wants_arcs_) extras.arcs = models_.new_arcs();
}

}  // namespace pmucheck::agent
