#include "program/validate.h"

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace pmucheck {
namespace {

bool is_in_a_name(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_';
}

bool is_good_name(std::string_view name) {
  constexpr size_t kLongest = 15;
  return !name.empty() && name.size() <= kLongest && std::ranges::all_of(name, is_in_a_name) &&
         std::ranges::count(kReservedTasks, name) == 0;
}

// "'open'", or whatever else makes such a resource.
std::string definers_of(Resource resource) {
  std::vector<std::string> names;
  for (const Syntax* syntax : Operation::all_operations()) {
    if (syntax->defines() && syntax->subject()->resource == resource)
      names.push_back(fmt::format("'{}'", syntax->name));
  }
  return join(names, " or ");
}

Status check_values(const Step& step) {
  for (const StepField& field : step.fields()) {
    if (field.is_required() && !field.is_set(step))
      return input_error("'{}' needs {}=", step.operation_name(), field.name);
    const Number value = field.is_number() ? field.number(step) : Number();
    if (!value) continue;
    if (field.values.is_choice && !std::has_single_bit(*value))
      return input_error("'{}' takes exactly one of its values", field.name);
    if (*value < field.values.least)
      return input_error("'{}' is at least {}", field.name, field.values.least);
  }
  if (step.fail_nth == 0) return input_error("'fail-nth' counts from 1");
  if (step.race && step.inject) return input_error("give 'race' or 'inject', not both");
  if (step.has_point() && !step.is_interleaved())
    return input_error(
        "'at' and 'nth' say where a 'race' or an 'inject' happens; add one of those");
  if (!std::ranges::all_of(step.at, is_in_a_name))
    return input_error("'at' takes the name of a kernel function, not {}", excerpt(step.at));
  const std::string_view objection = step.operation.objection();
  return objection.empty() ? Status() : input_error("{}", objection);
}

}  // namespace

Status Validator::check_references(const Step& step) const {
  for (const StepField& field : step.fields()) {
    if (!field.is_reference() || field.role == StepField::Role::kDefinition) continue;
    const std::string& name = field.text(step);
    const auto is_it = [&](const auto& known) {
      return known.first == name && known.second == field.resource;
    };
    if ((field.is_option() && name.empty()) || std::ranges::any_of(resources_, is_it) ||
        std::ranges::count(field.values.reserved_names, name) != 0)
      continue;
    return input_error("no earlier {} defines the {} {}", definers_of(field.resource),
                       traits_of(field.resource).noun, excerpt(name));
  }
  return {};
}

Status Validator::check_race(const Step& step) const {
  if (!rival_) return {};
  if (step.is_interleaved() || step.by == rival_->actor) {
    return input_error(
        "the step after a 'race' needs another actor, and cannot have 'race' or 'inject' too");
  }
  if (!rival_->defined.empty() && step.mentions(rival_->defined))
    return input_error("'{}' is not there yet, since its step races with this one",
                       rival_->defined);
  return {};
}

Status Validator::check_actor(const Step& step) const {
  // The worker stays for as long as its process.
  if (step.is<op::Offload>() && (step.by.empty() || !actors_.at(step.by).is_process))
    return input_error("only a 'process' can offload");
  if (step.is<op::Enter>() && !actors_.at(step.subject()).is_process)
    return input_error("only a 'process' can enter a cgroup");
  if (step.by.empty()) return {};
  const ActorFacts& actor = actors_.at(step.by);
  if (actor.has_execed || actor.has_exited)
    return input_error("'{}' can do nothing after its exec or exit", step.by);
  if (actor.busy && step != Step{op::Work{}, step.by}) {
    return input_error("a busy actor takes only a plain 'work', which waits for one of its rounds");
  }
  if (actor.in_other_process && !step.syntax().works_in_any_process) {
    return input_error("'{}' is in another process, where it can use no event", step.by);
  }
  return {};
}

Status Validator::define(const Step& step) {
  const std::string& name = step.subject();
  if (!is_good_name(name))
    return input_error("{} cannot be a name; use up to 15 letters, digits and _", excerpt(name));
  const Resource resource = step.syntax().subject()->resource;
  size_t alike = 0;
  for (const auto& [other_name, other_resource] : resources_) {
    if (other_name == name) return input_error("the name '{}' is already in use", name);
    alike += other_resource == resource ? 1 : 0;
  }
  if (const ResourceTraits traits = traits_of(resource); alike == traits.most)
    return input_error("a program has at most {} {}s", traits.most, traits.noun);
  resources_.emplace_back(name, resource);
  if (const auto* spawn = step.as<op::Spawn>()) add_actor(*spawn, step.by);
  return {};
}

void Validator::add_actor(const op::Spawn& spawn, const ActorRef& parent) {
  const bool parent_is_elsewhere = !parent.empty() && actors_.at(parent).in_other_process;
  actors_[spawn.name] = {spawn.process || parent_is_elsewhere, spawn.busy, parent.empty(),
                         spawn.process};
  if (!parent.empty()) actors_.at(parent).is_leaf = false;
}

Status Validator::end_actor(const Step& step) {
  ActorFacts& actor = actors_.at(step.subject());
  if (!actor.is_leaf || step.subject() == step.by || (rival_ && step.subject() == rival_->actor)) {
    return input_error(
        "'{}' is for another actor, which the agent's own thread spawned, which has spawned nobody "
        "and is not racing",
        step.operation_name());
  }
  if (actor.has_exited) return input_error("'{}' has already exited", step.subject());
  if (step.is<op::Exec>() && (!actor.is_process || actor.has_execed))
    return input_error("only a 'process' can exec, and only once");
  (step.is<op::Exec>() ? actor.has_execed : actor.has_exited) = true;
  return {};
}

Status Validator::add(const Step& step) {
  if (++steps_ > kMostSteps) return input_error("a program has at most {} steps", kMostSteps);
  TRY(check_values(step));
  TRY(check_references(step));
  TRY(check_race(step));
  TRY(check_actor(step));
  if (step.is<op::Exit, op::Exec>()) TRY(end_actor(step));
  if (step.syntax().defines()) TRY(define(step));
  rival_.reset();
  if (step.race) rival_ = {step.by, step.syntax().defines() ? step.subject() : ""};
  return {};
}

Status validate(const Program& program) {
  Validator validator;
  for (const Step& step : program.steps) TRY(validator.add(step));
  return {};
}

}  // namespace pmucheck
