// What uprobes may do to the code that they probe, and BPF programs to their events.
#include <algorithm>

#include "properties/rules/counting.h"
#include "properties/rules/topics.h"

namespace pmucheck {
namespace {

void check_transparency(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    const std::vector<EventState>& events = moment.after->events;
    const auto probe = std::ranges::find(events, "uprobe", &EventState::kind);
    if (probe == events.end()) continue;
    const auto* exec = moment.step->as<op::Exec>();
    if (exec != nullptr && exec->compat && moment.result->ran && !moment.step->fail_nth &&
        !moment.step->inject && !run.is_raced(moment.index))
      verdict.expect_equal(
          *probe, "32-bit-program-failed",
          seen("whether the program ended early", moment.result->error == ENOEXEC, moment.index),
          constant(0));
    if (!moment.did<op::Call>()) continue;
    verdict.expect_equal(
        *probe, "wrong-answer",
        seen("the number of calls that went wrong",
             ByteReader(moment.result->data).read<CallReport>().wrong_answers, moment.index),
        constant(0));
    verdict.expect_equal(
        *probe, "stale-memory",
        seen("the number of bytes that are not 0 in the unused end of [uprobes]",
             ByteReader(moment.result->data).read<CallReport>().stale_bytes, moment.index),
        constant(0));
    Bounds raised;
    for (const EventState& event : events) {
      if (!event.is_alive() || event.kind() != "uprobe" || event.term("ref_ctr_offset") == 0)
        continue;
      const bool is_sure = event.quantity() == Quantity::kCalls &&
                           event.aim.site->holder == ProbeSite::Holder::kLibrary &&
                           event.aim.through_overlay == moment.step->get<op::Call>().overlay &&
                           event.term("ref_ctr_offset") == kSemaphoreOffset &&
                           !event.task_is_gone &&
                           (event.task == moment.step->by || event.task == kEveryTask);
      raised.add(is_sure && raised.least == 0 ? Tri::kYes : Tri::kMaybe, 1);
    }
    if (std::ranges::any_of(run.between(0, moment.index),
                            [](const Moment& earlier) { return earlier.result->fault_injected; }))
      continue;
    const Operand semaphore = seen("the reference counter", moment.result->value, moment.index);
    verdict.expect(*probe, "counter-not-raised", semaphore, Relation::kAtLeast,
                   constant(raised.least));
    verdict.expect(*probe, "counter-left-raised", semaphore, Relation::kAtMost,
                   constant(raised.most, "the probes that have it"));
  }
}

void check_attachment(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (const Moment& moment : run.moments) {
    if (!moment.did<op::QueryBpf>() || moment.event == kNone || run.machine.is_shared()) continue;
    const EventState& event = moment.after->events[moment.event];
    Bounds programs;
    for (const EventState& other : moment.after->events) {
      if (other.is_alive() && other.bpf && other.shares_tracepoint_with(event))
        programs.add(other.is_named && event.is_named ? Tri::kYes : Tri::kMaybe, 1);
    }
    const Operand listed =
        seen("the number of a tracepoint's programs", moment.result->value, moment.index);
    verdict.expect(event, "program-missing", listed, Relation::kAtLeast,
                   constant(programs.least, "those attached"));
    verdict.expect(event, "program-left", listed, Relation::kAtMost,
                   constant(programs.most, "those attached"));
  }
}

void check_steering(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    for (int index = 0; index < std::ssize(moment.before->events); ++index) {
      const EventState& event = moment.before->events[index];
      if (event.bpf != op::SetBpf::kDrop || !event.data_mapped || event.attr.sample_period == 0 ||
          !moment.did<op::Work, op::Touch, op::Rename, op::Call, op::Linger>() ||
          event.may_store_branches())
        continue;
      const RingHistory& ring = run.rings[event.ring];
      // A copy that was made earlier has no program, and samples may wait in the hardware's buffer.
      if (ring.writers.size() != 1 || !run.is_written_here(ring) || event.attr.precise_ip != 0)
        continue;
      constexpr std::string_view kName = "the number of samples in its ring";
      verdict.expect_equal(event, "sample-not-dropped",
                           seen(kName, samples_in(ring, moment.index), moment.index),
                           seen(kName, samples_in(ring, moment.index - 1), moment.index - 1));
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "probe.transparent",
     .statement = "Code under a uprobe or a return probe gives the same answers, also when it "
                  "forks, jumps out of a call or has 32 bits. "
                  "A reference counter is raised while its probe is there, and not afterwards. The "
                  "page in which the kernel steps over instructions holds nothing else.",
     .exceptions = "The counter is not judged after an injected fault. Needs --disposable.",
     .source = "handle_swbp, uprobe_handle_trampoline, uprobe_copy_process, update_ref_ctr",
     .check = check_transparency,
     .pmu = "uprobe"},
    {.id = "bpf.attach",
     .statement = "An event takes one BPF program, of the type for its PMU. A tracepoint lists "
                  "those of all its events.",
     .exceptions = "Needs --disposable.",
     .source = "perf_event_set_bpf_prog, perf_event_query_prog_array",
     .check = check_attachment,
     .needs = Rule::Needs::kGuest,
     .has_consequences = true},
    {.id = "bpf.steers",
     .statement = "An overflow for which the event's BPF program returns 0 gives no sample.",
     .exceptions = "Only an event on the agent's own thread, with a ring to itself, and not a "
                   "precise one. With a program that "
                   "returns 1, all other rules apply.",
     .source = "bpf_overflow_handler, trace_call_bpf",
     .check = check_steering,
     .needs = Rule::Needs::kGuest},
    {.id = "sysctl.callchain-limits",
     .statement = "perf_event_max_stack and perf_event_max_contexts_per_stack give EBUSY exactly "
                  "while an event samples call chains.",
     .exceptions = "Needs --disposable.",
     .source = "perf_event_max_stack_handler",
     .check = check_outcomes,
     .needs = Rule::Needs::kGuest},
};

}  // namespace

std::span<const Rule> probe_rules() {
  return kRules;
}

}  // namespace pmucheck
