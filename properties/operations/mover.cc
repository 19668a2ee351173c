#include "properties/operations/family.h"
#include "properties/operations/swarm.h"

namespace pmucheck {
namespace {

Moves all_moves() {
  Moves moves;
  for (const auto of_family :
       {event_moves, buffer_moves, control_moves, wakeup_moves, activity_moves, actor_moves,
        setting_moves, device_moves, system_moves, counter_moves, attribute_moves, bpf_moves,
        cgroup_moves, story_moves, geometry_moves})
    std::ranges::move(of_family(), std::back_inserter(moves));
  std::ranges::sort(moves, {}, &Move::name);
  return moves;
}

const Move& choose_move(const Mover& mover, int event) {
  static const Moves kMoves = all_moves();
  constexpr unsigned kFavour = 6;
  std::vector<unsigned> ends;
  unsigned total = 0;
  for (const Move& move : kMoves) {
    if (move.is_possible == nullptr || (mover.*move.is_possible)(event))
      total += move.weight * (mover.dice.favours(move.name) ? kFavour : 1);
    ends.push_back(total);
  }
  return kMoves[std::ranges::upper_bound(ends, mover.dice.below(total)) - ends.begin()];
}

}  // namespace

bool Mover::add_on(int event, Step step) {
  // A buffer is refunded to one user, so one user must map all of it.
  const bool maps = step.is<op::Map, op::MapAux>();
  if (maps && state.acts_as_other_user(at(event).opener)) step.by = at(event).opener;
  if ((maps || step.is<op::SetFilter>()) && dice.chance(3, "faulted-call") && add_with_fault(step))
    step.retry = true;
  return draft.add(step) || step.retry;
}

bool Mover::add_with_fault(Step step) {
  step.fail_nth = dice.between(1, step.is<op::MapAux>() ? 20 : 7);
  return draft.add(step);
}

bool Mover::has_room(int /*event*/) const {
  return events_where(std::mem_fn(&EventState::is_alive)).size() < kMostLiveEvents;
}

std::vector<const Pmu*> with_one_system_pmu(std::vector<const Pmu*> pmus, Dice& dice) {
  std::map<std::string_view, std::vector<const Pmu*>> kinds;
  for (const Pmu* pmu : pmus) {
    if (pmu->is_system) kinds[pmu->kind].push_back(pmu);
  }
  if (kinds.empty()) return pmus;
  const Pmu* kept = dice.pick(dice.pick(kinds).second);
  std::erase_if(pmus, [kept](const Pmu* pmu) { return pmu->is_system && pmu != kept; });
  return pmus;
}

void make_a_move(Draft& draft, const Cast& cast, Dice& dice) {
  SwarmDice swarm(dice, cast.mood);
  Mover mover{draft, cast, swarm};
  const Indices alive = mover.events_where(std::mem_fn(&EventState::is_alive));
  if (alive.empty()) return mover.begin();
  // The oldest event is the program's subject.
  const int event = swarm.chance(45, "other-subject") ? swarm.pick(alive) : alive.front();
  choose_move(mover, event).make(mover, event);
}

}  // namespace pmucheck
