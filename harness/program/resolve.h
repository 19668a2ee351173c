#pragma once

#include "base/result.h"
#include "machine/machine.h"
#include "program/program.h"

// Turns a program's names into one machine's numbers.
namespace pmucheck {

// Of an unowned event's terms, only `config` has a meaning.
uint64_t unowned_config(const op::Open& open);

// The name that a `rename` at this index gives its thread.
inline std::string renamed_at(size_t step) {
  return "pmucheck-" + std::to_string(step);
}

// The term that perf's modifier P stands for.
constexpr std::string_view kMostPrecise = "most-precise";

// What an event watches, where only the agent can put that into numbers.
struct Aim {
  const ProbeSite* site = nullptr;
  bool through_overlay = false;
  std::string tracepoint;  // As in "sched:sched_waking".
  uint64_t byte = 0;       // Of the workload's word, at which a data breakpoint starts.

  bool operator==(const Aim&) const = default;
};

struct ResolvedEvent {
  const Pmu* pmu = nullptr;  // Null for the unowned type.
  Attr attr;
  Aim aim;
};

// The error says what this machine lacks.
Result<ResolvedEvent> resolve_event(const op::Open& open, const Machine& machine);

std::span<const ProbeSite> probe_sites();
// With no machine at hand. `kind` is that of the event's PMU.
Aim aim_of(const EventName& event, std::string_view kind);
// Whether a term goes into the aim, and not into the attr.
bool is_part_of_aim(const Term& term, std::string_view kind);

bool is_generic_event(std::string_view name);
std::string_view kind_of_generic_event(std::string_view name);
// A PMU whose type differs between machines goes by that number.
EventName name_for_numbers(uint64_t type, uint64_t config);
// As in "sched:sched_switch".
EventName name_for_tracepoint(const std::string& tracepoint);
// For a core PMU's terms raw=, legacy-hardware= and legacy-cache=, whose value is the config.
std::optional<uint32_t> type_set_by(const Term& term);
// The names that need no sysfs entry: "task-clock" for software, "write-data" for breakpoint.
std::vector<std::string> built_in_events(std::string_view kind);

}  // namespace pmucheck
