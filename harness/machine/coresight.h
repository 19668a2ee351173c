#pragma once

#include <map>
#include <string>
#include <vector>

#include "machine/snapshot.h"

namespace pmucheck {

struct CoreSightSource {
  std::string name;
  unsigned cpu = 0;
  std::map<std::string, uint64_t> id_registers;
  std::vector<std::string> sinks;  // Those that its connections reach, depth first.
  std::string own_sink;            // Its CPU's TRBE, if that is known.

  std::vector<std::string> all_sinks() const;
};

struct CoreSightTopology {
  std::vector<CoreSightSource> sources;  // By CPU.
  std::vector<std::string> oddities;     // Cycles and dangling links, in words.

  static CoreSightTopology discover(const Snapshot& snapshot);
  const CoreSightSource* source_of(unsigned cpu) const;
};

}  // namespace pmucheck
