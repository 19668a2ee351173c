// What a task does for events to count. Run follows the work that was done.
#include "abi/model_abi.h"
#include "base/text.h"
#include "properties/operations/family.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

void predict(const AnyOf<op::Work, op::Sleep, op::Touch, op::Rename, op::Linger, op::Call,
                         op::Unshare, op::Offload> auto& /*unjudged*/,
             const Situation& /*situation*/, Prediction& /*prediction*/) {}

void affect(const AnyOf<op::Work, op::Sleep, op::Touch, op::Rename, op::Linger,
                        op::Unshare> auto& /*inert*/,
            const Transition& /*transition*/) {}

std::string add_nameless(op::Spawn how, const Transition& transition) {
  how.name = fmt::format("({})", transition.state.steps);
  ActorState actor{how, transition.step.by};
  actor.is_nameless = true;
  transition.state.add_actor(std::move(actor));
  return how.name;
}

void affect(const op::Call& call, const Transition& transition) {
  if (call.entry == op::Call::kForking)
    transition.state.end_task(add_nameless({.process = true}, transition), false);
}

void affect(const op::Offload& /*offload*/, const Transition& transition) {
  add_nameless({.busy = true}, transition);
}

op::Call call_for(const EventState& event, const Machine& machine, Dice& dice) {
  using Call = op::Call;
  const ProbeSite* site = event.aim.site;
  Call call{.entry = uint64_t{1} << dice.below(dice.chance(70) ? 4 : 6),
            .overlay = event.aim.through_overlay !=
                       (lack_of_overlay(machine).empty() && dice.chance(site != nullptr ? 5 : 40)),
            .keep = dice.chance(35, "keep-library")};
  for (uint64_t entry = Call::kTail; site != nullptr && entry <= Call::kEscaping; entry *= 2) {
    if (offset_of(Call{entry}.function()) == site->offset && dice.chance(70)) call.entry = entry;
  }
  if (call.entry != Call::kForking && dice.chance(50)) call.times = dice.between(2, 9);
  return call;
}

// What an event may hear of or count besides the workload, with how often that is to be done.
std::vector<std::pair<unsigned, Operation>> other_activities(const EventState& event,
                                                             const Machine& machine, Dice& dice) {
  const Attr& attr = event.attr;
  const bool hears_of_code = attr.mmap || attr.mmap2;
  const bool hears_of_pages =
      hears_of_code || attr.mmap_data || (event.never_waits() && !event.is_clock());
  const bool hears_of_switches = attr.context_switch || event.is_unlisted_tracepoint() ||
                                 event.listed_name == "sleep" ||
                                 contains(event.listed_name, "switch");
  return {{event.quantity() == Quantity::kCalls ? 85
           : hears_of_code                      ? 30
                                                : 1,
           call_for(event, machine, dice)},
          {attr.namespaces ? 30 : 0, op::Unshare{}},
          {attr.comm || event.quantity() == Quantity::kRenames ? 60 : 1, op::Rename{}},
          {hears_of_switches ? 40 : 0, op::Sleep{}},
          {attr.freq || (event.is_clock() && attr.sample_period != 0) ? 12 : 0,
           op::Linger{.ms = dice.one_of<uint64_t>({2, 5, 9}), .spinning = true}},
          {hears_of_pages ? 65 : 1, op::Touch{.pages = dice.one_of<uint64_t>({1, 3, 8, 40}),
                                              .code = dice.chance(40, "touch-code")}}};
}

// Long enough for a tick, for a probe to be optimised, or for what runs after the last event.
void linger(Mover& mover, int event) {
  if (mover.dice.below(60) == 59) {
    for (const int each : mover.events_where(std::mem_fn(&EventState::fd_open)))
      mover.add<op::Close>(each);
    mover.draft.add(op::Linger{.ms = 1100});
    return mover.count_afresh(*mover.cast.main);
  }
  if (mover.state.enabled(event) != Tri::kYes) mover.add<op::Enable>(event);
  mover.dice.chance(75) ? mover.spend_time(mover.work_for(event).by)
                        : void(mover.draft.add(op::Linger{.ms = 30}));
  mover.work(event);
  mover.add<op::Read>(event);
}

}  // namespace

uint64_t Mover::trace_bytes(uint64_t area_size) {
  const uint64_t page = machine.page_size;
  const uint64_t landmark = dice.one_of(
      {page, area_size / 2, area_size, area_size, area_size + page, area_size * 2, uint64_t{256}});
  if (dice.chance(35, "any-amount")) return dice.between(1, landmark);
  return std::max<int64_t>(
      1, static_cast<int64_t>(landmark) + dice.one_of<int64_t>({0, -1, 1, -16, 24, -500, 300}));
}

Step Mover::work_for(int event) {
  Step step{op::Work{}};
  op::Work& work = step.get<op::Work>();
  const ActorState* actor = state.actor(at(event).task);
  const bool follows_others = at(event).attr.inherit || at(event).in_cgroup;
  if (!state.actors.empty() && dice.chance(actor != nullptr ? 15
                                           : follows_others ? 75
                                                            : 40,
                                           "other-worker"))
    actor = &state.actors[dice.below(state.actors.size())];
  if (actor != nullptr && (actor->is_nameless || actor->has_exited || actor->has_execed))
    actor = nullptr;
  if (actor != nullptr) step.by = actor->name;
  if (actor != nullptr && actor->busy) return step;
  if (dice.chance(40, "other-function")) work.function = dice.below(4);
  if (dice.chance(8, "work-elsewhere")) step.on = dice.pick(machine.usable_cpus);
  if (at(event).cpu && machine.is_usable(*at(event).cpu) && dice.chance(70))
    step.on = at(event).cpu;
  const int area = state.area_of(event);
  if (area != kNone && at(event).is_trace() && dice.chance(60)) {
    work.bytes =
        trace_bytes(std::min<uint64_t>(state.areas[area].pages * machine.page_size, 256 << 10));
  } else if (at(event).is_trace()) {
    work.loops = dice.chance(60) ? at(event).tracer()->traits().ample_loops : dice.between(1, 200);
  } else if (at(event).needs_counter() && at(event).pmu->is_replayed) {
    if (dice.chance(50))
      work.loops = dice.chance(50) ? dice.between(1, 3000)
                                   : dice.one_of<uint64_t>({1, 5000, 20'000, 100'000});
    if (machine.models_take_requests && dice.chance(10, "counter-effect")) {
      const bool is_long = !state.has_watchdog() && (at(event).attr.sample_period == 0 ||
                                                     at(event).attr.sample_period >> 30 != 0);
      work.effects = is_long ? PMUCHECK_EFFECT_LONG : PMUCHECK_EFFECT_LATE;
      // Past 32 bits, or past 48.
      // BTS stores each branch, however long the loop counts for.
      const bool may_be_longest =
          std::ranges::none_of(state.events, &EventState::may_store_branches);
      if (is_long)
        work.loops =
            dice.chance(30, "longest-work") && may_be_longest ? 1 << 23 : dice.between(1, 300);
      work.needs_model = true;
    }
  } else if (at(event).is_system()) {
    if (dice.chance(50)) work.loops = dice.between(1, 3000);
    if (machine.models_take_requests && machine.has_system_models && !state.has_watchdog() &&
        dice.chance(15, "device-effect")) {
      work.effects = PMUCHECK_EFFECT_LONG | (dice.chance(30) ? PMUCHECK_EFFECT_LATE : 0);
      work.needs_model = true;
    }
  } else if (dice.chance(30, "set-loops")) {
    work.loops = at(event).attr.sample_period != 0 && dice.chance(30, "long-work")
                     ? 500'000
                     : dice.between(1, 20);
  }
  if (machine.models_take_requests && at(event).is_trace() && dice.chance(12, "model-effect")) {
    work.effects =
        dice.one_of<uint64_t>({PMUCHECK_EFFECT_LATE, PMUCHECK_EFFECT_LOSE, PMUCHECK_EFFECT_COLLIDE,
                               PMUCHECK_EFFECT_LATE, PMUCHECK_EFFECT_FAULT});
    work.needs_model = true;
  }
  return step;
}

void Mover::work(int event) {
  act(event, work_for(event));
}

void Mover::act(int event, const Step& step) {
  const ActorState* actor = state.actor(step.by);
  if (actor != nullptr && actor->process && (at(event).attr.inherit || at(event).in_cgroup) &&
      dice.chance(4, "offload") && draft.add({op::Offload{}, step.by}))
    return void(draft.add({op::Sleep{}, step.by}));
  if (at(event).attr.cgroup && may_change_cgroups(event) && !state.has_inner_cgroup &&
      dice.chance(30))
    draft.add(op::MakeCgroup{});
  if ((at(event).attr.bpf_event || at(event).attr.ksymbol) && dice.chance(30))
    set_bpf(static_cast<int>(dice.below(state.events.size())));
  for (const auto& [percent, operation] : other_activities(at(event), machine, dice)) {
    if (percent != 0 && dice.chance(percent, operation.syntax().name) &&
        draft.add({operation, step.by, step.on}))
      return;
  }
  draft.add(step);
}

void Mover::spend_time(const ActorRef& actor) {
  draft.add({op::Linger{.ms = dice.one_of<uint64_t>({5, 10}), .spinning = true}, actor});
}

void Mover::burst(int event) {
  const bool whole_group = at(event).leader != event || dice.chance(20, "whole-group");
  const bool has_ring = at(event).ring != kNone;
  const bool waits =
      has_ring && dice.chance(at(event).attr.inherit ? 50 : 12, "watch") && add<op::Watch>(event);
  if (has_ring && dice.chance(at(event).attr.watermark ? 50 : 8, "notify")) add<op::Notify>(event);
  if (state.enabled(event) != Tri::kYes) add<op::Enable>(event, {.whole_group = whole_group});
  do {
    work(event);
    if (dice.chance(15, "look-during-work")) look(event);
  } while (dice.chance(25, "more-work"));
  const bool stops =
      !dice.chance(20, "left-on") && add<op::Disable>(event, {.whole_group = whole_group});
  if (waits) add<op::Wait>(event);
  if (!stops) return;
  if (dice.chance(60)) drain(event);
  if (!at(event).is_trace()) add<op::Read>(event);
}

void Mover::switch_out(int /*event*/) {
  draft.add({.operation = op::Sleep{},
             .on = dice.chance(40, "sleep-elsewhere") ? Number(dice.pick(machine.usable_cpus))
                                                      : Number()});
}

void Mover::migrate(int event) {
  do {
    Step step = work_for(event);
    const ActorState* actor = state.actor(step.by);
    if (actor == nullptr || !actor->busy) step.on = dice.pick(machine.usable_cpus);
    draft.add(step);
  } while (dice.chance(60));
}

void predict_any(const op::ActivityFamily& family, const Situation& situation,
                 Prediction& prediction) {
  std::visit([&](const auto& operation) { predict(operation, situation, prediction); }, family);
}

void affect_any(const op::ActivityFamily& family, const Transition& transition) {
  std::visit([&](const auto& operation) { affect(operation, transition); }, family);
}

Moves activity_moves() {
  return {{"burst", 140, &Mover::burst},
          {"work", 90, &Mover::work},
          {"switch-out", 30, &Mover::switch_out},
          {"migrate", 15, &Mover::migrate},
          {"linger", 12, linger}};
}

}  // namespace pmucheck
