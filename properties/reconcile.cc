#include "properties/reconcile.h"

#include <algorithm>

#include "base/text.h"

namespace pmucheck {
namespace {

constexpr std::string_view kOneOrder = "race.one-order";

void renumber(Violation& violation, const std::vector<int>& places) {
  const auto renumber_one = [&](Operand& operand) {
    if (operand.step != kNoStep) operand.step = places[operand.step];
  };
  renumber_one(violation.witness.left);
  std::ranges::for_each(violation.witness.right, renumber_one);
}

// As a violation, or as what may follow from one.
bool shows(const Judgement& judgement, const std::string& signature) {
  return std::ranges::any_of(judgement.violations, [&](const Violation& violation) {
    return violation.signature() == signature ||
           std::ranges::count(violation.consequences, signature) != 0;
  });
}

bool may_be_known(const Violation& violation) {
  return !violation.suspects.empty();
}

// What each ordering breaks, whatever the others do. One that may be known in any of them is so.
std::vector<Violation> take_common(std::vector<Judgement>& judgements) {
  std::vector<Violation> common;
  for (const Judgement& judgement : judgements) {
    for (const Violation& violation : judgement.violations) {
      const std::string signature = violation.signature();
      if (!std::ranges::all_of(judgements,
                               [&](const Judgement& one) { return shows(one, signature); }))
        continue;
      const auto kept = std::ranges::find(common, signature, &Violation::signature);
      if (kept == common.end()) {
        common.push_back(violation);
      } else if (!may_be_known(*kept) && may_be_known(violation)) {
        *kept = violation;
      }
    }
  }
  for (Judgement& judgement : judgements) {
    std::erase_if(judgement.violations, [&](const Violation& violation) {
      return std::ranges::count(common, violation.signature(), &Violation::signature) != 0;
    });
  }
  return common;
}

// The first race that the orderings tell differently.
size_t disputed_step(const std::vector<Ordering>& orderings) {
  return std::ranges::mismatch(orderings.front().places, orderings.back().places).in1 -
         orderings.front().places.begin();
}

Violation of_neither_order(const Program& program, const std::vector<Ordering>& orderings,
                           const std::vector<Judgement>& judgements) {
  const size_t first = disputed_step(orderings);
  std::vector<std::string> evidence;
  for (size_t index = 0; index < orderings.size(); ++index) {
    const Violation& violation = judgements[index].violations.front();
    const int step = violation.step();
    evidence.push_back(fmt::format("if step {} came first: {}{}, expected {}, observed {}",
                                   orderings[index].places[first] + 1, violation.signature(),
                                   step == kNoStep ? "" : fmt::format(" at step {}", step + 1),
                                   violation.witness.expected(), violation.witness.observed()));
  }
  std::vector<std::string> names = {std::string(program.steps[first].operation_name()),
                                    std::string(program.steps[first + 1].operation_name())};
  std::ranges::sort(names);
  const Violation& some = judgements.front().violations.front();
  return {.rule = std::string(kOneOrder),
          .clause = join(names, "-against-"),
          .pmu = some.pmu,
          .event = some.event,
          .witness = {seen("the number of orders that fit", 0, static_cast<int>(first) + 1),
                      Relation::kAtLeast,
                      {constant(1)},
                      std::move(evidence)}};
}

bool has_gradual_race(const Program& program) {
  for (size_t index = 0; index < program.steps.size(); ++index) {
    if (program.races_at(index) && (takes_effect_by_degrees(program.steps[index]) ||
                                    takes_effect_by_degrees(program.steps[index + 1])))
      return true;
  }
  return false;
}

}  // namespace

Judgement reconcile(const Program& program, const std::vector<Ordering>& orderings,
                    std::vector<Judgement> judgements) {
  std::set<const Defect*> triggered;
  for (size_t index = 0; index < judgements.size(); ++index) {
    for (Violation& violation : judgements[index].violations)
      renumber(violation, orderings[index].places);
    triggered.insert(judgements[index].triggered.begin(), judgements[index].triggered.end());
  }
  std::vector<Violation> violations = take_common(judgements);
  const auto unexplained = [](const Judgement& judgement) {
    return std::pair(std::ranges::count_if(judgement.violations, std::not_fn(may_be_known)),
                     judgement.violations.size());
  };
  Judgement& best = *std::ranges::min_element(judgements, {}, unexplained);
  if (has_gradual_race(program)) {
    if (!best.violations.empty())
      best.abstentions.push_back(
          {find_rule(kOneOrder), "a step of a race may have been half done"});
  } else if (unexplained(best).first == 0) {
    std::ranges::move(best.violations, std::back_inserter(violations));
  } else {
    violations.push_back(of_neither_order(program, orderings, judgements));
  }
  best.violations = std::move(violations);
  best.triggered.assign(triggered.begin(), triggered.end());
  return std::move(best);
}

}  // namespace pmucheck
