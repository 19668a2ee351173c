#pragma once

#include "agent/resources.h"

// Carrying out steps. Each family's file has a perform() for each of its operations.
namespace pmucheck::agent {

// On the calling thread, whatever the step's actor.
void perform_step(Resources& resources, size_t index, StepOutcome& outcome);

// As a system call returns, with errno. Nothing if what the step needs is not there.
using CallResult = std::optional<int64_t>;

struct StepContext {
  Resources& resources;
  size_t index;
  StepOutcome& outcome;

  const Step& step() const { return resources.program.steps[index]; }
  uint64_t page_size() const { return resources.machine.page_size; }

  // Gives call(event), if the event's descriptor is open.
  template <typename Call>
  CallResult if_open(const EventRef& name, Call call) const {
    HeldEvent& event = resources.event(name);
    return event.fd ? CallResult(call(event)) : std::nullopt;
  }
};

CallResult perform_any(const op::EventFamily& family, const StepContext& context);
CallResult perform_any(const op::AttributeFamily& family, const StepContext& context);
CallResult perform_any(const op::BufferFamily& family, const StepContext& context);
CallResult perform_any(const op::ControlFamily& family, const StepContext& context);
CallResult perform_any(const op::WakeupFamily& family, const StepContext& context);
CallResult perform_any(const op::ActivityFamily& family, const StepContext& context);
CallResult perform_any(const op::ActorFamily& family, const StepContext& context);
CallResult perform_any(const op::SettingFamily& family, const StepContext& context);
CallResult perform_any(const op::DeviceFamily& family, const StepContext& context);
CallResult perform_any(const op::CounterFamily& family, const StepContext& context);
CallResult perform_any(const op::BpfFamily& family, const StepContext& context);
CallResult perform_any(const op::CgroupFamily& family, const StepContext& context);

}  // namespace pmucheck::agent
