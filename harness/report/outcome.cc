#include "report/outcome.h"

#include <algorithm>

namespace pmucheck {

Finding* Outcome::find(const std::string& signature) {
  const auto found = std::ranges::find(
      findings, signature, [](const Finding& finding) { return finding.violation.signature(); });
  return found == findings.end() ? nullptr : &*found;
}

Case::Status Outcome::status_of(const std::string& pmu, const std::string& rule) const {
  Case::Status status = Case::Status::kPass;
  for (const Finding& finding : findings) {
    if (finding.violation.pmu != pmu || finding.violation.rule != rule) continue;
    status = std::max(status, finding.known_as ? Case::Status::kKnown : Case::Status::kFail);
  }
  return status;
}

bool Finding::is_settled() const {
  constexpr uint64_t kMostPrograms = 5;
  return reproduced == replays || count > kMostPrograms;
}

bool Outcome::has_settled_new_finding() const {
  return std::ranges::any_of(findings, [](const Finding& finding) {
    return !finding.known_as && finding.replays != 0 && finding.is_settled();
  });
}

ExitStatus Outcome::exit_status() const {
  const bool has_new =
      std::ranges::any_of(findings, [](const Finding& finding) { return !finding.known_as; });
  if (has_new || std::ranges::count(cases, Case::Status::kFail, &Case::status) != 0)
    return kNewFinding;
  return programs == 0 ? kNothingRan : kClean;
}

}  // namespace pmucheck
