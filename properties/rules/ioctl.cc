#include "properties/rules/topics.h"
#include "properties/run.h"

namespace pmucheck {
namespace {

void check_frozen(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  run.for_each_pair_of_readings([&](int index, const Reading& before, const Reading& now) {
    if (!run.stayed_off(index, before.step, now.step)) return;
    const EventState& event = run.event(index);
    if (!run.was_reset(index, before.step, now.step)) {
      verdict.expect_equal(event, "counts-while-off", seen("the count", now.value, now.step),
                           seen("the count", before.value, before.step));
    }
    if (now.counts.time_enabled && (event.attr.read_format & PERF_FORMAT_GROUP) == 0) {
      verdict.expect_equal(event, "time-passes-while-off",
                           seen("time_enabled", *now.counts.time_enabled, now.step),
                           seen("time_enabled", *before.counts.time_enabled, before.step));
    }
  });
}

void check_reset(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (int index = 0; index < run.event_count(); ++index) {
    for (const Reading& reading : run.readings[index]) {
      for (const Moment& moment : run.between(0, reading.step)) {
        if (!run.touches(moment, index, Op::kReset) ||
            !run.stayed_off(index, moment.index, reading.step))
          continue;
        verdict.expect_equal(run.event(index), "count-remains",
                             seen("the count", reading.value, reading.step), constant(0));
      }
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "ioctl.enable-disable",
     .statement = "ENABLE and DISABLE always succeed, and an unknown command gives ENOTTY. While "
                  "an event or its leader is off, its count and time_enabled stand still.",
     .exceptions =
         "Success does not mean that the event started. A group read gives the leader's times.",
     .source = "_perf_ioctl, _perf_event_enable, __perf_event_disable",
     .check = check_frozen},
    {.id = "ioctl.reset",
     .statement = "RESET succeeds, and makes a disabled event's count 0.",
     .exceptions = "Counts folded in from exited children remain, but a program's children outlive "
                   "its steps.",
     .source = "_perf_event_reset",
     .check = check_reset},
    {.id = "ioctl.refresh",
     .statement =
         "REFRESH gives EINVAL on an inherited or non-sampling event, and succeeds on any other.",
     .exceptions = "Zero and negative limits are accepted.",
     .source = "_perf_event_refresh",
     .check = check_outcomes,
     .spoils = true},
    {.id = "ioctl.period",
     .statement = "PERIOD gives EINVAL on a non-sampling event, for 0, for a value with its top "
                  "bit set and for a frequency above the sysctl. Otherwise it succeeds.",
     .exceptions = "A core PMU may veto a period. For the two clocks the value is always a period.",
     .source = "_perf_event_period",
     .check = check_outcomes,
     .spoils = true},
    {.id = "ioctl.set-output",
     .statement = "SET_OUTPUT gives EINVAL for a mapped source, for a target that is the source or "
                  "has no ring, and where CPU, task, direction or trace PMU differ. A descriptor "
                  "that is no event gives EBADF. Otherwise it succeeds.",
     .exceptions = "An inherited event without a CPU may be refused, as its mmap is. Tasks may "
                   "differ if both events are bound to one CPU. The link vanishes with "
                   "the ring's last mapping.",
     .source = "perf_event_set_output",
     .check = check_outcomes,
     .spoils = true},
    {.id = "ioctl.set-filter",
     .statement = "SET_FILTER gives EINVAL on a PMU without address filters and for bad syntax, "
                  "and EOPNOTSUPP for a file on a CPU-wide event and for ranges that the PMU "
                  "cannot hold. Otherwise it succeeds.",
     .exceptions = "Only filters on the workload are predicted.",
     .source = "perf_event_set_addr_filter, each driver's addr_filters_validate",
     .check = check_outcomes,
     .spoils = true},
    {.id = "ioctl.pause-output",
     .statement = "PAUSE_OUTPUT gives EINVAL without data pages, and succeeds with them.",
     .exceptions = "It does not pause AUX data.",
     .source = "_perf_ioctl",
     .check = check_outcomes},
};

}  // namespace

std::span<const Rule> ioctl_rules() {
  return kRules;
}

}  // namespace pmucheck
