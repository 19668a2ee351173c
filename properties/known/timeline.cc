#include "properties/known/timeline.h"

namespace pmucheck {

Timeline::Timeline(const Run& run) : run(run), state_(&run.final_state()) {
  const Transcript& transcript = run.transcript;
  const int steps = static_cast<int>(run.program.steps.size());
  const int reported = std::min(steps, static_cast<int>(transcript.steps.size()));
  // A thorough run reports each step as it ends, so only the next can have been under way.
  const bool was_cut_off = transcript.ending != Ending::kFinished;
  const int under_way = run.program.races_at(reported) ? 2 : 1;
  reached_ = std::min(steps, reported + (was_cut_off && transcript.is_thorough ? under_way : 0));
  const int end = was_cut_off && !transcript.is_thorough ? steps : reached_;

  for (const Moment& moment : run.moments) {
    if (moment.result->ran) add(moment.index, *moment.before, *moment.after, moment.result->error);
  }
  for (int index = static_cast<int>(run.moments.size()); index < end; ++index) {
    const Step& step = run.program.steps[index];
    const State& before = *state_;
    State& after = later_states_.emplace_back(before);
    state_ = &after;
    if (index < reported && !transcript.steps[index].ran) {
      ++after.steps;
      continue;
    }
    int error = index < reported ? transcript.steps[index].error : 0;
    if (index >= reported) {
      const Prediction prediction = predict(step, before);
      if (!prediction.refusals.empty()) error = prediction.refusals.front().error;
    }
    after.apply(step, error == 0);
    add(index, before, after, error);
  }
}

void Timeline::add(int index, const State& before, const State& after, int error) {
  const Transcript& transcript = run.transcript;
  const Step& step = run.program.steps[index];
  // Only the first of several runs is recorded, and a fault may strike in a later one.
  const bool is_unknown = index >= std::ssize(transcript.steps) || transcript.repeats != 0;
  const bool may_have_faulted =
      is_unknown ? step.fail_nth.has_value() : transcript.steps[index].fault_injected;
  calls.push_back(
      {index, &step, &before, &after, after.find(step.subject()), error, may_have_faulted});
}

int Timeline::step_that_mapped(int area) const {
  return std::ranges::find_if(
             calls, [area](const Call& call) { return area < std::ssize(call.after->areas); })
      ->index;
}

}  // namespace pmucheck
