#include "agent/signals.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include <csignal>

#include "program/constants.h"

namespace pmucheck::agent {
namespace {

sigset_t held_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGIO);
  sigaddset(&signals, SIGTRAP);
  return signals;
}

}  // namespace

void hold_signals() {
  const sigset_t signals = held_signals();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
}

std::vector<Signal> take_signals() {
  const sigset_t held = held_signals();
  std::vector<Signal> signals;
  // Each is taken once, since this very call can raise it again.
  for (sigset_t left = held; signals.size() < 2;) {
    siginfo_t details{};
    constexpr timespec kNoWait{};
    if (sigtimedwait(&left, &details, &kNoWait) < 0) break;
    sigdelset(&left, details.si_signo);
    Signal& signal = signals.emplace_back(Signal{details.si_signo, details.si_code});
    // libc has no name for si_perf_data, which follows the address.
    if (signal.number == SIGTRAP)
      std::memcpy(&signal.data, static_cast<const void*>(&details.si_addr + 1), sizeof signal.data);
  }
  return signals;
}

int send_sigio_here(int event) {
  const f_owner_ex owner{F_OWNER_TID, getpid()};
  // With a signal named, the kernel fills in si_code.
  if (fcntl(event, F_SETOWN_EX, &owner) != 0 || fcntl(event, F_SETSIG, SIGIO) != 0) return -1;
  return fcntl(event, F_SETFL, O_ASYNC);
}

Fd watch_for_wakeups(int event) {
  Fd watcher = out_of_the_way(epoll_create1(0));
  epoll_event interest{.events = kPolledEvents | EPOLLET};
  return epoll_ctl(watcher.get(), EPOLL_CTL_ADD, event, &interest) == 0 ? std::move(watcher) : Fd();
}

uint32_t take_wakeup(const Fd& watcher) {
  epoll_event ready{};
  return epoll_wait(watcher.get(), &ready, 1, 0) == 1 ? ready.events : 0;
}

Fd out_of_the_way(int descriptor) {
  constexpr int kAboveAllEvents = 128;
  return Fd(fcntl(Fd(descriptor).get(), F_DUPFD, kAboveAllEvents));
}

}  // namespace pmucheck::agent
