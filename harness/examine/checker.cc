#include "examine/checker.h"

#include <algorithm>

#include "base/log.h"
#include "examine/interrupt.h"
#include "examine/shrink.h"
#include "program/admission.h"

namespace pmucheck {
namespace {

// Scenarios are cut short after each of this many steps, which is past their set-up.
constexpr size_t kLongestPrefix = 10;
// A flaky finding can take minutes to shrink, which the search has better use for.
constexpr Seconds kTimeForFlaky(15);

}  // namespace

Checker::Checker(std::unique_ptr<Target> target, ResultBuilder& builder)
    : builder_(builder),
      examiner_(std::move(target), builder.rule_filter()),
      triage_(examiner_, builder.known()) {
  builder.meet(examiner_.machine());
  examiner_.audit_every_program();
}

void Checker::end_with(std::atomic<bool>& is_over, bool fail_fast) {
  is_over_ = &is_over;
  fail_fast_ = fail_fast;
}

bool Checker::goes_on() {
  if (fail_fast_ && builder_.result.has_settled_new_finding()) *is_over_ = true;
  return !was_interrupted() && (is_over_ == nullptr || !*is_over_);
}

Status Checker::run_fixed(const FixedProgram& fixed) {
  // An explained loss can hide the workload, through nobody's fault.
  constexpr int kAttempts = 8;
  const Program& program = fixed.file.program;
  const bool is_scenario = fixed.source == FixedProgram::Provenance::kScenario;
  if (const auto obstacle = obstacle_to(program, machine())) {
    builder_.add_case({fixed.name, CaseStatus::kSkip, *obstacle});
    return {};
  }
  Depth depth = is_scenario && !builder_.is_saving() ? Depth::kQuick : Depth::kThorough;
  if (fixed.file.signature.starts_with("leak.kernel-memory")) depth = Depth::kRepeated;

  Case item{fixed.name};
  std::string_view unshown;
  for (int attempt = 0; attempt < kAttempts && item.status == CaseStatus::kPass &&
                        (attempt == 0 || !unshown.empty());
       ++attempt) {
    Examined examined = TRY(examine(program, depth));
    item.reason = builder_.reason_to_skip(machine(), examined);
    if (item.reason.empty()) {
      grade(item, TRY(account({program}, examined, depth, fixed.name)));
    } else {
      item.status = CaseStatus::kSkip;
    }
    const auto missing = std::ranges::find_if(
        fixed.shows, [&](std::string_view rule) { return !examined.judgement.has_applied(rule); });
    unshown = missing == fixed.shows.end() ? "" : *missing;
    TRY(builder_.save(machine().variant.empty() ? fixed.name : fixed.name + "." + machine().variant,
                      {machine(), program, std::move(examined.transcript)}));
  }
  const std::string& fix = fixed.file.fixed_by;
  if (item.status != CaseStatus::kSkip && fix.empty() && program.has<op::MapAux>())
    TRY(run_cut_short(program, item));
  if (!fix.empty() && !item.detail.empty()) item.detail += "; was fixed by " + fix;
  if (item.status == CaseStatus::kPass && !unshown.empty()) {
    item = {fixed.name, CaseStatus::kSkip,
            fmt::format("it ran, but {} could not be judged here", unshown)};
  }
  builder_.add_case(std::move(item));
  show_progress(is_scenario ? "scenarios" : "corpus");
  return {};
}

// Whatever has been set up when a program ends must come apart cleanly.
Status Checker::run_cut_short(Program program, Case& item) {
  while (program.steps.size() > 1) {
    program.steps.resize(std::min(program.steps.size() - 1, kLongestPrefix));
    if (!prefixes_.insert(to_text(program)).second) break;
    const Examined examined = TRY(examine(program, Depth::kQuick));
    grade(item, TRY(account({program}, examined, Depth::kQuick, item.name + ", cut short")));
  }
  return {};
}

Result<FaultEffect> Checker::run_with_fault(const Program& program) {
  const Examined examined = TRY(examine(program, Depth::kQuick));
  TRY(account({program}, examined, Depth::kQuick, "generated, with a fault"));
  show_progress("fault injection");
  return FaultEffect::of(examined);
}

Status Checker::run_generated(Generated generated) {
  examiner_.submit(generated.program);
  under_way_.push_back(std::move(generated));
  while (!examiner_.has_room() && goes_on()) TRY(collect_oldest());
  return {};
}

Status Checker::search_races(const RaceSearch::Settings& settings, uint64_t runs,
                             const std::function<bool()>& has_time) {
  RaceSearch search(examiner_, settings,
                    [this](const Program& program, const Examined& examined) -> Result<bool> {
                      const bool is_sound =
                          TRY(account({program}, examined, Depth::kQuick, "a race")).empty();
                      show_progress("races");
                      return is_sound && goes_on();
                    });
  for (uint64_t sites = 0; std::max(sites, search.runs()) < runs && has_time(); ++sites) {
    if (examiner_.is_audit_due()) TRY(audit());
    TRY(search.explore());
  }
  return {};
}

Status Checker::finish() {
  while (!under_way_.empty() && goes_on()) TRY(collect_oldest());
  examiner_.announce_last_audit();
  return audit();
}

Status Checker::collect_oldest() {
  if (examiner_.is_audit_due()) TRY(audit());
  const Examined examined = TRY(examiner_.collect()).second;
  TRY(account(under_way_.front(), examined, Depth::kQuick, "generated"));
  under_way_.pop_front();
  ++builder_.result.generated_programs;
  show_progress("generated programs");
  return {};
}

Result<Examined> Checker::examine(const Program& program, Depth depth) {
  if (depth == Depth::kQuick && examiner_.is_audit_due()) TRY(audit());
  return examiner_.examine(program, depth);
}

Status Checker::audit() {
  for (const Culprit& culprit : TRY(examiner_.audit()))
    TRY(account({culprit.program}, culprit.examined, Depth::kQuick, "an audit for leaks"));
  return {};
}

Result<std::vector<Sighting>> Checker::account(const Generated& candidate, const Examined& examined,
                                               Depth depth, const std::string& origin) {
  if (examined.transcript.ending == Ending::kRefused) return std::vector<Sighting>();
  builder_.count(candidate.program, examined.judgement);
  const std::vector<Sighting> sightings = TRY(triage_.sort(candidate.program, examined, depth));
  for (const Sighting& sighting : sightings) {
    if (sighting.finding.known) {
      builder_.note(sighting.finding, origin);
    } else {
      TRY(shrink_new(sighting, candidate, origin));
    }
  }
  return sightings;
}

// A later program takes the place of an earlier one if it shows the same more reliably.
Status Checker::shrink_new(Sighting sighting, const Generated& candidate,
                           const std::string& origin) {
  const bool is_first = builder_.note(sighting.finding, origin) != nullptr;
  Finding& kept = *builder_.result.find(sighting.finding.identity());
  const bool lacks_program = kept.replays == 0;
  if (!is_first && (sighting.program.steps.empty() || (!lacks_program && kept.is_settled())))
    return {};
  sighting.finding = kept;
  sighting.finding.show_with(sighting.violation, sighting.program);
  sighting.finding.variant = machine().variant;
  if (!sighting.program.steps.empty()) {
    TRY(shrink(examiner_, builder_.known(), sighting, candidate,
               {lacks_program ? Seconds::max() : kTimeForFlaky, kTimeForFlaky}));
  }
  const Finding& shrunk = sighting.finding;
  if (!lacks_program && shrunk.reproduced * kept.replays <= kept.reproduced * shrunk.replays)
    return {};
  kept = shrunk;
  return builder_.save(
      kept.signature, {machine(), std::move(sighting.program), std::move(sighting.run.transcript)});
}

void Checker::show_progress(std::string_view stage) const {
  logging::progress(fmt::format("{}{}: {} judged, {} findings",
                                machine().variant.empty() ? "" : machine().variant + ", ", stage,
                                builder_.result.programs, builder_.result.findings.size()));
}

}  // namespace pmucheck
