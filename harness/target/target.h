#pragma once

#include <memory>

#include "machine/machine.h"
#include "target/launch.h"
#include "transcript/transcript.h"

namespace pmucheck {

constexpr Seconds kBootPatience(180);

// Carries programs to an agent and transcripts back. It owns time-outs and restarts: a dead or hung
// kernel is one more transcript, and the next program gets a new one.
class Target {
 public:
  // `patience` is how long a program may take.
  static Result<Target> start(Launcher launcher, Seconds patience);

  const Machine& machine() const { return *machine_; }
  Result<Transcript> run(const protocol::Request& request);
  // Lets the target start on the request that run() will get next, while the caller is busy with
  // another target.
  Status begin(const protocol::Request& request);
  // For when a finding may have spoilt the kernel's state.
  void discard() {
    connection_.reset();
    begun_.clear();
  }

 private:
  Target(Launcher launcher, Seconds patience)
      : launcher_(std::move(launcher)), patience_(patience) {}

  Status connect();

  Launcher launcher_;
  Seconds patience_;
  std::optional<Connection> connection_;
  Bytes begun_;  // The request that is under way, as it was sent.
  std::unique_ptr<Machine> machine_;
};

// The end of a console, indented, for an error message.
std::string quote_console(const std::vector<std::string>& lines);

}  // namespace pmucheck
