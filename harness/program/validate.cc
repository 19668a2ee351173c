#include "program/validate.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.h"
#include "program/syntax.h"

namespace pmucheck {
namespace {

bool is_special_target(std::string_view name) {
  return name == kEveryTask || name == kMissingTask || name == kCgroup;
}

bool is_good_name(std::string_view name) {
  constexpr size_t kLongest = 15;
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  return !name.empty() && name.size() <= kLongest && std::ranges::all_of(name, is_allowed) &&
         !is_special_target(name);
}

bool can_start_a_race(Op op) {
  return !syntax_of(op).command.empty() || op == Op::kRead || op == Op::kPoll || op == Op::kWork;
}

Status check_values(const Step& step) {
  for (const OptionSyntax& option : option_table()) {
    if (option.fits(step.op) && option.required && !option.is_set(step)) {
      return input_error("'{}' needs {}=", name_of(step.op), option.name);
    }
    if (option.fits(step.op) && option.is_choice && !std::has_single_bit(*step.how))
      return input_error("'{}' takes exactly one of its values", option.name);
  }
  if (step.paranoid && *step.paranoid + 1 > 3) return input_error("'paranoid' is -1, 0, 1 or 2");
  if (step.op == Op::kTouch && step.pages == 0) return input_error("'pages' is at least 1");
  if (step.cgroup && !step.process) return input_error("only a 'process' can join the cgroup");
  if (step.loops == 0) return input_error("'loops' is at least 1");
  if (step.offset == 0) return input_error("offset 0 is the data ring's; use 'map' for that");
  if (step.fail_nth == 0) return input_error("'fail-nth' counts from 1");
  if (step.op == Op::kWork && step.bytes == 0) return input_error("'bytes' is at least 1");
  if (step.loops && step.bytes) return input_error("give 'loops' or 'bytes', not both");
  if (step.effects && !step.needs_model)
    return input_error("only a model can be asked for an effect; add the word 'model'");
  if (step.op == Op::kSpawn && !step.busy && (step.loops || step.function)) {
    return input_error("only a 'busy' actor takes 'function' and 'loops'");
  }
  return {};
}

}  // namespace

Status Validator::check_references(const Step& step) const {
  const auto need_event = [this](const std::string& name) -> Status {
    if (std::ranges::count(events_, name) != 0) return {};
    return input_error("no earlier 'open' defines the event {}", excerpt(name));
  };
  if (syntax_of(step.op).subject == Subject::kEvent) TRY(need_event(step.name));
  for (const OptionSyntax& option : option_table()) {
    if (option.refers == Refers::kNothing || !option.is_set(step)) continue;
    const std::string& name = step.*std::get<std::string Step::*>(option.member);
    if (option.refers == Refers::kEvent) {
      if (name != kNotAnEvent) TRY(need_event(name));
    } else if (!actors_.contains(name) && (option.name != "target" || !is_special_target(name))) {
      return input_error("no earlier 'spawn' defines the actor {}", excerpt(name));
    }
  }
  return {};
}

Status Validator::check_actor(const Step& step) const {
  if (!racing_actor_.empty() && (step.race || step.by == racing_actor_)) {
    return input_error("the step after a 'race' needs another actor, and cannot race too");
  }
  if (step.race && (step.by.empty() || !can_start_a_race(step.op))) {
    return input_error(
        "'race' needs by=ACTOR on an ioctl, read, poll or work; the next step can be any");
  }
  if (step.by.empty()) return {};
  const Actor& actor = actors_.at(step.by);
  if (actor.has_execed || actor.has_exited)
    return input_error("'{}' can do nothing after its exec or exit", step.by);
  if (actor.busy && step != Step{.op = Op::kWork, .by = step.by}) {
    return input_error("a busy actor takes only a plain 'work', which waits for one of its rounds");
  }
  const bool can_be_done_anywhere =
      std::ranges::count(std::array{Op::kWork, Op::kSleep, Op::kTouch, Op::kRename, Op::kSpawn},
                         step.op) != 0;
  if (actor.in_other_process && !can_be_done_anywhere) {
    return input_error(
        "'{}' is in another process, where it can only work, sleep, touch, rename and spawn",
        step.by);
  }
  return {};
}

Status Validator::define(const Step& step) {
  if (!is_good_name(step.name)) {
    return input_error("{} cannot be a name; use up to 15 letters, digits and _",
                       excerpt(step.name));
  }
  if (actors_.contains(step.name) || std::ranges::count(events_, step.name) != 0) {
    return input_error("the name '{}' is already in use", step.name);
  }
  if (step.op == Op::kOpen) {
    if (events_.size() == kMostEvents)
      return input_error("a program has at most {} events", kMostEvents);
    events_.push_back(step.name);
    return {};
  }
  if (actors_.size() == kMostActors)
    return input_error("a program has at most {} actors", kMostActors);
  const bool parent_is_elsewhere = !step.by.empty() && actors_.at(step.by).in_other_process;
  actors_[step.name] = {step.process || parent_is_elsewhere, step.busy, step.by.empty(),
                        step.process};
  if (!step.by.empty()) actors_.at(step.by).is_leaf = false;
  return {};
}

Status Validator::end_actor(const Step& step) {
  const auto found = actors_.find(step.name);
  if (found == actors_.end())
    return input_error("no earlier 'spawn' defines the actor {}", excerpt(step.name));
  Actor& actor = found->second;
  if (!actor.is_leaf || !step.by.empty() || step.name == racing_actor_) {
    return input_error(
        "'{}' is for the agent's own thread, on an actor that it spawned, that has spawned nobody "
        "and is not racing",
        name_of(step.op));
  }
  if (actor.has_exited) return input_error("'{}' has already exited", step.name);
  if (step.op == Op::kExec && (!actor.is_process || actor.has_execed))
    return input_error("only a 'process' can exec, and only once");
  (step.op == Op::kExec ? actor.has_execed : actor.has_exited) = true;
  return {};
}

Status Validator::add(const Step& step) {
  if (++steps_ > kMostSteps) return input_error("a program has at most {} steps", kMostSteps);
  TRY(check_values(step));
  TRY(check_references(step));
  TRY(check_actor(step));
  if (syntax_of(step.op).subject == Subject::kActor) TRY(end_actor(step));
  racing_actor_ = step.race ? step.by : "";
  return step.op == Op::kOpen || step.op == Op::kSpawn ? define(step) : Status();
}

Status validate(const Program& program) {
  Validator validator;
  for (const Step& step : program.steps) TRY(validator.add(step));
  return {};
}

}  // namespace pmucheck
