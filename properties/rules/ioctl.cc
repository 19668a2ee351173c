#include <algorithm>
#include <limits>

#include "properties/rules/topics.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

void check_frozen(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (const RingHistory& ring : run.rings) {
    for_each_pair(ring.looks, [&](const Look& before, const Look& now) {
      const auto is_silent = [&](int writer) {
        const auto is_off = [&](int step) {
          const std::vector<EventState>& events = run.moments[step].after->events;
          return writer < std::ssize(events) && events[writer].on == Tri::kNo;
        };
        return is_off(before.step) && is_off(now.step) && !run.event(writer).attr.inherit_stat;
      };
      if (!run.is_written_here(ring) || !std::ranges::all_of(ring.writers, is_silent)) return;
      verdict.expect_equal(run.event(ring.owner), "records-while-off",
                           seen(Observation::kDataHead, now->data_head, now.step),
                           seen(Observation::kDataHead, before->data_head, before.step));
    });
  }
  run.for_each_pair_of_readings([&](int index, const Reading& before, const Reading& now) {
    if (!run.stayed_off(index, before.step, now.step)) return;
    const EventState& event = run.event(index);
    if (!run.was_reset(index, before.step, now.step)) {
      verdict.expect_equal(event, "counts-while-off",
                           seen(Observation::kCount, now.value, now.step),
                           seen(Observation::kCount, before.value, before.step));
    }
    if (now.counts.time_enabled && (event.attr.read_format & PERF_FORMAT_GROUP) == 0) {
      verdict.expect_equal(
          event, "time-passes-while-off",
          seen(Observation::kTimeEnabled, *now.counts.time_enabled, now.step),
          seen(Observation::kTimeEnabled, *before.counts.time_enabled, before.step));
    }
  });
}

void check_reset(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (int index = 0; index < run.event_count(); ++index) {
    for (const Reading& reading : run.readings[index]) {
      for (const Moment& moment : run.between(0, reading.step)) {
        if (!run.touches<op::Reset>(moment, index) || run.event(index).lost_a_copy ||
            !run.stayed_off(index, moment.index, reading.step))
          continue;
        verdict.expect_equal(run.event(index), "count-remains",
                             seen(Observation::kCount, reading.value, reading.step), constant(0));
      }
    }
  }
}

// The switch-off is deferred, but not past the end of the step in which the limit was reached.
void expect_limit(const Run& run, const Moment& refresh, Verdict& verdict) {
  const uint64_t limit = refresh.step->get<op::Refresh>().value;
  uint64_t most = 0;
  for (const Moment& moment : run.between(refresh.index + 1, std::numeric_limits<int>::max() - 1)) {
    if (!moment.step->is<op::Work, op::Read, op::Poll, op::Wait, op::Sleep>()) return;
    if (moment.did<op::Work>() && moment.step->by.empty() && most < limit)
      most += moment.result->value;
    for (const Reading& reading : run.readings[refresh.event]) {
      if (reading.step != moment.index) continue;
      const Operand count = seen(Observation::kCount, reading.value, reading.step);
      verdict.expect(run.event(refresh.event), "stopped-early", count, Relation::kAtLeast,
                     constant(std::min(limit, most), "the limit, or the stores made"));
      verdict.expect(run.event(refresh.event), "never-stopped", count, Relation::kAtMost,
                     constant(most, "the stores made by the step that reached the limit"));
    }
  }
}

void check_refresh(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);

  for (const Moment& moment : run.moments) {
    if (!moment.did<op::Refresh>() || moment.event == kNone || !run.is_alone(moment.event))
      continue;
    const EventState& event = moment.before->events[moment.event];
    const Attr& attr = event.attr;
    if (event.counts_stores() && attr.sample_period == 1 && !attr.freq && event.task.empty() &&
        !event.cpu && !event.may_stop_itself &&
        moment.step->get<op::Refresh>().value - 1 < kDefaultLoops &&
        run.stayed_off(moment.event, event.opened_at, moment.index - 1))
      expect_limit(run, moment, verdict);
  }
}

void check_pause(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (int index = 0; index < std::ssize(run.rings); ++index) {
    const RingHistory& ring = run.rings[index];
    for_each_pair(ring.looks, [&](const Look& before, const Look& now) {
      if (!run.is_written_here(ring) || !run.moments[before.step].after->rings[index].paused ||
          !run.moments[now.step].after->rings[index].paused)
        return;
      verdict.expect_equal(run.event(ring.owner), "written-while-paused",
                           seen(Observation::kDataHead, now->data_head, now.step),
                           seen(Observation::kDataHead, before->data_head, before.step));
    });
  }
}

constexpr Rule kRules[] = {
    {.id = "ioctl.modify-attr",
     .statement = "MODIFY_ATTRIBUTES gives EINVAL for another type, EOPNOTSUPP for any PMU but the "
                  "breakpoint one, and EINVAL if more than address, length, access and the switch "
                  "differ. Otherwise it succeeds.",
     .exceptions = "Clocks and counters change their type at open, so they may give either errno. "
                   "Open may clear an unused branch_sample_type, and an exec clears "
                   "enable_on_exec, which then differ. A refusal may still reload the switch.",
     .source = "perf_event_modify_attr, modify_user_hw_breakpoint_check",
     .check = check_outcomes,
     .has_consequences = true},
    {.id = "ioctl.bad-argument",
     .statement = "An ioctl gives EFAULT for a pointer to nowhere, and SET_BPF gives EBADF for a "
                  "descriptor that is not open.",
     .exceptions = "The BPF commands may first refuse the kernel, the user or the event.",
     .source = "_perf_ioctl",
     .check = check_outcomes},
    {.id = "ioctl.enable-disable",
     .statement = "ENABLE and DISABLE always succeed, and an unknown command gives ENOTTY. While "
                  "an event or its leader is off, its count and time_enabled stand still. An event "
                  "that is off writes no record.",
     .exceptions =
         "Success does not mean that the event started. A group read gives the leader's times.",
     .source = "_perf_ioctl, _perf_event_enable, __perf_event_disable",
     .check = check_frozen},
    {.id = "ioctl.reset",
     .statement = "RESET succeeds, and makes a disabled event's count 0.",
     .exceptions = "Counts folded in from exited children remain.",
     .source = "_perf_event_reset",
     .check = check_reset},
    {.id = "ioctl.refresh",
     .statement = "REFRESH gives EINVAL on an inherited or non-sampling event, and succeeds on any "
                  "other, which then goes off after that many overflows.",
     .exceptions = "Zero and negative limits are accepted. The switch-off is deferred, so a few "
                   "more may be counted.",
     .source = "_perf_event_refresh, __perf_event_overflow",
     .check = check_refresh,
     .has_consequences = true},
    {.id = "ioctl.period",
     .statement = "PERIOD gives EINVAL on a non-sampling event, for 0, for a value with its top "
                  "bit set and for a frequency above the sysctl. Otherwise it succeeds.",
     .exceptions = "A core PMU may veto a period. For the two clocks the value is always a period.",
     .source = "_perf_event_period",
     .check = check_outcomes,
     .has_consequences = true},
    {.id = "ioctl.set-output",
     .statement =
         "SET_OUTPUT gives EINVAL for a mapped source, for a target that is the source or "
         "has no ring, and where CPU, task, clock, direction or trace PMU differ. A descriptor "
         "that is no event gives EBADF. Otherwise it succeeds.",
     .exceptions = "An inherited event without a CPU may be refused, as its mmap is. Tasks may "
                   "differ if both events are bound to one CPU. The link vanishes with "
                   "the ring's last mapping.",
     .source = "perf_event_set_output",
     .check = check_outcomes,
     .has_consequences = true},
    {.id = "ioctl.set-filter",
     .statement = "SET_FILTER gives EINVAL on a PMU without address filters and for bad syntax, "
                  "and EOPNOTSUPP for a file on a CPU-wide event and for ranges that the PMU "
                  "cannot hold. Otherwise it succeeds.",
     .exceptions = "Only filters on the workload are predicted.",
     .source = "perf_event_set_addr_filter, each driver's addr_filters_validate",
     .check = check_outcomes,
     .has_consequences = true},
    {.id = "ioctl.pause-output",
     .statement = "PAUSE_OUTPUT gives EINVAL without data pages, and succeeds with them. No record "
                  "is written to a paused ring.",
     .exceptions = "It does not pause AUX data.",
     .source = "_perf_ioctl, __perf_output_begin",
     .check = check_pause},
};

}  // namespace

std::span<const Rule> ioctl_rules() {
  return kRules;
}

}  // namespace pmucheck
