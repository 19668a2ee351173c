// Puts a buffer's head and tail where drivers and the core must decide something.
#include "properties/operations/family.h"

namespace pmucheck {
namespace {

// On a page's edge, just beside one, or anywhere; at least 1 and at most `limit`.
uint64_t some_distance(uint64_t limit, uint64_t page, Dice& dice) {
  const uint64_t edge = dice.below(limit / page + 1) * page;
  return std::clamp<int64_t>(
      dice.one_of<uint64_t>({edge, edge + dice.one_of({8, 64, 500}),
                             edge - dice.one_of({1, 8, 64, 500}), dice.between(1, limit)}),
      1, limit);
}

void place_in_area(Mover& mover, int event) {
  Dice& dice = mover.dice;
  const uint64_t page = mover.machine.page_size;
  const uint64_t size =
      std::min<uint64_t>(mover.state.areas[mover.state.area_of(event)].pages, 16) * page;
  Step step = mover.work_for(event);
  const auto write = [&](uint64_t bytes, bool may_be_late) {
    const bool is_late = may_be_late && mover.machine.models_take_requests && dice.chance(40);
    step.operation = op::Work{.bytes = bytes,
                              .effects = is_late ? Number(PMUCHECK_EFFECT_LATE) : Number(),
                              .needs_model = is_late};
    mover.add<op::Enable>(event);
    mover.draft.add(step);
    mover.add<op::Disable>(event);
  };
  uint64_t unread = 0;
  do {
    const uint64_t more = some_distance(size - unread, page, dice);
    write(more, false);
    // As often as not, the room that is left is about a page.
    const uint64_t freed =
        some_distance(dice.chance(50) ? std::min(unread + more, page) : unread + more, page, dice);
    mover.add<op::Drain>(event, {.bytes = freed});
    unread += more - freed;
  } while (dice.chance(35));
  write(dice.chance(50) ? size : some_distance(size, page, dice), true);
  if (dice.chance(50)) mover.resume(event);
}

void place_in_ring(Mover& mover, int event) {
  Dice& dice = mover.dice;
  const uint64_t page = mover.machine.page_size;
  const uint64_t size = std::max<uint64_t>(mover.state.rings[mover.at(event).ring].pages, 1) * page;
  if (mover.state.enabled(event) != Tri::kYes) mover.add<op::Enable>(event);
  // Each page and each loop may give a sample.
  const bool counts_pages =
      mover.at(event).never_waits() && !mover.at(event).is_clock() && !mover.at(event).is_tracing();
  Step step = mover.work_for(event);
  if (counts_pages) step.operation = op::Touch{.pages = 64};
  if (mover.at(event).needs_slot()) step.operation = op::Work{};
  if (mover.at(event).quantity() == Quantity::kCalls) step.operation = op::Call{.times = 64};
  do {
    for (uint64_t left = dice.between(1, 3); left > 0; --left) mover.draft.add(step);
    mover.add<op::DrainData>(event, {.bytes = some_distance(size, page, dice)});
    if (dice.chance(30)) mover.look(event);
  } while (dice.chance(55));
  mover.draft.add(step);
  mover.add<op::Read>(event);
}

}  // namespace

void Mover::place_head_and_tail(int event) {
  if (at(event).aux_mapped) {
    place_in_area(*this, event);
  } else if (at(event).attr.sample_period != 0) {
    place_in_ring(*this, event);
  }
}

Moves geometry_moves() {
  return {{"place-head-and-tail", 35, &Mover::place_head_and_tail, &Mover::has_buffer}};
}

}  // namespace pmucheck
