#include "examine/examiner.h"

#include <algorithm>

#include "base/log.h"
#include "examine/interrupt.h"
#include "lab/escapes.h"
#include "properties/kernel_report.h"

namespace pmucheck {
namespace {

using Culprit = std::optional<std::pair<Program, Examined>>;

constexpr size_t kProgramsPerAudit = 200;

bool has_leak(const Examined& examined) {
  return std::ranges::any_of(examined.judgement.violations, [](const Violation& violation) {
    return violation.rule.starts_with("leak.");
  });
}

bool may_have_spoilt_kernel(const Examined& examined) {
  const auto report = KernelReport::find(examined.transcript.kernel_log);
  const auto spoils = [](const Violation& violation) {
    return find_rule(violation.rule)->spoils_kernel;
  };
  return examined.transcript.ending > Ending::kRefused || (report && !report->is_plain_warning) ||
         std::ranges::any_of(examined.judgement.violations, spoils);
}

// Slabs hold spare objects, and a few dead tasks linger.
uint64_t noise_in(const std::string& function) {
  if (function == kAllSlabs) return 128;
  return function.starts_with("alloc_task_struct") ? 8 : 0;
}

bool are_alike(const Holdings& one, const Holdings& other) {
  return one.user_charge == other.user_charge && one.perf_mappings == other.perf_mappings &&
         one.breakpoint_slots == other.breakpoint_slots;
}

}  // namespace

Result<Examined> Examiner::run(const Program& program, Depth depth, Feedback feedback) {
  Examined examined{TRY(target_.run({program, depth, feedback}))};
  if (machine().has_models) TRY(lab::check_for_escapes(examined.transcript.kernel_log));
  examined.judgement = judge(machine(), program, examined.transcript);
  if (may_have_spoilt_kernel(examined)) {
    if (keeps_gcov_ && examined.transcript.ending == Ending::kFinished) TRY(save_gcov());
    replace_guest();
  } else if (baseline_ && KernelReport::find(examined.transcript.kernel_log)) {
    baseline_->is_stale = true;
  }
  drop_unwanted(examined.judgement);
  return examined;
}

void Examiner::drop_unwanted(Judgement& judgement) const {
  if (wants_)
    std::erase_if(judgement.violations,
                  [this](const Violation& violation) { return !wants_(violation.rule); });
}

Result<Examined> Examiner::examine(const Program& program, Depth depth, Feedback feedback) {
  constexpr int kRepeats = 2;
  const auto is_disturbable = [](const Violation& violation) {
    return find_rule(violation.rule)->disturbable;
  };
  Examined examined = TRY(run(program, depth, feedback));
  std::vector<Violation>& violations = examined.judgement.violations;
  for (int repeat = 0; machine().is_shared() && repeat < kRepeats &&
                       std::ranges::any_of(violations, is_disturbable);
       ++repeat) {
    const Examined again = TRY(run(program, Depth::kThorough));
    std::erase_if(violations, [&](const Violation& violation) {
      return is_disturbable(violation) && again.judgement.find(violation.signature()) == nullptr;
    });
  }
  if (depth == Depth::kQuick && baseline_ && examined.transcript.ending == Ending::kFinished)
    unaudited_.push_back(program);
  return examined;
}

void Examiner::replace_guest() {
  target_.discard();
  baseline_.reset();
  unaudited_.clear();
}

bool Examiner::is_audit_due() const {
  return !baseline_ || unaudited_.size() >= kProgramsPerAudit;
}

Result<Transcript> Examiner::measure() {
  return target_.run({.depth = Depth::kRepeated});
}

std::set<std::string> Examiner::note_growth(const Transcript& measured) {
  std::set<std::string> grown;
  if (measured.memory.empty() || !baseline_) return grown;
  for (const auto& [function, count] : measured.memory.back()) {
    uint64_t& most = baseline_->most[function];
    if (count <= most + noise_in(function)) continue;
    if (!explained_growth_.contains(function)) grown.insert(function);
    most = count;
  }
  return grown;
}

Result<Culprit> Examiner::audit() {
  const std::vector<Program> suspects = std::exchange(unaudited_, {});
  Transcript now = TRY(measure());
  if (now.ending != Ending::kFinished || !now.kernel_log.empty() ||
      (now.kmemleak && !now.kmemleak->empty())) {
    // Something that an earlier program left behind has only now come to light.
    Examined examined{now, judge(machine(), {}, now)};
    drop_unwanted(examined.judgement);
    if (may_have_spoilt_kernel(examined)) replace_guest();
    if (!examined.judgement.violations.empty()) return Culprit({Program(), std::move(examined)});
    if (now.ending != Ending::kFinished) return Culprit();
  }
  if (!baseline_) {
    baseline_ = {now.after};
    note_growth(now);
    return Culprit();
  }
  if (!are_alike(baseline_->holdings, now.after)) return find_leaker(suspects);

  if (std::exchange(baseline_->is_stale, false)) {
    note_growth(now);
    return Culprit();
  }
  const Baseline before = *baseline_;
  if (note_growth(now).empty()) return Culprit();
  // A free may take more than one grace period.
  baseline_ = before;
  std::set<std::string> grown = note_growth(TRY(measure()));
  Examined known;
  std::erase_if(grown, [&](const std::string& function) {
    const Violation violation{
        "leak.kernel-memory",
        "grows-in-" + function,
        "kernel",
        "",
        {seen("the objects held after a batch of programs", baseline_->most[function]),
         Relation::kAtMost,
         {constant(before.most.contains(function) ? before.most.at(function) : 0, "before it")}}};
    if (!is_known_ || !is_known_(violation.signature())) return false;
    explained_growth_.insert(function);
    known.judgement.applied = {{find_rule(violation.rule), violation.pmu}};
    known.judgement.violations.push_back(violation);
    return true;
  });
  drop_unwanted(known.judgement);
  if (!grown.empty()) return find_grower(suspects, grown);
  return known.judgement.violations.empty() ? Culprit() : Culprit({Program(), std::move(known)});
}

Result<Culprit> Examiner::find_leaker(std::span<const Program> suspects) {
  logging::debug("something leaked in the last {} programs", suspects.size());
  if (keeps_gcov_) TRY(save_gcov());
  replace_guest();
  for (const Program& program : suspects) {
    if (was_interrupted()) break;
    Examined examined = TRY(examine(program, Depth::kThorough));
    if (has_leak(examined)) return Culprit({program, std::move(examined)});
  }
  return Culprit();
}

// Halves the suspects for as long as one half makes the same allocations grow again.
Result<Culprit> Examiner::find_grower(std::span<const Program> suspects,
                                      const std::set<std::string>& grown) {
  logging::debug("allocations by {} grew in the last {} programs", *grown.begin(), suspects.size());
  const auto grows = [&](std::span<const Program> programs) -> Result<bool> {
    for (const Program& program : programs) {
      if (baseline_) TRY(run(program, Depth::kQuick));
    }
    const std::set<std::string> again = note_growth(TRY(measure()));
    return std::ranges::find_first_of(again, grown) != again.end();
  };
  while (suspects.size() > 1) {
    const size_t half = suspects.size() / 2;
    if (TRY(grows(suspects.first(half)))) {
      suspects = suspects.first(half);
    } else if (TRY(grows(suspects.subspan(half)))) {
      suspects = suspects.subspan(half);
    } else {
      return Culprit();
    }
  }
  if (suspects.empty()) return Culprit();
  Examined examined = TRY(run(suspects.front(), Depth::kRepeated));
  if (!has_leak(examined)) return Culprit();
  explained_growth_.insert(grown.begin(), grown.end());
  return Culprit({suspects.front(), std::move(examined)});
}

Status Examiner::save_gcov() {
  gcov_.push_back(TRY(target_.run({.wants_gcov = true})).extras.gcov_files);
  return {};
}

Result<std::vector<lab::GcovFiles>> Examiner::take_gcov() {
  TRY(save_gcov());
  return std::exchange(gcov_, {});
}

}  // namespace pmucheck
