#include "program/program.h"

#include <algorithm>

namespace pmucheck {
namespace {

const std::string kNobody;

constexpr std::string_view kInjections[] = {"overflow", "timer", "signal", "preempt"};

constexpr StepField kCommonFields[] = {
    op::option<&Step::by>("by"),
    op::option<&Step::on>("on", {.largest = kLargestInt}),
    op::option<&Step::fail_nth>("fail-nth", {.largest = kLargestInt}),
    op::option<&Step::race>("race"),
    op::option<&Step::retry>("retry"),
    op::option<&Step::inject>("inject", {.largest = PMUCHECK_DO_PREEMPT,
                                         .bits = kInjections,
                                         .is_choice = true,
                                         .lower_is_simpler = false}),
    op::option<&Step::at>("at", {.is_optional = true}),
    op::option<&Step::nth>("nth", {.least = 1, .largest = kLargestInt, .lower_is_simpler = false})};

template <typename T>
T& member_of(const Step& step, const StepField& field) {
  Step& owner = const_cast<Step&>(step);
  return *static_cast<T*>(field.locate(field.is_common ? &owner : owner.operation.data()));
}

}  // namespace

bool StepField::is_set(const Step& step) const {
  return type == Type::kText || is_reference() ? !text(step).empty() : number(step).has_value();
}

void StepField::clear(Step& step) const {
  visit(is_common ? &step : step.operation.data(), [](auto& member) { member = {}; });
}

Number StepField::number(const Step& step) const {
  if (type == Type::kFlag) return member_of<bool>(step, *this) ? Number(1) : Number();
  if (type == Type::kNumber) return member_of<uint64_t>(step, *this);
  return type == Type::kOptionalNumber ? member_of<Number>(step, *this) : Number();
}

void StepField::set_number(Step& step, uint64_t value) const {
  if (type == Type::kFlag) member_of<bool>(step, *this) = value != 0;
  if (type == Type::kNumber) member_of<uint64_t>(step, *this) = value;
  if (type == Type::kOptionalNumber) member_of<Number>(step, *this) = value;
}

std::string& StepField::text(Step& step) const {
  return member_of<std::string>(step, *this);
}

const std::string& StepField::text(const Step& step) const {
  return member_of<std::string>(step, *this);
}

const std::string& Step::subject() const {
  const StepField* field = syntax().subject();
  return field != nullptr ? field->text(*this) : kNobody;
}

std::span<const StepField> Step::fields() const {
  static const std::vector<std::vector<StepField>> kByOperation = [] {
    std::vector<std::vector<StepField>> all;
    for (const Syntax* syntax : Operation::all_operations()) {
      const std::span<const StepField> own = syntax->own_fields();
      std::vector<StepField>& fields = all.emplace_back(own.begin(), own.end());
      fields.insert(fields.end(), std::begin(kCommonFields), std::end(kCommonFields));
    }
    return all;
  }();
  return kByOperation[operation.index()];
}

bool Step::acts_on(Resource resource) const {
  const StepField& first = syntax().fields[0];
  return first.role == StepField::Role::kSubject && first.resource == resource;
}

bool Step::mentions(const std::string& name) const {
  return std::ranges::any_of(fields(), [&](const StepField& field) {
    return field.is_reference() && field.text(*this) == name;
  });
}

bool Step::acts_on_group() const {
  const auto says_so = [](const auto* ioctl) { return ioctl != nullptr && ioctl->whole_group; };
  return says_so(as<op::Enable>()) || says_so(as<op::Disable>()) || says_so(as<op::Reset>());
}

Program Program::one_at_a_time() const {
  Program plain = *this;
  std::ranges::for_each(plain.steps, &Step::leave_alone);
  return plain;
}

bool Program::states_expectations() const {
  return std::ranges::any_of(steps, &Expectation::is_stated, &Step::expected);
}

Program Program::without_expectations() const {
  Program plain = *this;
  for (Step& step : plain.steps) step.expected = {};
  return plain;
}

const Step* Program::definition_of(std::string_view name) const {
  for (const Step& step : steps) {
    if (step.syntax().defines() && step.subject() == name) return &step;
  }
  return nullptr;
}

}  // namespace pmucheck
