#include <algorithm>

#include "base/text.h"
#include "program/text.h"
#include "report/render.h"

namespace pmucheck {

std::vector<std::string> describe(const Finding& finding) {
  const Violation& violation = finding.violation;
  std::vector<std::string> lines = {
      fmt::format("{} finding {}", finding.known_as ? "known" : "NEW", violation.signature())};
  const auto add = [&lines](std::string_view label, const std::string& text) {
    lines.push_back(fmt::format("  {:<10}{}", label, printable(text)));
  };
  add("rule:", fmt::format("{} (see 'pmucheck explain {}')", violation.rule, violation.rule));
  if (finding.known_as) add("known as:", *finding.known_as);
  add("expected:", violation.witness.expected());
  add("observed:", violation.witness.observed());
  if (violation.step() != kNoStep && violation.step() < std::ssize(finding.program.steps)) {
    add("step:", fmt::format("{}, {}", violation.step() + 1,
                             to_text(finding.program.steps[violation.step()])));
  }
  add("seen:", fmt::format("in {} run{}, first from {}", finding.count,
                           finding.count == 1 ? "" : "s", finding.origin));
  add("backing:",
      finding.backing + (finding.variant.empty() ? "" : ", lab variant " + finding.variant));
  if (finding.replays != 0)
    add("replayed:", fmt::format("reproduced {} of {}", finding.reproduced, finding.replays));
  for (const std::string& line : violation.witness.evidence)
    lines.push_back("  | " + printable(line));
  // A known finding's program is not shrunk, and would bury the new ones.
  if (finding.known_as) return lines;
  const std::string program = to_text(finding.program);
  for (const std::string_view line : split(trim(program), '\n'))
    lines.push_back(fmt::format("    {}", line));
  return lines;
}

std::string to_summary(const Outcome& outcome) {
  std::vector<std::string> pmus;
  pmus.reserve(outcome.backing.size());
  for (const auto& [name, backing] : outcome.backing)
    pmus.push_back(fmt::format("{} ({})", printable(name), backing));
  std::string text =
      fmt::format("{}: Linux {}, {}\nPMUs: {}\n", printable(outcome.target),
                  printable(outcome.kernel), printable(outcome.architecture), join(pmus, ", "));
  std::vector<std::string> faults;
  faults.reserve(outcome.faults.size());
  for (const auto& [pmu, count] : outcome.faults)
    faults.push_back(fmt::format("{} {}", printable(pmu), count));
  if (!faults.empty()) text += fmt::format("Faults injected: {}\n", join(faults, ", "));
  for (const std::string& line : outcome.steps) text += line + "\n";
  size_t passed = 0;
  for (const Case& item : outcome.cases) {
    if (item.status == Case::Status::kSkip)
      text += fmt::format("skipped {}: {}\n", printable(item.name), printable(item.reason));
    if (item.status == Case::Status::kFail)
      text += fmt::format("FAILED {}: {}\n", printable(item.name),
                          printable(item.reason.empty() ? item.detail : item.reason));
    passed += item.status == Case::Status::kPass ? 1 : 0;
  }
  for (const Finding& finding : outcome.findings)
    text += "\n" + join(describe(finding), "\n") + "\n";
  for (const std::string& signature : outcome.stale_known)
    text += fmt::format("known, but not seen in this run: {}\n", printable(signature));
  const auto applied = std::ranges::count_if(
      outcome.rules, [](const auto& rule) { return rule.second.applied != 0; });
  const auto known = std::ranges::count_if(
      outcome.findings, [](const Finding& finding) { return finding.known_as.has_value(); });
  return text + fmt::format(
                    "\n{} programs in {:.1f} s, seed {}. {} fixed ones passed. {} of {} rules "
                    "applied. Findings: {} new, {} known.\n",
                    outcome.programs, outcome.seconds, outcome.seed, passed, applied,
                    outcome.rules.size(), std::ssize(outcome.findings) - known, known);
}

}  // namespace pmucheck
