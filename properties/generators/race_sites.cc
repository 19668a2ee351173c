#include "properties/generators/race_sites.h"

#include <algorithm>

#include "program/admission.h"
#include "properties/generators/race_calls.h"
#include "properties/prediction.h"

namespace pmucheck {
namespace {

const std::string kRacer = "racer";
constexpr size_t kLongestSetUp = 14;

// Whether another thread could make the call to the same effect.
bool can_change_hands(const Step& step, const State& state) {
  if (state.acts_as_other_user(step.by)) return false;
  if (const auto* open = step.as<op::Open>()) return !open->target.empty();
  return !step.syntax().works_in_any_process &&
         !step.is<op::EnableAll, op::DisableAll, op::Rdpmc, op::Notify, op::Wait>();
}

// A call holds its file, so a close of that file only takes effect after it.
bool keeps_open(const Step& call, const Step& close) {
  return close.is<op::Close>() && call.mentions(close.subject()) &&
         !call.is<op::Unmap, op::UnmapAux, op::Open>();
}

// The threads of one process take turns at these, so two of them never meet.
bool changes_own_mappings(const Step& step) {
  return step.is<op::Map, op::MapAux, op::Unmap, op::UnmapAux>();
}

bool concerns_a_ring(const Step& step) {
  return step.is<op::MapAux, op::Unmap, op::UnmapAux, op::MapElsewhere, op::PauseOutput>();
}

class SiteBuilder {
 public:
  SiteBuilder(const Machine& machine, Dice& dice)
      : machine_(machine), dice_(dice), draft_(machine) {}

  std::optional<RaceSite> build(const Program& base, std::optional<size_t> kept) {
    if (dice_.chance(30)) injection_ = choose_injection(base);
    set_up(base, kept.value_or(dice_.between(1, std::min(base.steps.size(), kLongestSetUp))));
    const std::optional<Step> own = kept ? std::optional(adapted(base.steps[*kept])) : std::nullopt;
    const int event = subject_for(own);
    if (event != kNone) {
      cast_ = {mover_.at(event).pmu, {mover_.at(event).pmu, machine_.find_pmu("software")}};
      std::erase(cast_.others, nullptr);
      if (own && concerns_a_ring(*own) && dice_.chance(50))
        share_ring(event);
      else if (!kept || dice_.chance(50))
        enrich(event);
    }
    std::optional<Step> first = own || event == kNone ? own : some_call_on(mover_, event);
    if (!first) return std::nullopt;
    rename_if_new(*first);
    const size_t step = draft_.program.steps.size();
    if (!(injection_ ? add_interrupted(*first) : add_pair(*first, event))) return std::nullopt;
    use_what_is_left(step);
    RaceSite site{std::move(draft_.program), step + (racer_ ? 1 : 0)};
    return complete(std::move(site));
  }

 private:
  Number choose_injection(const Program& base) {
    if (!machine_.has_points) return {};
    const bool can_overflow = base.any<op::Open>([this](const op::Open& open) {
      const EventState event = draft_.state.describe(open, "");
      return event.needs_counter() || event.is_trace();
    });
    if (can_overflow && dice_.chance(70)) return PMUCHECK_DO_OVERFLOW;
    if (dice_.chance(50)) return {};
    return dice_.one_of({PMUCHECK_DO_TIMER, PMUCHECK_DO_TIMER, PMUCHECK_DO_PREEMPT,
                         PMUCHECK_DO_PREEMPT, PMUCHECK_DO_SIGNAL});
  }

  // Only what watches the kernel can overflow within a call.
  Step adapted(Step step) const {
    step.leave_alone();
    auto* open = step.as<op::Open>();
    if (open != nullptr && injection_ == PMUCHECK_DO_OVERFLOW &&
        draft_.state.privilege_of(step.by).may_watch_kernel()) {
      const EventState event = draft_.state.describe(step);
      if (event.needs_counter() || event.is_trace()) open->attr.exclude_kernel = 0;
    }
    return step;
  }

  // Every run of a site repeats its set-up.
  bool is_worth_its_time(const Step& step) {
    const bool lacks_event =
        step.acts_on(Resource::kEvent) && draft_.state.find(step.subject()) == kNone;
    if (step.is<op::Read, op::Poll, op::Wait, op::Rdpmc, op::Show, op::Sleep>() || lacks_event)
      return false;
    return step.is<op::Work, op::Touch, op::Rename>()
               ? dice_.chance(50)
               : predict(step, draft_.state).refusals.empty();
  }

  void set_up(const Program& base, size_t length) {
    // By another open, a redirection or the kept step.
    const auto is_needed = [&](const Step& open) {
      return std::ranges::any_of(
                 base.steps,
                 [&](const Step& other) {
                   return &other != &open && other.mentions(open.subject()) &&
                          (other.is<op::Open, op::SetOutput>() || &other == &base.steps.back());
                 }) ||
             !open.get<op::Open>().group.empty();
    };
    for (const Step& step : std::span(base.steps).first(length)) {
      if (step.is<op::Open>() && draft_.state.events.size() >= 2 && !is_needed(step) &&
          dice_.chance(70))
        continue;
      Step next = adapted(step);
      next.retry = false;
      if (suits_a_race(step) && is_worth_its_time(next)) draft_.add(next);
    }
  }

  int subject_for(const std::optional<Step>& own) const {
    const Indices open = mover_.events_where(
        [](const EventState& event) { return event.fd_open && event.driver != nullptr; });
    const auto* opening = own ? own->as<op::Open>() : nullptr;
    const int named =
        !own ? kNone : draft_.state.find(opening != nullptr ? opening->group : own->subject());
    if (std::ranges::count(open, named) != 0) return named;
    return open.empty() ? kNone : dice_.chance(50) ? open.front() : dice_.pick(open);
  }

  // Each event has locks of its own, so only a second one tests those of the ring.
  void share_ring(int event) {
    const auto* own = draft_.program.find<op::Open>(mover_.at(event).name);
    if (own == nullptr || !mover_.at(event).data_mapped) return;
    Attr attr{};
    attr.exclude_kernel = 1;
    attr.use_clockid = own->attr.use_clockid;
    attr.clockid = own->attr.clockid;
    const op::Open open{.name = draft_.fresh_event_name(),
                        .event = {"", {{"dummy"}}},
                        .attr = attr,
                        .target = own->target,
                        .cpu = own->cpu};
    if (!add({open, mover_.at(event).opener})) return;
    const int other = draft_.state.find(open.name);
    if (other != kNone && mover_.add<op::SetOutput>(other, {.to = mover_.at(event).name}))
      partner_ = other;
  }

  // Most races need something to be shared, and to be running.
  void enrich(int event) {
    if (dice_.chance(45) && mover_.has_room(event)) {
      const int other = mover_.accompany_only(
          event, dice_.chance(65) ? Mover::Join::kGroup : Mover::Join::kNothing);
      if (other != kNone && mover_.at(event).data_mapped && !mover_.at(other).is_trace() &&
          dice_.chance(65))
        mover_.add<op::SetOutput>(other, {.to = mover_.at(event).name});
    }
    if (mover_.at(event).attr.inherit && mover_.at(event).task != kEveryTask && dice_.chance(70))
      draft_.add({op::Spawn{.name = draft_.fresh_actor_name(), .process = dice_.chance(40)},
                  mover_.at(event).task});
    if (draft_.state.enabled(event) != Tri::kYes && dice_.chance(75))
      mover_.add<op::Enable>(event, {.whole_group = true});
    if (dice_.chance(30)) mover_.work(event);
    // The interrupt then also stops its event.
    if (injection_ == PMUCHECK_DO_OVERFLOW && mover_.at(event).attr.sample_period != 0 &&
        dice_.chance(25))
      mover_.add<op::Refresh>(event, {.value = 1});
  }

  void rename_if_new(Step& step, const std::string& taken = "") const {
    if (!step.syntax().defines()) return;
    const std::string name = draft_.fresh_name(step.syntax().subject()->resource);
    step.syntax().subject()->text(step) = name == taken ? name + "2" : name;
  }

  bool add(const Step& step) {
    const size_t steps = draft_.program.steps.size();
    draft_.add(step);
    return draft_.program.steps.size() > steps;
  }

  // On the event's CPU, since that is where its interrupts come.
  bool add_interrupted(Step step) {
    step.inject = injection_;
    const int event = draft_.state.find(step.subject());
    if (event != kNone && !step.on && machine_.is_usable(mover_.at(event).cpu.value_or(~0U)))
      step.on = mover_.at(event).cpu;
    return add(step);
  }

  // Half of the time one that the first call names, and else any that shares something with it.
  int rival_event(const Step& first, int event) {
    const Indices named = mover_.events_where(
        [&](const EventState& other) { return other.is_alive() && first.mentions(other.name); });
    return dice_.pick(!named.empty() && dice_.chance(50) ? named : relatives_of(mover_, event));
  }

  // A partner is there to meet the first call at the ring, which few of its calls come to.
  std::optional<Step> rival_of(const Step& first, int event) {
    constexpr int kMostTries = 24;
    if (event == kNone || dice_.chance(first.subject().empty() ? 40 : 8)) return first;
    if (partner_ == kNone || dice_.chance(15))
      return some_call_on(mover_, rival_event(first, event));
    std::optional<Step> call;
    for (int left = dice_.chance(70) ? kMostTries : 1; left > 0; --left) {
      call = some_call_on(mover_, partner_);
      if (call && (concerns_a_ring(*call) || call->is<op::SetOutput>())) break;
    }
    return call;
  }

  bool add_pair(Step first, int event) {
    std::optional<Step> second = rival_of(first, event);
    if (!second || keeps_open(first, *second) || keeps_open(*second, first) ||
        (changes_own_mappings(first) && changes_own_mappings(*second)))
      return false;
    rename_if_new(*second, first.subject());
    Step* pair[] = {&first, &*second};
    if (dice_.chance(50)) std::swap(pair[0], pair[1]);
    if (!can_change_hands(*pair[1], draft_.state)) std::swap(pair[0], pair[1]);
    place(*pair[0], *pair[1]);
    if (first.by == second->by) {
      if (!can_change_hands(*pair[1], draft_.state)) return false;
      racer_ = {.name = kRacer, .cpu = pair[1]->on};
    }
    is_racer_first_ = dice_.chance(50);
    if (is_racer_first_) std::swap(pair[0], pair[1]);
    return add(*pair[0]) && add(*pair[1]);
  }

  // Mostly on two CPUs. On one, the second call preempts the first.
  void place(Step& anchored, Step& other) {
    std::vector<unsigned> cpus = machine_.usable_cpus;
    // Neither should be on one that is going.
    for (const Step* step : {&anchored, &other}) {
      if (const auto* offline = step->as<op::Offline>(); offline != nullptr && cpus.size() > 2)
        std::erase(cpus, offline->cpu);
    }
    if (!anchored.on) anchored.on = dice_.chance(70) ? cpus.front() : dice_.pick(cpus);
    if (cpus.size() > 1 && !dice_.chance(8)) std::erase(cpus, *anchored.on);
    other.on = dice_.pick(cpus);
  }

  // A poll tells whether an event still has a ring, and a read what group it is in.
  void use_what_is_left(size_t first) {
    constexpr size_t kMostUsed = 3;
    const std::vector<Step> calls(draft_.program.steps.begin() + static_cast<ptrdiff_t>(first),
                                  draft_.program.steps.end());
    Indices left = mover_.events_where(
        [](const EventState& event) { return event.fd_open && event.driver != nullptr; });
    std::stable_partition(left.begin(), left.end(), [&](int event) {
      return std::ranges::any_of(
          calls, [&](const Step& call) { return call.mentions(mover_.at(event).name); });
    });
    left.resize(std::min(left.size(), kMostUsed));
    for (const int event : left) {
      mover_.add<op::Read>(event);
      if (!draft_.state.rings.empty()) mover_.add<op::Poll>(event);
    }
    for (const Step& call : calls) undo_setting(call);
    if (left.empty() || cast_.main == nullptr) return;
    const int chosen = dice_.pick(left);
    if (dice_.chance(50)) mover_.work(chosen);
    mover_.add<op::Read>(chosen);
    if (dice_.chance(25) && !mover_.at(chosen).is_mapped()) mover_.map(chosen);
    if (dice_.chance(40)) mover_.burst(chosen);
  }

  // A switch that was thrown twice at once must still go back.
  void undo_setting(const Step& call) {
    const auto* set = call.as<op::Set>();
    if (set == nullptr || !set->rdpmc) return;
    draft_.add(op::Set{.rdpmc = 1});
    draft_.add(op::BareRdpmc{});
  }

  // The racer comes first, so that it inherits nothing.
  std::optional<RaceSite> complete(RaceSite site) const {
    std::vector<Step>& steps = site.program.steps;
    if (racer_) {
      steps.insert(steps.begin(), {*racer_});
      steps[site.step + (is_racer_first_ ? 0 : 1)].by = kRacer;
    }
    steps[site.step].race = !injection_;
    return reason_to_refuse(site.program, machine_) ? std::nullopt : std::optional(std::move(site));
  }

  const Machine& machine_;
  Dice& dice_;
  Draft draft_;
  Cast cast_;
  Mover mover_{draft_, cast_, dice_};
  Number injection_;
  int partner_ = kNone;  // An event that was opened to share the first call's ring.
  std::optional<op::Spawn> racer_;
  bool is_racer_first_ = false;
};

}  // namespace

std::optional<RaceSite> RaceSite::in(const Program& program) {
  for (size_t index = 0; index < program.steps.size(); ++index) {
    if (program.races_at(index) || program.steps[index].inject) return RaceSite{program, index};
  }
  return std::nullopt;
}

Program RaceSite::at(const std::string& function, uint64_t nth) const {
  Program aimed = program;
  aimed.steps[step].at = function;
  aimed.steps[step].nth = nth;
  return aimed;
}

bool suits_a_race(const Step& step) {
  constexpr uint64_t kMostLoops = 100'000;
  const auto* spawn = step.as<op::Spawn>();
  const auto* work = step.as<op::Work>();
  return !step.fail_nth && !step.changes_hardware() && !step.is<op::Crowd>() &&
         (spawn == nullptr || !spawn->busy) &&
         (work == nullptr ||
          (work->loops <= kMostLoops && (!work->has_effect(PMUCHECK_EFFECT_LONG) || !work->loops)));
}

std::optional<RaceSite> choose_race_site(const Machine& machine, const Program& base,
                                         std::optional<size_t> kept, Dice& dice) {
  if (base.steps.empty() || machine.tier != Tier::kDisruptive) return std::nullopt;
  return SiteBuilder(machine, dice).build(base, kept);
}

}  // namespace pmucheck
