// Branch stacks against the workload, whose branches are known.
#include <algorithm>

#include "abi/model_abi.h"
#include "properties/driver.h"
#include "properties/rules/counting.h"
#include "properties/rules/samples.h"
#include "properties/rules/topics.h"

namespace pmucheck {
namespace {

enum class Kind { kElsewhere, kCall, kLoop, kSystemCall, kSystemReturn, kReturn, kImpossible };

// The filters that let a kind through. Which kind of call it is, the compiler chose.
uint64_t filters_for(Kind kind) {
  switch (kind) {
    case Kind::kCall:
      return PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_CALL |
             PERF_SAMPLE_BRANCH_CALL_STACK;
    case Kind::kLoop:
      return PERF_SAMPLE_BRANCH_COND;
    case Kind::kSystemCall:
      return PERF_SAMPLE_BRANCH_ANY_CALL;
    default:
      return PERF_SAMPLE_BRANCH_ANY_RETURN;
  }
}

class StackCheck {
 public:
  StackCheck(const Run& run, int index, const Record& record, const Sample& sample,
             Verdict& verdict)
      : run_(run),
        index_(index),
        event_(run.event(index)),
        step_(record.step),
        sample_(sample),
        stack_(*sample.branches),
        type_(event_.attr.branch_sample_type),
        verdict_(verdict) {
    if (!asks(PERF_SAMPLE_BRANCH_PLM_ALL))
      type_ |= (event_.attr.exclude_user ? 0 : PERF_SAMPLE_BRANCH_USER) |
               (event_.attr.exclude_kernel ? 0 : PERF_SAMPLE_BRANCH_KERNEL);
  }

  void each_branch() const {
    for (const Branch& branch : stack_) {
      if (!asks(PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV))
        expect("kernel-address", "whether a branch is all in user space",
               !is_kernel_address(branch.from | branch.to));
      const Kind kind = kind_of(branch);
      if (kind == Kind::kElsewhere ||
          !expect("impossible-branch", "whether the workload has such a branch",
                  kind != Kind::kImpossible))
        continue;
      if (kind != Kind::kSystemCall && kind != Kind::kSystemReturn)
        expect("other-level", "whether user branches were asked for",
               asks(PERF_SAMPLE_BRANCH_USER));
      expect("not-filtered", "whether a branch is of a kind that was asked for",
             asks(PERF_SAMPLE_BRANCH_ANY | filters_for(kind)));
      if (asks(PERF_SAMPLE_BRANCH_TYPE_SAVE) && (kind == Kind::kLoop || kind == Kind::kReturn))
        expect("type", "whether a branch has its own type",
               branch.type() == (kind == Kind::kLoop ? PERF_BR_COND : PERF_BR_RET));
      if (run_.machine.has_core_model && (kind == Kind::kLoop || kind == Kind::kReturn) &&
          !asks(PERF_SAMPLE_BRANCH_NO_FLAGS))
        expect("prediction", "whether a branch was predicted as the model says",
               kind == Kind::kLoop ? !branch.is_mispredicted() : !branch.is_predicted());
      if (kind == Kind::kLoop)
        expect("other-task", "whether the event's task had run a branch",
               was_run(*run_.function_at(branch.to)));
    }
  }

  // For an event that has recorded without a break. `is_deep`: many loops have passed in this run.
  void as_a_whole(bool is_first, bool is_deep) const {
    // The workload starts no transaction.
    const bool wants_only_transactions =
        asks(PERF_SAMPLE_BRANCH_IN_TX) && !asks(PERF_SAMPLE_BRANCH_NO_TX);
    if (!asks(PERF_SAMPLE_BRANCH_USER) || wants_only_transactions || !is_in_loop()) return;
    const std::optional<unsigned> function = run_.function_at(*sample_.ip);
    const auto is_of = [&](Kind kind) {
      return [&, kind](const Branch& branch) {
        return kind_of(branch) == kind && run_.function_at(branch.to) == function;
      };
    };
    const bool has_every_kind =
        asks(PERF_SAMPLE_BRANCH_ANY) && !asks(PERF_SAMPLE_BRANCH_CALL_STACK);
    if (!has_every_kind && !asks(PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_ANY_CALL))
      return;
    // The newest are this run's loops, as far as they were asked for, and before them is its call.
    const auto before_loops = std::ranges::find_if_not(stack_, is_of(Kind::kLoop));
    const bool has_call = before_loops != stack_.end() && is_of(Kind::kCall)(*before_loops);
    const bool may_be_empty =
        !is_first && event_.driver->branch_recorder->restarts_at_each_sample(run_.machine);
    expect("newest", "whether the newest branches lead to the sample",
           has_call || (before_loops == stack_.end() && (may_be_empty || !stack_.empty())));
    constexpr int kShallowestStack = 16;
    // Later kernels apply the limit on call chains to branch stacks too.
    const int limit = event_.attr.sample_max_stack;
    if (is_deep && has_every_kind)
      verdict_.expect(
          event_, "short",
          seen("the number of loops in a branch stack", before_loops - stack_.begin(), step_),
          Relation::kAtLeast,
          constant(limit == 0 ? kShallowestStack : std::min(limit, kShallowestStack)));
  }

  bool is_in_loop() const {
    const std::optional<uint64_t> offset = sample_.ip ? offset_of(*sample_.ip) : std::nullopt;
    return offset && *offset >= run_.machine.abi.work_loop &&
           *offset <= run_.machine.abi.work_branch;
  }

 private:
  bool asks(uint64_t bits) const { return (type_ & bits) != 0; }

  bool expect(std::string_view clause, std::string_view question, bool holds) const {
    return verdict_.expect_equal(event_, clause, seen(question, holds, step_), constant(1));
  }

  std::optional<uint64_t> offset_of(uint64_t address) const {
    if (!run_.function_at(address)) return std::nullopt;
    return (address - run_.transcript.workload_address) % PMUCHECK_WORK_STRIDE;
  }

  // On silicon an interrupt can leave or enter anywhere, and a fused branch names the instruction
  // before it.
  Kind kind_of(const Branch& branch) const {
    const ArchitectureAbi& abi = run_.machine.abi;
    const std::optional<uint64_t> from = offset_of(branch.from);
    const std::optional<uint64_t> to = offset_of(branch.to);
    const bool is_modelled = run_.machine.has_core_model;
    if (from && to) {
      const bool is_loop = to == abi.work_loop && branch.from - *from == branch.to - *to &&
                           (from == abi.work_branch || !is_modelled);
      return is_loop ? Kind::kLoop : Kind::kImpossible;
    }
    if ((!from && !to) || !is_modelled) return Kind::kElsewhere;
    if (to)
      return to == 0U                ? Kind::kCall
             : to == abi.work_return ? Kind::kSystemReturn
                                     : Kind::kImpossible;
    return from == abi.work_return        ? Kind::kReturn
           : from == abi.work_system_call ? Kind::kSystemCall
                                          : Kind::kImpossible;
  }

  bool was_run(unsigned function) const {
    return event_.task == kEveryTask || run_.follows_busy_actor(index_, function) ||
           std::ranges::any_of(run_.works, [&](const WorkDone& work) {
             return work.function == function && work.step <= step_ &&
                    run_.follows(index_, work.actor) != Tri::kNo;
           });
  }

  const Run& run_;
  int index_;
  const EventState& event_;
  int step_;
  const Sample& sample_;
  const std::vector<Branch>& stack_;
  uint64_t type_;
  Verdict& verdict_;
};

bool has_recorded_throughout(const Run& run, int index) {
  const int end = static_cast<int>(run.moments.size()) - 1;
  return run.machine.counts_exactly() && !run.has_peer(index) &&
         !run.event(index).may_stop_itself && !run.event(index).attr.freq &&
         !run.follows_busy_actor(index) && !has_cut_corners(run, end) &&
         !may_have_been_throttled(run, index, end);
}

void check_branch_stacks(const Run& run, Verdict& verdict) {
  // Enough for 64 loops, whatever is counted.
  constexpr uint64_t kLongPeriod = 2048;
  std::map<int, bool> is_unbroken;
  std::map<int, std::pair<int, std::optional<unsigned>>> last_in_loop;  // Its step and function.
  for_each_sample(run, [&](int index, const Record& record, const Sample& sample) {
    const EventState& event = run.event(index);
    if (!sample.branches || sample.parsed_size != record.body.size() || event.may_store_branches())
      return;
    const StackCheck check(run, index, record, sample, verdict);
    check.each_branch();
    const bool is_first = !is_unbroken.contains(index);
    if (is_first) is_unbroken[index] = has_recorded_throughout(run, index);
    if (!is_unbroken[index] || !check.is_in_loop()) return;
    // A precise event's samples may be of several runs by the time that they are seen.
    const std::pair place(record.step, run.function_at(*sample.ip));
    check.as_a_whole(is_first, std::exchange(last_in_loop[index], place) == place &&
                                   event.first_period >= kLongPeriod && !event.period_was_set &&
                                   !event.attr.precise_ip);
  });
}

constexpr Rule kRules[] = {
    {.id = "sample.branch-stack",
     .statement = "A branch stack holds only branches that the event's task took, of the levels "
                  "and kinds asked for, with their own types. "
                  "Without the kernel's level it holds no kernel address. On an obedient model the "
                  "newest are those that led to the sample, in order.",
     .exceptions = "On silicon, only the workload's loop and kernel addresses are judged. The "
                   "order is judged for an event that has the PMU "
                   "to itself and is never throttled. Arm's driver discards the records at each "
                   "sample, so a later stack may be empty.",
     .source =
         "intel_pmu_lbr_filter, amd_pmu_lbr_filter, amd_brs_drain, brbe_read_filtered_entries",
     .check = check_branch_stacks,
     .pmu = "core"},
};

}  // namespace

std::span<const Rule> branch_rules() {
  return kRules;
}

}  // namespace pmucheck
