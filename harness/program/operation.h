#pragma once

#include "program/operations/activity.h"
#include "program/operations/actors.h"
#include "program/operations/attributes.h"
#include "program/operations/bpf.h"
#include "program/operations/buffers.h"
#include "program/operations/cgroups.h"
#include "program/operations/controls.h"
#include "program/operations/counters.h"
#include "program/operations/devices.h"
#include "program/operations/events.h"
#include "program/operations/settings.h"
#include "program/operations/wakeups.h"

namespace pmucheck {

// Each family is a variant of its operations. The agent, properties/operations and the export have
// a file for each, which visits that variant and so does not compile while it lacks one of them.
using Families =
    std::variant<op::EventFamily, op::BufferFamily, op::ControlFamily, op::WakeupFamily,
                 op::ActivityFamily, op::ActorFamily, op::SettingFamily, op::DeviceFamily,
                 op::CounterFamily, op::AttributeFamily, op::BpfFamily, op::CgroupFamily>;

namespace operation_detail {

template <typename T, typename... Members>
constexpr bool has_member(const std::variant<Members...>* /*family*/) {
  return (std::is_same_v<T, Members> || ...);
}

template <typename T, typename... Each>
constexpr size_t family_of(const std::variant<Each...>* /*families*/) {
  constexpr bool kHas[] = {has_member<T>(static_cast<Each*>(nullptr))...};
  size_t index = 0;
  while (index < sizeof...(Each) && !kHas[index]) ++index;
  return index;
}

}  // namespace operation_detail

// One of the structs in program/operations.
class Operation {
 public:
  Operation() : Operation(op::Work{}) {}
  template <Described T>
  Operation(T operation)
      : family_(std::in_place_index<kFamilyOf<T>>, std::in_place_type<T>, std::move(operation)) {}
  // With every member at its default.
  explicit Operation(const Syntax& syntax);

  // Out of line, since they are slow to compile.
  Operation(const Operation&);
  Operation(Operation&&) noexcept;
  Operation& operator=(const Operation&);
  Operation& operator=(Operation&&) noexcept;
  ~Operation();
  bool operator==(const Operation& other) const;

  // Its address tells one kind of operation from another.
  const Syntax& syntax() const { return *all_operations()[index()]; }
  // In all_operations(). It differs between builds.
  size_t index() const;
  const Families& family() const { return family_; }
  // The struct itself, as StepField takes it.
  void* data();
  const void* data() const { return const_cast<Operation*>(this)->data(); }

  template <Described T>
  T* as() {
    return std::get_if<T>(std::get_if<kFamilyOf<T>>(&family_));
  }
  template <Described T>
  const T* as() const {
    return const_cast<Operation*>(this)->as<T>();
  }

  TierNeed tier() const;
  // Each is empty if all is well; see syntax.h.
  std::string_view objection() const;
  std::string lack(const Machine& machine) const;

  static std::span<const Syntax* const> all_operations();

 private:
  template <typename T>
  static constexpr size_t kFamilyOf =
      operation_detail::family_of<T>(static_cast<Families*>(nullptr));

  Families family_;
};

}  // namespace pmucheck
