#include <algorithm>
#include <bit>
#include <ctime>

#include "properties/operations/family.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

// Reserved bits get assigned from the bottom, so only the top ones are surely unknown.
constexpr uint64_t kSurelyUnknown = uint64_t{0xffff} << 48;

bool samples(const Attr& attr, uint64_t bits) {
  return (attr.sample_type & bits) == bits;
}

bool is_nmi_safe(int clock) {
  return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW;
}

// Fields whose fate differs between kernels or PMUs, each with the errnos that it may give.
void excuse_unusual_fields(const EventState& event, const Machine& machine,
                           Prediction& prediction) {
  constexpr uint64_t kKnownSampleBits = uint64_t{PERF_SAMPLE_WEIGHT_STRUCT} * 2 - 1;
  const uint64_t registers = machine.abi.plain_registers;
  const Attr& attr = event.attr;
  const bool may_be_unknown =
      (attr.sample_type & ~kKnownSampleBits) != 0 || attr.read_format >= PERF_FORMAT_MAX ||
      (samples(attr, PERF_SAMPLE_CGROUP) && !machine.has_cgroup) ||
      (attr.inherit && samples(attr, PERF_SAMPLE_READ)) ||
      (attr.reserved_1 | attr.reserved_3) != 0 || attr.defer_callchain || attr.defer_output;
  prediction.excuse(may_be_unknown, EINVAL);
  // An older kernel may have any of these as a backport, and is judged if it takes them.
  const bool is_recent = (attr.read_format & PERF_FORMAT_LOST) != 0 ||
                         attr.sample_type >= PERF_SAMPLE_AUX || attr.cgroup || attr.text_poke ||
                         attr.build_id || attr.inherit_thread || attr.remove_on_exec ||
                         attr.sigtrap;
  prediction.excuse(is_recent && version_of(machine) < KernelVersion(6, 1), {EINVAL, E2BIG});
  prediction.excuse(((attr.sample_regs_user | attr.sample_regs_intr) & ~registers) != 0, EINVAL);
  prediction.excuse(attr.has_late_fields(), {E2BIG, EINVAL, EOPNOTSUPP});
  const bool needs_hardware_support =
      attr.precise_ip || attr.exclude_idle || attr.exclude_host || attr.exclude_guest;
  const bool has_hardware = event.pmu == nullptr || event.pmu->backing != "software";
  prediction.excuse(needs_hardware_support && has_hardware, {EINVAL, EOPNOTSUPP});
}

void vet_branch_stack(const EventState& event, Prediction& prediction) {
  const uint64_t type = event.attr.branch_sample_type;
  prediction.refuse((type & kSurelyUnknown) != 0, "open.bad-fields", "unknown-branch-type", EINVAL);
  prediction.refuse((type & ~uint64_t{PERF_SAMPLE_BRANCH_PLM_ALL}) == 0, "open.bad-fields",
                    "no-branch-type", EINVAL);
  // The core refuses types that are newer than itself, and the kernel's branches without privilege.
  prediction.excuse(true, EINVAL);
  prediction.excuse(!event.privilege.has_perfmon, EACCES);
  const Driver* driver = event.driver;
  if (driver != nullptr && driver->branch_recorder != nullptr)
    return driver->branch_recorder->vet_open(event, prediction);
  prediction.refuse(driver != nullptr && driver->sampler != nullptr, "open.bad-fields",
                    "branch-stack-without-hardware", EOPNOTSUPP);
  prediction.excuse(true, EOPNOTSUPP);
}

void vet_sampling(const EventState& event, Prediction& prediction) {
  const Attr& attr = event.attr;
  const auto invalid = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "open.bad-fields", clause, EINVAL);
  };
  invalid((samples(attr, PERF_SAMPLE_REGS_USER) && attr.sample_regs_user == 0) ||
              (samples(attr, PERF_SAMPLE_REGS_INTR) && attr.sample_regs_intr == 0),
          "no-registers");
  invalid(attr.inherit && samples(attr, PERF_SAMPLE_READ) && !samples(attr, PERF_SAMPLE_TID),
          "inherited-read-without-tid");
  invalid(attr.sigtrap && event.task == kEveryTask, "sigtrap-without-task");

  if (samples(attr, PERF_SAMPLE_BRANCH_STACK)) vet_branch_stack(event, prediction);
  if (!attr.use_clockid || is_nmi_safe(event.clock())) return;
  const bool is_known = event.clock() == CLOCK_REALTIME || event.clock() == CLOCK_BOOTTIME ||
                        event.clock() == CLOCK_TAI;
  invalid(!is_known, "unknown-clock");
  const Tri uses_nmi = event.driver != nullptr ? event.driver->overflows_in_nmi : Tri::kMaybe;
  invalid(uses_nmi == Tri::kYes, "clock-unsafe-in-nmi");
  prediction.excuse(uses_nmi == Tri::kMaybe, EINVAL);
}

void vet_fields(const op::Open& open, const Attr& attr, const State& state,
                Prediction& prediction) {
  const Machine& machine = *state.machine;
  const uint64_t size = open.attr_size.value_or(sizeof attr);
  const auto too_big = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "open.attr-size", clause, E2BIG);
  };
  too_big(size > 0 && size < PERF_ATTR_SIZE_VER0, "below-first-version");
  too_big(size > machine.page_size, "above-a-page");
  too_big(open.attr_tail && size >= 1024, "unknown-tail");
  prediction.excuse(open.attr_tail && open.attr_size > kAttrSizeWithoutTail && size < 1024,
                    {E2BIG, EINVAL});

  const auto invalid = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "open.bad-fields", clause, EINVAL);
  };
  const uint64_t flags = open.flags.value_or(0);
  invalid((flags & kSurelyUnknown) != 0, "unknown-flag");
  invalid(attr.reserved_1 >> 23 != 0 || attr.reserved_2 >> 15 != 0 || attr.reserved_3 >> 28 != 0,
          "reserved-bit");
  prediction.excuse(attr.reserved_2 != 0, EINVAL);
  invalid((attr.sample_type & kSurelyUnknown) != 0, "unknown-sample-type");
  invalid((attr.read_format & kSurelyUnknown) != 0, "unknown-read-format");
  invalid(!attr.freq && attr.sample_period >> 63 != 0, "period-top-bit");
  invalid(attr.freq && attr.sample_period > state.rate_limit(), "frequency-too-high");
  invalid(samples(attr, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT), "both-weights");
  invalid(attr.inherit_thread && !attr.inherit, "inherit-thread-alone");
  invalid(attr.sigtrap && !attr.remove_on_exec, "sigtrap-alone");
  invalid(attr.remove_on_exec && attr.enable_on_exec, "remove-and-enable-on-exec");
  invalid(samples(attr, PERF_SAMPLE_STACK_USER) &&
              (attr.sample_stack_user % 8 != 0 || attr.sample_stack_user >= 65535),
          "user-stack-size");
  prediction.refuse(
      samples(attr, PERF_SAMPLE_CALLCHAIN) && attr.sample_max_stack > state.stack_limit(),
      "open.bad-fields", "stack-too-deep", EOVERFLOW);
  prediction.excuse(attr.freq && attr.sample_period > kSurelyAllowedFrequency, EINVAL);
  constexpr uint64_t kPredictedFlags =
      PERF_FLAG_FD_NO_GROUP | PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_CLOEXEC;
  prediction.excuse((flags & ~(kSurelyUnknown | kPredictedFlags)) != 0, EINVAL);
  // The task is then read as a cgroup's descriptor.
  prediction.excuse((flags & PERF_FLAG_PID_CGROUP) != 0, {EBADF, ENOENT, EACCES});
}

void vet_target(const op::Open& open, const EventState& event, const State& state,
                Prediction& prediction) {
  const Machine& machine = *state.machine;
  const bool is_offline = event.cpu && std::ranges::count(state.offline_cpus, *event.cpu) != 0;
  prediction.refuse(is_offline && event.task == kEveryTask && !event.is_system(), "open.bad-target",
                    "offline-cpu", ENODEV);
  prediction.excuse(!state.offline_cpus.empty() && !event.never_waits(), {ENODEV, ENOENT});
  // Its driver may have been taken away in part, as with one of CoreSight's sinks.
  prediction.excuse(!state.has_all_devices() && event.is_trace(), {EINVAL, ENODEV, ENOENT});
  if ((open.flags.value_or(0) & PERF_FLAG_PID_CGROUP) != 0) return;
  prediction.refuse(event.task == kEveryTask && !event.cpu, "open.bad-target", "no-task-and-no-cpu",
                    EINVAL);
  prediction.refuse(event.cpu && *event.cpu >= machine.possible_cpus, "open.bad-target",
                    "impossible-cpu", EINVAL);
  prediction.refuse(event.task == kMissingTask, "open.bad-target", "missing-task", ESRCH);
  prediction.refuse(open.group == kNotAnEvent, "open.bad-target", "group-not-an-event", EBADF);
  prediction.excuse(event.cpu && *event.cpu < machine.possible_cpus &&
                        std::ranges::count(machine.online_cpus, *event.cpu) == 0,
                    {ENODEV, ENOENT});
}

void vet_privilege(const op::Open& open, const EventState& event, const State& state,
                   Prediction& prediction) {
  const Privilege& privilege = event.privilege;
  const int paranoid = privilege.paranoid;
  const Attr& attr = event.attr;
  const auto denied = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "priv.paranoid", clause, EACCES);
  };
  const bool is_other_process = state.actor(open.target) != nullptr &&
                                state.process_of(open.target) != state.process_of(event.opener);
  const bool is_other_users = is_other_process && state.acts_as_other_user(event.opener) &&
                              !state.acts_as_other_user(open.target) && !privilege.may_trace;
  denied(is_other_users && attr.sigtrap && !privilege.may_signal, "signal-to-other-user");
  prediction.excuse(is_other_process && attr.sigtrap && !privilege.may_signal, EACCES);
  if (privilege.has_perfmon) return;
  denied(paranoid >= 2 && !attr.exclude_kernel, "kernel");
  denied(paranoid >= 2 && samples(attr, PERF_SAMPLE_PHYS_ADDR), "physical-address");
  denied(paranoid >= 1 && event.task == kEveryTask && event.cpu, "cpu-wide");
  denied(attr.namespaces, "namespaces");
  denied(is_other_users, "other-users-task");
  // Level 3 is Debian's alone. Stable kernels count call chains and text_poke as kernel access.
  const bool may_see_kernel =
      attr.text_poke || (samples(attr, PERF_SAMPLE_CALLCHAIN) && !attr.exclude_callchain_kernel);
  prediction.excuse(paranoid > 2 || (paranoid == 2 && may_see_kernel) || is_other_process, EACCES);
}

void vet_exclusion(const EventState& event, const EventState* leader, const State& state,
                   Prediction& prediction) {
  for (const EventState& other : state.events) {
    // On x86, trace and branch records mostly exclude each other.
    prediction.excuse(
        other.is_alive() && other.needs_counter() &&
            (samples(other.attr, PERF_SAMPLE_BRANCH_STACK) || other.may_store_branches()),
        EBUSY);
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
    const bool may_be_elsewhere =
        other.is_among_counters || (leader != nullptr && leader->is_among_counters);
    prediction.refuse(
        overlaps && !may_be_elsewhere && !other.may_be_stranded && !other.task_is_gone,
        "open.exclusive-pmu", "same-context", EBUSY);
    prediction.excuse(overlaps || other.attr.inherit, EBUSY);  // A child's copy counts too.
  }
}

void vet_pmu(const EventState& event, const EventState* leader, const State& state,
             Prediction& prediction) {
  prediction.refuse(event.pmu == nullptr, "open.unknown-type", "unowned", ENOENT);
  if (event.pmu == nullptr) return;
  // Without a driver, these are the errnos with which PMUs turn an event down.
  if (event.driver == nullptr)
    return prediction.excuse(
        true, {EINVAL, ENOENT, EOPNOTSUPP, ENODEV, EACCES, EPERM, EBUSY, ENOSPC, EFAULT});
  if (event.driver->scheduling == Scheduling::kExclusive)
    vet_exclusion(event, leader, state, prediction);
  event.driver->vet_open(event, state, prediction);
}

void vet_group(const EventState& event, int named, const State& state, Prediction& prediction) {
  const EventState& leader = state.events[named];
  const auto invalid = [&](bool condition, std::string_view clause) {
    prediction.refuse(condition, "group.join-rules", clause, EINVAL);
  };
  invalid(leader.leader != named, "leader-is-a-sibling");
  const bool has_device = leader.is_among_devices || event.is_system();
  invalid(leader.cpu != event.cpu && !has_device, "other-cpu");
  prediction.excuse(has_device, EINVAL);
  // A switch between a task and its child may swap their contexts, and the leader goes with its
  // own.
  const auto may_hold_leader = [&](const std::string& task) {
    return leader.task != kEveryTask && task != leader.task &&
           state.follows(named, task) != Tri::kNo;
  };
  const bool may_have_moved = std::ranges::any_of(state.actors, may_hold_leader, &ActorState::name);
  invalid(leader.task != event.task && !may_hold_leader(event.task), "other-task");
  invalid(event.task != kEveryTask && leader.attr.inherit != event.attr.inherit, "other-inherit");
  invalid(event.attr.pinned || event.attr.exclusive, "pinned-or-exclusive-sibling");
  invalid(leader.clock() != event.clock(), "other-clock");
  invalid(event.in_cgroup && leader.cgroup_depth != event.cgroup_depth, "other-cgroup");
  prediction.excuse(may_have_moved, EINVAL);
  // A software event stays with the PMU of a counter that has gone, and takes no other PMU's.
  prediction.excuse(event.needs_counter() && leader.is_among_counters &&
                        (leader.has_left_group || leader.lost_a_member),
                    EINVAL);
  for (const int member : state.group_of(named)) {
    const EventState& other = state.events[member];
    if ((other.needs_counter() && event.is_trace()) || (other.is_trace() && event.needs_counter()))
      prediction.success_rule = "group.mixed-pmu";
  }
  if (prediction.success_rule == "open.valid") prediction.success_rule = "group.join-rules";
}

void vet_aux_output(const EventState& event, const Machine& machine, Prediction& prediction) {
  if (!event.attr.aux_output) return;
  const bool may_be_able = event.needs_counter() && machine.abi.core_pmu_may_output_to_aux;
  prediction.refuse(!may_be_able, "group.aux-output", "no-capability", EOPNOTSUPP);
  prediction.excuse(may_be_able, {EOPNOTSUPP, EINVAL});
}

void vet_aux_pause(const EventState& event, const EventState* leader, const Machine& machine,
                   Prediction& prediction) {
  const Attr& attr = event.attr;
  if (!attr.aux_pause && !attr.aux_resume && !attr.aux_start_paused) return;
  prediction.success_rule = "group.aux-pause";
  const auto refuse = [&](bool condition, std::string_view clause, int error) {
    prediction.refuse(condition, "group.aux-pause", clause, error);
  };
  const auto needs_pausing = [&](const EventState* traced, std::string_view clause, int error) {
    const Tri can =
        traced != nullptr && traced->is_trace() ? traced->tracer()->traits().can_pause : Tri::kNo;
    refuse(can == Tri::kNo, clause, error);
    prediction.excuse(can == Tri::kMaybe, error);
  };
  if (!machine.knows_aux_actions) return refuse(true, "reserved-bit", EINVAL);
  refuse(attr.aux_pause && attr.aux_resume, "pause-and-resume", EINVAL);
  if (attr.aux_start_paused) needs_pausing(&event, "cannot-start-paused", EOPNOTSUPP);
  if (attr.aux_pause || attr.aux_resume) needs_pausing(leader, "no-such-leader", EINVAL);
}

void vet_aux_sampling(const EventState& event, const EventState* leader, Prediction& prediction) {
  if (event.attr.aux_sample_size == 0) return;
  const bool can_sample =
      leader != nullptr && leader->is_trace() && leader->tracer()->traits().lends_samples;
  prediction.refuse(!can_sample, "group.aux-sample", "no-such-leader", EINVAL);
  prediction.success_rule = "group.aux-sample";
}

}  // namespace

void predict_open(const op::Open& open, const ActorRef& opener, const State& state,
                  Prediction& prediction) {
  const EventState event = state.describe(open, opener);
  const uint64_t flags = open.flags.value_or(0);
  const int named = state.find(open.group);
  const bool joins = named != kNone && (flags & PERF_FLAG_FD_NO_GROUP) == 0;
  const EventState* leader = joins ? &state.events[named] : nullptr;
  prediction.success_rule = "open.valid";
  vet_fields(open, event.attr, state, prediction);
  vet_sampling(event, prediction);
  excuse_unusual_fields(event, *state.machine, prediction);
  const uint64_t extended = state.machine->abi.extended_registers;
  prediction.excuse(((event.attr.sample_regs_user | event.attr.sample_regs_intr) & extended) != 0,
                    EOPNOTSUPP);
  vet_target(open, event, state, prediction);
  vet_privilege(open, event, state, prediction);
  vet_pmu(event, leader, state, prediction);
  if (joins) vet_group(event, named, state, prediction);
  if (named != kNone && (flags & PERF_FLAG_FD_OUTPUT) != 0)
    predict_redirection(event, state.events[named], prediction);
  vet_aux_sampling(event, leader, prediction);
  vet_aux_output(event, *state.machine, prediction);
  vet_aux_pause(event, leader, *state.machine, prediction);
  if (named == kNone) return;
  // Kernels differ on the errno for a leader that has ended.
  const EventState& other = state.events[named];
  prediction.excuse(other.task_is_gone || other.lost_a_copy || other.group_is_unknown,
                    {ENODEV, ESRCH, EINVAL});
  prediction.refuse(joins && other.task_is_gone, "open.bad-target", "leader-has-ended", ENODEV);
  if (!other.group_is_unknown) return;
  for (const Prediction::Refusal& refusal : prediction.refusals)
    prediction.excuse(true, refusal.error);
  prediction.refusals.clear();
}

}  // namespace pmucheck
