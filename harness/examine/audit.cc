// The examiner's search for leaks that quick runs cannot see.
#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "examine/examiner.h"
#include "examine/interrupt.h"
#include "properties/kernel_report.h"

namespace pmucheck {
namespace {

// An audit costs as much as a hundred steps, and a leak as much as running the batch again.
// So a guest that has stayed sound is audited less and less often.
constexpr size_t kFewestStepsPerAudit = 5000;
constexpr size_t kMostStepsPerAudit = 20'000;

bool has_leak(const Examined& examined) {
  return std::ranges::any_of(examined.judgement.violations, [](const Violation& violation) {
    return violation.rule.starts_with("leak.");
  });
}

bool has_warned(const Examined& examined) {
  return static_cast<bool>(KernelReport::find(examined.transcript.kernel_log));
}

// The first time that a CPU comes up, or a driver comes back, takes memory that stays.
bool may_grow_once(const Program& program) {
  return std::ranges::any_of(program.steps, &Step::changes_hardware);
}

// Slabs hold spare objects, a few dead tasks linger, and the agent keeps what its first uprobe
// took.
uint64_t noise_in(const std::string& function) {
  if (function == kAllSlabs) return 128;
  if (function.ends_with("_utask")) return 1;
  if (function == "__create_xol_area") return 3;
  // Newer kernels keep a task's return frames for its next calls.
  if (function == "alloc_return_instance") return 8;
  return function.starts_with("alloc_task_struct") ? 8 : 0;
}

// How often allocations must rise before that is a leak even though no program can be blamed.
uint64_t rises_to_believe(const std::string& function) {
  return noise_in(function) == 0 ? 1 : 4;
}

Violation growth_in(const std::string& function, uint64_t objects) {
  return {.rule = "leak.kernel-memory",
          .clause = "grows-in-" + printable(function),
          .pmu = "kernel",
          .witness = {seen("the objects, or KiB of slab, that a batch of programs kept", objects),
                      Relation::kAtMost,
                      {constant(0)}},
          .severity = Severity::kLeak};
}

bool is_suspected(const Violation& violation) {
  return !violation.suspects.empty();
}

// Those that could have caused it.
std::vector<const Defect*> fitting(std::vector<const Defect*> defects, const Violation& violation) {
  std::erase_if(defects, [&](const Defect* defect) { return !defect->fits(violation); });
  return defects;
}

void add_suspects(Violation& violation, const std::vector<const Defect*>& defects) {
  for (const Defect* defect : defects) {
    if (std::ranges::count(violation.suspects, defect->id) == 0)
      violation.suspects.emplace_back(defect->id);
  }
}

bool are_alike(const Holdings& one, const Holdings& other) {
  return one.user_charge == other.user_charge && one.perf_mappings == other.perf_mappings &&
         one.breakpoint_slots == other.breakpoint_slots &&
         one.callchain_buffers == other.callchain_buffers && one.filter_file == other.filter_file;
}

}  // namespace

bool Examiner::is_audit_due() const {
  return !baseline_ || unaudited_steps_ >= std::clamp(baseline_->audited_steps,
                                                      kFewestStepsPerAudit, kMostStepsPerAudit);
}

Result<Transcript> Examiner::measure() {
  return ask({.depth = Depth::kRepeated, .is_last_audit = std::exchange(is_last_audit_, false)});
}

void Examiner::keep_for_audit(const Program& program, const Examined& examined) {
  if (!baseline_ || examined.transcript.ending != Ending::kFinished) return;
  Unaudited run{program, has_warned(examined), live_defects_in(examined.judgement)};
  if (!run.triggered.empty()) run.transcript = examined.transcript;
  unaudited_.push_back(std::move(run));
  unaudited_steps_ += program.steps.size();
}

void Examiner::note_run_outside_batch(const Examined& examined) {
  if (!baseline_) return;
  const auto can_leak = [](const Defect* defect) { return defect->severity <= Severity::kLeak; };
  baseline_->is_stale |= has_warned(examined) || has_leak(examined) ||
                         examined.transcript.first_census ||
                         std::ranges::any_of(live_defects_in(examined.judgement), can_leak);
}

Examiner::Growth Examiner::note_growth(const Transcript& measured) {
  Growth grown;
  if (measured.memory.empty() || !baseline_) return grown;
  for (const auto& [function, count] : measured.memory.back()) {
    uint64_t& most = baseline_->most[function];
    if (count <= most + noise_in(function)) continue;
    if (!explained_growth_.contains(function)) grown[function] = count - most;
    most = count;
  }
  return grown;
}

Result<std::vector<Culprit>> Examiner::audit() {
  TRY(finish_all());
  std::vector<Culprit> culprits;
  TRY(audit_batch(culprits));
  if (orphans_.empty()) return culprits;
  logging::debug("running {} programs again, whose guest was replaced before their audit",
                 orphans_.size());
  for (const Program& program : std::exchange(orphans_, {})) {
    if (was_interrupted()) break;
    if (!baseline_) TRY(audit_batch(culprits));
    keep_for_audit(program, TRY(assess(program, TRY(ask({program})))));
  }
  TRY(audit_batch(culprits));
  orphans_.clear();  // Each gets only one more run.
  return culprits;
}

Status Examiner::audit_batch(std::vector<Culprit>& culprits) {
  if (baseline_) baseline_->audited_steps += unaudited_steps_;
  unaudited_steps_ = 0;
  const Transcript now = TRY(measure());
  if (now.ending != Ending::kFinished || !now.kernel_log.empty() ||
      (now.kmemleak && !now.kmemleak->empty())) {
    // Something that an earlier program left behind has only now come to light.
    Examined examined{now, judge(machine(), {}, now)};
    const bool is_unfit = examined.needs_fresh_kernel();
    if (baseline_) baseline_->is_stale |= has_warned(examined);
    drop_unwanted(examined.judgement);
    if (!examined.judgement.violations.empty()) culprits.push_back({{}, std::move(examined)});
    if (is_unfit) {
      replace_guest();
      return {};
    }
  }
  const std::vector<Unaudited> batch = std::exchange(unaudited_, {});
  if (!baseline_) {
    baseline_ = {now.after};
    note_growth(now);
    return {};
  }
  const Baseline before = *baseline_;
  if (are_alike(before.holdings, now.after) && note_growth(now).empty()) {
    baseline_->is_stale = false;
    return {};
  }
  // A free may take more than one grace period.
  baseline_ = before;
  const Transcript settled = TRY(measure());
  if (!are_alike(before.holdings, settled.after))
    return find_leakers(batch, settled.after, culprits);
  return explain_growth(batch, note_growth(settled), culprits);
}

void Examiner::report_unpinned(std::vector<Violation> violations,
                               std::vector<Culprit>& culprits) const {
  Examined examined;
  examined.judgement.violations = std::move(violations);
  drop_unwanted(examined.judgement);
  for (const Violation& violation : examined.judgement.violations)
    examined.judgement.applied.emplace_back(find_rule(violation.rule), violation.pmu);
  if (!examined.judgement.violations.empty()) culprits.push_back({{}, std::move(examined)});
}

// Runs each program again and measures it, until one leaks that no known defect may explain.
Status Examiner::find_leakers(const std::vector<Unaudited>& batch, const Holdings& now,
                              std::vector<Culprit>& culprits) {
  logging::debug("something leaked in the last {} programs", batch.size());
  std::vector<Violation> unpinned =
      judge(machine(), {}, {.before = baseline_->holdings, .after = now}).violations;
  if (keeps_gcov_) TRY(save_gcov());
  replace_guest();
  for (const Unaudited& run : batch) {
    if (was_interrupted()) return {};
    Examined examined = TRY(examine(run.program, Depth::kThorough));
    if (!has_leak(examined)) continue;
    std::erase_if(unpinned, [&](const Violation& violation) {
      return examined.judgement.find(violation.signature()) != nullptr;
    });
    const bool may_be_known = std::ranges::all_of(examined.judgement.violations, is_suspected);
    culprits.push_back({run.program, std::move(examined)});
    if (!may_be_known) return {};
  }
  // On a shared machine the user's other processes move some of these.
  std::erase_if(unpinned, [this](const Violation& violation) {
    return machine().is_shared() && find_rule(violation.rule)->disturbable;
  });
  for (Violation& violation : unpinned) {
    for (const Unaudited& run : batch) add_suspects(violation, fitting(run.triggered, violation));
  }
  report_unpinned(std::move(unpinned), culprits);
  return {};
}

// Takes out of `grown`, and reports, what needs no program.
void Examiner::spare_known_growth(Growth& grown, std::vector<Culprit>& culprits) {
  std::vector<Violation> spared;
  std::erase_if(grown, [&](const auto& entry) {
    const Violation violation = growth_in(entry.first, entry.second);
    if (!is_known_ || !is_known_(violation.signature())) return false;
    explained_growth_.insert(entry.first);
    spared.push_back(violation);
    return true;
  });
  report_unpinned(std::move(spared), culprits);
}

// Programs that may leak for a known reason are set aside and run again by themselves. What they do
// not account for is to be looked for among the others, and among themselves without their
// triggers.
Result<std::vector<Program>> Examiner::suspects_in(const std::vector<Unaudited>& batch,
                                                   const Growth& grown) {
  const Violation any_growth = growth_in(grown.begin()->first, 0);
  std::vector<Program> set_aside;
  std::vector<Program> others;
  std::vector<Program> suspects;
  for (const Unaudited& run : batch) {
    std::vector<const Defect*> defects = run.triggered;
    std::erase_if(defects, [&](const Defect* defect) {
      return std::ranges::none_of(grown, [defect](const auto& entry) {
        return defect->fits(growth_in(entry.first, entry.second));
      });
    });
    (run.has_warned || !defects.empty() ? set_aside : others).push_back(run.program);
    if (!defects.empty())
      suspects.push_back(
          without_triggers(machine(), run.program, *run.transcript, any_growth, defects));
  }
  Growth explained = set_aside.empty() ? Growth() : TRY(regrowth(set_aside, grown));
  const auto is_explained = [&](const auto& entry) {
    return explained[entry.first] >= entry.second;
  };
  if (!std::ranges::all_of(grown, is_explained))
    suspects.insert(suspects.end(), others.begin(), others.end());
  return suspects;
}

Status Examiner::explain_growth(const std::vector<Unaudited>& batch, Growth grown,
                                std::vector<Culprit>& culprits) {
  if (!baseline_) return {};
  const bool has_excuse = std::exchange(baseline_->is_stale, false) ||
                          std::ranges::any_of(batch, [](const Unaudited& run) {
                            return run.has_warned || may_grow_once(run.program);
                          });
  spare_known_growth(grown, culprits);
  if (grown.empty()) return {};
  logging::debug("allocations by {} grew in the last {} programs", grown.begin()->first,
                 batch.size());
  Baseline at_first = *baseline_;
  TRY(find_growers(TRY(suspects_in(batch, grown)), grown, culprits));
  if (grown.empty() || !baseline_ || was_interrupted()) return {};

  const Transcript now = TRY(measure());
  Allocations held = now.memory.empty() ? Allocations() : now.memory.back();
  std::vector<Violation> unpinned;
  for (const auto& [function, objects] : grown) {
    // What has been freed since was only late.
    if (!baseline_ || held[function] < at_first.most[function]) continue;
    Violation violation = growth_in(function, objects);
    // The suspects had no trigger and no warning, so nothing excuses growth among them.
    if (baseline_->rises[function] == at_first.rises[function]) {
      for (const Unaudited& run : batch) add_suspects(violation, fitting(run.triggered, violation));
      if (has_excuse && !is_suspected(violation)) continue;
    }
    if (!is_suspected(violation)) {
      if (++baseline_->rises[function] < rises_to_believe(function)) continue;
      explained_growth_.insert(function);
    }
    unpinned.push_back(std::move(violation));
  }
  report_unpinned(std::move(unpinned), culprits);
  return {};
}

// Of the functions in `grown`, those that these programs make grow again.
Result<Examiner::Growth> Examiner::regrowth(std::span<const Program> programs,
                                            const Growth& grown) {
  for (const Program& program : programs) {
    if (baseline_) TRY(assess(program, TRY(ask({program}))));
  }
  Growth again = note_growth(TRY(measure()));
  std::erase_if(again, [&](const auto& entry) { return !grown.contains(entry.first); });
  return again;
}

// Takes out of `grown` what it pins on a program.
Status Examiner::find_growers(std::vector<Program> suspects, Growth& grown,
                              std::vector<Culprit>& culprits) {
  constexpr int kMostSearches = 4;
  Growth sought = grown;
  for (int search = 0; search < kMostSearches && !sought.empty() && baseline_; ++search) {
    const std::optional<size_t> index = TRY(halve(suspects, sought));
    if (!index) break;
    const Program program = std::move(suspects[*index]);
    suspects.erase(suspects.begin() + static_cast<ptrdiff_t>(*index));
    Examined examined = TRY(assess(program, TRY(ask({program, Depth::kRepeated}))));
    note_growth(TRY(measure()));
    for (const auto& [function, objects] : Growth(sought)) {
      const Violation* leak = examined.judgement.find(growth_in(function, objects).signature());
      if (leak == nullptr) continue;
      grown.erase(function);
      // Another program may leak the same with no known defect to blame.
      if (is_suspected(*leak)) continue;
      sought.erase(function);
      explained_growth_.insert(function);
    }
    if (!has_leak(examined)) break;
    drop_unwanted(examined.judgement);
    if (has_leak(examined)) culprits.push_back({program, std::move(examined)});
  }
  return {};
}

// Halves the suspects for as long as one half makes the same allocations grow again.
Result<std::optional<size_t>> Examiner::halve(std::span<const Program> suspects,
                                              const Growth& grown) {
  const auto grows = [&](std::span<const Program> programs) -> Result<bool> {
    const Growth again = TRY(regrowth(programs, grown));
    for (const auto& [function, objects] : again) ++baseline_->rises[function];
    return !again.empty();
  };
  using Index = std::optional<size_t>;
  std::span<const Program> rest = suspects;
  while (rest.size() > 1 && !was_interrupted()) {
    const size_t half = rest.size() / 2;
    if (TRY(grows(rest.first(half)))) {
      rest = rest.first(half);
    } else if (TRY(grows(rest.subspan(half)))) {
      rest = rest.subspan(half);
    } else {
      return Index();
    }
  }
  return rest.size() == 1 ? Index(rest.data() - suspects.data()) : Index();
}

}  // namespace pmucheck
