#pragma once

#include "base/fd.h"
#include "base/mapping.h"
#include "transcript/protocol.h"
#include "transcript/transcript.h"

namespace pmucheck::agent {

// Records the kernel code that the calling thread runs. Without KCOV it records nothing.
class Kcov {
 public:
  Kcov();

  void start(protocol::Feedback feedback);
  void stop(Extras& extras);

 private:
  Fd device_;
  Mapping buffer_;
  protocol::Feedback recording_ = protocol::Feedback::kNone;
};

}  // namespace pmucheck::agent
