#include "report/triage_list.h"

#include <algorithm>

#include "base/text.h"
#include "program/text.h"

namespace pmucheck {
namespace {

Severity severity_of(const Finding& finding) {
  return severity_named(finding.severity).value_or(Severity::kWrongResult);
}

// An index into privilege_for()'s list.
size_t rank_of(const Step& step) {
  const auto* open = step.as<op::Open>();
  const auto* set = step.as<op::Set>();
  const auto* spawn = step.as<op::Spawn>();
  if (step.fail_nth) return 4;
  if (step.changes_hardware() || (set != nullptr && set->tier().tier != Tier::kSafe) ||
      (spawn != nullptr && spawn->uid) ||
      step.is<op::Store, op::Dump, op::Emit, op::PowerDown, op::MakeCgroup, op::Enter, op::Unshare,
              op::SetBpf>() ||
      (open != nullptr && open->event.is_a_probe()))
    return 3;
  if (open == nullptr) return 0;
  if (open->is_cpu_wide() || open->attr.namespaces) return 2;
  return open->attr.exclude_kernel ? 0 : 1;
}

}  // namespace

std::vector<Bug> bugs_among(const std::vector<Finding>& findings,
                            const std::function<uint64_t(const Finding&)>& count_of) {
  std::vector<Bug> bugs;
  for (const Finding& finding : findings) {
    auto bug = std::ranges::find_if(bugs, [&](const Bug& earlier) {
      return finding.known && finding.defect && earlier.finding->known &&
             earlier.finding->defect == finding.defect;
    });
    if (bug == bugs.end()) bug = bugs.insert(bug, {&finding});
    if (count_of(finding) > count_of(*bug->finding)) bug->finding = &finding;
    if (std::ranges::count(bug->signatures, finding.signature) == 0)
      bug->signatures.push_back(finding.signature);
    bug->count += count_of(finding);
  }
  std::ranges::stable_sort(bugs, {}, [](const Bug& bug) {
    return std::pair(bug.finding->known, severity_of(*bug.finding));
  });
  return bugs;
}

std::string privilege_for(const Finding& finding) {
  constexpr const char* kNeeds[] = {
      "any user who may open events", "at most CAP_PERFMON, or perf_event_paranoid 1",
      "at most CAP_PERFMON, or perf_event_paranoid 0", "at most root", "a failed allocation"};
  if (!finding.privilege.empty()) return finding.privilege;
  const Result<Program> program = parse_program(finding.program, "");
  if (!program || program->steps.empty()) return "not known";
  size_t rank = 0;
  for (const Step& step : program->steps) rank = std::max(rank, rank_of(step));
  return kNeeds[rank];
}

std::string what_to_do_about(const Finding& finding) {
  if (finding.known)
    return finding.defect
               ? fmt::format("nothing; 'pmucheck explain {}' has its record", *finding.defect)
               : "nothing";
  if (finding.rule == "user.expectation")
    return "see each step's result with 'pmucheck replay --trace'";
  if (finding.replays != 0 && finding.reproduced == 0)
    return "it did not come again, so it is rare or needs what earlier programs left behind; try "
           "'pmucheck replay --repeat 1000', or the whole run with its --seed";
  if (finding.replays != 0 && 2 * finding.reproduced <= finding.replays)
    return "it seldom repeats, so try 'pmucheck replay --repeat 1000' before you believe it";
  const bool may_be_abused = severity_of(finding) <= Severity::kLeak;
  return fmt::format("save the program, and {}write a report with 'pmucheck export --report'{}",
                     finding.replays == 0 ? "shrink it with 'pmucheck minimize', then " : "",
                     may_be_abused ? "; if it could be abused, keep that off public lists" : "");
}

}  // namespace pmucheck
