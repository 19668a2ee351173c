// Mapping, draining and unmapping.
#include <linux/capability.h>

#include <bit>
#include <utility>

#include "properties/operations/family.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

void vet_memlock(uint64_t asked, const Situation& situation, Prediction& prediction) {
  const Step& step = situation.step;
  const State& state = situation.state;
  const EventState& event = situation.event();
  const Machine& machine = *state.machine;
  const bool as_other_user = state.acts_as_other_user(step.by);
  if (state.has_capability(step.by, CAP_IPC_LOCK) || state.privilege_of(step.by).paranoid < 0)
    return;
  const bool is_data = step.is<op::Map>();
  const bool is_new =
      event.ring == kNone ? is_data : !is_data && state.rings[event.ring].area == kNone;
  // Another user's charge starts at 0, but is split in unknown ways once something is unmapped.
  const bool is_exact = is_new && as_other_user && !machine.is_shared() && !state.has_unmapped &&
                        !state.mlock_kb &&
                        std::ranges::count(state.mappers, step.by) == std::ssize(state.mappers);
  const uint64_t pages = asked + (is_data ? 1 : 0) + (is_exact ? state.charged_pages() : 0);
  const uint64_t room =
      state.allowance_pages() + state.memlock.value_or(machine.memlock_limit / machine.page_size);
  prediction.refuse(is_new && pages > room, "priv.memlock", "past-the-limit", EPERM);
  prediction.excuse(!is_exact, EPERM);
  if (is_exact && pages > machine.allowance_pages) prediction.success_rule = "priv.memlock";
}

void vet_any_mapping(const auto& map, const Situation& situation, Prediction& prediction) {
  const State& state = situation.state;
  const EventState& event = situation.event();
  constexpr uint64_t kSurelyAvailableBytes = 16 << 20;
  const Machine& machine = *state.machine;
  prediction.refuse(event.attr.inherit && !event.cpu, "data.inherit-mmap", "inherited-on-any-cpu",
                    EINVAL);
  prediction.refuse(map.is_private, prediction.success_rule, "private", EINVAL);
  vet_memlock(map.pages, situation, prediction);
  prediction.excuse(map.pages * machine.page_size > kSurelyAvailableBytes, ENOMEM);
}

void predict(const op::Map& map, const Situation& situation, Prediction& prediction) {
  const State& state = situation.state;
  const EventState& event = situation.event();
  prediction.success_rule = "data.mmap-shape";
  vet_any_mapping(map, situation, prediction);
  prediction.refuse(map.pages != 0 && !std::has_single_bit(map.pages), "data.mmap-shape",
                    "not-a-power-of-two", EINVAL);
  // Newer kernels do not let a redirected event map its target's ring.
  prediction.excuse(event.ring != kNone && !event.is_mapped(), EBUSY);
  prediction.refuse(event.ring != kNone && state.rings[event.ring].pages != map.pages,
                    "data.mmap-shape", "other-size", EINVAL);
}

void predict(const op::MapAux& map, const Situation& situation, Prediction& prediction) {
  const State& state = situation.state;
  const int index = situation.index;
  const EventState& event = state.events[index];
  prediction.success_rule = "aux.mmap-shape";
  vet_any_mapping(map, situation, prediction);
  const auto invalid = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "aux.mmap-shape", clause, EINVAL);
  };
  const uint64_t offset = map.offset.value_or(state.default_aux_offset(index));
  invalid(event.ring == kNone, "no-data-ring");
  invalid(event.ring != kNone && !state.rings[event.ring].writable, "not-announced");
  invalid(!std::has_single_bit(map.pages), "not-a-power-of-two");
  invalid(offset < state.default_aux_offset(index), "inside-the-data-ring");
  invalid(map.claimed_offset.value_or(offset) != offset, "other-offset-announced");
  invalid(map.claimed_pages.value_or(map.pages) != map.pages, "other-size-announced");
  if (const int area = state.area_of(index); area != kNone) {
    invalid(state.areas[area].pages != map.pages || state.areas[area].offset != offset,
            "other-area-exists");
  } else if (event.is_trace()) {
    event.tracer()->vet_aux(event, map, *state.machine, prediction);
    // The way to its sink may lead through a device that has gone.
    prediction.excuse(state.lacks_coresight_device() && event.kind() == "cs_etm", ENOMEM);
  } else if (event.driver != nullptr) {
    prediction.refuse(true, "aux.mmap-shape", "no-trace-pmu", EOPNOTSUPP);
  } else {
    prediction.excuse(true, {EOPNOTSUPP, ENOMEM, EINVAL});
  }
}

void predict(const op::UnmapAux& /*unmap*/, const Situation& situation, Prediction& prediction) {
  if (situation.state.enabled(situation.index) != Tri::kNo)
    prediction.success_rule = "aux.unmap-live";
}

void predict(const op::Reshape& reshape, const Situation& /*situation*/, Prediction& prediction) {
  const bool grows = reshape.how == op::Reshape::kGrow;
  prediction.success_rule = "data.no-split";
  prediction.refuse(reshape.how != op::Reshape::kMoveAll, "data.no-split",
                    grows ? "grown" : "split", grows ? EFAULT : EINVAL);
  prediction.excuse(grows, EINVAL);
}

void predict(const op::Poke& poke, const Situation& /*situation*/, Prediction& prediction) {
  prediction.refuse(true, "data.read-only", poke.aux ? "aux-page" : "data-page", EFAULT);
}

void predict(const AnyOf<op::MapElsewhere, op::Unmap, op::Drain, op::DrainData> auto& /*unjudged*/,
             const Situation& /*situation*/, Prediction& /*prediction*/) {}

void affect(const op::Map& map, const Transition& transition) {
  State& state = transition.state;
  const int index = transition.index;
  state.mappers.push_back(transition.step.by);
  EventState& event = state.events[index];
  if (event.ring == kNone) {
    event.data_mapped = true;
    state.rings.push_back({.owner = index, .pages = map.pages, .writable = !map.readonly});
    state.attach(index, static_cast<int>(state.rings.size()) - 1);
  } else if (!event.is_mapped()) {
    // The agent drops a second mapping at once, and an event's last mapping takes its link along.
    state.attach(index, kNone);
  }
}

void affect(const op::MapAux& map, const Transition& transition) {
  State& state = transition.state;
  const int index = transition.index;
  state.mappers.push_back(transition.step.by);
  EventState& event = state.events[index];
  if (event.aux_mapped || !event.data_mapped) return;
  event.aux_mapped = true;
  event.may_lack_paths = transition.step.fail_nth || state.lacks_coresight_device();
  state.rings[event.ring].area = static_cast<int>(state.areas.size());
  state.areas.push_back(
      {event.ring, map.pages, map.offset.value_or(state.default_aux_offset(index)), map.readonly});
}

// An event's last mapping takes its link along.
void affect(const op::MapElsewhere& /*map*/, const Transition& transition) {
  if (!transition.event().is_mapped()) transition.state.attach(transition.index, kNone);
}

void affect(const AnyOf<op::Unmap, op::UnmapAux> auto& /*unmap*/, const Transition& transition) {
  State& state = transition.state;
  const bool is_aux = transition.step.is<op::UnmapAux>();
  state.has_unmapped = true;
  EventState& event = transition.event();
  const int ring = event.ring;
  if (!std::exchange(is_aux ? event.aux_mapped : event.data_mapped, false)) return;
  if (is_aux) state.rings[ring].area = kNone;
  if (event.is_mapped()) return;
  for (int other = 0; other < std::ssize(state.events); ++other) {
    if (state.events[other].ring == ring) state.attach(other, kNone);
  }
}

void affect(const AnyOf<op::Drain, op::DrainData, op::Reshape, op::Poke> auto& /*inert*/,
            const Transition& /*transition*/) {}

uint64_t pages_near_the_allowance(const Machine& machine, Dice& dice) {
  const uint64_t largest = (2 << 20) / machine.page_size;
  return std::min(largest, std::bit_floor(std::max<uint64_t>(machine.allowance_pages, 2))
                               << dice.below(2));
}

// So many that the kernel must refuse at once, rather than run out of memory trying.
uint64_t absurd_pages(const Machine& machine, Dice& dice) {
  return uint64_t{1} << (machine.page_size == 4096 ? dice.one_of({20, 21, 24, 31, 20, 21, 32})
                                                   : 30);
}

op::MapAux broken_aux(op::MapAux map, uint64_t end_of_ring, Dice& dice) {
  switch (dice.below(5)) {
    case 0:
      map.pages = dice.one_of<uint64_t>({3, 6, 0});
      break;
    case 1:
      map.claimed_pages = map.pages * 2;
      break;
    case 2:
      map.claimed_offset = std::min(map.offset.value_or(end_of_ring) + 1, kMostPages);
      break;
    case 3:
      map.offset = std::max<uint64_t>(end_of_ring - 1, 1);
      break;
    default:
      map.is_private = true;
  }
  return map;
}

void remap(Mover& mover, int event) {
  if (mover.dice.chance(5, "mapping-elsewhere"))
    mover.add<op::MapElsewhere>(event,
                                {.aux = mover.at(event).aux_mapped && mover.dice.chance(50)});
  if (mover.dice.chance(15, "second-mapping"))
    return mover.dice.chance(50) ? mover.map_data(event) : mover.map_aux(event);
  if (mover.at(event).aux_mapped) mover.add<op::UnmapAux>(event);
  if (mover.at(event).data_mapped && (!mover.at(event).is_trace() || mover.dice.chance(50)))
    mover.add<op::Unmap>(event);
  mover.map(event);
  if (mover.dice.chance(60)) mover.resume(event);
}

}  // namespace

bool Mover::samples_aux() const {
  return !events_where([](const EventState& event) {
            return event.attr.aux_sample_size != 0;
          }).empty();
}

void Mover::map(int event) {
  if (!at(event).data_mapped) map_data(event);
  if (at(event).is_trace() ? !dice.chance(3, "no-aux-area")
                           : dice.chance(3, "aux-area-without-trace"))
    map_aux(event);
}

void Mover::map_data(int event) {
  op::Map ring{.pages = dice.one_of<uint64_t>({1, 2, 1, 4, 2, 8, 1, 16})};
  if (dice.chance(3, "odd-ring-size")) ring.pages = dice.one_of<uint64_t>({0, 0, 128});
  if (state.memlock && dice.chance(30, "ring-near-allowance"))
    ring.pages = pages_near_the_allowance(machine, dice);
  if (dice.below(400) == 0) add<op::Map>(event, {.pages = absurd_pages(machine, dice)});
  ring.readonly = dice.chance(at(event).is_trace() ? 1 : 15, "overwrite-ring");
  if (dice.chance(5, "broken-ring")) {
    op::Map broken = ring;
    if (dice.chance(30, "private-ring")) {
      broken.is_private = true;
    } else {
      broken.pages = dice.one_of<uint64_t>({3, 5, 6, 15});
    }
    add<op::Map>(event, broken);
  }
  add<op::Map>(event, ring);
}

void Mover::map_aux(int event) {
  // Small areas fill and wrap often.
  op::MapAux area{.pages = dice.one_of<uint64_t>({2, 4, 2, 8, 4, 1, 16, 2, 1, 8})};
  if (dice.chance(state.memlock ? 40 : 1, "area-near-allowance"))
    area.pages = pages_near_the_allowance(machine, dice);
  if (dice.chance(1, "absurd-area"))
    add<op::MapAux>(event, {.pages = absurd_pages(machine, dice),
                            .readonly = dice.chance(30, "absurd-snapshot")});
  area.readonly = samples_aux() || dice.chance(28, "snapshot");
  const uint64_t end_of_ring = state.default_aux_offset(event);
  if (dice.chance(10, "area-offset"))
    area.offset = std::min(end_of_ring + dice.one_of<uint64_t>({1, 3, 1000}), kMostPages);
  if (dice.chance(7, "broken-area")) add<op::MapAux>(event, broken_aux(area, end_of_ring, dice));
  if (!add<op::MapAux>(event, area) && area.pages == 1) {
    area.pages = 2;
    add<op::MapAux>(event, area);
  }
}

void Mover::drain(int event) {
  if (!at(event).aux_mapped || dice.chance(10, "drain-data")) {
    add<op::DrainData>(event);
    return;
  }
  const uint64_t size = state.areas[state.area_of(event)].pages * machine.page_size;
  add<op::Drain>(
      event, {.bytes = dice.chance(45, "partial-drain") ? Number(trace_bytes(size)) : Number()});
}

void Mover::tear_down(int event) {
  const EventRef name = at(event).name;
  draft.add({dice.one_of<Operation>(
      {op::Close{name}, op::UnmapAux{name}, op::Unmap{name}, op::Close{name}})});
  if (dice.chance(15, "use-what-is-left")) use_what_is_left(event);
}

void Mover::resume(int event) {
  add<op::Disable>(event);
  do {
    // A driver may need more room to start than a slow reader has made.
    const Number bytes =
        dice.chance(30, "slow-reader") ? Number(dice.between(1, machine.page_size)) : Number();
    if (at(event).aux_mapped) add<op::Drain>(event, {.bytes = bytes});
    add<op::Enable>(event);
    if (bytes) look(event);
    work(event);
    add<op::Disable>(event);
  } while (dice.chance(30, "resume-again"));
}

void predict_any(const op::BufferFamily& family, const Situation& situation,
                 Prediction& prediction) {
  std::visit([&](const auto& operation) { predict(operation, situation, prediction); }, family);
}

void affect_any(const op::BufferFamily& family, const Transition& transition) {
  std::visit([&](const auto& operation) { affect(operation, transition); }, family);
}

Moves buffer_moves() {
  return {{"drain", 70, &Mover::drain},
          {"tear-down", 50, &Mover::tear_down},
          {"remap", 50, remap},
          {"resume", 40, &Mover::resume}};
}

}  // namespace pmucheck
