#pragma once

#include <array>

#include "properties/operations/dice.h"
#include "properties/state/state.h"
#include "transcript/transcript.h"

// Coverage of another kind than lines: which things were true of an event when an operation met it.
namespace pmucheck {

// A part of an attr or a target.
enum class Trait {
  kSampling,
  kFrequency,
  kPinned,
  kExclusive,
  kInherit,
  kInheritStat,
  kInheritThread,
  kEnableOnExec,
  kRemoveOnExec,
  kSigtrap,
  kGroupRead,
  kSampleRead,
  kLostCount,
  kCallchain,
  kRawData,
  kTaskRecords,
  kMmapRecords,
  kSwitchRecords,
  kBackward,
  kWatermark,
  kOwnClock,
  kSeesKernel,
  kOnOneCpu,
  kCpuWide,
  kInCgroup,
  kCount
};

// How an event stands to others.
enum class Tie {
  kAlone,
  kLeader,
  kSibling,
  kRedirected,
  kSharesItsRing,
  kHasCopy,
  kOpenedByOther,
  kCount
};

// Where it is in its life.
enum class Life {
  kOn,
  kOff,
  kTaskExited,
  kTaskExeced,
  kCopyEnded,
  kLeftItsGroup,
  kLostAMember,
  kOpenerExited,
  kUnmapped,
  kOnlyMapped,
  kMayHaveStopped,
  kStranded,
  kPaused,
  kSteeredByBpf,
  kLimitsChanged,
  kCount
};

bool has_trait(const EventState& event, Trait trait);

struct Combination {
  Trait trait = Trait::kSampling;
  bool is_a_relatives = false;  // The trait is that of another member, and not the event's own.
  Tie tie = Tie::kAlone;
  Life life = Life::kOn;

  static Combination some(Dice& dice);
};

// The combinations, and the places of heads and tails, that have been met.
class Combinations {
 public:
  // In percent.
  struct Shares {
    // An operation and one fact, of those that have each come up.
    double pairs = 0;
    // An operation and two facts, of those whose pairs have all been met.
    double triples = 0;
    double geometries = 0;  // Of those that a buffer can have.
  };

  Combinations();

  // Each gives how much was new. The state is that before the step.
  unsigned note(const Step& step, const State& state);
  unsigned note(const RingView& view, const EventState& owner, const State& state);
  unsigned note(const Machine& machine, const Program& program, const Transcript& transcript);
  void add(const Combinations& other);

  // One that few operations have met so far.
  Combination wish(Dice& dice) const;
  Shares shares() const;

  PMUCHECK_FIELDS(met_, geometries_)

 private:
  // By operation, tie and life, of which the last stands for any. Each is a mask of traits: the
  // event's own, then its relatives', then one for any.
  std::vector<uint64_t> met_;
  std::array<uint64_t, 2> geometries_{};  // For data rings and for AUX areas.
};

}  // namespace pmucheck
