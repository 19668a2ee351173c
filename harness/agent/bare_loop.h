#pragma once

#include <cstdint>

namespace pmucheck::agent {

// Runs the reference program as plain system calls: open a sampling task-clock, map 1+8 pages,
// RESET, ENABLE, DISABLE, read, munmap, close. Gives the nanoseconds taken, or 0 if a call failed.
uint64_t time_bare_loop(uint64_t loops);

}  // namespace pmucheck::agent
