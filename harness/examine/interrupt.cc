#include "examine/interrupt.h"

#include <csignal>

namespace pmucheck {
namespace {

// A signal handler has nowhere else to write.
volatile std::sig_atomic_t interrupted = 0;

void note_interrupt(int signal) {
  interrupted = 1;
  std::signal(signal, SIG_DFL);
}

}  // namespace

InterruptGuard::InterruptGuard() {
  if (interrupted == 0) std::signal(SIGINT, note_interrupt);
}

InterruptGuard::~InterruptGuard() {
  std::signal(SIGINT, SIG_DFL);
}

bool was_interrupted() {
  return interrupted != 0;
}

}  // namespace pmucheck
