#pragma once

#include <map>
#include <set>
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
  bool reaches(std::string_view sink) const;
};

struct CoreSightDevice {
  bool is_source = false;
  bool is_sink = false;
  std::vector<std::string> outputs;  // By port.
  std::vector<std::string> helpers;  // Its CTI or CATU.
};

// Whether that sink keeps its trace, and has a device in /dev to read it from.
bool has_memory(std::string_view sink);

struct CoreSightTopology {
  std::map<std::string, CoreSightDevice, std::less<>> devices;
  std::vector<CoreSightSource> sources;  // By CPU.
  std::vector<std::string> oddities;     // Cycles and dangling links, in words.

  static CoreSightTopology discover(const Snapshot& snapshot);
  const CoreSightSource* source_of(unsigned cpu) const;
  bool has_helpers() const;
  // To the first of those sinks, depth first, with both ends. Empty if none is in reach.
  std::vector<std::string> path_from(std::string_view source,
                                     const std::set<std::string, std::less<>>& sinks) const;
};

}  // namespace pmucheck
