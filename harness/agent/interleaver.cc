#include "agent/interleaver.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>

namespace pmucheck::agent {
namespace {

using Meeting = Interleaving::Meeting;

int64_t now_ns() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

}  // namespace

Interleaver::Interleaver(const Machine& machine, const Models& models)
    : machine_(machine),
      models_(models),
      page_(sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1) {}

bool Interleaver::needs_points(const protocol::Request& request) const {
  return machine_.has_points &&
         (request.listed_step || std::ranges::any_of(request.program.steps, &Step::has_point));
}

bool Interleaver::aim(uint32_t action, const Step& step) const {
  const pmucheck_aim aim{action, step.at.empty() ? 0 : pmucheck_function_key(step.at.c_str()),
                         static_cast<uint32_t>(step.nth.value_or(1))};
  return machine_.has_points && models_.control(PMUCHECK_IOC_AIM, &aim) == 0;
}

// From the second step's ending as the first begins, to the reverse, by how long they last took.
// Steps of the golden ratio cover that evenly, however many runs there are.
void Interleaver::choose_lead() {
  constexpr int64_t kLongestNs = 5'000'000;
  Shared& race = shared();
  const auto length = [&](size_t side) {
    return std::clamp<int64_t>(race.ends_ns[side] - race.starts_ns[side], 0, kLongestNs);
  };
  const double share = std::fmod(static_cast<double>(++races_) * std::numbers::phi, 1);
  race.lead_ns =
      static_cast<int64_t>(share * static_cast<double>(length(0) + length(1))) - length(1);
  race.arrivals = 0;
}

void Interleaver::prepare(const Program& program, size_t index, bool has_partner) {
  const Step& step = program.steps[index];
  Shared& race = shared();
  race.first = index;
  race.mode = Mode::kNothing;
  if (listed_step_) {
    const bool skims = listed_step_ == protocol::kEveryStep || listed_step_ == index - 1;
    if (skims ? aim(PMUCHECK_DO_SKIM, step) : listed_step_ == index && aim(PMUCHECK_DO_LIST, step))
      race.mode = Mode::kAtAPoint;
  } else if (step.inject) {
    if (step.has_point() && aim(*step.inject, step)) race.mode = Mode::kAtAPoint;
  } else if (has_partner) {
    race.mode = step.has_point() && aim(PMUCHECK_DO_PARK, step) ? Mode::kAtAPointWithPartner
                                                                : Mode::kByDelay;
    if (race.mode == Mode::kByDelay) choose_lead();
  }
}

void Interleaver::meet_by_delay(size_t side) const {
  // The other thread may need this CPU.
  constexpr unsigned kSpinsPerYield = 1000;
  Shared& race = shared();
  ++race.arrivals;
  for (unsigned spins = 1; race.arrivals < 2; ++spins) {
    if (spins % kSpinsPerYield == 0) sched_yield();
  }
  const int64_t start = now_ns() + (side == 0 ? -race.lead_ns : race.lead_ns);
  do {
    race.starts_ns[side] = now_ns();
  } while (race.starts_ns[side] < start);
}

bool Interleaver::enter(size_t index) {
  const Shared& race = shared();
  if (race.mode == Mode::kNothing) return false;
  if (race.mode == Mode::kByDelay) {
    meet_by_delay(index - race.first);
  } else {
    models_.control(index == race.first ? PMUCHECK_IOC_BEGIN : PMUCHECK_IOC_AWAIT);
  }
  return race.mode != Mode::kAtAPoint;
}

void Interleaver::leave(size_t index) {
  Shared& race = shared();
  if (race.mode == Mode::kByDelay) {
    race.ends_ns[index - race.first] = now_ns();
  } else if (race.mode != Mode::kNothing) {
    models_.control(index == race.first ? PMUCHECK_IOC_END : PMUCHECK_IOC_DONE);
  }
}

Interleaving Interleaver::conclude() {
  const Shared& race = shared();
  if (race.mode == Mode::kByDelay) {
    return {race.ends_ns[0] < race.starts_ns[1]   ? Meeting::kNotMet
            : race.ends_ns[1] < race.starts_ns[0] ? Meeting::kOtherWasFirst
                                                  : Meeting::kMet};
  }
  pmucheck_hit hit{};
  if (race.mode != Mode::kNothing) models_.control(PMUCHECK_IOC_HIT, &hit);
  return {hit.address != 0 ? Meeting::kMet : Meeting::kNotMet,
          hit.address,
          hit.other_address,
          hit.kernel_loops,
          hit.took_effect != 0,
          hit.was_masked != 0};
}

void Interleaver::take_points(PointListing& listing) {
  static std::array<pmucheck_point, PMUCHECK_MOST_POINTS> room;
  const int count =
      shared().mode == Mode::kAtAPoint ? models_.control(PMUCHECK_IOC_POINTS, room.data()) : 0;
  const std::span points(room.data(), std::max(count, 0));
  const auto* bytes = reinterpret_cast<const uint8_t*>(points.data());
  listing.steps.emplace_back(bytes, bytes + points.size_bytes());
  if (listed_step_ != shared().first) return;
  uint32_t last = 0;
  for (const pmucheck_point& point : points) {
    if (std::exchange(last, point.function) == point.function) continue;
    const auto [known, is_new] = functions_.try_emplace(point.function);
    if (pmucheck_name name{point.address}; is_new && models_.control(PMUCHECK_IOC_NAME, &name) == 0)
      known->second = name.function;
    listing.functions.insert(*known);
  }
}

}  // namespace pmucheck::agent
