#pragma once

#include <optional>
#include <string>

#include "machine/machine.h"
#include "program/program.h"

namespace pmucheck {

// The safe and system tiers' bounds.
constexpr uint64_t kSafeMappedBytes = 64 << 20;
constexpr uint64_t kSafeLoops = 1 << 24;
constexpr uint64_t kSafeCorePeriod = 10'000;
constexpr uint64_t kSafeCoreFrequency = 4'000;

// Why the program cannot run on this machine, at its tier, if it cannot. The agent asks this of
// every program.
std::optional<std::string> obstacle_to(const Program& program, const Machine& machine);
// The same, for one that may not even be valid.
std::optional<std::string> reason_to_refuse(const Program& program, const Machine& machine);

// Whether what the program records may come from other people's processes.
bool watches_others(const Program& program);

}  // namespace pmucheck
