#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "abi/attr.h"

namespace pmucheck {

// A file of format/, such as "config1:0-7,32-35".
struct Format {
  unsigned word = 0;  // Which config word.
  uint64_t mask = 0;  // A value's bits fill these, lowest first.

  static std::optional<Format> parse(std::string_view text);
  uint64_t largest() const;
  uint64_t get(Attr attr) const;
  void set(Attr& attr, uint64_t value) const;
};

constexpr std::string_view kSystemKind = "system";

struct Pmu {
  std::string name;
  // The name without an instance number ("arm_spe" for arm_spe_1), or "core" for a CPU's counters.
  std::string kind;
  uint32_t type = 0;
  std::map<std::string, Format> formats;
  std::map<std::string, std::string> events;  // Their terms, as in "event=0x3c,umask=1".
  std::map<std::string, std::string> caps;
  std::map<std::string, uint64_t> sinks;
  std::vector<unsigned> cpus;  // Empty if it serves all.
  uint64_t address_filters = 0;
  std::string backing;  // "hardware", "model" or "software".
  // It is in the core, and counts only what a lab replays to it.
  bool is_replayed = false;
  // It counts for a device, a package or the whole machine, and is known by its sysfs files alone.
  bool is_system = false;
  bool has_no_cpu_online = false;
  bool has_gauges = false;  // An event has a NAME.snapshot file.

  bool is_trace() const;
  // The CPU's counters, or its sampler of instructions.
  bool is_in_core() const { return is_core() || kind == "ibs_op" || kind == "ibs_fetch"; }
  // Whether --pmu means it by that word. System PMUs go by any start of their names.
  bool answers_to(std::string_view word) const {
    return word == name || word == kind || (word == "core" && is_in_core()) ||
           word == driver_kind() || (is_system && !word.empty() && name.starts_with(word));
  }
  // The kind of pmucheck's own driver for it.
  std::string_view driver_kind() const { return is_system ? kSystemKind : std::string_view(kind); }
  bool is_core() const { return kind == "core"; }
  bool serves(unsigned cpu) const;
  // 0 if the PMU has no such format field.
  uint64_t term(const Attr& attr, const std::string& format) const;
  // 0 if absent. Intel PT prints its capabilities in bare hexadecimal, others in decimal.
  uint64_t cap(const std::string& cap_name, int base = 10) const;
  // About how many loops of the workload make 1 KiB of trace on silicon.
  uint64_t loops_per_kib() const;
};

std::vector<std::string> trace_pmu_kinds();
bool names_a_trace_pmu(std::string_view name);
// Whether a PMU, event or field of that name can stand in a program's text.
bool can_be_written(std::string_view name);
// Any that is not known to be something else.
bool is_system_kind(std::string_view kind);
std::string kind_of_pmu(std::string_view name, bool lists_cpus);

// "0-3,8" and the like. Empty if malformed.
std::vector<unsigned> parse_cpu_list(std::string_view text);
std::string format_cpu_list(const std::vector<unsigned>& cpus);

}  // namespace pmucheck
