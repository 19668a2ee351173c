#pragma once

#include <algorithm>
#include <functional>

#include "program/workload.h"
#include "properties/prediction.h"
#include "properties/state/history.h"
#include "properties/state/listing.h"
#include "transcript/violation.h"

namespace pmucheck {

// One step, with the state around it and what it should have come to.
struct Moment {
  int index = 0;
  const Step* step = nullptr;
  const StepResult* result = nullptr;
  const State* before = nullptr;
  const State* after = nullptr;
  int event = kNone;  // The one that it made or acted on.
  Prediction prediction;

  // Laps of the kernel's own loop that the counters were shown during it, to make one overflow.
  uint64_t injected_loops() const {
    return result->interleaving ? result->interleaving->kernel_loops : 0;
  }

  template <typename... Any>
  bool did() const {
    return step->is<Any...>() && result->succeeded();
  }
};

// A successful read() of an event's own count.
struct Reading {
  int step = 0;
  uint64_t value = 0;
  Counts counts;  // In a group read, the times are the leader's.
};

// One run of the workload.
struct WorkDone {
  int step = 0;
  std::string actor;
  unsigned function = 0;
  unsigned cpu = 0;
  uint64_t loops = 0;  // 0 if a model was asked for an amount of trace instead.
  uint64_t requested_bytes = 0;
  bool was_executed = false;  // Rather than only told to a model.
  bool is_long = false;       // Counters see each loop as many.
};

// The fewest loops or samples that `work` leaves in the trace of an event that surely traced it.
uint64_t least_visible(const EventState& event, const WorkDone& work);

// A program and its transcript, arranged for the rules. Nothing in the transcript is trusted.
class Run {
 public:
  // Decoding trace is most of the cost.
  enum class Traces { kDecoded, kLeftAlone };

  Run(const Machine& machine, const Program& program, const Transcript& transcript,
      Traces traces = Traces::kDecoded);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  const Machine& machine;
  const Program& program;
  const Transcript& transcript;
  // These stop where what follows cannot be known, as at a race that has not been put in order.
  std::vector<Moment> moments;
  // Of an Ordering: the earlier step of each race that it has put in order.
  std::vector<int> races;
  std::string_view why_cut_short;  // Empty if they do not stop early.
  std::vector<RingHistory> rings;
  std::vector<AreaHistory> areas;
  std::vector<std::vector<Reading>> readings;  // By event.
  std::vector<WorkDone> works;
  std::vector<TraceListing> listings;

  const State& final_state() const { return states_[moments.size()]; }
  // As it was at the end.
  const EventState& event(int index) const { return final_state().events[index]; }
  int event_count() const { return static_cast<int>(final_state().events.size()); }
  const EventState& owner_of(const AreaHistory& area) const { return event(area.owner); }
  const Tracer& tracer_of(const AreaHistory& area) const { return *owner_of(area).tracer(); }
  std::span<const Moment> between(int first_step, int last_step) const;
  bool is_raced(int step) const {
    return std::ranges::count(races, step) + std::ranges::count(races, step - 1) != 0;
  }
  Operand id_of(int event) const;
  uint32_t tid_of(const std::string& actor) const;
  std::optional<unsigned> function_at(uint64_t address) const;

  uint32_t pid_of(const std::string& actor) const {
    return tid_of(final_state().process_of(actor));
  }
  // At any time.
  Tri follows(int event, const std::string& actor) const;
  // Whether it was counting while a step ran.
  Tri watched(int event, const Moment& moment) const;
  // Whether only the agent's own thread writes to the ring, so that nothing is ever half done.
  bool is_written_here(const RingHistory& ring) const;
  // The event whose layout a record has, or kNone if that cannot be told.
  int writer_of(const RingHistory& ring, const RawRecord& record) const;
  // Whether it was counting or tracing that work, leaving aside its own buffer and filter.
  // Whether a sibling starts at all when it is switched on after its leader is one rule's question,
  // so that a failure there is not reported by every other. So is whether a counter that ran alone
  // runs again on a shared machine.
  enum class Trust { kNothing, kLateStart, kControl };
  Tri watched(int event, const WorkDone& work, Trust trust = Trust::kNothing) const;
  // Whether its trace must show that work, unless a loss is reported.
  Tri traced(int event, const WorkDone& work) const;
  // Whether a buffer of its own may have filled by then, which can switch it off now or later.
  bool may_have_stalled(int event, int step) const;
  // Whether it was surely off from the end of one step to the end of another.
  bool stayed_off(int event, int from_step, int to_step) const;
  // Whether a step acted on it, directly or through its group.
  bool reaches(const Moment& moment, int event) const;
  template <typename T>
  bool touches(const Moment& moment, int event) const {
    return moment.did<T>() && reaches(moment, event);
  }
  bool was_reset(int event, int from_step, int to_step) const;
  // Whether something that it may watch runs the workload between steps.
  bool follows_busy_actor(int event, std::optional<unsigned> function = std::nullopt) const;

  // Whether another event that passes `test` was alive at some moment of this one's life.
  template <typename Test>
  bool has_company(int index, Test test) const {
    return std::ranges::any_of(final_state().events, [&](const EventState& other) {
      return &other != &event(index) && other.overlaps(event(index)) && std::invoke(test, other);
    });
  }
  bool is_alone(int index) const {
    return !has_company(index, [](const EventState&) { return true; });
  }
  // Whether it ever shared its kind of PMU.
  bool has_peer(int event) const;

  // Calls use(event, earlier, later) for each reading but an event's first.
  template <typename Use>
  void for_each_pair_of_readings(Use use) const {
    for (int index = 0; index < event_count(); ++index) {
      for (size_t later = 1; later < readings[index].size(); ++later)
        use(index, readings[index][later - 1], readings[index][later]);
    }
  }

 private:
  void add_moment(int index);
  void add_looks(const Moment& moment);
  void add_reading(const Moment& moment);
  void add_work(const Moment& moment);
  bool has_control(int event) const;
  bool may_be_throttled_by_a_member(int event, int step) const;
  bool had_its_counter(int event, int step, Trust trust) const;
  bool may_be_held_back(int event, const State& state) const;

  std::vector<State> states_;
};

}  // namespace pmucheck
