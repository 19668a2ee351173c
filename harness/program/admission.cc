#include "program/admission.h"

#include <linux/capability.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "program/resolve.h"
#include "program/validate.h"

namespace pmucheck {
namespace {

bool is_cpu_wide(const Step& step) {
  const bool cgroup = (step.flags.value_or(0) & PERF_FLAG_PID_CGROUP) != 0;
  return step.op == Op::kOpen &&
         (cgroup || step.target == kCgroup || (step.target == kEveryTask && step.cpu));
}

bool floods_interrupts(const Pmu& pmu, bool is_frequency, uint64_t value) {
  return pmu.is_core() && value != 0 &&
         (is_frequency ? value > kSafeCoreFrequency : value < kSafeCorePeriod);
}

// Follows a program without knowing which calls will succeed, so it errs towards the higher tier.
class Review {
 public:
  explicit Review(const Machine& machine) : machine_(machine) {}

  Status add(const Step& step) {
    for (const Number cpu : {step.on, step.op == Op::kSpawn ? step.cpu : Number()}) {
      if (cpu && !machine_.is_usable(*cpu)) return input_error("CPU {} is not available", *cpu);
    }
    if (step.needs_model && !machine_.models_take_requests)
      return input_error("it needs a model that takes requests");
    if (step.fail_nth) TRY(need(Tier::kDisruptive, "fault injection"));
    if (step.race) TRY(need(Tier::kDisruptive, "a race"));
    if (step.loops.value_or(0) > kSafeLoops) TRY(need(Tier::kDisruptive, "so long a workload"));
    if (step.uid) {
      TRY(need(Tier::kSystem, "acting as another user"));
      if (!machine_.has_capability(CAP_SETUID))
        return input_error("acting as another user needs root");
    }
    if (step.cgroup || step.target == kCgroup) {
      TRY(need(Tier::kSystem, "a cgroup"));
      if (!machine_.has_cgroup) return input_error("there is no cgroup {}", kCgroupDirectory);
    }
    if (step.paranoid) TRY(need(Tier::kDisruptive, "changing a sysctl"));
    switch (step.op) {
      case Op::kOffline:
      case Op::kOnline:
        if (!machine_.can_unplug(*step.cpu))
          return input_error("CPU {} cannot go offline", *step.cpu);
        return need(Tier::kDisruptive, "CPU hotplug");
      case Op::kCrowd:
        return need(Tier::kDisruptive, "opening events until none is left");
      case Op::kReshape:
        // A kernel that allows a split miscounts its references for good.
        return step.how == kMoveAll ? Status() : need(Tier::kDisruptive, "splitting a mapping");
      case Op::kPoke:
        return need(Tier::kDisruptive, "writing to a buffer");
      case Op::kOpen:
        return open(step);
      case Op::kMap:
      case Op::kMapAux:
        return map(step);
      case Op::kUnmap:
        events_.at(step.name).data_pages.clear();
        return {};
      case Op::kUnmapAux:
        events_.at(step.name).aux_mapped = false;
        return {};
      case Op::kSetOutput:
        return redirect(events_.at(step.name));
      case Op::kPeriod: {
        const Event& event = events_.at(step.name);
        return check_rate(event.resolved, *step.value);
      }
      default:
        return {};
    }
  }

 private:
  struct Event {
    ResolvedEvent resolved;
    std::set<uint64_t> data_pages;
    bool aux_mapped = false;
    bool had_aux = false;
    bool redirected = false;
  };

  Status need(Tier tier, std::string_view what) const {
    if (tier <= machine_.tier) return {};
    return input_error("{} needs {}", what,
                       tier == Tier::kSystem ? "--system-wide" : "--disposable");
  }

  Status need_unusual_trace_use() const {
    return need(Tier::kDisruptive, "this use of a trace buffer");
  }

  Status check_rate(const ResolvedEvent& event, uint64_t value) const {
    if (event.pmu == nullptr || !floods_interrupts(*event.pmu, event.attr.freq, value)) return {};
    return need(Tier::kDisruptive, "so high a sample rate");
  }

  Status open(const Step& step) {
    Event& event = events_[step.name] = {TRY(resolve_event(step, machine_))};
    if (is_cpu_wide(step)) TRY(need(Tier::kSystem, "a CPU-wide event"));
    if ((step.flags.value_or(0) & PERF_FLAG_FD_OUTPUT) != 0) TRY(redirect(event));
    samples_aux_ |= step.attr.aux_sample_size != 0;
    if (samples_aux_ && has_writable_aux_) TRY(need_unusual_trace_use());
    const Pmu* pmu = event.resolved.pmu;
    if (pmu == nullptr) return {};
    if (pmu->is_trace()) {
      trace_pmus_.insert(pmu);
      if (!step.by.empty() || (redirects_ && trace_pmus_.size() > 1)) TRY(need_unusual_trace_use());
    } else if (built_in_events(pmu->kind).empty()) {  // Tracepoints too: they name other tasks.
      TRY(need(Tier::kSystem, "the " + pmu->name + " PMU"));
    }
    // An address of the program's own choosing could be the kernel's.
    if (pmu->kind == "breakpoint" && event.resolved.attr.config1 != 0)
      TRY(need(Tier::kDisruptive, "a breakpoint outside the workload"));
    return check_rate(event.resolved, step.attr.sample_period);
  }

  Status redirect(Event& event) {
    event.redirected = redirects_ = true;
    return trace_pmus_.size() > 1 ? need_unusual_trace_use() : Status();
  }

  Status map(const Step& step) {
    mapped_bytes_ += *step.pages * machine_.page_size;
    if (mapped_bytes_ > kSafeMappedBytes) TRY(need(Tier::kDisruptive, "so much buffer space"));
    if (step.is_private || (*step.pages != 0 && !std::has_single_bit(*step.pages))) return {};
    Event& event = events_.at(step.name);
    const bool is_data = step.op == Op::kMap;
    // Some kernels account wrongly, for good, for a buffer that is mapped twice.
    if (event.redirected || event.aux_mapped ||
        (is_data && event.data_pages.contains(*step.pages))) {
      TRY(need(Tier::kDisruptive, "mapping a buffer twice"));
    }
    if (is_data) {
      if (event.data_pages.empty()) event.had_aux = false;
      event.data_pages.insert(*step.pages);
      return {};
    }
    if (step.claimed_pages.value_or(*step.pages) != *step.pages) return {};
    has_writable_aux_ |= !step.readonly;
    if (event.had_aux || (samples_aux_ && has_writable_aux_)) TRY(need_unusual_trace_use());
    event.aux_mapped = event.had_aux =
        event.resolved.pmu != nullptr && event.resolved.pmu->is_trace();
    return {};
  }

  const Machine& machine_;
  std::map<std::string, Event> events_;
  std::set<const Pmu*> trace_pmus_;
  uint64_t mapped_bytes_ = 0;
  bool redirects_ = false;
  bool samples_aux_ = false;
  bool has_writable_aux_ = false;
};

}  // namespace

std::optional<std::string> obstacle_to(const Program& program, const Machine& machine) {
  Review review(machine);
  for (const Step& step : program.steps) {
    if (const Status status = review.add(step); !status) return status.error().message;
  }
  return std::nullopt;
}

std::optional<std::string> reason_to_refuse(const Program& program, const Machine& machine) {
  if (const Status valid = validate(program); !valid) return valid.error().message;
  return obstacle_to(program, machine);
}

bool watches_others(const Program& program) {
  return std::ranges::any_of(program.steps, is_cpu_wide);
}

}  // namespace pmucheck
