#pragma once

#include <memory>

#include "base/result.h"
#include "lab/lab.h"
#include "machine/machine.h"
#include "transcript/protocol.h"
#include "transcript/transcript.h"

namespace pmucheck {

// Somewhere that programs run. A dead or hung kernel is one more transcript, and the next program
// gets a new kernel.
class Target {
 public:
  virtual ~Target() = default;

  virtual const Machine& machine() const = 0;

  // How many requests may be under way at once.
  virtual size_t window() const = 0;
  virtual size_t under_way() const = 0;
  // It leaves with the next flush() or receive().
  virtual Status send(protocol::Request request) = 0;
  virtual void flush() {}
  // The answer to the oldest request. If the target is lost, so are the later ones. Nothing if a
  // later one, or something outside, ended it before this answer was through.
  virtual std::optional<Transcript> receive() = 0;

  // Drops what is under way. The next request gets a new agent and, in a guest, a new kernel.
  virtual void discard() = 0;
  // From now on, has the next guest booted before it is needed, where two can be up at once.
  virtual Status keep_a_spare() { return {}; }

  std::optional<lab::Lab> lab;  // If it is one.

  // The answers to any requests under way are dropped.
  Result<Transcript> run(const protocol::Request& request) {
    while (under_way() != 0) receive();
    for (;;) {
      TRY(send(request));
      if (std::optional<Transcript> answer = receive()) return std::move(*answer);
    }
  }
};

}  // namespace pmucheck
