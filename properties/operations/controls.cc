// The ioctls, and the prctl switches.
#include <linux/hw_breakpoint.h>

#include <utility>

#include "properties/operations/family.h"
#include "properties/operations/open_choices.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

void predict(const AnyOf<op::Enable, op::Disable> auto& /*turn*/, const Situation& /*situation*/,
             Prediction& prediction) {
  prediction.success_rule = "ioctl.enable-disable";
}

void predict(const op::Reset& /*reset*/, const Situation& /*situation*/, Prediction& prediction) {
  prediction.success_rule = "ioctl.reset";
}

void predict(const op::Refresh& /*refresh*/, const Situation& situation, Prediction& prediction) {
  const Attr& attr = situation.event().attr;
  prediction.success_rule = "ioctl.refresh";
  prediction.refuse(attr.inherit, "ioctl.refresh", "inherited", EINVAL);
  prediction.refuse(attr.sample_period == 0, "ioctl.refresh", "not-sampling", EINVAL);
}

void predict(const op::Period& period, const Situation& situation, Prediction& prediction) {
  const EventState& event = situation.event();
  const auto invalid = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "ioctl.period", clause, EINVAL);
  };
  // The clocks turn a frequency into a period at open.
  const bool is_frequency = event.attr.freq && !event.is_clock();
  prediction.success_rule = "ioctl.period";
  invalid(event.attr.sample_period == 0, "not-sampling");
  invalid(period.value == 0, "zero");
  invalid(period.value >> 63 != 0, "top-bit");
  invalid(is_frequency && period.value > situation.state.rate_limit(), "frequency-too-high");
  prediction.excuse(is_frequency && period.value > kSurelyAllowedFrequency, EINVAL);
  prediction.excuse(
      !is_frequency && event.needs_counter() &&
          (period.value < kSurelyAllowedPeriod || period.value % kCoarsestPeriodUnit != 0),
      EINVAL);
}

void predict(const op::SetOutput& set, const Situation& situation, Prediction& prediction) {
  const State& state = situation.state;
  const EventState& event = situation.event();
  prediction.success_rule = "ioctl.set-output";
  prediction.refuse(event.is_mapped(), "ioctl.set-output", "source-is-mapped", EINVAL);
  prediction.refuse(set.to == kNotAnEvent, "ioctl.set-output", "not-an-event", EBADF);
  if (const int target = state.find(set.to); target != kNone)
    predict_redirection(event, state.events[target], prediction);
}

void predict(const op::SetFilter& set, const Situation& situation, Prediction& prediction) {
  const EventState& event = situation.event();
  prediction.success_rule = "ioctl.set-filter";
  // The parser hands out its own codes for an odd quote or bracket, -1 to -3, as errnos.
  if (event.pmu == nullptr || (event.driver != nullptr && event.driver->filters_by_expression))
    return prediction.excuse(true, {EINVAL, EEXIST, EPERM, ENOENT, ESRCH});
  if (event.pmu->address_filters == 0)
    return prediction.refuse(true, "ioctl.set-filter", "no-filters", EINVAL);
  const Filter filter = Filter::parse(set.filter);
  prediction.refuse(filter.is_nonsense, "ioctl.set-filter", "bad-syntax", EINVAL);
  const auto is_empty_range = [](const Filter::Entry& entry) {
    return entry.action == Filter::Action::kFilter && !entry.is_range;
  };
  prediction.refuse(std::ranges::any_of(filter.entries, is_empty_range), "ioctl.set-filter",
                    "empty-range", EINVAL);
  prediction.refuse(
      !std::ranges::all_of(filter.entries, &Filter::Entry::is_kernel) && event.task == kEveryTask,
      "ioctl.set-filter", "file-on-cpu-wide", EOPNOTSUPP);
  // Older kernels refuse a range that cannot match.
  prediction.excuse(filter.names_the_kernel() && event.attr.exclude_kernel, EINVAL);
  if (event.is_trace()) event.tracer()->vet_filter(event, filter, prediction);
  // A filter on other code may name a file that is not there, or a range that the PMU refuses.
  prediction.excuse(!event.is_trace() || (filter.entries.empty() && !filter.is_nonsense),
                    {EINVAL, EOPNOTSUPP, ERANGE, ENOENT, ENOTDIR, ENAMETOOLONG, ELOOP, EACCES});
}

void predict(const op::PauseOutput& /*pause*/, const Situation& situation, Prediction& prediction) {
  const int ring = situation.event().ring;
  prediction.success_rule = "ioctl.pause-output";
  prediction.refuse(ring == kNone || situation.state.rings[ring].pages == 0, "ioctl.pause-output",
                    "no-data-pages", EINVAL);
}

void predict(const op::UnknownIoctl& /*unknown*/, const Situation& /*situation*/,
             Prediction& prediction) {
  prediction.refuse(true, "ioctl.enable-disable", "unknown-command", ENOTTY);
}

void predict(const op::Modify& modify, const Situation& situation, Prediction& prediction) {
  const EventState& event = situation.event();
  const bool can_modify = event.driver != nullptr && event.driver->can_modify;
  const auto refuse = [&](bool condition, std::string_view clause, int error) {
    prediction.refuse(condition, "ioctl.modify-attr", clause, error);
  };
  prediction.success_rule = "ioctl.modify-attr";
  refuse(modify.changes(op::Modify::kType), "other-type", EINVAL);
  refuse(!can_modify && !modify.changes(op::Modify::kType), "no-breakpoint", EOPNOTSUPP);
  refuse(can_modify && modify.changes(op::Modify::kPeriod) && !event.period_was_set, "other-field",
         EINVAL);
  // Clocks and counters change their type at open. An instruction cannot be read.
  prediction.excuse(
      event.is_clock() || event.needs_counter() || event.period_was_set ||
          (modify.changes(op::Modify::kAccess) && (event.attr.bp_type & HW_BREAKPOINT_X) != 0),
      EINVAL);
  // Without a branch stack, open clears this in the kernel's copy, and so the two differ.
  prediction.excuse(event.attr.branch_sample_type != 0, EINVAL);
  // A depth of 0 stands for the sysctl's value at the time of each call.
  prediction.excuse(
      event.attr.sample_max_stack == 0 && event.deepest_callchain != situation.state.stack_limit(),
      EINVAL);
  // An exec does the same to this.
  const auto has_cleared_it = [&](const ActorState& actor) {
    return actor.has_execed && situation.state.follows(situation.index, actor.name) != Tri::kNo;
  };
  prediction.excuse(
      event.attr.enable_on_exec && std::ranges::any_of(situation.state.actors, has_cleared_it),
      EINVAL);
}

void predict(const op::BadArgument& bad, const Situation& /*situation*/, Prediction& prediction) {
  const bool sets_bpf = bad.command == op::BadArgument::kSetBpf;
  const bool is_about_bpf = sets_bpf || bad.command == op::BadArgument::kQueryBpf;
  prediction.refuse(true, "ioctl.bad-argument", is_about_bpf ? "bpf" : "pointer",
                    sets_bpf ? EBADF : EFAULT);
  // Without BPF in the kernel, or on an event that cannot have any.
  prediction.excuse(is_about_bpf, {EOPNOTSUPP, EINVAL, EPERM, ENOENT});
}

void predict(const AnyOf<op::EnableAll, op::DisableAll> auto& /*unjudged*/,
             const Situation& /*situation*/, Prediction& /*prediction*/) {}

void turn_one(State& state, int index, bool on) {
  EventState& event = state.events[index];
  if (event.task_is_gone) return;
  event.started_late |= event.leader != index && event.on != Tri::kYes;
  event.on = on ? Tri::kYes : Tri::kNo;
}

void affect(const AnyOf<op::Enable, op::Disable, op::Refresh> auto& /*turn*/,
            const Transition& transition) {
  const Step& step = transition.step;
  State& state = transition.state;
  const int index = transition.index;
  for (const int member : step.acts_on_group() ? state.group_of(index) : Indices{index}) {
    turn_one(state, member, !step.is<op::Disable>());
    EventState& event = state.events[member];
    if (step.is<op::Refresh>() && !event.is_trace()) event.may_stop_itself = true;
  }
  if (!step.acts_on_group() || !state.events[index].group_is_unknown) return;
  for (EventState& event : state.events) event.on = event.group_is_unknown ? Tri::kMaybe : event.on;
}

void affect(const AnyOf<op::EnableAll, op::DisableAll> auto& /*turn*/,
            const Transition& transition) {
  const Step& step = transition.step;
  State& state = transition.state;
  for (int index = 0; index < std::ssize(state.events); ++index) {
    EventState& event = state.events[index];
    if (!event.is_alive() || event.opener != step.by) continue;
    turn_one(state, index, step.is<op::EnableAll>());
    // An event that was removed on exec has no owner, even if its copies live.
    if (event.lost_a_copy && event.attr.remove_on_exec) event.on = Tri::kMaybe;
  }
}

void affect(const op::Period& period, const Transition& transition) {
  transition.event().attr.sample_period = period.value;
  transition.event().period_was_set = true;
}

void affect(const op::SetOutput& set, const Transition& transition) {
  State& state = transition.state;
  const int target = state.find(set.to);
  if (!transition.event().is_mapped())
    state.attach(transition.index, target == kNone ? kNone : state.events[target].ring);
}

void affect(const op::SetFilter& set, const Transition& transition) {
  transition.event().filter = set.filter;
}

void affect(const op::PauseOutput& pause, const Transition& transition) {
  const int ring = transition.event().ring;
  if (ring != kNone) transition.state.rings[ring].paused = pause.value != 0;
}

void affect(const op::Modify& modify, const Transition& transition) {
  EventState& event = transition.event();
  Attr& attr = event.attr;
  const bool was_toggled = event.access_is_toggled;
  event.access_is_toggled = modify.changes(op::Modify::kAccess);
  if (was_toggled != event.access_is_toggled) attr.bp_type ^= HW_BREAKPOINT_R;
  event.address_is_moved = modify.changes(op::Modify::kAddress);
  const bool toggles_data = modify.changes(op::Modify::kSignalData);
  if (std::exchange(event.signal_data_is_toggled, toggles_data) != toggles_data) attr.sig_data ^= 1;
  attr = as_read_by_kernel(attr, event.attr_size);
  attr.disabled = modify.changes(op::Modify::kDisabled);
  turn_one(transition.state, transition.index, false);
  turn_one(transition.state, transition.index, !attr.disabled);
}

void affect(const AnyOf<op::Reset, op::UnknownIoctl, op::BadArgument> auto& /*inert*/,
            const Transition& /*transition*/) {}

void redirect(Mover& mover, int event) {
  const int source =
      mover.dice.chance(80) ? mover.accompany_only(event, Mover::Join::kNothing) : event;
  if (source == kNone) return;
  const int target = mover.dice.chance(15, "any-target")
                         ? static_cast<int>(mover.dice.below(mover.state.events.size()))
                         : event;
  // One ring is for one trace PMU, and one mode.
  const int ring = mover.at(target).ring;
  if (mover.at(source).is_trace() && ring != kNone &&
      (mover.state.rings[ring].owner != target || mover.samples_aux()))
    return;
  mover.add<op::SetOutput>(
      source, {.to = mover.dice.chance(10, "detach")
                         ? mover.dice.one_of<std::string>({"", std::string(kNotAnEvent)})
                         : mover.at(target).name});
  if (mover.dice.chance(60)) mover.burst(source);
}

// The calls that few programs make.
void meddle(Mover& mover, int event) {
  const bool aux = mover.at(event).aux_mapped && mover.dice.chance(50);
  const bool is_breakpoint = mover.at(event).needs_slot();
  switch (is_breakpoint && mover.dice.chance(50) ? mover.dice.between(3, 4) : mover.dice.below(5)) {
    case 0:
      mover.add<op::Reshape>(event, {.how = uint64_t{1} << mover.dice.below(5), .aux = aux});
      return;
    case 1:
      mover.add<op::Poke>(event, {.aux = aux});
      return;
    case 2:
      mover.add<op::BadArgument>(event, {.command = uint64_t{1} << mover.dice.below(6)});
      return;
    case 3:
      mover.modify(event);
      if (is_breakpoint) mover.burst(event);
      return;
    default:
      // A full group takes hundreds of opens.
      if (is_breakpoint || mover.dice.chance(5, "crowd"))
        mover.add<op::Crowd>(event, {.in_group = mover.at(event).never_waits()});
  }
}

std::string address_filter(Dice& dice) {
  std::string text;
  do {
    text += text.empty() ? "" : dice.one_of({", ", ",", " "});
    text += dice.one_of({"filter ", "filter ", "start ", "stop ", "filter ", "nonsense ", ""});
    text +=
        dice.one_of({"{work0}", "{at0}", "{work1}", "{at1}", "{work}", "", "0x1000/0@/proc/version",
                     "0x1000/0x10@/missing", "0/0x1000@/proc", "0xffffffff81000000/0x1000",
                     "0xffff800080010000", "0x1000/0x1000", "-1/-1", "0xzz/1@/"});
  } while (dice.chance(35, "more-filters"));
  return text;
}

}  // namespace

void predict_redirection(const EventState& source, const EventState& target,
                         Prediction& prediction) {
  const auto invalid = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "ioctl.set-output", clause, EINVAL);
  };
  invalid(source.name == target.name, "to-itself");
  invalid(target.ring == kNone, "target-has-no-ring");
  const bool has_device = source.is_among_devices || target.is_among_devices;
  invalid(source.cpu != target.cpu && !has_device, "other-cpu");
  prediction.excuse(has_device, EINVAL);
  invalid(!source.cpu && source.task != target.task, "other-task");
  invalid(source.attr.write_backward != target.attr.write_backward, "other-direction");
  invalid(source.is_trace() && target.is_trace() && source.pmu != target.pmu, "other-trace-pmu");
  // Its copies would write to one ring from several CPUs, which is why mmap refuses such an event.
  prediction.excuse(source.attr.inherit && !source.cpu, EINVAL);
  invalid(source.clock() != target.clock(), "other-clock");
}

void Mover::turn(int event) {
  const bool is_on = at(event).on == Tri::kYes;
  if (dice.chance(8, "prctl")) {
    is_on ? draft.add(op::DisableAll{}) : draft.add(op::EnableAll{});
    return;
  }
  const bool whole_group = dice.chance(20, "switch-group");
  is_on == dice.chance(15, "redundant-switch")
      ? add<op::Enable>(event, {.whole_group = whole_group})
      : add<op::Disable>(event, {.whole_group = whole_group});
}

void Mover::control(int event) {
  switch (dice.below(9)) {
    case 0:
    case 1:
      add<op::Reset>(event, {.whole_group = dice.chance(30, "reset-group")});
      if (dice.chance(50)) add<op::Read>(event);
      return;
    case 2:
      add<op::Refresh>(event, {.value = dice.one_of<uint64_t>({1, 3, 0})});
      return;
    case 3:
    case 4:
      add<op::Period>(event, {.value = period_for(at(event), dice)});
      return;
    case 5:
      add<op::Period>(event, {.value = dice.one_of<uint64_t>({0, uint64_t{1} << 63})});
      return;
    case 6:
    case 7:
      add<op::PauseOutput>(
          event,
          {.value = at(event).ring != kNone && state.rings[at(event).ring].paused ? 0U : 1U});
      return;
    default:
      add<op::UnknownIoctl>(event);
  }
}

void Mover::limit(int event) {
  if (dice.chance(50)) add<op::Notify>(event);
  add<op::Refresh>(event, {.value = dice.one_of<uint64_t>({1, 1, 3, 20})});
  for (int round = 0; round < 2; ++round)
    draft.add(op::Work{.loops = dice.chance(40, "single-loop") ? 1 : dice.between(1, 30)});
  add<op::Read>(event);
}

void Mover::modify(int event) {
  const uint64_t refused = dice.one_of<uint64_t>({op::Modify::kPeriod, op::Modify::kType});
  const uint64_t data =
      at(event).attr.sigtrap && dice.chance(60) ? int{op::Modify::kSignalData} : 0;
  add<op::Modify>(event,
                  {.change = dice.chance(25, "refused-change") ? refused : dice.below(8) | data});
}

void Mover::filter(int event) {
  std::string text = dice.one_of(
      {"filter {work0}", "filter {work}", "filter {work1}", "filter {work0}, filter {work2}"});
  if (at(event).driver != nullptr && at(event).driver->filters_by_expression) {
    text = dice.one_of({"common_pid > 0", "common_pid == 1 || common_pid > 9", "no_such_field == 1",
                        "(common_pid", "common_pid < 0", "common_pid > 0"});
  } else if (dice.chance(30, "odd-filter")) {
    text = address_filter(dice);
  } else if (dice.chance(40, "start-stop-filter")) {
    text = dice.one_of({"stop {work1}", "stop {work0}", "start {at0}, stop {at1}",
                        "filter {work0}, filter {work1}, filter {work2}"});
  } else if (dice.chance(at(event).attr.exclude_kernel ? 5 : 40, "kernel-filter")) {
    text = dice.one_of(
        {"filter {kernel}, filter {work}", "filter {work0}, filter {kernel}", "filter {kernel}"});
  }
  // A filter shows only once the code that it names has run.
  if (!add<op::SetFilter>(event, {.filter = text}) || !at(event).is_trace() || dice.chance(40))
    return;
  if (state.enabled(event) != Tri::kYes) add<op::Enable>(event);
  Step step = work_for(event);
  for (const uint64_t function : {0, 1, 2, 0}) {
    step.get<op::Work>().function = function;
    draft.add(step);
  }
}

void predict_any(const op::ControlFamily& family, const Situation& situation,
                 Prediction& prediction) {
  std::visit([&](const auto& operation) { predict(operation, situation, prediction); }, family);
}

void affect_any(const op::ControlFamily& family, const Transition& transition) {
  std::visit([&](const auto& operation) { affect(operation, transition); }, family);
}

Moves control_moves() {
  return {{"turn", 100, &Mover::turn},
          {"control", 70, &Mover::control},
          {"filter", 40, &Mover::filter},
          {"redirect", 40, redirect},
          {"meddle", 25, meddle}};
}

}  // namespace pmucheck
