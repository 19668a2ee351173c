#include "properties/generators/race_calls.h"

#include "properties/generators/race_sites.h"
#include "properties/prediction.h"

namespace pmucheck {
namespace {

struct Way {
  unsigned weight = 0;
  void (*make)(Mover&, int event) = nullptr;
  bool (*is_wanted)(const Step&) = nullptr;  // Of the steps that it makes. Null for any.
};

template <typename... Any>
bool is_one_of(const Step& step) {
  return step.is<Any...>();
}

template <void (Mover::*move)(int)>
void make(Mover& mover, int event) {
  (mover.*move)(event);
}

template <typename T>
void add_plain(Mover& mover, int event) {
  mover.add<T>(event);
}

void open_beside(Mover& mover, int event) {
  mover.accompany_only(event, mover.dice.chance(70) ? Mover::Join::kGroup : Mover::Join::kNothing);
}

void remap(Mover& mover, int event) {
  if (!mover.at(event).data_mapped) return mover.map_data(event);
  if (mover.at(event).is_trace() && !mover.at(event).aux_mapped) return mover.map_aux(event);
  mover.at(event).aux_mapped&& mover.dice.chance(70) ? mover.add<op::UnmapAux>(event)
                                                     : mover.add<op::Unmap>(event);
}

void map_elsewhere(Mover& mover, int event) {
  if (mover.at(event).ring != kNone)
    mover.add<op::MapElsewhere>(
        event, {.aux = mover.state.area_of(event) != kNone && mover.dice.chance(70)});
}

void redirect_between(Mover& mover, int event) {
  int other = mover.dice.pick(relatives_of(mover, event));
  if (mover.at(event).is_mapped()) std::swap(event, other);
  // One ring is for one trace event.
  if (mover.at(event).is_trace()) return;
  mover.add<op::SetOutput>(event, {.to = other != event ? mover.at(other).name : ""});
}

void start_child(Mover& mover, int event) {
  const std::string& task = mover.at(event).task;
  mover.draft.add(
      {op::Spawn{.name = mover.draft.fresh_actor_name(), .process = mover.dice.chance(40)},
       task == kEveryTask ? "" : task});
}

void end_follower(Mover& mover, int event) {
  for (const ActorState& actor : mover.state.actors) {
    if (actor.uid || mover.state.follows(event, actor.name) == Tri::kNo) continue;
    const Step ending = actor.process && mover.dice.chance(40) ? Step{op::Exec{actor.name}}
                                                               : Step{op::Exit{actor.name}};
    if (mover.draft.add(ending)) return;
  }
  if (!mover.at(event).opener.empty()) mover.end_opener(event);
}

// A task that sleeps, or moves, takes its events off their CPU and puts them back.
void switch_task(Mover& mover, int event) {
  Step step = mover.work_for(event);
  step.operation = op::Sleep{};
  mover.draft.add(step);
}

void unplug(Mover& mover, int event) {
  const Step step{op::Offline{mover.at(event).cpu.value_or(mover.machine.usable_cpus.back())}};
  if (step.operation.lack(mover.machine).empty()) mover.draft.add(step);
}

// Older kernels promise nothing about an event whose PMU goes, and there this is lacking.
void unbind(Mover& mover, int event) {
  const Step step{op::Unbind{mover.at(event).pmu->name, true}};
  if (mover.machine.emulated && step.operation.lack(mover.machine).empty()) mover.draft.add(step);
}

void set_switch(Mover& mover, int event) {
  const Step step{mover.dice.chance(70) ? op::Set{.rdpmc = mover.dice.below(3)}
                                        : op::Set{.watchdog = mover.dice.below(2)}};
  if (mover.at(event).needs_counter() && step.operation.lack(mover.machine).empty())
    mover.draft.add(step);
}

void use_files(Mover& mover, int event) {
  if (mover.has_whole_fabric(event)) mover.use_sysfs_mode(event);
}

void make_any_move(Mover& mover, int /*event*/) {
  make_a_move(mover.draft, mover.cast, mover.dice);
}

constexpr Way kWays[] = {
    {14, make<&Mover::turn>},
    {8, make<&Mover::control>},
    {10, add_plain<op::Read>},
    {2, add_plain<op::Poll>},
    {10, add_plain<op::Close>},
    {10, remap},
    {6, map_elsewhere},
    {6, redirect_between},
    {8, open_beside, is_one_of<op::Open>},
    {14, make<&Mover::work>},
    {4, switch_task},
    {5, start_child},
    {10, end_follower},
    {2, make<&Mover::filter>},
    {1, make<&Mover::modify>},
    {1, unplug},
    {3, unbind},
    {1, set_switch},
    {20, use_files, is_one_of<op::Store, op::Show, op::Dump>},
    {5, make_any_move, suits_a_race},
};

// A refusal mostly comes before anything shared is touched.
bool does_something(const Step& step, const Mover& mover) {
  if (step.acts_on(Resource::kEvent) && mover.state.find(step.subject()) == kNone) return false;
  return predict(step, mover.state).refusals.empty() || mover.dice.chance(15);
}

const Way& choose_way(Dice& dice) {
  unsigned total = 0;
  for (const Way& way : kWays) total += way.weight;
  uint64_t left = dice.below(total);
  return *std::ranges::find_if(
      kWays, [&](const Way& way) { return std::exchange(left, left - way.weight) < way.weight; });
}

}  // namespace

Indices relatives_of(const Mover& mover, int event) {
  const EventState& one = mover.at(event);
  return mover.events_where([&](const EventState& other) {
    return other.is_alive() &&
           (other.leader == one.leader || other.task == one.task || other.pmu == one.pmu ||
            (one.ring != kNone && other.ring == one.ring));
  });
}

std::optional<Step> some_call_on(const Mover& mover, int event) {
  constexpr int kMostTries = 8;
  for (int attempt = 0; attempt < kMostTries; ++attempt) {
    const Way& way = choose_way(mover.dice);
    Draft trial = mover.draft;
    Mover trier{trial, mover.cast, mover.dice};
    way.make(trier, event);
    std::vector<Step> steps;
    for (const Step& step :
         std::span(trial.program.steps).subspan(mover.draft.program.steps.size())) {
      if (!step.fail_nth && !step.retry && (way.is_wanted == nullptr || way.is_wanted(step)) &&
          does_something(step, mover))
        steps.push_back(step);
    }
    if (!steps.empty()) return mover.dice.pick(steps);
  }
  return std::nullopt;
}

}  // namespace pmucheck
