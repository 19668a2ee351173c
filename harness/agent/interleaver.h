#pragma once

#include <atomic>
#include <mutex>

#include "agent/models.h"
#include "machine/machine.h"

namespace pmucheck::agent {

// Makes a step meet the next one, or an interrupt. A lab does that at the step's point. Elsewhere
// two steps start together, but for a delay that each run sets differently.
class Interleaver {
 public:
  Interleaver(const Machine& machine, const Models& models);

  bool needs_points(const protocol::Request& request) const;
  // For the programs from now on.
  void list_points(std::optional<uint32_t> step) { listed_step_ = step; }
  bool lists_points() const { return listed_step_.has_value(); }

  // These three are for the agent's own thread. The first is for each step that is not the second
  // of a race, and one of the others follows when it and its partner have ended.
  void prepare(const Program& program, size_t index, bool has_partner);
  Interleaving conclude();
  void take_points(PointListing& listing);

  // For the thread that performs a step, around its call. The first gives whether it races.
  bool enter(size_t index);
  void leave(size_t index);

  // What two steps of a race must not change at once in the agent's own memory.
  std::mutex bookkeeping;

 private:
  enum class Mode { kNothing, kAtAPoint, kAtAPointWithPartner, kByDelay };

  // Actors in other processes share it.
  struct Shared {
    Mode mode;
    size_t first;  // The step.
    std::atomic<unsigned> arrivals;
    int64_t lead_ns;  // Of the first step over the second.
    std::array<int64_t, 2> starts_ns;
    std::array<int64_t, 2> ends_ns;
  };

  Shared& shared() const { return *page_.as<Shared>(); }
  bool aim(uint32_t action, const Step& step) const;
  void choose_lead();
  void meet_by_delay(size_t side) const;

  const Machine& machine_;
  const Models& models_;
  Mapping page_;
  std::optional<uint32_t> listed_step_;
  uint64_t races_ = 0;
  std::map<uint32_t, std::string> functions_;
};

}  // namespace pmucheck::agent
