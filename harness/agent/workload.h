#pragma once

#include <cstdint>
#include <span>

namespace pmucheck::agent {

// The code whose control flow is known; abi/model_abi.h describes it.
std::span<const uint8_t> workload_code();
uint64_t workload_entry(unsigned function);

// The word that programs have the workload load and store, and that data breakpoints watch. The
// word after it is never used.
uint64_t* workload_data();
// `loops` is at least 1. Each loads `*data` once and stores it once.
void run_workload(unsigned function, uint64_t loops, uint64_t* data);

}  // namespace pmucheck::agent
