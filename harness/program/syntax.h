#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abi/attr.h"
#include "base/fields.h"
#include "machine/machine.h"
#include "program/resource.h"

// How an operation describes itself. The parser, printer, validator, minimiser, mutator and wire
// format all work from these descriptions.
namespace pmucheck {

using Number = std::optional<uint64_t>;

// One item between an event's slashes: a format field, a named event or a @sink.
struct Term {
  std::string name;
  std::optional<uint64_t> value;

  bool operator==(const Term&) const = default;
  PMUCHECK_FIELDS(name, value)
};

// A generic event such as task-clock has no PMU, and its name as the only term.
struct EventName {
  std::string pmu;
  std::vector<Term> terms;

  bool is_a_probe() const { return pmu == "kprobe" || pmu == "uprobe"; }
  bool operator==(const EventName&) const = default;
  PMUCHECK_FIELDS(pmu, terms)
};

constexpr uint64_t kLargestInt = 0x7fffffff;
constexpr uint64_t kMostPages = uint64_t{1} << 32;

struct FieldValues {
  uint64_t least = 0;
  uint64_t largest = ~uint64_t{0};
  BitNames bits;
  bool is_choice = false;  // Exactly one of `bits`.
  bool lower_is_simpler = true;
  bool is_optional = false;                          // For text.
  std::span<const std::string_view> reserved_names;  // Which a reference may hold instead.
};

struct Step;

// One member of an operation, or one that every step has.
struct StepField {
  // By the member's type. An option of type uint64_t or std::string is required.
  enum class Type { kFlag, kOptionalNumber, kNumber, kText, kReference, kEventName, kAttr };
  enum class Role {
    kOption,      // NAME or NAME=VALUE.
    kSubject,     // The word after the keyword, which names what the step acts on.
    kDefinition,  // The same word, when the step makes what it names.
    kOwnSyntax,   // The parser and printer know it.
  };

  std::string_view name;
  Type type = Type::kFlag;
  Role role = Role::kOption;
  Resource resource = Resource::kEvent;  // Of a reference.
  FieldValues values;
  void* (*locate)(void* owner) = nullptr;
  bool is_common = false;  // Its owner is the step, not the operation.

  bool is_option() const { return role == Role::kOption; }
  bool is_required() const {
    return type == Type::kNumber || (type == Type::kText && !values.is_optional);
  }
  bool is_number() const { return type == Type::kNumber || type == Type::kOptionalNumber; }
  bool is_reference() const { return type == Type::kReference; }

  // For options.
  bool is_set(const Step& step) const;
  void clear(Step& step) const;
  // For numbers and flags. A flag that is set is 1.
  Number number(const Step& step) const;
  void set_number(Step& step, uint64_t value) const;
  // For text and references.
  std::string& text(Step& step) const;
  const std::string& text(const Step& step) const;

  // Calls use(member), with a reference as a std::string. `owner` is const if the step is.
  template <typename Void, typename Use>
  void visit(Void* owner, Use use) const {
    void* member = locate(const_cast<void*>(owner));
    const auto as = [&]<typename T>(T* /*tag*/) {
      use(*static_cast<std::conditional_t<std::is_const_v<Void>, const T, T>*>(member));
    };
    switch (type) {
      case Type::kFlag:
        return as(static_cast<bool*>(nullptr));
      case Type::kOptionalNumber:
        return as(static_cast<Number*>(nullptr));
      case Type::kNumber:
        return as(static_cast<uint64_t*>(nullptr));
      case Type::kText:
      case Type::kReference:
        return as(static_cast<std::string*>(nullptr));
      case Type::kEventName:
        return as(static_cast<EventName*>(nullptr));
      case Type::kAttr:
        return as(static_cast<Attr*>(nullptr));
    }
  }
};

struct Syntax {
  static constexpr size_t kMostFields = 12;

  std::string_view name;  // The keyword, or an ioctl's command.
  bool is_ioctl = false;
  // Another process has none of the agent's descriptors and mappings.
  bool works_in_any_process = false;
  // Every member, in the order in which it is printed. A subject comes first.
  StepField fields[kMostFields] = {};

  std::string_view keyword() const { return is_ioctl ? "ioctl" : name; }
  std::span<const StepField> own_fields() const {
    size_t count = 0;
    while (count < kMostFields && fields[count].locate != nullptr) ++count;
    return {fields, count};
  }
  // The subject or definition, if it has one.
  const StepField* subject() const { return fields[0].is_option() ? nullptr : &fields[0]; }
  bool defines() const { return fields[0].role == StepField::Role::kDefinition; }
};

// The lowest safety tier at which a step may run, whatever the steps around it.
struct TierNeed {
  constexpr TierNeed(Tier tier, std::string_view what) : tier(tier), what(what) {}

  Tier tier;
  std::string_view what;  // Completes "... needs --disposable".
};

constexpr TierNeed kSafeAnywhere{Tier::kSafe, ""};

inline std::string lack_of_cpu(uint64_t cpu) {
  return "CPU " + std::to_string(cpu) + " is not available";
}

inline std::string lack_of_cgroup(const Machine& machine) {
  return machine.has_cgroup ? "" : "there is no cgroup " + kCgroupDirectory;
}

inline std::string lack_of_overlay(const Machine& machine) {
  return machine.files.contains(kOverlaidLibrary) ? ""
                                                  : "only a guest with overlayfs has the overlay";
}

// What each struct in program/operations must have. Two more members are optional:
//   std::string_view objection() const       why its values make no sense together, or empty
//   std::string lack(const Machine&) const   what the machine lacks for it, or empty
template <typename T>
concept Described = std::is_same_v<decltype(T::kSyntax), const Syntax>;
template <typename T>
concept HasTier = std::is_same_v<decltype(std::declval<const T&>().tier()), TierNeed>;

namespace syntax_detail {

template <typename Owner, typename Member, Member Owner::* member>
void* locate(void* owner) {
  using Plain = std::conditional_t<std::is_base_of_v<std::string, Member>, std::string, Member>;
  return static_cast<Plain*>(&(static_cast<Owner*>(owner)->*member));
}

template <auto member, typename Owner, typename Member>
constexpr StepField describe(Member Owner::* /*deduced*/, StepField field) {
  using Type = StepField::Type;
  field.locate = locate<Owner, Member, member>;
  field.is_common = std::is_same_v<Owner, Step>;
  if constexpr (std::is_same_v<Member, bool>) {
    field.type = Type::kFlag;
  } else if constexpr (std::is_same_v<Member, Number>) {
    field.type = Type::kOptionalNumber;
  } else if constexpr (std::is_same_v<Member, uint64_t>) {
    field.type = Type::kNumber;
  } else if constexpr (std::is_same_v<Member, std::string>) {
    field.type = Type::kText;
  } else if constexpr (std::is_same_v<Member, EventName>) {
    field.type = Type::kEventName;
  } else if constexpr (std::is_same_v<Member, Attr>) {
    field.type = Type::kAttr;
  } else {
    field.type = Type::kReference;
    field.resource = Member::kResource;
  }
  return field;
}

}  // namespace syntax_detail

namespace op {

template <auto member>
constexpr StepField option(std::string_view name, FieldValues values = {}) {
  return syntax_detail::describe<member>(member, {.name = name, .values = values});
}

template <auto member>
constexpr StepField subject() {
  return syntax_detail::describe<member>(member, {.role = StepField::Role::kSubject});
}

template <auto member>
constexpr StepField definition() {
  return syntax_detail::describe<member>(member, {.role = StepField::Role::kDefinition});
}

template <auto member>
constexpr StepField own_syntax() {
  return syntax_detail::describe<member>(member, {.role = StepField::Role::kOwnSyntax});
}

}  // namespace op
}  // namespace pmucheck
