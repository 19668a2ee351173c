#pragma once

#include <span>

#include "properties/prediction.h"
#include "properties/rule.h"
#include "properties/scenario.h"

// What the general rules and generators know about each kind of PMU. They ask a driver what it
// does, and never what it is called.
namespace pmucheck {

class Dice;
class Tracer;

using Terms = std::vector<Term>;

// What the generators may put between an event's slashes.
struct TermMenu {
  // One of these, if there are any. The favourites are those that the rules can say most about.
  std::vector<std::string> events;
  std::vector<std::string> favourite_events;
  std::vector<std::string> rare_events;
  // At most one choice from each row. The choices of different rows go together.
  std::vector<std::vector<Terms>> valid;
  // One more row, which is chosen from most of the time: where the trace is to go.
  std::vector<Terms> targets;
  // Each is a whole configuration with one thing wrong.
  std::vector<Terms> invalid;
  // Events that work only in such a group, its leader first.
  std::vector<std::vector<std::string>> companies;
};

// What one run of the workload adds to a hardware count.
struct Cost {
  // On a model.
  uint64_t per_loop = 0;
  uint64_t besides = 0;  // In user mode.
  uint64_t in_kernel = 0;
  // On silicon, for 4 loops. The most is 0 if there is no bound.
  uint64_t least_for_four = 0;
  uint64_t most_for_four = 0;
};

// The part of a PMU whose events count.
struct Counter {
  Quantity (*quantity)(const EventState&) = nullptr;
  // These two are for hardware. The second says that the count is just what its counter counted.
  std::optional<Cost> (*cost)(const EventState&, const Machine&) = nullptr;
  bool (*is_plain)(const EventState&, const Machine&) = nullptr;
};

// What an event's samples take from a record that the hardware made.
struct Precision {
  uint32_t model = 0;  // A PMUCHECK_MODEL_*.
  bool may_be_next_ip = false;
  bool has_registers = false;
  bool has_address = false;
  bool describes_loads = false;
  bool times_only_misses = false;
};

// The part of a PMU whose events overflow into samples.
struct Sampler {
  // By interrupt and a little late, so that a sample may describe other code than what counted.
  bool skids = false;
  bool raw_data_starts_with_config = false;
  // The data address that every sample of the event has, if there is one.
  std::optional<Operand> (*address)(const EventState&, const Run&) = nullptr;
  std::optional<Precision> (*precision)(const EventState&, const Machine&) = nullptr;
  // By how many counts the driver may put a sample off. A precise one may be half as much early.
  uint64_t (*lateness)(const EventState&) = nullptr;
};

// The part of a PMU that adds branch stacks to samples.
struct BranchRecorder {
  void (*vet_open)(const EventState&, Prediction&) = nullptr;
  // Whether a stack holds only what came after the last sample.
  bool (*restarts_at_each_sample)(const Machine&) = nullptr;
};

// What an event needs before it can run.
enum class Scheduling {
  kNeverWaits,
  kReservedSlot,   // One of a few, taken at open.
  kSharedCounter,  // One of a few, for which groups take turns.
  kDeviceCounter,  // The same, but of a device, which counts whatever runs where.
  kExclusive,      // The whole PMU, for its task or CPU.
};

struct Driver {
  std::string_view kind;
  Scheduling scheduling = Scheduling::kNeverWaits;
  Tri overflows_in_nmi = Tri::kMaybe;  // If so, it refuses the clocks that are unsafe there.
  bool can_modify = false;             // By MODIFY_ATTRIBUTES.
  bool filters_by_expression = false;  // Rather than by address.
  bool closes_slowly = false;

  // Each is null if the PMU lacks it.
  const Counter* counter = nullptr;
  const Sampler* sampler = nullptr;
  const BranchRecorder* branch_recorder = nullptr;
  const Tracer* tracer = nullptr;

  void (*vet_open)(const EventState&, const State&, Prediction&) = nullptr;
  TermMenu (*menu)(const Pmu&, const Machine&) = nullptr;
  // How often it is a generated program's subject, and how often another subject's companion.
  unsigned subject_weight = 3;
  unsigned companion_weight = 2;

  // The rest is optional.
  bool (*is_usable)(const Pmu&, const Machine&) = nullptr;
  // Adds to a generated open what only this PMU has.
  void (*embellish)(op::Open&, const Pmu&, const Machine&, Dice&) = nullptr;
  // Takes out of a generated attr what other PMUs accept, and this one refuses.
  void (*fit)(Attr&) = nullptr;
  std::span<const Rule> rules;
  void (*add_scenarios)(const Pmu&, Scenarios&) = nullptr;
};

std::span<const Driver* const> drivers();
const Driver* find_driver(std::string_view kind);
const Driver* find_driver(const Pmu& pmu);
// Null unless that kind of PMU traces.
const Tracer* find_tracer(std::string_view kind);

}  // namespace pmucheck
