#pragma once

#include <sys/ioctl.h>

#include "abi/model_abi.h"
#include "base/fd.h"
#include "base/mapping.h"
#include "transcript/protocol.h"
#include "transcript/transcript.h"

namespace pmucheck::agent {

// The line to a lab's device models. Without them, or when they run free, it has nothing to say.
class Models {
 public:
  Models();

  bool take_requests() const { return static_cast<bool>(log_); }
  // As ioctl() returns.
  int request(const pmucheck_run& run) const;

  // VmPin, without the cost of all else that /proc prints beside it.
  std::optional<uint64_t> pinned_pages() const { return ask(PMUCHECK_IOC_PINNED); }
  // The user's hidden charge, without the cost of Accounting::user_charge().
  std::optional<uint64_t> charged_pages() const { return ask(PMUCHECK_IOC_CHARGED); }

  // Since the last call, in any task or interrupt. Null where the kernel does not tell.
  std::optional<std::vector<uint32_t>> new_arcs() const { return ask_for_arcs(PMUCHECK_IOC_ARCS); }
  // Has the models report whatever is still programmed.
  void announce_rest() const;

  // To a PMUCHECK_CALLS_*. A change takes a good part of a second.
  void set_kcov_calls(unsigned long form) const { control(PMUCHECK_IOC_KCOV_CALLS, form); }
  // As ioctl() returns.
  template <typename Argument = int>
  int control(unsigned long command, Argument argument = 0) const {
    return device_ ? ioctl(device_.get(), command, argument) : -1;
  }

  // Call before each program, and the next one after it.
  void set_probes(const protocol::Probes& probes, uint32_t chance, bool is_empty);
  void read_probes(Extras& extras);

  // Writes to registers are kept apart, for read_probes(), as those of `step`.
  std::vector<ModelFact> new_facts(uint32_t step);
  // Call only while nothing is being traced. Gives whether facts were lost since the last call.
  bool restart_log();

 private:
  std::optional<uint64_t> ask(unsigned long question) const;
  std::optional<std::vector<uint32_t>> ask_for_arcs(unsigned long question) const;

  std::vector<uint64_t> peek() const;

  Fd device_;
  Mapping log_;
  size_t next_ = sizeof(pmucheck_log);
  protocol::Probes probes_;
  bool is_watching_ = false;
  std::vector<uint64_t> statics_before_;
  std::vector<RegisterWrite> register_writes_;
};

}  // namespace pmucheck::agent
