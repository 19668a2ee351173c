#include "properties/known/rewrite.h"

#include <algorithm>

#include "program/validate.h"

namespace pmucheck {
namespace {

void add_once(std::vector<Step>& steps, const std::vector<Step>& more) {
  if (std::search(steps.begin(), steps.end(), more.begin(), more.end()) != steps.end()) return;
  steps.insert(steps.end(), more.begin(), more.end());
}

}  // namespace

Rewrite::Rewrite(const Program& program) {
  for (const Step& step : program.steps) places_.push_back({step});
}

void Rewrite::put_before(int index, const std::vector<Step>& steps) {
  add_once(place(index).before, steps);
}

void Rewrite::put_after(int index, const std::vector<Step>& steps) {
  add_once(place(index).after, steps);
}

Program Rewrite::result() const {
  Program program;
  Validator validator;
  const auto add = [&](const Step& step) {
    Validator further = validator;
    if (!further.add(step)) return;
    validator = std::move(further);
    program.steps.push_back(step);
  };
  std::vector<Place> places = places_;
  for (size_t index = 0; index + 1 < places.size(); ++index) {
    Place& first = places[index];
    Place& second = places[index + 1];
    if (!first.step.race) continue;
    if (second.is_dropped) first.step.leave_alone();
    add_once(first.before, std::exchange(second.before, {}));
    add_once(second.after, std::exchange(first.after, {}));
  }
  for (const Place& place : places) {
    std::ranges::for_each(place.before, add);
    if (!place.is_dropped) add(place.step);
    std::ranges::for_each(place.after, add);
  }
  return program;
}

}  // namespace pmucheck
