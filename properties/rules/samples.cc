#include "properties/rules/samples.h"

#include <algorithm>
#include <bit>
#include <ctime>

#include "properties/driver.h"

namespace pmucheck {
namespace {

bool is_context_mark(uint64_t entry) {
  return entry >= PERF_CONTEXT_MAX;
}

class SampleCheck {
 public:
  SampleCheck(const Run& run, int index, const Record& record, const Sample& sample,
              Verdict& verdict)
      : run_(run),
        index_(index),
        event_(run.event(index)),
        sampler_(event_.driver != nullptr ? event_.driver->sampler : nullptr),
        attr_(event_.attr),
        record_(record),
        sample_(sample),
        verdict_(verdict) {}

  void all() {
    if (!event_.skids()) {
      mode();
      origin();
      if (sample_.weight) equal("weight", "a sample's weight", *sample_.weight, constant(0));
      if (sample_.data_source)
        equal("data-source", "the operation in a sample's data source", *sample_.data_source & 0x1f,
              constant(PERF_MEM_OP_NA));
      if (sample_.transaction)
        equal("transaction", "a sample's transaction", *sample_.transaction, constant(0));
    }
    if (sample_.time) expect_time(run_, index_, record_, *sample_.time, verdict_);
    if (sample_.stream_id && !attr_.inherit)
      equal("stream-id", "a sample's stream id", *sample_.stream_id, run_.id_of(index_));
    if (sample_.period && !attr_.freq) period();
    if (sample_.counts) counts();
    if (sample_.callchain) callchain();
    if (sample_.user_registers)
      registers(*sample_.user_registers, attr_.sample_regs_user, is_user());
    // Newer kernels withhold the registers of a sample that skidded into an excluded kernel.
    const bool has_skidded = event_.skids() && attr_.exclude_kernel && !is_user();
    if (sample_.interrupt_registers)
      registers(*sample_.interrupt_registers, attr_.sample_regs_intr, !has_skidded);
    if (sample_.stack_size) stack();
    if (sample_.raw) raw();
    if (sample_.cgroup)
      verdict_.expect(event_, "cgroup", field("a sample's cgroup", *sample_.cgroup), Relation::kNot,
                      constant(0));
    pages();
  }

 private:
  Operand field(std::string_view name, uint64_t value) const {
    return seen(name, value, record_.step);
  }
  void equal(std::string_view clause, std::string_view name, uint64_t value,
             const Operand& wanted) {
    verdict_.expect_equal(event_, clause, field(name, value), wanted);
  }
  void at_most(std::string_view clause, std::string_view name, uint64_t value,
               const Operand& most) {
    verdict_.expect(event_, clause, field(name, value), Relation::kAtMost, most);
  }
  bool is_user() const {
    return (record_.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
  }

  void mode() {
    constexpr std::string_view kName = "whether a sample is in user mode";
    if (attr_.exclude_kernel) equal("excluded-kernel", kName, is_user(), constant(1));

    // The kernel does not apply it to tracepoints and probes.
    if (attr_.exclude_user && event_.kind() != "uprobe")
      equal("excluded-user", kName, is_user(), constant(0));
    if (sample_.ip && event_.task != kEveryTask && is_user())
      equal("mode", "whether a user-mode sample's address is the kernel's",
            is_kernel_address(*sample_.ip), constant(0));
  }

  void origin() {
    const auto address = sample_.address && sampler_ != nullptr && sampler_->address != nullptr
                             ? sampler_->address(event_, run_)
                             : std::nullopt;
    if (address) equal("address", "a sample's data address", *sample_.address, *address);
  }

  // An event that counts occurrences samples each one when asked for the period.
  void period() {
    if (event_.period_was_set || event_.skids() || event_.is_unlisted_tracepoint()) return;
    equal("period", "a sample's period", *sample_.period,
          constant(event_.is_clock() ? attr_.sample_period : 1));
  }

  void counts() {
    const Counts& counts = *sample_.counts;
    const auto own = std::ranges::count(
        counts.members, static_cast<uint64_t>(run_.id_of(index_).value), &Counts::Member::id);
    if ((attr_.read_format & PERF_FORMAT_ID) != 0)
      equal("read-id", "the number of a sample's counts with its event's id", own, constant(1));
    if (counts.time_enabled && counts.time_running)
      at_most("read-times", "a sample's time_running", *counts.time_running,
              field("its time_enabled", *counts.time_enabled));
  }

  void callchain() {
    std::span<const uint64_t> chain = *sample_.callchain;
    const bool is_deferred = chain.size() > 1 && chain.end()[-2] == kContextUserDeferred;
    if (is_deferred) {
      equal("callchain-deferred", "whether a call chain was to be deferred", attr_.defer_callchain,
            constant(1));
      chain = chain.first(chain.size() - 1);
    }
    const uint64_t deepest =
        attr_.sample_max_stack != 0 ? attr_.sample_max_stack : event_.deepest_callchain;
    at_most("callchain-depth", "the depth of a call chain",
            chain.size() - std::ranges::count_if(chain, is_context_mark),
            constant(deepest, "sample_max_stack"));
    if (chain.empty()) return;
    equal("callchain-context", "whether a call chain starts with a context",
          is_context_mark(chain[0]), constant(1));
    constexpr std::string_view kName = "the number of excluded contexts in a call chain";
    if (attr_.exclude_callchain_kernel)
      equal("callchain-kernel", kName, std::ranges::count(chain, uint64_t{PERF_CONTEXT_KERNEL}),
            constant(0));
    if (attr_.exclude_callchain_user)
      equal("callchain-user", kName, std::ranges::count(chain, uint64_t{PERF_CONTEXT_USER}),
            constant(0));
    if (chain.size() > 1 && !is_deferred && is_user() && sample_.ip && !event_.skids())
      equal("callchain-start", "a call chain's first address", chain[1],
            field("the sample's", *sample_.ip));
  }

  void registers(const Registers& registers, uint64_t mask, bool are_the_samples) {
    const uint64_t counter = run_.machine.abi.program_counter;
    if (event_.task == kEveryTask || !are_the_samples) return;
    // Only the 32-bit program lies so low.
    const bool may_be_compat = run_.program.any<op::Exec>(std::mem_fn(&op::Exec::compat));
    const bool is_compat = may_be_compat && is_user() &&
                           sample_.ip.value_or(~uint64_t{0}) >> 32 == 0 && !event_.skids();
    if (is_compat || !may_be_compat)
      equal("register-abi", "the registers' ABI", registers.abi,
            constant(is_compat ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64));
    const auto position = static_cast<size_t>(std::popcount(mask & (counter - 1)));
    if ((mask & counter) != 0 && sample_.ip && !event_.skids() &&
        position < registers.values.size())
      equal("registers", "the program counter among the registers", registers.values[position],
            field("the sample's address", *sample_.ip));
  }

  void stack() {
    at_most("stack-size", "the size of a stack dump", *sample_.stack_size,
            constant(attr_.sample_stack_user, "sample_stack_user"));
    if (sample_.stack_used)
      at_most("stack-used", "the part of a stack dump that is filled", *sample_.stack_used,
              field("its size", *sample_.stack_size));
  }

  void raw() {
    verdict_.expect(
        event_, "raw-size",
        field("the size of raw data with its length", sample_.raw->size() + sizeof(uint32_t)),
        Relation::kMultipleOf, constant(8));
    if (event_.is_tracing() && sample_.tid)
      equal("raw-task", "the task in a tracepoint's raw data",
            ByteReader(*sample_.raw).read<uint64_t>() >> 32, field("the sample's", *sample_.tid));
    if (sampler_ != nullptr && sampler_->raw_data_starts_with_config &&
        !event_.is_unlisted_tracepoint())
      equal("raw-type", "the type in a tracepoint's raw data",
            ByteReader(*sample_.raw).read<uint16_t>(), constant(attr_.config, "its id"));
  }

  void pages() {
    const uint64_t page = run_.machine.page_size;
    for (const auto& size : {sample_.data_page_size, sample_.code_page_size}) {
      if (size)
        verdict_.expect(event_, "page-size", field("a sample's page size", *size),
                        Relation::kMultipleOf, constant(page));
    }
    // The word has just been used, by code that has just run.
    if (event_.counts_stores() && is_user() && !run_.program.has<op::Modify>()) {
      for (const auto& value :
           {sample_.data_page_size, sample_.code_page_size, sample_.physical_address}) {
        if (value)
          verdict_.expect(event_, "page-unknown", field("a page size or physical address", *value),
                          Relation::kNot, constant(0));
      }
    }
    if (sample_.physical_address.value_or(0) != 0 && sample_.address)
      equal("physical-address", "a physical address's offset in its page",
            *sample_.physical_address % page, field("the virtual one's", *sample_.address % page));
  }

  const Run& run_;
  int index_;
  const EventState& event_;
  const Sampler* sampler_;
  const Attr& attr_;
  const Record& record_;
  const Sample& sample_;
  Verdict& verdict_;
};

}  // namespace

void expect_own_task(const Run& run, int index, int step, uint32_t pid, uint32_t tid,
                     Verdict& verdict) {
  const EventState& event = run.event(index);
  if (event.task == kEveryTask || event.is_unlisted_tracepoint()) return;
  std::string actor = event.task;
  for (const ActorState& spawn : run.final_state().actors) {
    if (spawn.is_nameless && verdict.abstains(run.follows(index, spawn.name) != Tri::kNo,
                                              "the event follows a task whose id is not known"))
      return;
    if (spawn.is_nameless) continue;
    if (run.tid_of(spawn.name) == tid && run.follows(index, spawn.name) != Tri::kNo)
      actor = spawn.name;
  }
  // A child that could not become another user has run all the same.
  if (event.attr.inherit && std::ranges::any_of(run.final_state().failures, &Step::is<op::Spawn>))
    return;
  if (verdict.expect_equal(event, "other-thread", seen("a record's thread", tid, step),
                           constant(run.tid_of(actor), "the event's")))
    verdict.expect_equal(event, "other-process", seen("a record's process", pid, step),
                         constant(run.pid_of(actor), "that thread's"));
}

void expect_identity(const Run& run, int index, const Record& record, const Identity& identity,
                     Verdict& verdict) {
  const EventState& event = run.event(index);
  if (identity.tid) expect_own_task(run, index, record.step, *identity.pid, *identity.tid, verdict);
  if (!identity.cpu) return;
  const Operand cpu = seen("a record's CPU", *identity.cpu, record.step);
  if (event.cpu && !event.is_among_devices)
    verdict.expect_equal(event, "other-cpu", cpu, constant(*event.cpu, "the event's"));
  verdict.expect(event, "impossible-cpu", cpu, Relation::kAtMost,
                 constant(run.machine.possible_cpus - 1));
}

void expect_time(const Run& run, int index, const Record& record, uint64_t time, Verdict& verdict) {
  // The clock that is safe in an NMI may lag or lead the ordinary one by a little.
  constexpr uint64_t kSlackNs = 1'000'000;
  const EventState& event = run.event(index);
  if (event.clock() != CLOCK_MONOTONIC) return;
  const Operand stamp = seen("a record's time", time, record.step);
  const uint64_t opened = event.opened_at == 0 ? run.transcript.clock_ns
                                               : run.moments[event.opened_at - 1].result->clock_ns;
  verdict.expect(event, "time-too-early", stamp, Relation::kAtLeast,
                 constant(opened - kSlackNs, "the time before the open"));
  verdict.expect(event, "time-too-late", stamp, Relation::kAtMost,
                 seen("the time when it was read",
                      run.moments[record.step].result->clock_ns + kSlackNs, record.step));
}

void check_sample_fields(const Run& run, Verdict& verdict) {
  for_each_sample(run, [&](int index, const Record& record, const Sample& sample) {
    if (sample.parsed_size == record.body.size())
      SampleCheck(run, index, record, sample, verdict).all();
  });
}

}  // namespace pmucheck
