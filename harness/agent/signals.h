#pragma once

#include <vector>

#include "base/fd.h"
#include "transcript/transcript.h"

// How the agent hears of wakeups without ever blocking or running a handler, which an event could
// count and signal again.
namespace pmucheck::agent {

// Blocks SIGIO and SIGTRAP, for this thread and all that it starts.
void hold_signals();
std::vector<Signal> take_signals();
// O_ASYNC, aimed at the agent's own thread. As fcntl() returns.
int send_sigio_here(int event);

// An edge-triggered epoll instance hears only of a wakeup, as a sleeping poll() would.
Fd watch_for_wakeups(int event);
// The events, or 0 if nobody was woken.
uint32_t take_wakeup(const Fd& watcher);

// Moves a descriptor above those that are counted as a program's.
Fd out_of_the_way(int descriptor);

}  // namespace pmucheck::agent
