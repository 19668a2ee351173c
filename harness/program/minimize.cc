#include "program/minimize.h"

#include <bit>
#include <set>

#include "program/text.h"
#include "program/validate.h"

namespace pmucheck {
namespace {

// Without steps [from, to), and without those that then make no sense.
Program without(const Program& program, size_t from, size_t to) {
  Program rest;
  Validator validator;
  for (size_t index = 0; index < program.steps.size(); ++index) {
    if ((index < from || index >= to) && validator.add(program.steps[index]))
      rest.steps.push_back(program.steps[index]);
  }
  return rest;
}

std::vector<uint64_t> simpler_values(uint64_t value, bool is_mask) {
  std::vector<uint64_t> values;
  if (is_mask) {
    for (uint64_t left = value; left != 0; left &= left - 1)
      values.push_back(value & ~(left & -left));
    return values;
  }
  for (const uint64_t candidate : {uint64_t{1}, std::bit_floor(value), value / 2}) {
    if (candidate != 0 && candidate < value) values.push_back(candidate);
  }
  return values;
}

void add_simpler_opens(const Step& step, std::vector<Step>& steps) {
  const op::Open& open = *step.as<op::Open>();
  const auto variation = [&]() -> op::Open& { return *steps.emplace_back(step).as<op::Open>(); };
  if (open.attr != Attr()) variation().attr = {};
  for (size_t index = 0; !open.event.pmu.empty() && index < open.event.terms.size(); ++index) {
    std::vector<Term>& terms = variation().event.terms;
    terms.erase(terms.begin() + static_cast<ptrdiff_t>(index));
    if (open.event.terms[index].value > 1) variation().event.terms[index].value = 1;
  }
  for (const AttrField& field : attr_fields()) {
    if (field.get(open.attr) == 0) continue;
    field.set(variation().attr, 0);
    // A shorter period is no simpler, and far slower.
    if (field.name == "sample_period") continue;
    for (const uint64_t value : simpler_values(field.get(open.attr), !field.bits.empty()))
      field.set(variation().attr, value);
  }
}

// Each differs from `step` by one simplification, the bolder ones first.
std::vector<Step> simpler_steps(const Step& step) {
  std::vector<Step> steps;
  if (step.is<op::Open>()) add_simpler_opens(step, steps);
  if (step.is_interleaved()) steps.emplace_back(step).leave_alone();
  for (const StepField& field : step.fields()) {
    // A point is simplest with its function's name.
    if (!field.is_option() || !field.is_set(step) || field.name == "at") continue;
    if (!field.is_required()) field.clear(steps.emplace_back(step));
    if (!field.is_number() || !field.values.lower_is_simpler) continue;
    for (const uint64_t value : simpler_values(*field.number(step), !field.values.bits.empty()))
      field.set_number(steps.emplace_back(step), value);
  }
  return steps;
}

class Minimizer {
 public:
  Minimizer(Program program, const Predicate& still_shows, size_t budget)
      : best(std::move(program)),
        still_shows_(still_shows),
        budget_(budget),
        tried_{to_text(best)} {}

  void drop_steps() {
    for (size_t chunk = std::bit_floor(best.steps.size()); chunk > 0; chunk /= 2) {
      for (size_t end = best.steps.size(); end > 0;) {
        const size_t from = end - std::min(chunk, end);
        accept(without(best, from, end));
        end = std::min(from, best.steps.size());
      }
    }
  }

  void simplify_steps() {
    for (size_t index = 0; index < best.steps.size(); ++index) {
      while (simplify(index)) {
      }
    }
  }

  Program best;

 private:
  bool simplify(size_t index) {
    for (Step& step : simpler_steps(best.steps[index])) {
      Program candidate = best;
      candidate.steps[index] = std::move(step);
      if (accept(std::move(candidate))) return true;
    }
    return false;
  }

  bool accept(Program candidate) {
    if (budget_ == 0 || !validate(candidate) || !tried_.insert(to_text(candidate)).second)
      return false;
    --budget_;
    if (!still_shows_(candidate)) return false;
    best = std::move(candidate);
    return true;
  }

  const Predicate& still_shows_;
  size_t budget_;
  std::set<std::string> tried_;
};

}  // namespace

Program minimize(Program program, const Predicate& still_shows, size_t budget) {
  Minimizer minimizer(std::move(program), still_shows, budget);
  for (Program before; before != minimizer.best;) {
    before = minimizer.best;
    minimizer.drop_steps();
    minimizer.simplify_steps();
  }
  return std::move(minimizer.best);
}

}  // namespace pmucheck
