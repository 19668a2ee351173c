#include "properties/combinations.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace pmucheck {
namespace {

constexpr size_t kTraits = static_cast<size_t>(Trait::kCount);
constexpr size_t kAnyTie = static_cast<size_t>(Tie::kCount);
constexpr size_t kAnyLife = static_cast<size_t>(Life::kCount);
constexpr uint64_t kAnyTrait = uint64_t{1} << 2 * kTraits;

size_t place_of(size_t operation, size_t tie, size_t life) {
  return (operation * (kAnyTie + 1) + tie) * (kAnyLife + 1) + life;
}

// The first is the lowest bit.
uint64_t mask_of(std::initializer_list<bool> facts) {
  uint64_t mask = 0;
  for (const bool* fact = facts.end(); fact-- != facts.begin();) mask = mask << 1 | (*fact ? 1 : 0);
  return mask;
}

// These three are in the order of their enumerations.
uint64_t traits_in(const EventState& event) {
  const Attr& attr = event.attr;
  const auto samples = [&](uint64_t bit) { return (attr.sample_type & bit) != 0; };
  return mask_of({attr.sample_period != 0,
                  attr.freq != 0,
                  attr.pinned != 0,
                  attr.exclusive != 0,
                  attr.inherit != 0,
                  attr.inherit_stat != 0,
                  attr.inherit_thread != 0,
                  attr.enable_on_exec != 0,
                  attr.remove_on_exec != 0,
                  attr.sigtrap != 0,
                  (attr.read_format & PERF_FORMAT_GROUP) != 0,
                  samples(PERF_SAMPLE_READ),
                  (attr.read_format & PERF_FORMAT_LOST) != 0,
                  samples(PERF_SAMPLE_CALLCHAIN),
                  samples(PERF_SAMPLE_RAW),
                  attr.task || attr.comm,
                  attr.mmap || attr.mmap_data,
                  attr.context_switch != 0,
                  attr.write_backward != 0,
                  attr.watermark != 0,
                  attr.use_clockid != 0,
                  !attr.exclude_kernel,
                  event.cpu.has_value(),
                  event.task == kEveryTask && !event.in_cgroup,
                  event.in_cgroup});
}

uint64_t ties_of(const State& state, int index, size_t members) {
  const EventState& event = state.events[index];
  const bool shares =
      event.ring != kNone && std::ranges::count(state.events, event.ring, &EventState::ring) > 1;
  const bool has_copy =
      event.attr.inherit && std::ranges::any_of(state.actors, [&](const ActorState& actor) {
        return actor.name != event.task && state.follows(index, actor.name) != Tri::kNo;
      });
  return mask_of({members == 1, members > 1 && event.leader == index, event.leader != index,
                  shares && !event.is_mapped(), shares && event.is_mapped(), has_copy,
                  !event.opener.empty(), true});
}

uint64_t fates_of(const State& state, int index) {
  const EventState& event = state.events[index];
  const ActorState* task = state.actor(event.task);
  const ActorState* opener = state.actor(event.opener);
  return mask_of(
      {event.on == Tri::kYes, event.on == Tri::kNo, task != nullptr && task->has_exited,
       task != nullptr && task->has_execed, event.lost_a_copy, event.has_left_group,
       event.lost_a_member, opener != nullptr && opener->has_exited,
       event.ring == kNone && std::ranges::count(state.rings, index, &RingState::owner) != 0,
       !event.fd_open, event.may_stop_itself, event.may_be_stranded,
       event.ring != kNone && state.rings[event.ring].paused, event.bpf.has_value(),
       state.may_throttle || state.mlock_kb || state.max_stack, true});
}

struct Buffer {
  uint64_t size = 0;
  uint64_t head = 0;
  uint64_t tail = 0;
  uint64_t watermark = 0;
};

constexpr unsigned kAmounts = 5;

// Whether head and tail each start a page, whether the unread part wraps, and how much that is.
unsigned geometry_of(const Buffer& buffer, uint64_t page) {
  const uint64_t used = buffer.head - buffer.tail;
  const unsigned amount = used == 0                                         ? 0
                          : used >= buffer.size                             ? 4
                          : used + page > buffer.size && buffer.size > page ? 3
                          : used >= buffer.watermark                        ? 2
                                                                            : 1;
  const bool wraps = used != 0 && buffer.tail % buffer.size + used > buffer.size;
  return mask_of({buffer.head % page == 0, buffer.tail % page == 0, wraps}) * kAmounts + amount;
}

// Found by trying, since many exclude each other. A data ring is never quite full.
uint64_t possible_geometries(bool can_fill) {
  constexpr uint64_t kPage = 4;
  constexpr uint64_t kSize = 8 * kPage;
  uint64_t possible = 0;
  for (uint64_t tail = 0; tail < kSize; ++tail) {
    for (uint64_t used = 0; used < kSize + (can_fill ? 1 : 0); ++used)
      possible |= uint64_t{1} << geometry_of({kSize, tail + used, tail, kSize / 2}, kPage);
  }
  return possible;
}

struct Tally {
  uint64_t met = 0;
  uint64_t all = 0;

  void add(uint64_t met_ones, uint64_t possible) {
    met += std::popcount(met_ones & possible);
    all += std::popcount(possible);
  }
  double percent() const { return all == 0 ? 0 : 100.0 * met / all; }
};

unsigned take_in(uint64_t& known, uint64_t mask) {
  return std::popcount(mask & ~std::exchange(known, known | mask));
}

}  // namespace

bool has_trait(const EventState& event, Trait trait) {
  return (traits_in(event) >> static_cast<size_t>(trait) & 1) != 0;
}

Combination Combination::some(Dice& dice) {
  return {static_cast<Trait>(dice.below(kTraits)), dice.chance(35),
          static_cast<Tie>(dice.below(kAnyTie)), static_cast<Life>(dice.below(kAnyLife))};
}

Combinations::Combinations() : met_(place_of(Operation::all_operations().size(), 0, 0)) {}

unsigned Combinations::note(const Step& step, const State& state) {
  const auto* open = step.as<op::Open>();
  const bool names_one =
      step.acts_on(Resource::kEvent) || (open != nullptr && !open->group.empty());
  const int named = names_one ? state.find(open != nullptr ? open->group : step.subject()) : kNone;
  unsigned fresh = 0;
  for (int index = 0; index < std::ssize(state.events); ++index) {
    if (!state.events[index].is_alive() || (names_one && index != named)) continue;
    const uint64_t own = traits_in(state.events[index]);
    const Indices group = state.group_of(index);
    uint64_t traits = own | kAnyTrait;
    for (const int member : group) traits |= (traits_in(state.events[member]) & ~own) << kTraits;
    const uint64_t lives = fates_of(state, index);
    for (uint64_t ties = ties_of(state, index, group.size()); ties != 0; ties &= ties - 1) {
      for (uint64_t left = lives; left != 0; left &= left - 1)
        fresh += take_in(
            met_[place_of(step.operation.index(), std::countr_zero(ties), std::countr_zero(left))],
            traits);
    }
  }
  return fresh;
}

unsigned Combinations::note(const RingView& view, const EventState& owner, const State& state) {
  if (owner.ring == kNone) return 0;
  const RingState& ring = state.rings[owner.ring];
  const uint64_t page = state.machine->page_size;
  const auto note_one = [&](bool is_aux, Buffer buffer) {
    if (buffer.watermark == 0) buffer.watermark = buffer.size / 2;
    return buffer.size == 0
               ? 0
               : take_in(geometries_[is_aux ? 1 : 0], uint64_t{1} << geometry_of(buffer, page));
  };
  unsigned fresh = 0;
  if (ring.writable && !owner.attr.write_backward)
    fresh += note_one(false, {ring.pages * page, view.data_head, view.data_tail,
                              owner.attr.watermark ? owner.attr.wakeup_events : 0});
  if (view.has_aux && ring.area != kNone && !state.areas[ring.area].snapshot)
    fresh += note_one(true, {state.areas[ring.area].pages * page, view.aux_head, view.aux_tail,
                             owner.attr.aux_watermark});
  return fresh;
}

unsigned Combinations::note(const Machine& machine, const Program& program,
                            const Transcript& transcript) {
  State state{.machine = &machine};
  unsigned fresh = 0;
  for (size_t index = 0; index < std::min(program.steps.size(), transcript.steps.size()); ++index) {
    const StepResult& result = transcript.steps[index];
    if (!result.ran) continue;
    fresh += note(program.steps[index], state);
    state.apply(program.steps[index], result.succeeded());
    for (const RingView& view : result.rings) {
      if (const int owner = state.find(view.event); owner != kNone)
        fresh += note(view, state.events[owner], state);
    }
  }
  return fresh;
}

void Combinations::add(const Combinations& other) {
  std::ranges::transform(met_, other.met_, met_.begin(), std::bit_or());
  std::ranges::transform(geometries_, other.geometries_, geometries_.begin(), std::bit_or());
}

// Of only a few, or those that cannot be would always win.
Combination Combinations::wish(Dice& dice) const {
  const auto times_met = [this](const Combination& one) {
    const size_t bit = static_cast<size_t>(one.trait) + (one.is_a_relatives ? kTraits : 0);
    uint64_t times = 0;
    for (size_t operation = 0; operation < Operation::all_operations().size(); ++operation)
      times +=
          met_[place_of(operation, static_cast<size_t>(one.tie), static_cast<size_t>(one.life))] >>
              bit &
          1;
    return times;
  };
  const Combination few[] = {Combination::some(dice), Combination::some(dice),
                             Combination::some(dice)};
  return *std::ranges::min_element(few, {}, times_met);
}

Combinations::Shares Combinations::shares() const {
  const size_t operations = Operation::all_operations().size();
  std::vector<uint64_t> ever(place_of(1, 0, 0));
  for (size_t place = 0; place < met_.size(); ++place) ever[place % ever.size()] |= met_[place];
  Tally pairs;
  Tally triples;
  for (size_t operation = 0; operation < operations; ++operation) {
    const auto met = [&](size_t tie, size_t life) { return met_[place_of(operation, tie, life)]; };
    const uint64_t traits = met(kAnyTie, kAnyLife);
    if (traits == 0) continue;
    pairs.add(traits, ever.back() & ~kAnyTrait);
    for (size_t place = 0; place + 1 < ever.size(); ++place) {
      const size_t tie = place / (kAnyLife + 1);
      const size_t life = place % (kAnyLife + 1);
      if (tie == kAnyTie || life == kAnyLife) {
        pairs.add(met(tie, life), ever[place] & kAnyTrait);
        if (met(tie, life) != 0) triples.add(met(tie, life), ever[place] & traits & ~kAnyTrait);
      } else {
        triples.add(met(tie, life),
                    ever[place] & met(tie, kAnyLife) & met(kAnyTie, life) & kAnyTrait);
      }
    }
  }
  Tally geometries;
  geometries.add(geometries_[0], possible_geometries(false));
  if (geometries_[1] != 0) geometries.add(geometries_[1], possible_geometries(true));
  return {pairs.percent(), triples.percent(), geometries.percent()};
}

}  // namespace pmucheck
