#pragma once

#include <cstdlib>

#include "program/operation.h"

namespace pmucheck {

// What the program's author says that a step should come to.
struct Expectation {
  Number error;  // 0 for success.
  // Of the count that a read gives.
  Number least;
  Number most;

  bool operator==(const Expectation&) const = default;
  PMUCHECK_FIELDS(error, least, most)

  bool is_stated() const { return error || least; }
};

// An operation, and how it is carried out. docs/programs.md says what each means.
struct Step {
  Operation operation;
  ActorRef by;
  Number on;
  Number fail_nth;
  bool race = false;
  bool retry = false;
  Number inject;  // One PMUCHECK_DO_*.
  // The point at which it is interrupted, or parked for a race.
  std::string at;
  Number nth;
  // No StepField has it, so that nothing generates, mutates or shrinks it.
  Expectation expected;

  bool operator==(const Step&) const = default;
  PMUCHECK_FIELDS(operation, by, on, fail_nth, race, retry, inject, at, nth, expected)

  template <typename... Any>
  bool is() const {
    return ((as<Any>() != nullptr) || ...);
  }
  // Null if it is another operation.
  template <typename T>
  T* as() {
    return operation.as<T>();
  }
  template <typename T>
  const T* as() const {
    return operation.as<T>();
  }

  // For a step that is known to be a T.
  template <typename T>
  T& get() {
    if (!is<T>()) std::abort();
    return *as<T>();
  }
  template <typename T>
  const T& get() const {
    return const_cast<Step*>(this)->get<T>();
  }

  const Syntax& syntax() const { return operation.syntax(); }
  bool is_like(const Step& other) const { return operation.index() == other.operation.index(); }
  // "map-aux", or "enable" for that ioctl.
  std::string_view operation_name() const { return syntax().name; }
  // The name of what it makes or acts on. Empty if there is none.
  const std::string& subject() const;
  // The operation's, and then those that every step has.
  std::span<const StepField> fields() const;

  // Whether its subject is such a resource, which an earlier step made.
  bool acts_on(Resource resource) const;
  // Whether a CPU, a device or a module may come or go by it.
  bool changes_hardware() const {
    return is<op::Offline, op::Online, op::Unbind, op::Bind, op::Remove, op::Rescan, op::Unload,
              op::Load, op::Suspend>();
  }
  bool runs_probes() const { return is<op::Bind, op::Rescan, op::Load>(); }
  // Whether it names that event or actor in any way.
  bool mentions(const std::string& name) const;

  bool is_interleaved() const { return race || inject; }
  bool has_point() const { return !at.empty() || nth; }
  void leave_alone() {
    race = false;
    inject = nth = {};
    at.clear();
  }
  // Whether it is an ioctl on its event's whole group.
  bool acts_on_group() const;
};

struct Program {
  std::vector<Step> steps;

  bool operator==(const Program&) const = default;
  PMUCHECK_FIELDS(steps)

  // The step that makes the resource `name`, if any.
  const Step* definition_of(std::string_view name) const;
  // Its operation, if that is a T.
  template <typename T>
  const T* find(std::string_view name) const {
    const Step* step = definition_of(name);
    return step != nullptr ? step->as<T>() : nullptr;
  }

  // Without its races and injections.
  Program one_at_a_time() const;
  bool states_expectations() const;
  Program without_expectations() const;
  // Whether that step runs at the same time as the next.
  bool races_at(size_t index) const { return index + 1 < steps.size() && steps[index].race; }

  template <typename... Any>
  size_t count() const {
    size_t found = 0;
    for (const Step& step : steps) found += step.is<Any...>() ? 1 : 0;
    return found;
  }
  template <typename... Any>
  bool has() const {
    return count<Any...>() != 0;
  }
  // Whether any T passes the test.
  template <typename T, typename Test>
  bool any(Test test) const {
    for (const Step& step : steps) {
      if (const T* operation = step.as<T>(); operation != nullptr && test(*operation)) return true;
    }
    return false;
  }
};

constexpr size_t kMostSteps = 1000;

}  // namespace pmucheck
