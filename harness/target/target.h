#pragma once

#include <deque>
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
  // The answers to any requests under way are dropped.
  Result<Transcript> run(const protocol::Request& request);

  // How many requests may be under way at once.
  size_t window() const { return window_; }
  size_t under_way() const { return under_way_.size(); }
  // It leaves with the next flush() or receive().
  Status send(protocol::Request request);
  void flush();
  // The answer to the oldest request. If the target is lost, so are the later ones. Nothing if a
  // later one ended it before this answer was through.
  std::optional<Transcript> receive();

  // From now on, has the next lab guest booted before it is needed. No effect on other targets.
  Status keep_a_spare();

  // For when a finding may have spoilt the kernel's state.
  void discard() {
    connection_.reset();
    under_way_.clear();
  }

 private:
  Target(Launcher launcher, Seconds patience)
      : launcher_(std::move(launcher)), patience_(patience) {}

  Status connect();
  Status adopt(Connection connection);

  Launcher launcher_;
  Seconds patience_;
  std::optional<Connection> connection_;
  std::optional<Connection> spare_;
  std::deque<protocol::Request> under_way_;
  size_t window_ = 1;
  std::unique_ptr<Machine> machine_;
};

// The end of a console, indented, for an error message.
std::string quote_console(const std::vector<std::string>& lines);

}  // namespace pmucheck
