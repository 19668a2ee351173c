#pragma once

namespace pmucheck {

// While one exists, the first Ctrl-C only asks for the run to end, so that its results are still
// reported. A second ends the tool at once.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();
};

bool was_interrupted();

}  // namespace pmucheck
