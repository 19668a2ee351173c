#include "properties/generators/moves.h"

#include <algorithm>

#include "abi/model_abi.h"
#include "properties/driver.h"
#include "properties/generators/opens.h"

namespace pmucheck {
namespace {

constexpr size_t kMostLiveEvents = 5;
constexpr size_t kMostSpawns = 3;

// Events are passed by index, since a step may move the vector that holds them.
class Mover {
 public:
  Mover(Draft& draft, const Cast& cast, Dice& dice)
      : draft_(draft), state_(draft.state), machine_(draft.machine()), cast_(cast), dice_(dice) {}

  void move() {
    const Indices alive = events_where([](const EventState& event) { return event.is_alive(); });
    if (alive.empty()) return begin();
    // The oldest event is the program's subject.
    const int event = dice_.chance(45) ? dice_.pick(alive) : alive.front();
    struct Choice {
      unsigned weight;
      void (Mover::*make)(int);
    };
    const bool has_room = alive.size() < kMostLiveEvents;
    const Choice choices[] = {
        {14, &Mover::burst}, {10, &Mover::work},    {12, &Mover::turn},
        {7, &Mover::drain},  {9, &Mover::look},     {7, &Mover::control},
        {4, &Mover::filter}, {4, &Mover::redirect}, {5, &Mover::tear_down},
        {5, &Mover::remap},  {4, &Mover::resume},   {3, &Mover::switch_out},
        {2, &Mover::spawn},  {3, &Mover::misopen},  {has_room ? 12U : 0U, &Mover::accompany},
    };
    unsigned total = 0;
    for (const Choice& choice : choices) total += choice.weight;
    uint64_t roll = dice_.below(total);
    for (const Choice& choice : choices) {
      if (roll < choice.weight) return (this->*choice.make)(event);
      roll -= choice.weight;
    }
  }

 private:
  const EventState& at(int event) const { return state_.events[event]; }
  bool add(Op op, int event, Step step = {}) {
    step.op = op;
    step.name = at(event).name;
    return draft_.add(step);
  }

  template <typename Test>
  Indices events_where(Test test) const {
    Indices found;
    for (int index = 0; index < std::ssize(state_.events); ++index) {
      if (test(at(index))) found.push_back(index);
    }
    return found;
  }

  bool samples_aux() const {
    return !events_where([](const EventState& event) {
              return event.attr.aux_sample_size != 0;
            }).empty();
  }

  // Gives the new event, if the open should succeed.
  int open(Step step, const Pmu& pmu) {
    if (dice_.chance(7)) {
      Step broken = step;
      break_open(broken, draft_, pmu, dice_);
      if (draft_.add(broken)) return state_.find(broken.name);
      step.name = draft_.fresh_event_name();
    }
    return draft_.add(step) ? state_.find(step.name) : kNone;
  }

  void begin() {
    if (state_.actors.empty() && dice_.chance(10)) spawn(kNone);
    const int event = open(valid_open(draft_, *cast_.main, dice_), *cast_.main);
    if (event == kNone || dice_.chance(4)) return;
    map(event);
    if (at(event).driver != nullptr && dice_.chance(6)) filter(event);
    if (!dice_.chance(20)) burst(event);
  }

  void map(int event) {
    if (!at(event).data_mapped) map_data(event);
    if (at(event).driver != nullptr ? !dice_.chance(3) : dice_.chance(3)) map_aux(event);
  }

  void map_data(int event) {
    Step step{.pages = dice_.one_of<uint64_t>({1, 2, 1, 4, 2, 8, 1, 16})};
    if (dice_.chance(3)) step.pages = dice_.one_of<uint64_t>({0, 0, 128});
    step.readonly = dice_.chance(at(event).driver != nullptr ? 1 : 15);
    if (dice_.chance(5)) {
      Step broken = step;
      if (dice_.chance(30)) {
        broken.is_private = true;
      } else {
        broken.pages = dice_.one_of<uint64_t>({3, 5, 6, 15});
      }
      add(Op::kMap, event, broken);
    }
    add(Op::kMap, event, step);
  }

  void map_aux(int event) {
    // Small areas fill and wrap often. The largest crosses the usual memlock allowance.
    const uint64_t largest = (1 << 20) / machine_.page_size;
    Step step{.pages = std::min(largest, dice_.one_of<uint64_t>({2, 4, 2, 8, 4, 1, 16, 2, 4, 8}))};
    if (dice_.chance(1)) step.pages = largest;
    step.readonly = samples_aux() || dice_.chance(28);
    const uint64_t end_of_ring = state_.default_aux_offset(event);
    if (dice_.chance(10)) step.offset = end_of_ring + dice_.one_of<uint64_t>({1, 3, 1000});
    if (dice_.chance(7)) add(Op::kMapAux, event, broken_aux(step, end_of_ring));
    if (!add(Op::kMapAux, event, step) && step.pages == 1) {
      step.pages = 2;
      add(Op::kMapAux, event, step);
    }
  }

  Step broken_aux(Step step, uint64_t end_of_ring) {
    switch (dice_.below(5)) {
      case 0:
        step.pages = dice_.one_of<uint64_t>({3, 6, 0});
        break;
      case 1:
        step.claimed_pages = *step.pages * 2;
        break;
      case 2:
        step.claimed_offset = step.offset.value_or(end_of_ring) + 1;
        break;
      case 3:
        step.offset = std::max<uint64_t>(end_of_ring - 1, 1);
        break;
      default:
        step.is_private = true;
    }
    return step;
  }

  // An amount near the places where drivers change what they do.
  uint64_t trace_bytes(uint64_t area_size) {
    const uint64_t page = machine_.page_size;
    const uint64_t landmark = dice_.one_of({page, area_size / 2, area_size, area_size,
                                            area_size + page, area_size * 2, uint64_t{256}});
    if (dice_.chance(35)) return dice_.between(1, landmark);
    return std::max<int64_t>(
        1, static_cast<int64_t>(landmark) + dice_.one_of<int64_t>({0, -1, 1, -16, 24, -500, 300}));
  }

  Step work_for(int event) {
    Step step{.op = Op::kWork};
    const Step* actor = state_.actor(at(event).task);
    if (!state_.actors.empty() && dice_.chance(actor != nullptr ? 15 : 40))
      actor = &state_.actors[dice_.below(state_.actors.size())];
    if (actor != nullptr) step.by = actor->name;
    if (actor != nullptr && actor->busy) return step;
    if (dice_.chance(40)) step.function = dice_.below(4);
    if (dice_.chance(8)) step.on = dice_.pick(machine_.usable_cpus);
    if (at(event).cpu && machine_.is_usable(*at(event).cpu) && dice_.chance(70))
      step.on = at(event).cpu;
    const int area = state_.area_of(event);
    if (area != kNone && at(event).driver != nullptr && dice_.chance(60)) {
      step.bytes =
          trace_bytes(std::min<uint64_t>(state_.areas[area].pages * machine_.page_size, 256 << 10));
    } else if (at(event).driver != nullptr) {
      step.loops =
          dice_.chance(60) ? at(event).driver->traits().ample_loops : dice_.between(1, 200);
    } else if (dice_.chance(30)) {
      step.loops =
          at(event).attr.sample_period != 0 && dice_.chance(30) ? 500'000 : dice_.between(1, 20);
    }
    if (machine_.models_take_requests && at(event).driver != nullptr && dice_.chance(12)) {
      step.effects = dice_.one_of<uint64_t>({PMUCHECK_EFFECT_LATE, PMUCHECK_EFFECT_LOSE,
                                             PMUCHECK_EFFECT_COLLIDE, PMUCHECK_EFFECT_LATE,
                                             PMUCHECK_EFFECT_FAULT});
      step.needs_model = true;
    }
    return step;
  }

  void work(int event) { draft_.add(work_for(event)); }

  void burst(int event) {
    const bool whole_group = at(event).leader != event || dice_.chance(20);
    if (state_.enabled(event) != Tri::kYes) add(Op::kEnable, event, {.whole_group = whole_group});
    do {
      work(event);
      if (dice_.chance(15)) look(event);
    } while (dice_.chance(25));
    if (dice_.chance(20)) return;
    add(Op::kDisable, event, {.whole_group = whole_group});
    if (dice_.chance(60)) drain(event);
    if (at(event).driver == nullptr) add(Op::kRead, event);
  }

  void turn(int event) {
    const bool is_on = at(event).on == Tri::kYes;
    add(is_on == dice_.chance(15) ? Op::kEnable : Op::kDisable, event,
        {.whole_group = dice_.chance(20)});
  }

  void drain(int event) {
    if (!at(event).aux_mapped || dice_.chance(10)) {
      add(Op::kDrainData, event);
      return;
    }
    const uint64_t size = state_.areas[state_.area_of(event)].pages * machine_.page_size;
    add(Op::kDrain, event, {.bytes = dice_.chance(45) ? Number(trace_bytes(size)) : Number()});
  }

  void look(int event) {
    if (dice_.chance(35)) {
      add(Op::kPoll, event);
    } else if (dice_.chance(10)) {
      add(Op::kRead, event, {.bytes = dice_.one_of<uint64_t>({8, 0, 7, 16, 24})});
    } else {
      add(Op::kRead, event);
      if (dice_.chance(60)) add(Op::kRead, event);
    }
  }

  void control(int event) {
    switch (dice_.below(9)) {
      case 0:
      case 1:
        add(Op::kReset, event, {.whole_group = dice_.chance(30)});
        if (dice_.chance(50)) add(Op::kRead, event);
        return;
      case 2:
        add(Op::kRefresh, event, {.value = dice_.one_of<uint64_t>({1, 3, 0})});
        return;
      case 3:
      case 4:
        add(Op::kPeriod, event, {.value = period_for(at(event), dice_)});
        return;
      case 5:
        add(Op::kPeriod, event, {.value = dice_.one_of<uint64_t>({0, uint64_t{1} << 63})});
        return;
      case 6:
      case 7:
        add(Op::kPauseOutput, event,
            {.value = at(event).ring != kNone && state_.rings[at(event).ring].paused ? 0 : 1});
        return;
      default:
        add(Op::kUnknownIoctl, event);
    }
  }

  void filter(int event) {
    const char* text = dice_.one_of(
        {"filter {work0}", "filter {work}", "filter {work1}", "filter {work0}, filter {work2}"});
    if (dice_.chance(30)) {
      text = dice_.one_of({"stop {work1}", "start {at0}, stop {at1}", "start {work0}",
                           "filter {work0}, start {at1}", "nonsense",
                           "filter {work0}, filter {work1}, filter {work2}"});
    }
    add(Op::kSetFilter, event, {.filter = text});
  }

  void redirect(int event) {
    const int source = dice_.chance(80) ? accompany_only(event, Join::kNothing) : event;
    if (source == kNone) return;
    const int target =
        dice_.chance(15) ? static_cast<int>(dice_.below(state_.events.size())) : event;
    // One ring is for one trace PMU, and one mode.
    const int ring = at(target).ring;
    if (at(source).driver != nullptr && ring != kNone &&
        (state_.rings[ring].owner != target || samples_aux()))
      return;
    add(Op::kSetOutput, source,
        {.to = dice_.chance(10) ? dice_.one_of<std::string>({"", std::string(kNotAnEvent)})
                                : at(target).name});
    if (dice_.chance(60)) burst(source);
  }

  void tear_down(int event) {
    add(dice_.one_of({Op::kClose, Op::kUnmapAux, Op::kUnmap, Op::kClose}), event);
  }

  void remap(int event) {
    if (dice_.chance(15)) return dice_.chance(50) ? map_data(event) : map_aux(event);
    if (at(event).aux_mapped) add(Op::kUnmapAux, event);
    if (at(event).data_mapped && (at(event).driver == nullptr || dice_.chance(50)))
      add(Op::kUnmap, event);
    map(event);
    if (dice_.chance(60)) resume(event);
  }

  void resume(int event) {
    add(Op::kDisable, event);
    do {
      if (at(event).aux_mapped) add(Op::kDrain, event);
      add(Op::kEnable, event);
      work(event);
      add(Op::kDisable, event);
    } while (dice_.chance(30));
  }

  void switch_out(int /*event*/) {
    draft_.add({.op = Op::kSleep,
                .on = dice_.chance(40) ? Number(dice_.pick(machine_.usable_cpus)) : Number()});
  }

  void spawn(int /*event*/) {
    do {
      if (state_.actors.size() >= kMostSpawns) return;
      Step step{.op = Op::kSpawn,
                .name = draft_.fresh_actor_name(),
                .process = dice_.chance(40),
                .busy = dice_.chance(25)};
      if (dice_.chance(50)) step.cpu = dice_.pick(machine_.usable_cpus);
      if (!state_.actors.empty() && dice_.chance(40)) step.by = state_.actors.front().name;
      if (step.busy) {
        step.function = 4 + state_.actors.size();
        step.loops = cast_.main->is_trace() ? find_driver(cast_.main->kind)->traits().ample_loops
                                            : kDefaultLoops;
      }
      draft_.add(step);
    } while (dice_.chance(40));
  }

  void misopen(int event) {
    const Pmu& pmu = *dice_.pick(cast_.others);
    Step step = valid_open(draft_, pmu, dice_);
    if (dice_.chance(40)) {
      place_beside(step, at(event));
      step.group = at(event).name;
    }
    break_open(step, draft_, pmu, dice_);
    draft_.add(step);
  }

  enum class Join { kNothing, kGroup };

  int accompany_only(int event, Join join) {
    const Pmu& pmu = dice_.chance(15) ? *cast_.main : *dice_.pick(cast_.others);
    Step step = valid_open(draft_, pmu, dice_);
    const Step own_choice = step;
    if (join == Join::kGroup || dice_.chance(60)) place_beside(step, at(event));
    if (join == Join::kNothing) {
      // A second event of a trace PMU mostly needs a task or CPU of its own, and the same settings.
      if (at(event).pmu == &pmu && pmu.is_trace() && dice_.chance(70)) {
        step = own_choice;
        step.event = draft_.program.definition_of(at(event).name)->event;
      }
      return open(step, pmu);
    }
    step.group = dice_.chance(90) ? at(at(event).leader).name : at(event).name;
    step.attr.disabled = dice_.chance(40);
    const int area = state_.area_of(at(event).leader);
    if (!pmu.is_trace() && step.attr.sample_period != 0 && area != kNone &&
        state_.areas[area].snapshot && dice_.chance(60)) {
      step.attr.sample_type |= PERF_SAMPLE_AUX;
      step.attr.aux_sample_size = dice_.one_of<uint32_t>({256, 1, 4096, 1001});
    } else if (!pmu.is_trace() && dice_.chance(8)) {
      step.flags = dice_.one_of<uint64_t>({PERF_FLAG_FD_OUTPUT, PERF_FLAG_FD_NO_GROUP,
                                           PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP});
    }
    return open(step, pmu);
  }

  void accompany(int event) {
    const int companion = accompany_only(event, dice_.chance(55) ? Join::kGroup : Join::kNothing);
    if (companion == kNone) return;
    if (at(companion).ring == kNone && (at(companion).driver != nullptr || dice_.chance(50)))
      map(companion);
    if (dice_.chance(30)) return;
    if (at(companion).on == Tri::kNo) add(Op::kEnable, companion);
    burst(dice_.chance(50) ? companion : event);
    add(at(companion).driver != nullptr ? Op::kDisable : Op::kRead, companion);
  }

  Draft& draft_;
  const State& state_;
  const Machine& machine_;
  const Cast& cast_;
  Dice& dice_;
};

}  // namespace

void make_a_move(Draft& draft, const Cast& cast, Dice& dice) {
  Mover(draft, cast, dice).move();
}

}  // namespace pmucheck
