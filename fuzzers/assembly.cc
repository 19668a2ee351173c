#include "fuzzers/assembly.h"

#include <algorithm>

#include "program/admission.h"
#include "program/resolve.h"

namespace pmucheck::fuzz {
namespace {

// An emulated CPU needs about this long for one sample.
constexpr uint64_t kShortestPeriod = 100'000;
constexpr uint64_t kHighestFrequency = 4'000;

bool floods(const EventState& event, uint64_t value, const Machine& machine) {
  if (value == 0 || (!event.is_clock() && !event.needs_counter())) return false;
  if (!event.attr.freq) return !event.pmu->is_replayed && value < kShortestPeriod;
  return value > kHighestFrequency && value <= machine.max_sample_rate;
}

bool floods(const Step& step, const State& state) {
  if (const auto* open = step.as<op::Open>())
    return floods(state.describe(*open, step.by), open->attr.sample_period, *state.machine);
  const auto* period = step.as<op::Period>();
  const int index = period != nullptr ? state.find(period->event) : kNone;
  if (index == kNone) return false;
  // The kernel turns a clock's frequency into a period when it opens the event.
  EventState event = state.events[index];
  if (event.is_clock()) event.attr.freq = 0;
  return floods(event, period->value, *state.machine);
}

// A buffer is refunded to the user who first mapped it, so a second user's charge would stay, and
// mislead the programs that follow.
bool maps_for_second_user(const Step& step, const Draft& draft) {
  const auto maps = [](const Step& other) { return other.is<op::Map, op::MapAux>(); };
  const State& state = draft.state;
  return maps(step) && std::ranges::any_of(draft.program.steps, [&](const Step& earlier) {
           return maps(earlier) && earlier.subject() == step.subject() && earlier.by != step.by &&
                  (state.acts_as_other_user(earlier.by) || state.acts_as_other_user(step.by));
         });
}

bool can_run(const Step& step, const Machine& machine) {
  const auto* open = step.as<op::Open>();
  return lack_for(step, machine).empty() && (open == nullptr || resolve_event(*open, machine));
}

}  // namespace

void Graft::add(Step step) {
  if (draft_.program.steps.size() >= kMostFuzzedSteps || !can_run(step, draft_.machine())) return;
  step.leave_alone();
  const std::string theirs = step.subject();
  for (const StepField& field : step.fields()) {
    if (!field.is_reference()) continue;
    std::string& name = field.text(step);
    if (field.role == StepField::Role::kDefinition) {
      name = draft_.fresh_name(field.resource);
    } else if (const auto ours = names_.find(name); ours != names_.end()) {
      name = ours->second;
    } else if (field.role == StepField::Role::kSubject) {
      return;
    } else if (!name.empty() && draft_.program.definition_of(name) != nullptr) {
      name.clear();  // The same name, but not the same thing.
    }
  }
  if (floods(step, draft_.state) || maps_for_second_user(step, draft_)) return;
  const size_t before = draft_.program.steps.size();
  draft_.add(step);
  if (step.syntax().defines() && draft_.program.steps.size() > before) bind(theirs, step.subject());
}

std::vector<size_t> places_of(const Program& program, const Syntax& operation) {
  std::vector<size_t> places;
  for (size_t place = 0; place < program.steps.size(); ++place) {
    if (&program.steps[place].syntax() == &operation) places.push_back(place);
  }
  return places;
}

Program fit(const Program& program, const Machine& machine) {
  Draft draft(machine);
  Graft(draft).add(program.steps);
  return std::move(draft.program);
}

}  // namespace pmucheck::fuzz
