#pragma once

#include <fmt/core.h>

#include "export/c_text.h"

// Steps as C, in the terms of c_runtime.c.in. Each family's file has a c_call() for each of its
// operations.
namespace pmucheck {

struct CCall {
  std::string expression;  // Returns as a system call does.
  std::string condition;   // Under which the step is possible. Empty for always.
  CLines preparation;      // Just before it.
  // Equal ones of different steps are written once.
  std::string definitions;  // At file scope.
  CLines setup;             // Before the first step. It may end the test with a skip.

  void also_if(const std::string& more) { condition += (condition.empty() ? "" : " && ") + more; }
};

struct CStepContext {
  const Program& program;
  size_t index;

  const Step& step() const { return program.steps[index]; }
  std::string name(const std::string& resource) const { return c_name(program, resource); }
  bool is_defined(const std::string& resource) const {
    return !resource.empty() && program.definition_of(resource) != nullptr;
  }

  // A call on an open event. In `pattern`, {0} is the event's variable, and `values` follow.
  template <typename... Values>
  CCall if_open(const EventRef& event, std::string_view pattern, const Values&... values) const {
    return {fmt::format(fmt::runtime(pattern), name(event), values...), name(event) + ".fd >= 0"};
  }
  // For `group` and `to`.
  std::string descriptor(const EventRef& event) const;
  // Also notes that `source` now writes to the ring of `to`.
  CCall redirecting(CCall call, const EventRef& source, const EventRef& to) const;
};

CCall c_call_for(const Program& program, size_t index);

CCall c_call_any(const op::EventFamily& family, const CStepContext& context);
CCall c_call_any(const op::AttributeFamily& family, const CStepContext& context);
CCall c_call_any(const op::BufferFamily& family, const CStepContext& context);
CCall c_call_any(const op::ControlFamily& family, const CStepContext& context);
CCall c_call_any(const op::WakeupFamily& family, const CStepContext& context);
CCall c_call_any(const op::ActivityFamily& family, const CStepContext& context);
CCall c_call_any(const op::ActorFamily& family, const CStepContext& context);
CCall c_call_any(const op::SettingFamily& family, const CStepContext& context);
CCall c_call_any(const op::DeviceFamily& family, const CStepContext& context);
CCall c_call_any(const op::CounterFamily& family, const CStepContext& context);
CCall c_call_any(const op::BpfFamily& family, const CStepContext& context);
CCall c_call_any(const op::CgroupFamily& family, const CStepContext& context);

// The workload as the CPU runs it.
std::string c_work(const op::Work& work, const Program& program);
uint64_t loops_anywhere(const op::Work& work, const Program& program);

}  // namespace pmucheck
