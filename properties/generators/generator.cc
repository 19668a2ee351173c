#include "properties/generators/generator.h"

#include <rapidcheck.h>
#include <rapidcheck/state.h>

#include <algorithm>
#include <mutex>

#include "program/text.h"
#include "properties/driver.h"
#include "properties/operations/mover.h"
#include "properties/operations/swarm.h"

namespace pmucheck {
namespace {

// RapidCheck keeps its state in globals, and generates anew for each value and each shrink.
std::unique_lock<std::mutex> lock_rapidcheck() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

class RapidDice : public Dice {
 public:
  // Full size, or RapidCheck would keep to the low end of each range.
  uint64_t below(uint64_t bound) override {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<uint64_t>(0, bound));
  }
};

// One move, as a RapidCheck command. Shrinking may take away what its steps refer to; the draft
// then leaves those steps out.
class MoveCommand : public rc::state::Command<Draft, Draft> {
 public:
  MoveCommand(Draft draft, const Cast& cast) {
    const auto known = std::ssize(draft.program.steps);
    RapidDice dice;
    make_a_move(draft, cast, dice);
    steps_.assign(draft.program.steps.begin() + known, draft.program.steps.end());
  }

  void apply(Draft& draft) const override {
    for (const Step& step : steps_) draft.add(step);
  }

  void show(std::ostream& out) const override {
    for (const Step& step : steps_) out << to_text(step) << "\n";
  }

 private:
  std::vector<Step> steps_;
};

// A short search keeps more to the trace PMUs, which the scenarios cover least of.
size_t weight_of(const Pmu& pmu, int most_moves) {
  constexpr size_t kTraceBias = 5;
  return find_driver(pmu)->subject_weight *
         (pmu.is_trace() && most_moves < kManyMoves ? kTraceBias : 1);
}

// A counter and a trace event compete for one context, so each must often come after the other.
size_t weight_beside(const Pmu& main, const Pmu& pmu) {
  return main.is_core() && pmu.is_trace() ? 6 : find_driver(pmu)->companion_weight;
}

Cast cast_for(const Machine& machine, const std::vector<const Pmu*>& subjects, int most_moves,
              Dice& dice) {
  std::vector<const Pmu*> weighted;
  for (const Pmu* pmu : with_one_system_pmu(subjects, dice))
    weighted.insert(weighted.end(), weight_of(*pmu, most_moves), pmu);
  Cast cast{dice.pick(weighted)};
  for (const Pmu* pmu : with_one_system_pmu(covered_pmus(machine), dice))
    cast.others.insert(cast.others.end(), weight_beside(*cast.main, *pmu), pmu);
  if (cast.main->is_system) cast.others.insert(cast.others.end(), cast.others.size(), cast.main);
  if (most_moves >= kManyMoves) cast.mood = SwarmDice::some_mood(dice);
  return cast;
}

rc::Gen<Program> programs(const Machine& machine, const std::vector<const Pmu*>& subjects,
                          int most_moves) {
  return rc::gen::exec([&machine, subjects, most_moves] {
    const Cast cast = *rc::gen::noShrink(rc::gen::exec([&machine, subjects, most_moves] {
      RapidDice dice;
      return cast_for(machine, subjects, most_moves, dice);
    }));
    const auto move = [cast](const Draft& draft) {
      return rc::gen::exec(
          [draft, cast]() -> std::shared_ptr<const rc::state::Command<Draft, Draft>> {
            return std::make_shared<MoveCommand>(draft, cast);
          });
    };
    // The first move stands apart, so that no program is empty, and is left to the minimiser.
    Draft draft(machine);
    (*rc::gen::noShrink(move(draft)))->apply(draft);
    rc::state::applyAll(*rc::state::gen::commands(draft, move), draft);
    return draft.program;
  });
}

Program follow_shrinks(const rc::Shrinkable<Program>& current, const Predicate& still_shows,
                       size_t budget) {
  auto held = lock_rapidcheck();
  Program best = current.value();
  for (auto shrinks = current.shrinks(); budget > 0; --budget) {
    auto next = shrinks.next();
    if (!next) break;
    Program candidate = next->value();
    held.unlock();
    const bool is_better = candidate.steps.size() < best.steps.size() && still_shows(candidate);
    held.lock();
    if (!is_better) continue;
    best = std::move(candidate);
    shrinks = next->shrinks();
  }
  return best;
}

}  // namespace

std::vector<std::string> covered_pmu_kinds() {
  std::vector<std::string> kinds;
  for (const Driver* driver : drivers()) kinds.emplace_back(driver->kind);
  return kinds;
}

std::vector<const Pmu*> covered_pmus(const Machine& machine) {
  std::vector<const Pmu*> pmus;
  for (const Pmu& pmu : machine.pmus) {
    const Driver* driver = find_driver(pmu);
    if (driver != nullptr && !machine.cpus_for(pmu).empty() &&
        (driver->is_usable == nullptr || driver->is_usable(pmu, machine)))
      pmus.push_back(&pmu);
  }
  return pmus;
}

Generated generate(const Machine& machine, const std::vector<const Pmu*>& subjects, uint64_t seed,
                   uint64_t index, int most_moves, const KnownDefects& avoided) {
  const auto steer = [&machine, avoided, chance = seed + index](Program program) {
    return avoided.steer_around(machine, std::move(program), chance);
  };
  const auto held = lock_rapidcheck();
  const rc::Shrinkable<Program> shrinkable = rc::shrinkable::map(
      programs(machine, subjects, most_moves)(rc::Random({seed, index, 0, 0}), most_moves), steer);
  return {shrinkable.value(), [shrinkable](const Predicate& still_shows, size_t budget) {
            return follow_shrinks(shrinkable, still_shows, budget);
          }};
}

std::vector<FaultSite> fault_sites(const Machine& machine, const std::vector<const Pmu*>& subjects,
                                   uint64_t seed,
                                   const std::vector<std::string>& favoured_devices) {
  const auto held = lock_rapidcheck();
  const auto sites = rc::gen::exec([&] {
    RapidDice dice;
    return choose_fault_sites(machine, subjects, favoured_devices, dice);
  });
  return sites(rc::Random({seed, 0, 1, 0}), kManyMoves).value();
}

}  // namespace pmucheck
