#include <algorithm>

#include "base/text.h"
#include "report/render.h"
#include "report/triage_list.h"

namespace pmucheck {

std::vector<std::string> describe(const Finding& finding) {
  std::vector<std::string> lines = {
      fmt::format("{} finding {}", finding.known ? "known" : "NEW", finding.signature)};
  const auto add = [&lines](std::string_view label, const std::string& text) {
    lines.push_back(fmt::format("  {:<10}{}", label, printable(text)));
  };
  const auto with_hint = [](const std::string& id) {
    return fmt::format("{0} (see 'pmucheck explain {0}')", id);
  };
  add("rule:", with_hint(finding.rule));
  if (finding.defect) add("defect:", with_hint(*finding.defect));
  if (finding.known) add("known as:", finding.note);
  if (!finding.severity.empty()) add("severity:", finding.severity);
  add("needs:", privilege_for(finding));
  add("expected:", finding.expected);
  add("observed:", finding.observed);
  // The header comes first, so a step's number is also its line's index.
  const std::vector<std::string_view> program = split(trim(finding.program), '\n');
  if (finding.step && *finding.step < program.size())
    add("step:", fmt::format("{}, {}", *finding.step, program[*finding.step]));
  if (!finding.consequences.empty())
    add("then:", "suspected consequences: " + join(finding.consequences, ", "));
  add("seen:", fmt::format("in {} run{}, first from {}", finding.count,
                           finding.count == 1 ? "" : "s", finding.origin));
  add("backing:",
      finding.backing + (finding.variant.empty() ? "" : ", lab variant " + finding.variant));
  if (finding.replays != 0)
    add("replayed:", fmt::format("reproduced {} of {}", finding.reproduced, finding.replays));
  if (!finding.known) add("next:", what_to_do_about(finding));
  for (const std::string& line : finding.evidence) lines.push_back("  | " + printable(line));
  for (const std::string& line : finding.interleaving) lines.push_back("  " + printable(line));
  // A known finding's program is not shrunk, and would bury the new ones.
  if (finding.known) return lines;
  for (const std::string_view line : program) lines.push_back(fmt::format("    {}", line));
  return lines;
}

std::vector<std::string> describe(const AbstentionCounts& abstentions) {
  std::vector<std::pair<std::string, uint64_t>> sorted(abstentions.begin(), abstentions.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> lines;
  lines.reserve(sorted.size());
  for (const auto& [reason, programs] : sorted) {
    lines.push_back(fmt::format("abstained in {} program{}: {}", programs, programs == 1 ? "" : "s",
                                printable(reason)));
  }
  return lines;
}

std::string to_summary(const RunResult& result) {
  std::vector<std::string> pmus;
  pmus.reserve(result.backing.size());
  for (const auto& [name, backing] : result.backing)
    pmus.push_back(fmt::format("{} ({})", printable(name), backing));
  std::string text =
      fmt::format("{}: Linux {}, {}\nPMUs: {}\n", printable(result.target),
                  printable(result.kernel), printable(result.architecture), join(pmus, ", "));
  std::vector<std::string> faults;
  faults.reserve(result.faults.size());
  for (const auto& [pmu, count] : result.faults)
    faults.push_back(fmt::format("{} {}", printable(pmu), count));
  if (!faults.empty()) text += fmt::format("Faults injected: {}\n", join(faults, ", "));
  for (const std::string& line : result.steps) text += line + "\n";
  size_t passed = 0;
  for (const Case& item : result.cases) {
    if (item.status == CaseStatus::kSkip)
      text += fmt::format("skipped {}: {}\n", printable(item.name), printable(item.reason));
    if (item.status == CaseStatus::kFail)
      text += fmt::format("FAILED {}: {}\n", printable(item.name),
                          printable(item.reason.empty() ? item.detail : item.reason));
    passed += item.status == CaseStatus::kPass ? 1 : 0;
  }
  const std::vector<Bug> bugs = bugs_among(result.findings, &Finding::count);
  for (const Bug& bug : bugs) {
    const Finding& finding = *bug.finding;
    if (!finding.known || !finding.defect) {
      text += "\n" + join(describe(finding), "\n") + "\n";
      continue;
    }
    text += printable(fmt::format("known {} ({}; {}), as {}", *finding.defect, finding.severity,
                                  privilege_for(finding), join(bug.signatures, ", "))) +
            "\n";
  }
  for (const std::string& signature : result.stale_known)
    text += fmt::format("known, but not seen in this run: {}\n", printable(signature));
  if (!result.abstentions.empty()) text += "\n" + join(describe(result.abstentions), "\n") + "\n";
  const auto applied = std::ranges::count_if(
      result.rules, [](const auto& rule) { return rule.second.applied != 0; });
  const auto known = std::ranges::count_if(bugs, [](const Bug& bug) { return bug.finding->known; });
  return text + fmt::format(
                    "\n{} programs in {:.1f} s, seed {}. {} fixed ones passed. {} of {} rules "
                    "applied. Findings: {} new, {} known.\n",
                    result.programs, result.seconds, result.seed, passed, applied,
                    result.rules.size(), std::ssize(bugs) - known, known);
}

}  // namespace pmucheck
