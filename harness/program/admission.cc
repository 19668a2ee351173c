#include "program/admission.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "program/resolve.h"
#include "program/validate.h"

namespace pmucheck {
namespace {

bool floods_interrupts(const Pmu& pmu, bool is_frequency, uint64_t value) {
  return pmu.is_in_core() && value != 0 &&
         (is_frequency ? value > kSafeCoreFrequency : value < kSafeCorePeriod);
}

// Adds to each operation's own tier what depends on the PMU or on earlier steps. It does not know
// which calls will succeed, so it errs towards the higher tier.
class TierReview {
 public:
  explicit TierReview(const Machine& machine) : machine_(machine) {}

  Status add(const Step& step) {
    if (const std::string lack = lack_for(step, machine_); !lack.empty())
      return input_error("{}", lack);
    const auto* opened = step.as<op::Open>();
    if (opened != nullptr) events_[opened->name] = {TRY(resolve_event(*opened, machine_))};
    if (step.fail_nth) TRY(need(Tier::kDisruptive, "fault injection"));
    if (step.is_interleaved()) TRY(need(Tier::kDisruptive, "a race"));
    starts_watchdog_ |= step.is<op::Set>() && step.get<op::Set>().watchdog == 1U;
    has_long_work_ |= step.is<op::Work>() && step.get<op::Work>().has_effect(PMUCHECK_EFFECT_LONG);
    if (has_long_work_ && (starts_watchdog_ || machine_.has_watchdog_on()))
      return input_error("the watchdog would take work with effect=long for a lockup");
    const TierNeed own = step.operation.tier();
    TRY(need(own.tier, own.what));

    if (opened != nullptr) return open(*opened, step.by);
    if (const auto* data = step.as<op::Map>()) return map_data(*data);
    if (const auto* aux = step.as<op::MapAux>()) return map_aux(*aux);
    if (step.is<op::SetOutput>()) return redirect(events_.at(step.subject()));
    if (const auto* period = step.as<op::Period>())
      return check_rate(events_.at(period->event).resolved, period->value);
    if (step.is<op::Unmap>()) events_.at(step.subject()).data_pages.clear();
    if (step.is<op::UnmapAux>()) events_.at(step.subject()).aux_mapped = false;
    return {};
  }

 private:
  struct ReviewedEvent {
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

  Status open(const op::Open& open, const ActorRef& opener) {
    ReviewedEvent& event = events_.at(open.name);
    if (open.has_flag(PERF_FLAG_FD_OUTPUT)) TRY(redirect(event));
    samples_aux_ |= open.attr.aux_sample_size != 0;
    if (samples_aux_ && has_writable_aux_) TRY(need_unusual_trace_use());
    const Pmu* pmu = event.resolved.pmu;
    if (pmu == nullptr) return {};
    if (pmu->is_trace()) {
      trace_pmus_.insert(pmu);
      if (!opener.empty() || (redirects_ && trace_pmus_.size() > 1)) TRY(need_unusual_trace_use());
    } else if (built_in_events(pmu->kind).empty()) {  // Tracepoints too: they name other tasks.
      TRY(need(Tier::kSystem, "the " + pmu->name + " PMU"));
    }
    const Aim& aim = event.resolved.aim;
    if (aim.site != nullptr) TRY(need(Tier::kDisruptive, "a probe"));
    // A sample may fire it again.
    if (!aim.tracepoint.empty()) TRY(need(Tier::kDisruptive, "this tracepoint"));
    // An address of the program's own choosing could be the kernel's.
    if (pmu->kind == "breakpoint" && event.resolved.attr.config1 != 0)
      TRY(need(Tier::kDisruptive, "a breakpoint outside the workload"));
    return check_rate(event.resolved, open.attr.sample_period);
  }

  Status redirect(ReviewedEvent& event) {
    event.redirected = redirects_ = true;
    return trace_pmus_.size() > 1 ? need_unusual_trace_use() : Status();
  }

  Status add_pages(uint64_t pages) {
    mapped_bytes_ += pages * machine_.page_size;
    if (mapped_bytes_ <= kSafeMappedBytes) return {};
    return need(Tier::kDisruptive, "so much buffer space");
  }

  static bool may_succeed(const auto& map) {
    return !map.is_private && (map.pages == 0 || std::has_single_bit(map.pages));
  }

  // Some kernels account wrongly, for good, for a buffer that is mapped twice.
  Status check_second_mapping(const ReviewedEvent& event, bool is_surely_second) const {
    if (!is_surely_second && !event.redirected && !event.aux_mapped) return {};
    return need(Tier::kDisruptive, "mapping a buffer twice");
  }

  Status map_data(const op::Map& map) {
    TRY(add_pages(map.pages));
    if (!may_succeed(map)) return {};
    ReviewedEvent& event = events_.at(map.event);
    TRY(check_second_mapping(event, event.data_pages.contains(map.pages)));
    if (event.data_pages.empty()) event.had_aux = false;
    event.data_pages.insert(map.pages);
    return {};
  }

  Status map_aux(const op::MapAux& map) {
    TRY(add_pages(map.pages));
    if (!may_succeed(map)) return {};
    ReviewedEvent& event = events_.at(map.event);
    TRY(check_second_mapping(event, false));
    if (map.claimed_pages.value_or(map.pages) != map.pages) return {};
    has_writable_aux_ |= !map.readonly;
    if (event.had_aux || (samples_aux_ && has_writable_aux_)) TRY(need_unusual_trace_use());
    event.aux_mapped = event.had_aux =
        event.resolved.pmu != nullptr && event.resolved.pmu->is_trace();
    return {};
  }

  const Machine& machine_;
  std::map<std::string, ReviewedEvent> events_;
  std::set<const Pmu*> trace_pmus_;
  uint64_t mapped_bytes_ = 0;
  bool starts_watchdog_ = false;
  bool has_long_work_ = false;
  bool redirects_ = false;
  bool samples_aux_ = false;
  bool has_writable_aux_ = false;
};

}  // namespace

std::string lack_for(const Step& step, const Machine& machine) {
  if (step.on && !machine.is_usable(*step.on)) return lack_of_cpu(*step.on);
  return step.operation.lack(machine);
}

std::optional<std::string> obstacle_to(const Program& program, const Machine& machine) {
  TierReview review(machine);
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
  return program.any<op::Open>([](const op::Open& open) { return open.is_cpu_wide(); });
}

}  // namespace pmucheck
