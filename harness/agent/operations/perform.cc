#include "agent/operations/perform.h"

#include <fcntl.h>
#include <sched.h>

#include "base/text.h"

namespace pmucheck::agent {
namespace {

// Makes the nth allocation of the calling thread fail.
class ArmedFault {
 public:
  ArmedFault(Number nth, const char* control) {
    if (!nth) return;
    control_ = Fd(::open(control, O_RDWR));
    if (!write_all(control_.get(), as_bytes(std::to_string(*nth)))) control_ = Fd();
  }

  // Gives whether the fault was spent.
  bool disarm() {
    if (!control_) return false;
    char first_digit = 0;
    const bool spent = pread(control_.get(), &first_digit, 1, 0) == 1 && first_digit == '0';
    write_all(control_.get(), as_bytes("0"));
    return spent;
  }

 private:
  Fd control_;
};

bool uses_a_mapping(const Step& step) {
  return step.is<op::Rdpmc>() ||
         (std::holds_alternative<op::BufferFamily>(step.operation.family()) &&
          !step.is<op::MapElsewhere>());
}

// The kernel has such calls take turns too: by the process's lock on its mappings, or a device's.
bool share_bookkeeping(const Step& one, const Step& other) {
  const auto is_about_devices = [](const Step& step) {
    return std::holds_alternative<op::DeviceFamily>(step.operation.family());
  };
  return (uses_a_mapping(one) && uses_a_mapping(other) && one.subject() == other.subject()) ||
         (is_about_devices(one) && is_about_devices(other));
}

// Gives what is to be held during the call.
std::unique_lock<std::mutex> join_race(const StepContext& context) {
  Resources& resources = context.resources;
  const Step& step = context.step();
  const Step& other = resources.program.steps[step.race ? context.index + 1 : context.index - 1];
  if (!step.race && other.is<op::Work>() && !step.syntax().works_in_any_process) {
    for (const HeldEvent& event : resources.events) {
      if (event.ring.has_data()) resources.heads_seen[event.name] = event.ring.data_head();
    }
  }
  return share_bookkeeping(step, other) ? std::unique_lock(resources.interleaver.bookkeeping)
                                        : std::unique_lock<std::mutex>();
}

CallResult make_call(const StepContext& context, bool races) {
  const auto held = races ? join_race(context) : std::unique_lock<std::mutex>();
  const CallResult call =
      std::visit([&](const auto& family) { return perform_any(family, context); },
                 context.step().operation.family());
  context.outcome.error = call && *call < 0 ? errno : 0;
  return call;
}

}  // namespace

void perform_step(Resources& resources, size_t index, StepOutcome& outcome) {
  const StepContext context{resources, index, outcome};
  const Step& step = context.step();
  if (step.on) move_to_cpu(*step.on);
  const bool is_for_a_probe = step.runs_probes() && resources.machine.has_models;
  ArmedFault fault(step.fail_nth, is_for_a_probe ? kProbeFaultFile : kFailNthFile);
  const CallResult call = make_call(context, resources.interleaver.enter(index));
  resources.interleaver.leave(index);
  outcome.fault_injected = fault.disarm();
  outcome.ran = call.has_value();
  outcome.result = call.value_or(0);
  outcome.cpu = sched_getcpu();
}

}  // namespace pmucheck::agent
