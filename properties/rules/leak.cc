#include <algorithm>
#include <utility>

#include "base/text.h"
#include "properties/kernel_report.h"
#include "properties/rules/topics.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

using Measure = std::optional<uint64_t> Holdings::*;

Operand at_the_end(Observation observation, std::string_view name = {}) {
  return seen(observation, 0, kNoStep, name);
}

void expect_back(const Run& run, Measure measure, Operand what, std::string_view clause,
                 Verdict& verdict) {
  const auto& before = run.transcript.before.*measure;
  const auto& after = run.transcript.after.*measure;
  if (!before || !after) return;
  what.value = static_cast<int64_t>(*after);
  verdict.expect_equal(Verdict::Subject(), clause, what, seen(Observation::kSameAtStart, *before));
}

// Calls use(moment, VmPin before, VmPin after) for each mmap and munmap.
template <typename Use>
void for_each_pinning(const Run& run, Use use) {
  if (!run.transcript.before.pinned_pages) return;
  Operand before = seen(Observation::kSameAtStart, *run.transcript.before.pinned_pages, kNoStep,
                        "VmPin before the program");
  for (const Moment& moment : run.moments) {
    // A step of a race is not measured, and the next would be blamed for what it did.
    if (!moment.result->holdings.pinned_pages &&
        moment.did<op::Map, op::MapAux, op::Unmap, op::UnmapAux>())
      return;
    if (!moment.result->holdings.pinned_pages || moment.event == kNone) continue;
    const Operand now =
        seen(Observation::kPinnedPages, *moment.result->holdings.pinned_pages, moment.index);
    use(moment, std::exchange(before, now), now);
  }
}

uint64_t mappings_in(const State& state) {
  return std::ranges::count(state.events, true, &EventState::data_mapped) +
         std::ranges::count(state.events, true, &EventState::aux_mapped);
}

void check_descriptors(const Run& run, Verdict& verdict) {
  expect_back(run, &Holdings::descriptors, at_the_end(Observation::kDescriptors), "descriptors",
              verdict);
  expect_back(run, &Holdings::perf_mappings,
              at_the_end(Observation::kPerfMappings, "the number of perf mappings at the end"),
              "mappings", verdict);
}

void check_charge(const Run& run, Verdict& verdict) {
  const std::optional<uint64_t>& initial_charge = run.transcript.before.user_charge;
  for_each_pinning(run, [&](const Moment& moment, const Operand& before, const Operand& now) {
    const auto held = static_cast<int64_t>(moment.before->charged_pages());
    const int64_t pages = static_cast<int64_t>(moment.after->charged_pages()) - held;
    if (pages <= 0) return;
    const auto allowance = static_cast<int64_t>(moment.before->allowance_pages());
    const EventState& event = run.event(moment.event);
    const Operand rise = seen(Observation::kPinnedRise, now.value - before.value, moment.index);
    verdict.expect(event, "too-much", rise, Relation::kAtMost, constant(pages, "the buffer"));
    verdict.expect(event, "too-little", rise, Relation::kAtLeast,
                   constant(std::max<int64_t>(0, pages - allowance), "what exceeds the allowance"));
    // Another user's mappings have an allowance of their own.
    const auto is_other_user = [](const ActorState& actor) { return actor.uid.has_value(); };
    if (!initial_charge ||
        verdict.abstains(
            run.machine.is_shared() || std::ranges::any_of(moment.after->actors, is_other_user),
            "others may share the user's allowance"))
      return;
    const int64_t charge =
        static_cast<int64_t>(*initial_charge + *run.transcript.before.pinned_pages) + held -
        before.value;
    verdict.expect_equal(
        event, "wrong-split", rise,
        constant(std::max<int64_t>(0, std::min(charge, allowance) + pages - allowance),
                 "what exceeds the rest of the allowance"));
  });
}

void check_refund(const Run& run, Verdict& verdict) {
  for_each_pinning(run, [&](const Moment& moment, const Operand& /*before*/, const Operand& now) {
    if (mappings_in(*moment.after) != 0 || mappings_in(*moment.before) == 0) return;
    verdict.expect_equal(Verdict::Subject(), "pinned", now,
                         seen(Observation::kSameAtStart, *run.transcript.before.pinned_pages));
  });
  expect_back(run, &Holdings::pinned_pages,
              at_the_end(Observation::kPinnedPages, "VmPin in pages at the end"), "pinned",
              verdict);
  const std::optional<uint64_t>& charge = run.transcript.before.user_charge;
  verdict.abstains(run.transcript.is_thorough && !charge,
                   "the user's allowance is too large to be probed");
  if (verdict.abstains(run.machine.is_shared() && charge != run.transcript.after.user_charge,
                       "others may share the user's allowance"))
    return;
  expect_back(run, &Holdings::user_charge, at_the_end(Observation::kUserCharge), "user-charge",
              verdict);
}

void check_kernel_memory(const Run& run, Verdict& verdict) {
  const Transcript& transcript = run.transcript;
  if (transcript.kmemleak && !transcript.kmemleak->empty()) {
    verdict.violate(Verdict::Subject(), "kmemleak",
                    {seen("the number of kmemleak reports", 1),
                     Relation::kOneOf,
                     {constant(0)},
                     *transcript.kmemleak});
  }
  if (transcript.kmemleak) verdict.applied_to.emplace("kernel");
  if (transcript.memory.size() != 3 || transcript.repeats == 0 ||
      verdict.abstains(KernelReport::find(transcript.kernel_log).has_value(),
                       "the kernel warned, and such a path may well leak"))
    return;
  verdict.applied_to.emplace("kernel");
  for (const auto& [function, last] : transcript.memory[2]) {
    const auto count_in = [&function = function](const Allocations& sample) {
      return sample.contains(function) ? static_cast<int64_t>(sample.at(function)) : 0;
    };
    const int64_t middle = count_in(transcript.memory[1]);
    const int64_t growth =
        std::min(middle - count_in(transcript.memory[0]), static_cast<int64_t>(last) - middle);
    verdict.expect(Verdict::Subject(), "grows-in-" + printable(function),
                   seen("the objects, or KiB of slab, that each run kept in both rounds",
                        growth / static_cast<int64_t>(transcript.repeats)),
                   Relation::kAtMost, constant(0));
  }
}

void check_claims(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  expect_back(run, &Holdings::breakpoint_slots,
              at_the_end(Observation::kNone, "the number of free breakpoint slots at the end"),
              "breakpoint-slots", verdict);
  expect_back(run, &Holdings::callchain_buffers,
              at_the_end(Observation::kNone, "whether the callchain buffers are held at the end"),
              "callchain-buffers", verdict);
  expect_back(run, &Holdings::filter_file,
              at_the_end(Observation::kNone, "whether the filters' file is held at the end"),
              "filter-file", verdict);
  expect_back(run, &Holdings::bpf_programs,
              at_the_end(Observation::kNone, "the number of BPF programs at the end"),
              "bpf-programs", verdict);
  for (const ClaimProbe& probe : run.transcript.claims) {
    const Pmu* pmu = run.machine.find_pmu(probe.pmu);
    if (pmu == nullptr || verdict.abstains(probe.error != 0 && run.machine.is_shared(),
                                           "someone else may be using the PMU"))
      continue;
    verdict.expect(Verdict::Subject(pmu->kind),
                   probe.cpu_wide ? "cpu-wide-open-busy" : "task-open-busy",
                   {"the result of an open after teardown", probe.error, kNoStep, true},
                   Relation::kNot, {.value = EBUSY, .is_errno = true});
  }
}

void check_faults(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (const Moment& moment : run.moments) {
    const Prediction& prediction = moment.prediction;
    // A driver may give any errno for a probe that fails.
    if (!moment.result->fault_injected || moment.step->runs_probes() ||
        (prediction.success_rule.empty() && prediction.refusals.empty()))
      continue;
    Errnos allowed = prediction.excused;
    allowed.insert(allowed.end(), {0, ENOMEM});
    for (const Prediction::Refusal& refusal : prediction.refusals) allowed.push_back(refusal.error);
    if (moment.step->is<op::SetFilter>()) allowed.push_back(EINVAL);
    const bool is_open = moment.step->is<op::Open>();
    if (!is_open && moment.event == kNone) continue;
    const EventState event =
        is_open ? moment.before->describe(*moment.step) : run.event(moment.event);
    // The agent names the probed file through procfs, whose lookups fail so without memory.
    if (is_open && event.pmu != nullptr && event.pmu->kind == "uprobe") allowed.push_back(ENOENT);
    verdict.expect_errno(event, "wrong-errno-from-" + std::string(moment.step->operation_name()),
                         moment.index, moment.result->error, allowed);
  }
}

void check_failed_calls(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  const Holdings& start = run.transcript.before;
  for (const Moment& moment : run.moments) {
    const Holdings& now = moment.result->holdings;
    if (now.descriptors && start.descriptors) {
      verdict.expect_equal(
          Verdict::Subject(), "descriptor-left",
          seen("the number of descriptors", *now.descriptors, moment.index),
          constant(*start.descriptors +
                       std::ranges::count(moment.after->events, true, &EventState::fd_open),
                   "those that were open"));
    }
    if (now.perf_mappings) {
      verdict.expect_equal(Verdict::Subject(), "mapping-left",
                           seen(Observation::kPerfMappings, *now.perf_mappings, moment.index),
                           constant(mappings_in(*moment.after), "those that were mapped"));
    }
  }
  for_each_pinning(run, [&](const Moment& moment, const Operand& before, const Operand& now) {
    if (moment.result->error != 0)
      verdict.expect_equal(run.event(moment.event), "charge-left", now, before);
  });
}

constexpr Rule kRules[] = {
    {.id = "leak.descriptors",
     .statement =
         "After teardown the process has the descriptors and perf mappings that it had before.",
     .exceptions = "Mappings are counted in thorough runs only.",
     .source = "perf_event_open, perf_mmap",
     .check = check_descriptors,
     .severity = Severity::kLeak,
     .taints_kernel = true,
     .needs_no_order = true},
    {.id = "leak.mlock-charge",
     .statement = "A new buffer raises VmPin by the part of it that exceeds what is left of the "
                  "user's allowance.",
     .exceptions = "The user's other processes share the allowance, so on a shared machine only "
                   "the bounds are judged.",
     .source = "perf_mmap",
     .check = check_charge,
     .severity = Severity::kLeak,
     .taints_kernel = true},
    {.id = "leak.mlock-refund",
     .statement =
         "After the last munmap, VmPin and the user's hidden charge are back at their old values.",
     .exceptions = "The charge cannot be seen above the allowance. Outside an obedient lab it is "
                   "measured once a batch.",
     .source = "perf_mmap_close",
     .check = check_refund,
     .severity = Severity::kLeak,
     .taints_kernel = true,
     .disturbable = true},
    {.id = "leak.kernel-memory",
     .statement = "Running a program again and again takes no more kernel memory, and kmemleak "
                  "finds nothing.",
     .exceptions = "Only in a guest, only growth in both of two rounds, and not after a warning, "
                   "whose path may well leak. Outside a lab, or "
                   "before Linux 6.10, only 1 "
                   "KiB or more of slab a run. kmemleak needs the debug profile.",
     .source = "free_event_rcu, ring_buffer_put, each driver's free_aux",
     .check = check_kernel_memory,
     .needs = Rule::Needs::kGuest,
     .severity = Severity::kLeak,
     .needs_no_order = true},
    {.id = "partial.alloc-failure",
     .statement = "When an allocation in an open, mmap or ioctl fails, the call gives ENOMEM or "
                  "what it would have given anyway, and the same call without the fault succeeds.",
     .exceptions = "A filter may give EINVAL, and a uprobe ENOENT. After a success, CoreSight may "
                   "lack one CPU's path. "
                   "Needs a kernel with fault injection.",
     .source = "perf_event_alloc, rb_alloc, rb_alloc_aux, each driver's setup_aux",
     .check = check_faults,
     .needs = Rule::Needs::kLab},
    {.id = "priv.memlock",
     .statement = "mmap gives EPERM exactly when what exceeds the user's allowance would take "
                  "VmPin past RLIMIT_MEMLOCK.",
     .exceptions = "CAP_IPC_LOCK and perf_event_paranoid -1 waive it. The exact edge is judged "
                   "only in a guest, where one user made every mapping and none was undone.",
     .source = "perf_mmap",
     .check = check_outcomes,
     .needs = Rule::Needs::kGuest,
     .has_consequences = true},
    {.id = "leak.last-ref",
     .statement = "When an event's last descriptor and mapping are gone, its exclusive claim, its "
                  "breakpoint slot, and its holds on the callchain buffers, its BPF program and "
                  "its filters' file are free at once.",
     .exceptions = "On a shared machine EBUSY may be someone else's. A leaked per-task claim shows "
                   "only with --system-wide. Slots and holds are measured only in a guest.",
     .source = "_free_event, exclusive_event_destroy",
     .check = check_claims,
     .needs = Rule::Needs::kTracePmu,
     .severity = Severity::kLeak,
     .taints_kernel = true},
    {.id = "partial.failed-call",
     .statement = "A failed open or mmap leaves no descriptor, mapping or charge, and the "
                  "corrected call succeeds.",
     .exceptions = "Failures use up event ids.",
     .source = "perf_event_open, perf_mmap, rb_alloc_aux",
     .check = check_failed_calls},
};

}  // namespace

std::span<const Rule> leak_rules() {
  return kRules;
}

}  // namespace pmucheck
