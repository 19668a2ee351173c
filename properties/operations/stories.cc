// Programs that are built around one combination. Chance alone seldom brings four things together.
#include "properties/operations/family.h"
#include "properties/operations/open_choices.h"
#include "properties/operations/traits.h"

namespace pmucheck {
namespace {

class Story {
 public:
  Story(Mover& mover, const Combination& wish) : mover_(mover), dice_(mover.dice), wish_(wish) {}

  void tell() {
    choose_tasks();
    const int first = open_first();
    if (first == kNone) return;
    subject_ = first;
    const bool needs_ring = is_one_of({Tie::kRedirected, Tie::kSharesItsRing}) ||
                            is_one_of({Life::kUnmapped, Life::kOnlyMapped, Life::kPaused});
    if (needs_ring || mover_.at(first).is_trace() || dice_.chance(50)) mover_.map(first);
    tie_to_others(first);
    if (dice_.chance(80)) mover_.add<op::Enable>(first, {.whole_group = true});
    if (needs_a_child()) start_child();
    if (dice_.chance(80)) mover_.work(subject_);
    bring_about_fate(first);
    mover_.use_what_is_left(subject_);
  }

 private:
  bool is_one_of(std::initializer_list<Tie> ties) const {
    return std::ranges::count(ties, wish_.tie) != 0;
  }
  bool is_one_of(std::initializer_list<Life> lives) const {
    return std::ranges::count(lives, wish_.life) != 0;
  }
  bool needs_a_child() const {
    return wish_.tie == Tie::kHasCopy || wish_.life == Life::kCopyEnded;
  }
  bool subject_joins() const {
    return wish_.tie == Tie::kSibling || wish_.life == Life::kLeftItsGroup;
  }

  ActorRef spawn(bool process, const ActorRef& by = {}) {
    op::Spawn actor{.name = mover_.draft.fresh_actor_name(), .process = process};
    if (dice_.chance(40)) actor.cpu = dice_.pick(mover_.machine.usable_cpus);
    actor.cgroup = process && wish_.trait == Trait::kInCgroup && mover_.may_change_cgroups(kNone);
    return mover_.draft.add({actor, by}) ? actor.name : ActorRef();
  }

  void choose_tasks() {
    if (wish_.tie == Tie::kOpenedByOther || wish_.life == Life::kOpenerExited)
      opener_ = spawn(false);
    // Only a child of the agent's own thread can end.
    if (is_one_of({Life::kTaskExited, Life::kTaskExeced}) || wish_.trait == Trait::kInCgroup ||
        (!needs_a_child() && dice_.chance(25)))
      task_ = spawn(wish_.life == Life::kTaskExeced || dice_.chance(70));
  }

  void add_traits(Step& step, bool is_the_subject) {
    constexpr uint64_t kTraits = static_cast<uint64_t>(Trait::kOnOneCpu) + 1;
    const auto give = [&](Trait trait) { give_trait(step, trait, mover_.draft, dice_); };
    while (dice_.chance(45)) give(static_cast<Trait>(dice_.below(kTraits)));
    // What an exec does is up to each member.
    if (is_one_of({Life::kTaskExeced, Life::kCopyEnded}) && dice_.chance(60))
      give(dice_.chance(65) ? Trait::kRemoveOnExec : Trait::kEnableOnExec);
    if (needs_a_child()) give(Trait::kInherit);
    if (is_the_subject && wish_.life == Life::kMayHaveStopped) give(Trait::kSampling);
    if (wish_.life == Life::kStranded) give(Trait::kCpuWide);
    if (is_the_subject != wish_.is_a_relatives ||
        step.get<op::Open>().group.empty() == is_for_the_whole_group())
      give(wish_.trait);
  }

  // The kernel wants all members alike in these, so the first one gets them.
  bool is_for_the_whole_group() const {
    return wish_.trait >= Trait::kOnOneCpu || wish_.trait == Trait::kOwnClock;
  }

  int open_first() {
    Step step = valid_open(mover_.draft, *mover_.cast.main, dice_);
    op::Open& open = step.get<op::Open>();
    open.target = task_;
    if (!needs_a_child() || dice_.chance(70)) step.by = opener_;
    add_traits(step, !subject_joins() && wish_.tie != Tie::kRedirected);
    if (open.attr.inherit && dice_.chance(60))
      give_trait(step, Trait::kOnOneCpu, mover_.draft, dice_);
    return mover_.open(step, *mover_.cast.main);
  }

  int open_beside(int first, bool joins, bool is_the_subject) {
    const Pmu& pmu = dice_.chance(30) ? *mover_.cast.main : *dice_.pick(mover_.cast.others);
    Step step = valid_open(mover_.draft, pmu, dice_);
    place_beside(step, mover_.at(first));
    step.by = mover_.at(first).opener;
    if (joins) step.get<op::Open>().group = mover_.at(first).name;
    step.get<op::Open>().attr.disabled = dice_.chance(25);
    add_traits(step, is_the_subject);
    const int other = mover_.open(step, pmu);
    if (other != kNone && is_the_subject) subject_ = other;
    return other;
  }

  void tie_to_others(int first) {
    const bool is_a_group =
        subject_joins() || wish_.tie == Tie::kLeader || wish_.life == Life::kLostAMember ||
        (wish_.tie != Tie::kAlone && (wish_.is_a_relatives || dice_.chance(30)));
    for (bool is_first = true;
         is_a_group && mover_.has_room(first) && (is_first || dice_.chance(35)); is_first = false) {
      const int member = open_beside(first, true, is_first && subject_joins());
      if (member != kNone && dice_.chance(30)) mover_.map(member);
    }
    if (!is_one_of({Tie::kRedirected, Tie::kSharesItsRing})) return;
    const int source = open_beside(first, dice_.chance(40), wish_.tie == Tie::kRedirected);
    // One ring is for one trace event.
    if (source != kNone && !mover_.at(source).is_trace())
      mover_.add<op::SetOutput>(source, {.to = mover_.at(first).name});
  }

  // Parent and child swap contexts if these are alike, and the child may then end with the
  // original.
  void keep_contexts_apart() {
    const Pmu& pmu = *dice_.pick(mover_.cast.others);
    Step step = valid_open(mover_.draft, pmu, dice_);
    place_beside(step, mover_.at(subject_));
    Attr& attr = step.get<op::Open>().attr;
    attr.inherit = attr.inherit_thread = attr.inherit_stat = 0;
    mover_.open(step, pmu);
  }

  void start_child() {
    if (dice_.chance(40)) keep_contexts_apart();
    const std::string& parent = mover_.at(subject_).task;
    child_ = spawn(dice_.chance(65), parent == kEveryTask ? "" : parent);
    if (child_.empty()) return;
    mover_.act(subject_, {op::Work{}, child_});
    // The child's time must stand out from its parent's.
    const bool shows_time =
        (mover_.at(subject_).attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED) != 0;
    if (dice_.chance(shows_time ? 50 : 5))
      mover_.draft.add({op::Linger{.ms = shows_time ? 40U : 5U, .spinning = true}, child_});
  }

  void end(const ActorRef& actor, bool by_exec) {
    if (!actor.empty() && !(by_exec && mover_.exec(actor))) mover_.draft.add(op::Exit{actor});
  }

  void release(int event) {
    if (mover_.at(event).aux_mapped) mover_.add<op::UnmapAux>(event);
    if (mover_.at(event).data_mapped) mover_.add<op::Unmap>(event);
    mover_.add<op::Close>(event);
  }

  void strand() {
    const op::Offline offline{mover_.at(subject_).cpu.value_or(0)};
    // A CPU takes as long to go and come as many programs.
    if (!offline.lack(mover_.machine).empty() || !dice_.chance(25)) return;
    mover_.draft.add(offline);
    if (dice_.chance(50)) mover_.draft.add(op::Online{offline.cpu});
  }

  void bring_about_fate(int first) {
    switch (wish_.life) {
      case Life::kOff:
        return void(mover_.add<op::Disable>(subject_));
      case Life::kTaskExited:
      case Life::kTaskExeced:
        return end(task_, wish_.life == Life::kTaskExeced);
      case Life::kCopyEnded:
        return end(child_, dice_.chance(40));
      case Life::kLeftItsGroup:
        return release(first);
      case Life::kLostAMember:
        return release(mover_.state.group_of(first).back());
      case Life::kOpenerExited:
        return end(opener_, false);
      case Life::kUnmapped:
        return void(mover_.add<op::Unmap>(first));
      case Life::kOnlyMapped:
        return void(mover_.add<op::Close>(first));
      case Life::kMayHaveStopped:
        return mover_.limit(subject_);
      case Life::kStranded:
        return strand();
      case Life::kPaused:
        return void(mover_.add<op::PauseOutput>(first, {.value = 1}));
      case Life::kSteeredByBpf:
        return void(mover_.set_bpf(subject_));
      case Life::kLimitsChanged:
        return mover_.change_a_limit(subject_);
      default:
        if (wish_.trait == Trait::kInCgroup && !task_.empty()) mover_.change_cgroups(task_);
    }
  }

  Mover& mover_;
  Dice& dice_;
  Combination wish_;
  ActorRef opener_;
  ActorRef task_;
  ActorRef child_;
  int subject_ = kNone;
};

void use_once(Mover& mover, int event) {
  switch (mover.dice.below(10)) {
    case 0:
      return void(mover.add<op::Enable>(event, {.whole_group = mover.dice.chance(30)}));
    case 1:
      return mover.turn(event);
    case 2:
    case 3:
      return mover.control(event);
    case 4:
      return void(mover.add<op::Poll>(event));
    case 5:
      return mover.at(event).data_mapped ? mover.drain(event) : mover.map(event);
    case 6:
      return mover.at(event).needs_slot() ? mover.modify(event) : mover.switch_out(event);
    case 7:
      return mover.at(event).attr.inherit ? mover.pass_to_child(event) : mover.migrate(event);
    default:
      if (mover.has_room(event)) mover.accompany_only(event, Mover::Join::kGroup);
  }
}

}  // namespace

void Mover::tell_story(const Combination& wish) {
  Story(*this, wish).tell();
}

void Mover::use_what_is_left(int event) {
  const auto still_open = [this] { return events_where(std::mem_fn(&EventState::fd_open)); };
  Indices left = still_open();
  if (left.empty() || left.size() > kMostLiveEvents) return;
  const auto read_all = [&] {
    for (const int each : left) add<op::Read>(each);
  };
  if (dice.chance(60)) read_all();
  do {
    use_once(*this, at(event).fd_open && dice.chance(50) ? event : dice.pick(left));
  } while (dice.chance(45));
  if (dice.chance(70)) work(dice.pick(left));
  read_all();
  while (!(left = still_open()).empty() && dice.chance(60)) {
    const int next = dice.pick(left);
    if (at(next).data_mapped && !at(next).aux_mapped && dice.chance(70)) add<op::Unmap>(next);
    add<op::Close>(next);
    left = still_open();
    if (left.empty()) return;
    if (dice.chance(40)) use_once(*this, dice.pick(left));
    if (dice.chance(40)) work(dice.pick(left));
    add<op::Read>(dice.pick(left));
  }
}

Moves story_moves() {
  return {{"use-what-is-left", 10, &Mover::use_what_is_left}};
}

}  // namespace pmucheck
