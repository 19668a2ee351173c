// Known defects in kernel/events.
#include <fmt/core.h>

#include "base/text.h"
#include "properties/known/triggers.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

// What a malformed sample can come to, for itself and for the records after it.
Symptoms wrong_records() {
  return {{"rec.framing"},
          {"rec.sample-fields"},
          {"rec.sample-owner"},
          {"rec.sample-count", "no-sample"},
          {"rec.sample-count", "samples-differ"},
          {"rec.lost"},
          {"rec.requested"},
          {"rec.side-band"},
          {"rec.side-band-fields"},
          {"data.head-monotonic"},
          {"data.no-overrun"},
          {"sample.precise"},
          {"sample.user-only"},
          {"sample.branch-stack"},
          {"counter.periods"},
          {"group.aux-sample", "*-payload"}};
}

Triggers reads_after_other_tasks_work(const Timeline& timeline) {
  Triggers triggers;
  std::string still_running;
  for (const Call& call : timeline.calls) {
    if (call.did<op::Work, op::Sleep>()) still_running = call.step->by;
    if (call.did<op::Read>() && call.event != kNone && call.step->by != still_running &&
        call.subject().task == still_running)
      triggers.push_back({call.index, call.index, {call.event}});
  }
  return triggers;
}

void let_the_switch_end(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
  if (timeline.raced(trigger.culprit - 1))
    take_turns(timeline, {.culprit = trigger.culprit - 1}, rewrite);
  rewrite.put_before(trigger.culprit, {{op::Sleep{}}});
}

// Without its control page, an area's records cannot be seen.
Triggers truncations_seen_or_not(const Timeline& timeline) {
  Triggers triggers = truncations(timeline);
  for (int index = 0; index < std::ssize(timeline.run.areas); ++index) {
    const AreaHistory& area = timeline.run.areas[index];
    if (area.out_of_sight_from < std::ssize(timeline.run.moments))
      triggers.push_back({area.out_of_sight_from, timeline.step_that_mapped(index), {area.owner}});
  }
  return triggers;
}

// Does by hand what the kernel should have. SPE is harmed before the step ends, so there the
// truncation itself must go.
void stop_at_truncation(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
  const EventState& event = timeline.event(trigger.victims.front());
  rewrite.put_after(trigger.step, {{op::Disable{event.name}}});
  if (!event.tracer()->traits().samples_operations) return;
  make_room(timeline, trigger, rewrite);
  for (const Call& call : timeline.calls) {
    if (auto* work = rewrite.step(call.index).as<op::Work>()) work->effects.reset();
  }
}

std::optional<std::string> truncation_probe(const Machine& machine) {
  for (const Pmu& pmu : machine.pmus) {
    const Tracer* tracer = find_tracer(pmu.kind);
    if (tracer == nullptr || machine.cpus_for(pmu).empty()) continue;
    // These stop short of the area's end without a record of data, unless they lose some.
    const bool must_lose = tracer->traits().samples_operations;
    if (must_lose ? !machine.models_take_requests : tracer->leaves_gaps(kAuxFlagRawFormat))
      continue;
    return fmt::format(
        "open a {}//u disabled read_format=time_enabled on={}\nmap a pages=1\nmap-aux a pages=2\n"
        "ioctl a enable\nwork {}\nread a\nread a\n",
        pmu.name, machine.cpus_for(pmu).front(),
        must_lose ? "effect=lose model" : fmt::format("bytes={}", 4 * machine.page_size));
  }
  return std::nullopt;
}

// Each of the two clocks is a PMU of its own in the kernel.
bool are_of_one_pmu(const EventState& one, const EventState& other) {
  return one.pmu == other.pmu &&
         (one.attr.config == other.attr.config || (!one.is_clock() && !other.is_clock()));
}

Triggers late_siblings(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    const std::vector<EventState>& events = call.after->events;
    for (int index = 0; index < std::ssize(events); ++index) {
      const EventState& event = events[index];
      const auto may_hold_the_group = [&](const EventState& other) {
        return (other.leader == event.leader || other.has_left_group) &&
               !are_of_one_pmu(event, other);
      };
      if (event.started_late &&
          (index >= std::ssize(call.before->events) || !call.before->events[index].started_late) &&
          std::ranges::any_of(events, may_hold_the_group))
        triggers.push_back({call.index, call.index, {index, event.leader}});
    }
  }
  return triggers;
}

// A leader that only a mapping keeps alive takes no ioctl, so it gets a descriptor for longer.
void restart_leader(const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
  const std::string& leader = timeline.event(trigger.victims.back()).name;
  const int last = trigger.culprit + (timeline.raced(trigger.culprit) ? 1 : 0);
  for (const Call& call : timeline.calls) {
    if (call.index <= last && call.did<op::Close>() && call.step->subject() == leader)
      rewrite.drop(call.index);
  }
  rewrite.put_after(trigger.culprit, {{op::Disable{leader}}, {op::Enable{leader}}});
}

Triggers huge_areas(const Timeline& timeline) {
  constexpr uint64_t kLeastPages = 1 << 19;
  return calls_where(timeline, [](const Call& call) {
    return call.step->is<op::MapAux>() && call.step->get<op::MapAux>().pages >= kLeastPages;
  });
}

Triggers filters_naming_a_task(const Timeline& timeline) {
  return harming_anything(calls_where(timeline, [](const Call& call) {
    const auto* set = call.step->as<op::SetFilter>();
    return set != nullptr && matches_glob("*@/proc/*/*", set->filter);
  }));
}

// These fire for another task than the one that runs, but only for its events on that CPU.
Triggers idle_wakeup_tracepoints(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    for (int index = 0; index < std::ssize(call.after->events); ++index) {
      const EventState& event = call.after->events[index];
      const std::string& name = event.aim.tracepoint;
      if (event.is_alive() && event.cpu && event.task != kEveryTask &&
          (name.starts_with("sched:sched_wak") || name.starts_with("sched:sched_stat_")) &&
          call.after->enabled(index) != Tri::kYes)
        triggers.push_back({call.index, event.opened_at, {index}});
    }
  }
  return triggers;
}

Triggers opens_joining_orphans(const Timeline& timeline) {
  Triggers triggers;
  for (const Call& call : timeline.calls) {
    if (!call.did<op::Open>() || call.event == kNone) continue;
    const EventState& leader = call.after->events[call.subject().leader];
    if (leader.lost_aux_leader && (leader.attr.aux_pause || leader.attr.aux_resume))
      triggers.push_back({call.index, leader.opened_at});
  }
  return triggers;
}

Triggers cpu_events_for_rare_records(const Timeline& timeline) {
  return calls_where(timeline, [](const Call& call) {
    const Attr& attr = call.subject().attr;
    const bool is_listed = attr.mmap || attr.mmap_data || attr.mmap2 || attr.comm ||
                           attr.comm_exec || attr.task || attr.ksymbol || attr.context_switch ||
                           attr.text_poke || attr.bpf_event;
    return call.did<op::Open>() && call.subject().task == kEveryTask && !is_listed &&
           (attr.cgroup || attr.namespaces);
  });
}

Triggers faulted_calls(const Timeline& timeline) {
  return steps_where(timeline, [](const Call& call) {
    return call.may_have_faulted && call.step->is<op::Call>();
  });
}

// Another size would not do, since a short attr.size hides that field from the kernel.
void dump_no_stack(const Timeline& /*timeline*/, const Trigger& trigger, Rewrite& rewrite) {
  rewrite.operation<op::Open>(trigger.culprit).attr.sample_type &=
      ~uint64_t{PERF_SAMPLE_STACK_USER};
}

}  // namespace

std::span<const Defect> perf_core_defects() {
  static const Defect kDefects[] = {
      {.id = "huge-ring",
       .summary = "A huge data ring is not what was asked for, and leaks.",
       .severity = Severity::kLeak,
       .fixed_in = KernelVersion(7, 3),
       .symptoms = {{"data.mmap-shape"},
                    {"leak.mlock-charge"},
                    {.rule = "leak.mlock-refund",
                     .clause = "pinned",
                     .least_observed = int64_t{1} << 31},
                    {"ioctl.pause-output", "valid-call-refused"},
                    {"aux.mmap-shape"},
                    {"rec.sample-count", "no-sample"},
                    {"rec.side-band"},
                    {"priv.memlock"}},
       .find_triggers = huge_rings,
       .take_out = drop_culprit,
       .is_avoided = true,
       .lingers = true},
      {.id = "huge-area-warns",
       .summary = "Asking for a huge AUX area gives a warning.",
       .severity = Severity::kWarning,
       .since = {6, 1},
       .fixed_in = KernelVersion(6, 2),
       .symptoms = {{"kernel.log-clean", "warning-in-__alloc_pages"},
                    {"kernel.log-clean", "warning-in-rb_alloc_aux"}},
       .find_triggers = huge_areas,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "filter-lock-order",
       .summary = "Setting an address filter can give a lockdep report.",
       .severity = Severity::kWarning,
       .symptoms = {{"kernel.log-clean", "warning-possible-circular-*-exec_update_lock-*"}},
       .find_triggers = filters_naming_a_task,
       .take_out = drop_culprit,
       .is_avoided = true},
      {.id = "orphan-revived",
       .summary = "An event that pauses or resumes a trace gives a warning if another joins it "
                  "after its leader has gone.",
       .severity = Severity::kWarning,
       .symptoms = {{"kernel.log-clean", "warning-in-perf_event_aux_pause"}},
       .find_triggers = opens_joining_orphans,
       .take_out = drop_aux_role,
       .is_avoided = true},
      {.id = "second-mapping-charge",
       .summary = "Mapping a buffer a second time skews the user's locked-memory charge.",
       .severity = Severity::kLeak,
       .status = "reported upstream",
       .since = {6, 15},
       .symptoms = {{"leak.mlock-charge", "wrong-split"}, {"leak.mlock-refund", "user-charge"}},
       .find_triggers = second_mappings,
       .take_out = drop_culprit,
       .is_avoided = true,
       .lingers = true},
      {.id = "aux-fault-leaks",
       .summary = "Memory leaks after a fault in mapping an AUX area.",
       .severity = Severity::kLeak,
       .privilege = kFailedAllocation,
       .since = {6, 2},
       .symptoms = {{"leak.kernel-memory", "*-in-rb_alloc_aux"}},
       .find_triggers = faulted_areas,
       .take_out = drop_fault},
      {.id = "failed-sibling-leaks",
       .summary = "A trace event outlives its descriptor after the open of a sibling fails.",
       .severity = Severity::kLeak,
       .since = {6, 2},
       .symptoms = {{"leak.last-ref"},
                    {"leak.kernel-memory"},
                    {"relation.retry"},
                    {"relation.order"},
                    {"group.leader-close"},
                    {"read.layout"},
                    {"open.valid", "valid-call-refused"},
                    {"partial.failed-call", "valid-call-refused"},
                    {"partial.alloc-failure", "valid-call-refused"}},
       .find_triggers = failed_aux_siblings,
       .take_out = drop_aux_role,
       .is_avoided = true,
       .lingers = true},
      {.id = "empty-stack-dump",
       .summary =
           "With a user stack dump of size 0, a sample is one word longer than its header says.",
       .symptoms = wrong_records(),
       .find_triggers = empty_stack_dumps,
       .take_out = dump_no_stack,
       .is_avoided = true},
      {.id = "precise-stack-dump",
       .summary = "A precise sample of user code whose interrupt comes in the kernel has an empty "
                  "user stack dump, and so is one word longer than its header says.",
       .symptoms = wrong_records(),
       .find_triggers = precise_stack_dumps,
       .take_out = dump_no_stack},
      {.id = "largest-stack-dump",
       .summary = "With the largest user stack dump, a sample's size overflows its 16 bits.",
       .symptoms = wrong_records(),
       .find_triggers = largest_stack_dumps,
       .take_out = dump_no_stack,
       .is_avoided = true},
      {.id = "second-sampler",
       .summary = "Samples are malformed beside a second sampler of the same software event.",
       .severity = Severity::kMemory,
       .since = {6, 2},
       .symptoms = wrong_records(),
       .find_triggers = second_samplers,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             Attr& attr = rewrite.operation<op::Open>(trigger.culprit).attr;
             attr.sample_period = attr.freq = 0;
           },
       .is_avoided = true},
      {.id = "inherit-stat-swap",
       .summary = "With inherit_stat, a switch between parent and child swaps the totals of unlike "
                  "events.",
       .symptoms = {{"read.count-monotonic"},
                    {"read.count-known"},
                    {"read.count-advances"},
                    {"read.times"},
                    {"relation.times"},
                    {"ioctl.enable-disable", "*-while-off"},
                    {"ioctl.reset", "count-remains"},
                    {"rec.sample-count"},
                    {"group.aux-gates-siblings"},
                    {"group.sibling-starts"}},
       .find_triggers = forks_with_inherit_stat,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).attr.inherit_stat = 0;
           },
       .is_avoided = true},
      {.id = "uprobe-fault-leaks",
       .summary = "A uprobe leaks after a fault in mapping its file, and can spoil later ones.",
       .severity = Severity::kLeak,
       .privilege = kFailedAllocation,
       .pmu = "uprobe",
       .symptoms = {{"kernel.log-clean", "uprobe-leak"}},
       .find_triggers = faulted_calls,
       .take_out = drop_fault},
      {.id = "uprobe-inherit-swap",
       .summary = "An inherited uprobe misses hits once a switch between parent and child has "
                  "swapped their events.",
       .privilege = "CAP_SYS_ADMIN",
       .pmu = "uprobe",
       .symptoms = {{"read.count-known", "missing"}, {"probe.transparent", "counter-not-raised"}},
       .find_triggers = forks_with_inherited_uprobes,
       .take_out =
           [](const Timeline& timeline, const Trigger& trigger, Rewrite& rewrite) {
             // The members of a group must agree on it.
             const int leader = timeline.event(trigger.victims.front()).leader;
             for (const EventState& event : timeline.final_state().events) {
               if (event.leader == leader)
                 rewrite.operation<op::Open>(event.opened_at).attr.inherit = 0;
             }
           },
       .is_avoided = true},
      {.id = "wakeup-counts-while-off",
       .summary = "A tracepoint that fires for another task than the one that runs, such as "
                  "sched_waking, counts while its event is disabled.",
       .privilege = kKernelWatcher,
       .pmu = "tracepoint",
       .symptoms = {{"ioctl.enable-disable", "counts-while-off"}},
       .find_triggers = idle_wakeup_tracepoints,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).event.terms = {{"sched:sched_switch"}};
           }},
      {.id = "side-band-unlisted",
       .summary = "A CPU's event gets no CGROUP or NAMESPACES records unless it also asks for "
                  "another kind of side-band record.",
       .privilege = kCpuWatcher,
       .symptoms = {{"rec.side-band", "no-cgroup-record"},
                    {"rec.side-band", "no-namespaces-record"}},
       .find_triggers = cpu_events_for_rare_records,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).attr.ksymbol = 1;
           }},
      {.id = "child-time-lost",
       .summary =
           "A child that ends adds too little time_enabled to an event that was not running.",
       .since = {6, 13},
       .symptoms = {{"read.time-spent", "enabled-too-short"}},
       .find_triggers = ends_of_timed_copies,
       .take_out = drop_culprit},
      {.id = "idle-after-cgroup-event",
       .summary = "A CPU's event that was opened disabled, after a cgroup's event, never starts.",
       .privilege = kCpuWatcher,
       .since = {6, 2},
       .symptoms = {{"read.count-advances"},
                    {"read.count-known", "missing"},
                    {"read.times", "enabled-but-not-running"},
                    {"relation.times"},
                    {"relation.routes"},
                    {"rec.sample-count", "no-sample"},
                    {"group.sibling-starts"}},
       .find_triggers = opens_after_cgroup_events,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             rewrite.operation<op::Open>(trigger.culprit).target = kEveryTask;
           },
       .is_avoided = true},
      {.id = "open-during-switch",
       .summary = "An event that is opened while its task is being switched has time_enabled "
                  "without time_running.",
       .symptoms = {{"read.times", "enabled-but-not-running"}},
       .find_triggers = opens_on_busy_tasks,
       .take_out =
           [](const Timeline&, const Trigger& trigger, Rewrite& rewrite) {
             op::Open& open = rewrite.operation<op::Open>(trigger.culprit);
             open.attr.disabled = 1;
             rewrite.put_after(trigger.culprit, {{op::Enable{open.name}}});
           }},
      {.id = "read-during-switch",
       .summary = "A read while the event's task is being switched out gives its new count with "
                  "times that are old or half updated.",
       .symptoms =
           {{"read.count-advances", "never-ran"},
            {"group.sibling-starts", "idle"},
            {.rule = "counter.scheduling", .clause = "accepted-group-waited", .needs_race = true},
            {.rule = "read.times", .clause = "enabled-but-not-running", .needs_race = true}},
       .find_triggers = reads_after_other_tasks_work,
       .take_out = let_the_switch_end},
      {.id = "late-sibling-idle",
       .summary = "A sibling of another PMU that starts after its leader stays idle until the next "
                  "switch.",
       .since = {6, 2},
       .symptoms = {{"group.sibling-starts", "idle"}},
       .find_triggers = late_siblings,
       .take_out = restart_leader},
      {.id = "truncated-keeps-running",
       .summary = "A TRUNCATED record does not switch its event off.",
       .status = "fixed in 6.16 by 1476b218327b",
       .fixed_in = KernelVersion(6, 16),
       .symptoms = {{"aux.truncated-stops", "still-enabled"},
                    {"model.bytes-delivered", "*", "arm_spe"},

                    {"trace.decodes", "*", "arm_spe"},
                    {"model.register-use", "the-buffers-interrupt-stayed-asserted-*", "arm_spe"}},
       .find_triggers = truncations_seen_or_not,
       .take_out = stop_at_truncation,
       .probe = truncation_probe},
  };
  return kDefects;
}

}  // namespace pmucheck
