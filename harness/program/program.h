#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abi/attr.h"
#include "base/fields.h"

namespace pmucheck {

enum class Op {
  kOpen,
  kMap,
  kMapAux,
  kUnmap,
  kUnmapAux,
  kClose,
  kEnable,
  kDisable,
  kReset,
  kRefresh,
  kPeriod,
  kSetOutput,
  kSetFilter,
  kPauseOutput,
  kUnknownIoctl,
  kWork,
  kSleep,
  kDrain,
  kDrainData,
  kRead,
  kPoll,
  kSpawn,
  kExit,
  kExec,
  kTouch,
  kRename,
  kEnableAll,
  kDisableAll,
  kModify,
  kBadArgument,
  kReshape,
  kPoke,
  kNotify,
  kWatch,
  kWait,
  kCrowd,
  kOffline,
  kOnline,
  kSet,
};

// The bits of Step::how, for `ioctl modify`, `ioctl bad-argument` and `reshape`.
enum Change {
  kChangeDisabled = 1,
  kChangeAccess = 2,
  kChangeAddress = 4,
  kChangePeriod = 8,
  kChangeType = 16,
  kChangeSignalData = 32
};
enum BadArgument {
  kBadPeriod = 1,
  kBadId = 2,
  kBadFilter = 4,
  kBadModify = 8,
  kBadSetBpf = 16,
  kBadQueryBpf = 32
};
enum Reshape { kMoveAll = 1, kUnmapPart = 2, kProtectPart = 4, kMovePart = 8, kGrow = 16 };

// One item between an event's slashes: a format field, a named event or a @sink.
struct Term {
  std::string name;
  std::optional<uint64_t> value;

  bool operator==(const Term&) const = default;
  PMUCHECK_FIELDS(name, value)
};

// A generic event such as task-clock has no PMU, and its name as the only term.
struct EventName {
  std::string pmu;
  std::vector<Term> terms;

  bool operator==(const EventName&) const = default;
  PMUCHECK_FIELDS(pmu, terms)
};

using Number = std::optional<uint64_t>;

// program/syntax.cc says which operations take which members; docs/programs.md what they mean.
struct Step {
  Op op = Op::kWork;
  std::string name;  // Of the event or actor that the step makes or acts on.

  EventName event;
  Attr attr;
  std::string group;
  std::string target;
  Number cpu;
  Number flags;
  Number attr_size;
  bool attr_tail = false;

  Number pages;
  Number offset;
  Number claimed_pages;
  Number claimed_offset;
  bool readonly = false;
  bool is_private = false;
  bool aux = false;
  bool code = false;
  Number how;

  bool whole_group = false;
  Number value;
  std::string to;
  std::string filter;

  Number function;
  Number loops;
  Number bytes;
  Number effects;
  bool needs_model = false;

  bool process = false;
  bool busy = false;
  Number uid;
  bool cgroup = false;

  Number paranoid;
  Number memlock;

  std::string by;
  Number on;
  Number fail_nth;
  bool race = false;
  bool retry = false;

  bool operator==(const Step&) const = default;
  PMUCHECK_FIELDS(op, name, event, attr, group, target, cpu, flags, attr_size, attr_tail, pages,
                  offset, claimed_pages, claimed_offset, readonly, is_private, whole_group, value,
                  to, filter, function, loops, bytes, effects, needs_model, process, busy, uid, by,
                  on, fail_nth, race, aux, code, how, cgroup, paranoid, memlock, retry)
};

struct Program {
  std::vector<Step> steps;

  bool operator==(const Program&) const = default;
  PMUCHECK_FIELDS(steps)

  // The open or spawn that defines `name`, if any.
  const Step* definition_of(std::string_view name) const;
  bool has(Op op) const;
};

constexpr size_t kMostSteps = 1000;
constexpr size_t kMostEvents = 64;
constexpr size_t kMostActors = 16;
constexpr uint64_t kDefaultLoops = 1000;
constexpr uint64_t kMostCopies = 900;  // For `crowd`.

// Values of `target` and `group` that name no actor or event.
constexpr std::string_view kEveryTask = "all";
constexpr std::string_view kMissingTask = "missing";
constexpr std::string_view kCgroup = "cgroup";
constexpr std::string_view kNotAnEvent = "not-perf";
// The name of a PMU whose type nobody owns.
constexpr std::string_view kUnownedPmu = "unowned";

}  // namespace pmucheck
