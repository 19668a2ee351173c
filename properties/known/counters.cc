// Known defects that show with the CPU's own counters.
#include <cerrno>

#include "base/text.h"
#include "properties/known/triggers.h"

namespace pmucheck {
namespace {

// Each has the control page brought up to date without the counter being loaded again. With a
// frequency, every tick does that.
Triggers page_updates_while_counting(const Timeline& timeline) {
  Triggers triggers;
  std::set<int> groups_read;
  for (const Call& call : timeline.calls) {
    if (call.event == kNone) continue;
    if (call.did<op::Read>()) groups_read.insert(call.subject().leader);
    if (call.did<op::Open>() && call.subject().kind() == "core" && call.subject().attr.freq)
      triggers.push_back({call.index, call.index, {call.event}});
    if (!call.did<op::Reset>() &&
        !(call.did<op::Map>() && groups_read.contains(call.subject().leader)))
      continue;
    Indices victims;
    for (const int member : call.after->group_of(call.event)) {
      if (timeline.event(member).kind() == "core" && call.after->enabled(member) != Tri::kNo)
        victims.push_back(member);
    }
    if (!victims.empty()) triggers.push_back({call.index, call.index, victims});
  }
  return triggers;
}

// The victim's group is off while the culprit runs.
void pause_group(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
  const auto call = std::ranges::find(timeline.calls, trigger.culprit, &Call::index);
  const std::string& leader = timeline.event(call->subject().leader).name;
  rewrite.put_before(trigger.culprit, {{op::Disable{leader}}});
  rewrite.put_after(trigger.culprit, {{op::Enable{leader}}});
}

void spare_the_page(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
  constexpr uint64_t kPeriod = 100'000;
  auto* open = rewrite.step(trigger.culprit).as<op::Open>();
  if (open == nullptr) return pause_group(timeline, trigger, rewrite);
  open->attr.freq = 0;
  open->attr.sample_period = kPeriod;
}

bool records_branches(const EventState& event) {
  return event.kind() == "core" && (event.attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
}

Triggers second_branch_filters(const Timeline& timeline) {
  const auto filter_of = [](const Attr& attr) {
    return std::array<uint64_t, 3>{attr.branch_sample_type, attr.exclude_user, attr.exclude_kernel};
  };
  return harming_anything(calls_where(timeline, [&](const Call& call) {
    return call.did<op::Open>() && records_branches(call.subject()) &&
           std::ranges::any_of(call.before->events, [&](const EventState& other) {
             return other.is_alive() && records_branches(other) &&
                    filter_of(other.attr) != filter_of(call.subject().attr);
           });
  }));
}

Triggers new_periods_while_precise(const Timeline& timeline) {
  return harming_anything(calls_where(timeline, [](const Call& call) {
    return call.did<op::Period>() && call.subject().attr.precise_ip != 0 &&
           !call.subject().attr.freq && call.after->enabled(call.event) != Tri::kNo;
  }));
}

Triggers second_precise_events(const Timeline& timeline) {
  const auto is_precise = [](const EventState& event) {
    return event.is_alive() && event.kind() == "core" && event.attr.precise_ip != 0;
  };
  return harming_anything(calls_where(timeline, [&](const Call& call) {
    return call.did<op::Open>() && is_precise(call.subject()) &&
           std::ranges::any_of(call.before->events, is_precise);
  }));
}

Triggers opens_for_trace_output(const Timeline& timeline) {
  return calls_where(timeline, [](const Call& call) {
    return call.did<op::Open>() && call.subject().attr.aux_output && !call.subject().attr.freq;
  });
}

Triggers shows_of_hybrid_events(const Timeline& timeline) {
  return steps_where(timeline, [](const Call& call) {
    return call.did<op::Show>() &&
           matches_glob("pmu/cpu_*/events/*", call.step->get<op::Show>().file);
  });
}

Triggers opens_with_hardware_index(const Timeline& timeline) {
  return calls_where(timeline, [](const Call& call) {
    return call.did<op::Open>() && records_branches(call.subject()) &&
           (call.subject().attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0;
  });
}

Triggers most_precise_branch_recorders(const Timeline& timeline) {
  return calls_where(timeline, [](const Call& call) {
    return call.did<op::Open>() && records_branches(call.subject()) &&
           call.subject().attr.precise_ip == 3;
  });
}

// The culprit is the last disable of a member, or the open that made it disabled.
Triggers joins_after_disabled_members(const Timeline& timeline) {
  Triggers triggers;
  std::map<int, int> disabled_at;
  for (const Call& call : timeline.calls) {
    if (call.event == kNone) continue;
    if (call.did<op::Disable>()) disabled_at[call.event] = call.index;
    if (!call.did<op::Open>() || !call.subject().needs_counter()) continue;
    for (const int member : call.after->group_of(call.event)) {
      const EventState& other = timeline.event(member);
      if (member == call.event || !other.needs_counter()) continue;
      if (other.attr.disabled)
        triggers.push_back({call.index, other.opened_at, {call.subject().leader}});
      if (disabled_at.contains(member))
        triggers.push_back({call.index, disabled_at[member], {call.subject().leader}});
    }
  }
  return triggers;
}

// Half the range of a counter of 48 bits.
constexpr uint64_t kLongestReloadedPeriod = (uint64_t{1} << 47) - 1;

Triggers huge_precise_periods(const Timeline& timeline) {
  return harming_anything(calls_where(timeline, [](const Call& call) {
    const Attr& attr = call.subject().attr;
    return call.did<op::Open, op::Period>() && attr.precise_ip != 0 && !attr.freq &&
           attr.sample_period > kLongestReloadedPeriod;
  }));
}

void shorten_period(const Timeline& /*timeline*/, const Trigger& trigger, Rewrite& rewrite) {
  auto* open = rewrite.step(trigger.culprit).as<op::Open>();
  if (open == nullptr) return rewrite.drop(trigger.culprit);
  open->attr.sample_period = kLongestReloadedPeriod;
}

Triggers opens_without_cpus(const Timeline& timeline) {
  Triggers triggers;
  int last_offline = kNone;
  for (const Call& call : timeline.calls) {
    if (call.did<op::Offline>()) last_offline = call.index;
    if (!call.step->is<op::Open>() || last_offline == kNone) continue;
    const EventState event = call.before->describe(*call.step);
    const auto is_offline = [&](unsigned cpu) {
      return std::ranges::count(call.before->offline_cpus, cpu) != 0;
    };
    if (event.kind() == "core" && !event.pmu->cpus.empty() &&
        std::ranges::all_of(event.pmu->cpus, is_offline))
      triggers.push_back({call.index, last_offline});
  }
  return triggers;
}

bool has_adaptive_pebs(const Machine& machine) {
  constexpr std::string_view kOlder[] = {"core2",     "nehalem", "westmere",  "sandybridge",
                                         "ivybridge", "haswell", "broadwell", "skylake"};
  return std::ranges::any_of(machine.pmus, [&](const Pmu& pmu) {
    return pmu.is_core() && pmu.cap("max_precise") != 0 &&
           std::ranges::count(kOlder,
                              pmu.caps.contains("pmu_name") ? pmu.caps.at("pmu_name") : "") == 0;
  });
}

Triggers hotplugs_with_adaptive_pebs(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (takes_a_cpu(call) && has_adaptive_pebs(timeline.run.machine))
      triggers.push_back({call.index, call.index});
  }
  return triggers;
}

Triggers user_only_samplers(const Timeline& timeline) {
  return calls_where(timeline, [](const Call& call) {
    return call.did<op::Open>() && call.subject().skids() && call.subject().attr.exclude_kernel &&
           call.subject().attr.sample_period != 0;
  });
}

Triggers opens_for_user_reads(const Timeline& timeline) {
  return harming_anything(calls_where(timeline, [](const Call& call) {
    return call.did<op::Open>() && call.subject().kind() == "core" &&
           call.subject().term("rdpmc") != 0;
  }));
}

Triggers sampling_clocks_on_arm(const Timeline& timeline) {
  if (timeline.run.machine.architecture != "arm64") return {};
  return harming_anything(calls_where(timeline, [](const Call& call) {
    return call.did<op::Open>() && call.subject().is_clock() &&
           call.subject().attr.sample_period != 0;
  }));
}

}  // namespace

std::span<const Defect> counter_defects() {
  static const Defect kDefects[] = {
      {.id = "pebs-new-period",
       .summary = "A new period is applied to PEBS records that were made under the old one, so "
                  "the count is wrong.",
       .symptoms = {{"counter.count"},
                    {"counter.total"},
                    {"counter.periods"},
                    {"counter.rdpmc"},
                    {"read.count-monotonic", "*", "core"},
                    {"read.count-advances", "*", "core"}},
       .find_triggers = new_periods_while_precise,
       .take_out = pause_group},
      {.id = "pebs-stale-read",
       .summary = "A read of a PEBS event gives a stale count while the buffer holds only another "
                  "event's records.",
       .symptoms = {{"counter.count", "too-low"},
                    {"counter.total", "counts-lost"},
                    {"counter.periods"},
                    {"counter.rdpmc"},
                    {"read.count-advances", "*", "core"}},
       .find_triggers = second_precise_events,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).attr.precise_ip = 0;
           }},
      {.id = "pebs-into-trace-uncounted",
       .summary = "The count of a PEBS event that writes into a PT trace goes back, since the "
                  "periods for which the hardware reloaded its counter are never added.",
       .symptoms = {{"read.count-monotonic", "decreased", "core"}},
       .find_triggers = opens_for_trace_output,
       .take_out = drop_aux_role},
      {.id = "hybrid-event-padded",
       .summary = "On a hybrid chip, the sysfs file of an event that differs between the cores can "
                  "end in zero bytes.",
       .symptoms = {{"sysfs.show", "ends-in-zeros", "core"}},
       .find_triggers = shows_of_hybrid_events,
       .take_out = drop_culprit},
      {.id = "empty-branch-stack",
       .summary = "A sample without branch records lacks the hw_idx that was asked for.",
       .symptoms = {{"rec.framing", "sample-layout"}},
       .find_triggers = opens_with_hardware_index,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).attr.branch_sample_type &=
                 ~uint64_t{PERF_SAMPLE_BRANCH_HW_INDEX};
           }},
      {.id = "rdpmc-offset-unsigned",
       .summary =
           "A running counter's control page has an offset that is off by the counter's range "
           "after a reset, after a read and then an mmap, or with a frequency.",
       .symptoms = {{"counter.rdpmc", "below-read"}},
       .find_triggers = page_updates_while_counting,
       .take_out = spare_the_page},
      {.id = "lbr-filter-unset",
       .summary = "From Ice Lake on, instructions with precise_ip=3 get the hardware's branch "
                  "filter from an earlier event.",
       .symptoms = {{"sample.branch-stack", "newest"}, {"sample.branch-stack", "short"}},
       .find_triggers = most_precise_branch_recorders,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).attr.precise_ip = 2;
           }},
      {.id = "lbr-second-filter",
       .summary = "On x86, an event's branch stack is wrong beside another event's.",
       .symptoms = {{"sample.branch-stack"}},
       .find_triggers = second_branch_filters,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).attr.sample_type &=
                 ~uint64_t{PERF_SAMPLE_BRANCH_STACK};
           }},
      {.id = "disabled-members-uncounted",
       .summary = "A group that can never run is accepted, since its disabled members are left out "
                  "of the test.",
       .symptoms = {{"counter.scheduling", "accepted-group-waited"}},
       .find_triggers = joins_after_disabled_members,
       .take_out = keep_enabled},
      {.id = "pebs-huge-period",
       .summary = "A PEBS event whose period is too long for its counter counts the whole period "
                  "at the first overflow.",
       .symptoms = {{"counter.count", "too-high"},
                    {"counter.total", "counts-invented"},
                    {"counter.periods"}},
       .find_triggers = huge_precise_periods,
       .take_out = shorten_period},
      {.id = "hybrid-offline-enomem",
       .summary = "An open gives ENOMEM while every CPU of its hybrid PMU is offline.",
       .symptoms = {{"open.valid", "valid-call-refused", "core", ENOMEM},
                    {"partial.failed-call", "valid-call-refused", "core", ENOMEM},
                    {"partial.alloc-failure", "valid-call-refused", "core", ENOMEM}},
       .find_triggers = opens_without_cpus,
       .take_out = drop_culprit},
      {.id = "pebs-after-hotplug",
       .summary = "From Ice Lake on, precise samples can be wrong on a CPU that has been offline.",
       .severity = Severity::kWarning,
       .privilege = "root, for a hotplug or a suspend",
       .symptoms = {{"sample.precise"},
                    {"kernel.log-clean", "warning-in-*setup_pebs_*"},
                    {"counter.periods"},
                    {"counter.count"}},
       .find_triggers = hotplugs_with_adaptive_pebs,
       .take_out = drop_culprit,
       .is_avoided = true,
       .lingers = true},
      {.id = "arm-user-access",
       .summary = "User mode can read Arm's counters when it should not.",
       .privilege = "any user, with kernel.perf_user_access set",
       .symptoms = {{"counter.rdpmc", "allowed-without-an-event"}},
       .find_triggers = opens_for_user_reads,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             std::erase_if(rewrite.operation<op::Open>(trigger.culprit).event.terms,
                           [](const Term& term) { return term.name == "rdpmc"; });
           }},
      {.id = "arm-unasked-access",
       .summary = "User mode can read Arm's counters though no event asked for that.",
       .privilege = "any user, with kernel.perf_user_access set",
       .fixed_in = KernelVersion(7, 3),
       .symptoms = {{"counter.rdpmc", "allowed-without-an-event"}},
       .find_triggers = sampling_clocks_on_arm,
       .take_out = drop_culprit},
      {.id = "skid-shows-kernel",
       .summary = "A user-only sample whose interrupt comes in the kernel holds kernel addresses.",
       .status = "public: a fix in 4.12 was reverted",
       .symptoms = {{"sample.user-only", "skid"}},
       .find_triggers = user_only_samplers,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).attr.exclude_kernel = 0;
           }},
  };
  return kDefects;
}

}  // namespace pmucheck
