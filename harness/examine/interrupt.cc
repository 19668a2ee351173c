#include "examine/interrupt.h"

#include <chrono>
#include <csignal>

namespace pmucheck {
namespace {

// A signal handler has nowhere else to write.
volatile std::sig_atomic_t interrupted = 0;
std::chrono::steady_clock::time_point first_interrupt;

// A second one ends the process, unless it is an echo: `timeout` signals its child and its group.
void note_interrupt(int signal) {
  constexpr std::chrono::milliseconds kEcho(250);
  const auto now = std::chrono::steady_clock::now();
  if (interrupted == 0) first_interrupt = now;
  interrupted = 1;
  if (now - first_interrupt < kEcho) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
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
