#include "properties/operations/draft.h"

#include <algorithm>

#include "program/admission.h"
#include "properties/prediction.h"

namespace pmucheck {

bool Draft::add(const Step& step) {
  Validator validator = validator_;
  if (!validator.add(step)) return false;
  program.steps.push_back(step);
  const auto* open = step.as<op::Open>();
  if ((machine().tier != Tier::kDisruptive || (open != nullptr && open->is_on_a_cgroup())) &&
      obstacle_to(program, machine())) {
    program.steps.pop_back();
    return false;
  }
  validator_ = std::move(validator);
  if (open != nullptr && open->target == kInnerCgroup && !state.has_inner_cgroup) {
    ++state.steps;
    return false;
  }
  const bool succeeds = predict(step, state).refusals.empty();
  state.apply(step, succeeds);
  return succeeds;
}

std::string Draft::fresh_name(Resource resource) const {
  switch (resource) {
    case Resource::kEvent:
      return fresh_event_name();
    case Resource::kActor:
      return fresh_actor_name();
  }
  return "";
}

std::string Draft::fresh_event_name() const {
  const auto count = program.count<op::Open>();
  return count < 19 ? std::string(1, static_cast<char>('a' + count)) : "e" + std::to_string(count);
}

std::string Draft::fresh_actor_name() const {
  return "t" + std::to_string(state.actors.size() + 1);
}

}  // namespace pmucheck
