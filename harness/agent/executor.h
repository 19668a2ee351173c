#pragma once

#include <unistd.h>

#include <functional>

#include "agent/accounting.h"
#include "agent/coverage.h"
#include "agent/kernel_log.h"
#include "agent/resources.h"
#include "transcript/protocol.h"

namespace pmucheck::agent {

// Runs programs and writes down what it sees. It judges nothing.
class Executor {
 public:
  using StepSink = std::function<void(const StepResult&)>;

  Executor(const Machine& machine, KernelLog& log);

  // A thorough run gives its steps to `sink`, and leaves them out of the transcript.
  Transcript run(const protocol::Request& request, const StepSink& sink);

 private:
  void notice_charge(Transcript& transcript);
  void watch_memory(const Program& program, Transcript& transcript);
  void run_steps(const Program& program, const std::function<void(StepResult)>& report);
  StepResult perform_here(size_t index, Resources& resources) const;
  StepResult run_alone(size_t index, Resources& resources);
  std::array<StepResult, 2> run_race(size_t index, Resources& resources);
  void observe_outputs(size_t index, Resources& resources, StepResult& result);
  void observe_own(size_t index, Resources& resources, StepResult& result);
  void observe_holdings(const Step& step, const Resources& resources, StepResult& result) const;
  std::optional<uint64_t> pinned_pages() const;
  Holdings all_holdings(const Program& program, bool thorough) const;
  std::vector<ClaimProbe> probe_claims(const Program& program) const;

  const Machine& machine_;
  KernelLog& log_;
  uint32_t tid_ = gettid();
  Models models_;
  Devices devices_{machine_};
  Coverage coverage_{models_};
  Interleaver interleaver_{machine_, models_};
  PointListing points_;
  Accounting accounting_;  // Last, since it notes which descriptors are the agent's own.
  std::optional<uint64_t> pinned_at_rest_;  // As the last program left it.
  std::optional<uint64_t> charge_at_rest_ = models_.charged_pages();
  bool may_be_tracing_ = false;   // On hardware.
  bool may_have_strayed_ = true;  // From the first CPU.
};

}  // namespace pmucheck::agent
