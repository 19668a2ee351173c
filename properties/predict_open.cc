#include <algorithm>
#include <bit>

#include "properties/driver.h"
#include "properties/prediction.h"

namespace pmucheck {
namespace {

// Reserved bits get assigned from the bottom, so only the top ones are surely unknown.
constexpr uint64_t kSurelyUnknown = uint64_t{0xffff} << 48;
// Under load the kernel lowers its highest sample rate, but never below this.
constexpr uint64_t kSurelyAllowedFrequency = 100;

bool samples(const Attr& attr, uint64_t bits) {
  return (attr.sample_type & bits) == bits;
}

// Whether the attr uses only fields that any PMU accepts on any supported kernel.
bool is_plain(Attr attr) {
  attr.sample_type &=
      ~uint64_t{PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_STREAM_ID |
                PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_AUX |
                PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC};
  if (!attr.inherit) attr.sample_type &= ~uint64_t{PERF_SAMPLE_READ};
  attr.read_format &= ~uint64_t{PERF_FORMAT_MAX - 1};
  attr.type = attr.bp_type = attr.wakeup_events = attr.aux_watermark = attr.aux_sample_size = 0;
  attr.config = attr.config1 = attr.config2 = attr.sample_period = 0;
  attr.disabled = attr.inherit = attr.pinned = attr.exclusive = attr.freq = attr.watermark = 0;
  attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = attr.exclude_callchain_kernel = 0;
  attr.mmap = attr.mmap_data = attr.comm = attr.task = attr.sample_id_all = attr.context_switch =
      attr.write_backward = 0;
  return attr == Attr();
}

void vet_fields(const Step& step, const Attr& attr, const Machine& machine,
                Prediction& prediction) {
  const uint64_t size = step.attr_size.value_or(sizeof attr);
  const auto too_big = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "open.attr-size", clause, E2BIG);
  };
  too_big(size > 0 && size < PERF_ATTR_SIZE_VER0, "below-first-version");
  too_big(size > machine.page_size, "above-a-page");
  too_big(step.attr_tail && size >= 1024, "unknown-tail");
  prediction.uncertain |= step.attr_tail && size > sizeof attr && size < 1024;

  const auto invalid = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "open.bad-fields", clause, EINVAL);
  };
  const uint64_t flags = step.flags.value_or(0);
  invalid((flags & kSurelyUnknown) != 0, "unknown-flag");
  invalid(attr.reserved_1 >> 25 != 0 || attr.reserved_3 >> 28 != 0, "reserved-bit");
  invalid((attr.sample_type & kSurelyUnknown) != 0, "unknown-sample-type");
  invalid((attr.read_format & kSurelyUnknown) != 0, "unknown-read-format");
  invalid(!attr.freq && attr.sample_period >> 63 != 0, "period-top-bit");
  invalid(attr.freq && attr.sample_period > machine.max_sample_rate, "frequency-too-high");
  invalid(samples(attr, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT), "both-weights");
  invalid(attr.inherit_thread && !attr.inherit, "inherit-thread-alone");
  invalid(attr.sigtrap && !attr.remove_on_exec, "sigtrap-alone");
  invalid(attr.remove_on_exec && attr.enable_on_exec, "remove-and-enable-on-exec");
  invalid(samples(attr, PERF_SAMPLE_STACK_USER) &&
              (attr.sample_stack_user % 8 != 0 || attr.sample_stack_user >= 65535),
          "user-stack-size");
  prediction.refuse(
      samples(attr, PERF_SAMPLE_CALLCHAIN) && attr.sample_max_stack > machine.max_stack,
      "open.bad-fields", "stack-too-deep", EOVERFLOW);
  prediction.excuse(attr.freq && attr.sample_period > kSurelyAllowedFrequency, EINVAL);
  prediction.uncertain |= (flags & ~(kSurelyUnknown | PERF_FLAG_FD_NO_GROUP | PERF_FLAG_FD_OUTPUT |
                                     PERF_FLAG_FD_CLOEXEC)) != 0;
  // A refused field explains the failure by itself; otherwise an unusual one might.
  prediction.uncertain |= prediction.defects.empty() && !is_plain(attr);
}

void vet_target(const Step& step, const EventState& event, const Machine& machine,
                Prediction& prediction) {
  if ((step.flags.value_or(0) & PERF_FLAG_PID_CGROUP) != 0) return;
  prediction.refuse(event.task == kEveryTask && !event.cpu, "open.bad-target", "no-task-and-no-cpu",
                    EINVAL);
  prediction.refuse(event.cpu && *event.cpu >= machine.possible_cpus, "open.bad-target",
                    "impossible-cpu", EINVAL);
  prediction.refuse(event.task == kMissingTask, "open.bad-target", "missing-task", ESRCH);
  prediction.refuse(step.group == kNotAnEvent, "open.bad-target", "group-not-an-event", EBADF);
  prediction.uncertain |= event.cpu && *event.cpu < machine.possible_cpus &&
                          std::ranges::count(machine.online_cpus, *event.cpu) == 0;
}

void vet_privilege(const Step& step, const EventState& event, const State& state,
                   Prediction& prediction) {
  const Machine& machine = *state.machine;
  const bool as_other_user = state.acts_as_other_user(step.by);
  if (machine.has_perfmon() && !as_other_user) return;
  const Attr& attr = event.attr;
  prediction.refuse(machine.paranoid >= 2 && !attr.exclude_kernel, "priv.paranoid", "kernel",
                    EACCES);
  prediction.refuse(machine.paranoid >= 1 && event.task == kEveryTask && event.cpu, "priv.paranoid",
                    "cpu-wide", EACCES);
  prediction.refuse(attr.namespaces, "priv.paranoid", "namespaces", EACCES);
  // Level 3 is Debian's alone. Drivers, call chains and other tasks have conditions of their own.
  prediction.excuse(machine.paranoid > 2 || event.driver != nullptr ||
                        samples(attr, PERF_SAMPLE_CALLCHAIN) || !step.target.empty(),
                    EACCES);
}

void vet_exclusion(const EventState& event, const State& state, Prediction& prediction) {
  for (const EventState& other : state.events) {
    if (other.pmu != event.pmu) continue;
    const bool mixes_scopes = (other.task == kEveryTask) != (event.task == kEveryTask);
    const bool overlaps =
        other.task == event.task && (!other.cpu || !event.cpu || other.cpu == event.cpu);
    if (!other.is_alive()) {
      if (mixes_scopes || overlaps) prediction.success_rule = "leak.last-ref";
      continue;
    }
    prediction.refuse(mixes_scopes, "open.exclusive-pmu", "task-beside-cpu-wide", EBUSY);
    // Before 6.2, a group with a hardware event lived in a context of its own.
    const bool may_be_elsewhere = std::ranges::any_of(state.events, &EventState::is_core);
    prediction.refuse(overlaps && !may_be_elsewhere, "open.exclusive-pmu", "same-context", EBUSY);
    prediction.excuse(overlaps || other.attr.inherit, EBUSY);  // A child's copy counts too.
  }
}

void vet_pmu(const Step& step, const EventState& event, const State& state,
             Prediction& prediction) {
  prediction.refuse(event.pmu == nullptr, "open.unknown-type", "unowned", ENOENT);
  if (event.pmu == nullptr) return;
  const auto alive_of_kind = std::ranges::count_if(state.events, [&](const EventState& other) {
    return other.is_alive() && other.kind() == event.kind();
  });
  const bool is_built_in = step.event.terms.size() == 1 && !step.event.terms[0].value;
  if (event.driver != nullptr) {
    vet_exclusion(event, state, prediction);
    event.driver->vet_open(event, state, prediction);
  } else if (event.is_core()) {
    // Drivers differ in what they count and how, but none refuses one plain cycle counter as
    // invalid.
    prediction.uncertain |= event.attr.type != PERF_TYPE_HARDWARE ||
                            event.attr.config != PERF_COUNT_HW_CPU_CYCLES || alive_of_kind > 0 ||
                            event.attr.freq ||
                            (event.attr.sample_period != 0 && event.attr.sample_period < 1000);
    for (const int error : {ENOENT, EOPNOTSUPP, ENODEV}) prediction.excused.push_back(error);
  } else if (event.kind() == "breakpoint") {
    prediction.uncertain |= !is_built_in || event.attr.config2 == 0;
    prediction.excuse(alive_of_kind >= 2, ENOSPC);  // The fewest slots that an architecture allows.
  } else {
    prediction.uncertain |= event.kind() != "software" || !is_built_in;
  }
}

void vet_group(const EventState& event, int named, const State& state, Prediction& prediction) {
  const EventState& leader = state.events[named];
  const auto invalid = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "group.join-rules", clause, EINVAL);
  };
  invalid(leader.leader != named, "leader-is-a-sibling");
  invalid(leader.cpu != event.cpu, "other-cpu");
  invalid(leader.task != event.task, "other-task");
  invalid(event.task != kEveryTask && leader.attr.inherit != event.attr.inherit, "other-inherit");
  invalid(event.attr.pinned || event.attr.exclusive, "pinned-or-exclusive-sibling");
  prediction.uncertain |= leader.attr.use_clockid;
  // A switch between a task and its child may swap their contexts, and the leader goes with its
  // own.
  prediction.excuse(leader.attr.inherit && !state.actors.empty(), EINVAL);
  for (const int member : state.group_of(named)) {
    const EventState& other = state.events[member];
    if ((other.is_core() && event.driver != nullptr) ||
        (other.driver != nullptr && event.is_core()))
      prediction.success_rule = "group.mixed-pmu";
  }
  if (prediction.success_rule == "open.valid") prediction.success_rule = "group.join-rules";
}

void vet_aux_sampling(const EventState& event, const EventState* leader, Prediction& prediction) {
  if (event.attr.aux_sample_size == 0) return;
  const bool can_sample =
      leader != nullptr && leader->driver != nullptr && leader->driver->traits().lends_samples;
  prediction.refuse(!can_sample, "group.aux-sample", "no-such-leader", EINVAL);
  prediction.success_rule = "group.aux-sample";
}

}  // namespace

void predict_open(const Step& step, const State& state, Prediction& prediction) {
  const EventState event = state.describe(step);
  const uint64_t flags = step.flags.value_or(0);
  const int named = state.find(step.group);
  const bool joins = named != kNone && (flags & PERF_FLAG_FD_NO_GROUP) == 0;
  prediction.success_rule = "open.valid";
  vet_fields(step, event.attr, *state.machine, prediction);
  vet_target(step, event, *state.machine, prediction);
  vet_privilege(step, event, state, prediction);
  vet_pmu(step, event, state, prediction);
  if (joins) vet_group(event, named, state, prediction);
  if (named != kNone && (flags & PERF_FLAG_FD_OUTPUT) != 0)
    predict_redirection(event, state.events[named], prediction);
  vet_aux_sampling(event, joins ? &state.events[named] : nullptr, prediction);
}

}  // namespace pmucheck
