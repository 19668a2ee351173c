#include <algorithm>

#include "base/text.h"
#include "report/campaign_render.h"
#include "report/render.h"

namespace pmucheck {
namespace {

std::string entry_text(const Bug& entry) {
  const Finding& finding = *entry.finding;
  std::string text = fmt::format("{:<6}{}, seen {} time{}", finding.known ? "known" : "NEW",
                                 printable(finding.defect.value_or(finding.signature)), entry.count,
                                 entry.count == 1 ? "" : "s");
  if (finding.replays != 0)
    text += fmt::format(", reproduced {} of {}", finding.reproduced, finding.replays);
  if (finding.programs_before != 0)
    text += fmt::format(", kept with the {} programs before it", finding.programs_before);
  if (!finding.severity.empty()) text += ", " + printable(finding.severity);
  if (finding.defect) text += ": " + printable(finding.note);
  if (finding.known) return text + "\n";
  if (!finding.consequences.empty())
    text += "\n      suspected consequences: " + printable(join(finding.consequences, ", "));
  text += fmt::format(
      "\n      expected: {}\n      observed: {}\n      needs:    {}\n      next:     {}\n",
      printable(finding.expected), printable(finding.observed), printable(privilege_for(finding)),
      what_to_do_about(finding));
  for (const std::string_view line : split(trim(finding.program), '\n'))
    text += fmt::format("        {}\n", printable(line));
  return text;
}

}  // namespace

std::string duration_text(double seconds) {
  const auto whole = static_cast<uint64_t>(std::clamp(seconds, 0.0, 1e15));
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  if (whole < 86400) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return fmt::format("{}d{:02}h", whole / 86400, whole / 3600 % 24);
}

std::string_view explain_guidance(std::string_view guidance) {
  if (guidance == "kcov") return "KCOV and states";
  if (guidance == "states") return "states alone, since the target has no KCOV";
  return "nothing";
}

std::string to_status_line(const Campaign& campaign, double programs_per_second) {
  const Reach reach = campaign.reach();
  return fmt::format("{} {} run, {:.0f}/s | {} new, {} known | {} kept, {} edges, {} states",
                     duration_text(reach.seconds), campaign.total().programs, programs_per_second,
                     campaign.new_findings(), campaign.known_findings(), reach.corpus, reach.edges,
                     reach.states);
}

std::string to_summary(const Campaign& campaign, bool is_running) {
  const Effort total = campaign.total();
  const Reach reach = campaign.reach();
  std::string text =
      campaign.kernel.empty()
          ? "No target has answered yet"
          : fmt::format("{}: Linux {}, {}", printable(campaign.target), printable(campaign.kernel),
                        printable(campaign.architecture));
  text += is_running ? ", running\n" : "\n";
  if (total.programs == 0 && campaign.findings.empty()) return text + "No program has run.\n";
  std::vector<std::string> pmus;
  pmus.reserve(campaign.backing.size());
  for (const auto& [name, backing] : campaign.backing)
    pmus.push_back(printable(fmt::format("{} ({})", name, backing)));
  text += fmt::format("PMUs: {}\n", join(pmus, ", "));
  text += fmt::format(
      "{} programs in {}, {:.0f} a second, of {:.1f} steps on average. Targets lost: {}.\n",
      total.programs, duration_text(total.seconds), total.programs / std::max(total.seconds, 1e-3),
      total.steps / std::max<double>(total.programs, 1), total.lost_targets);
  text += fmt::format("Guided by {}. Corpus: {} programs, {} edges, {} states.\n",
                      explain_guidance(campaign.guidance), reach.corpus, reach.edges, reach.states);
  if (reach.pairs_percent != 0)
    text += fmt::format(
        "Combinations met in this run: {:.0f}% of pairs, {:.0f}% of triples, {:.0f}% of buffer "
        "geometries.\n",
        reach.pairs_percent, reach.triples_percent, reach.geometries_percent);
  for (const SourceCoverage& source : campaign.coverage) {
    text +=
        fmt::format("  {:5.1f}% {:>5} of {:<5} {} ({})\n", source.percent(), source.covered.size(),
                    source.total(), printable(source.file), printable(source.architecture));
  }
  const std::vector<std::string> idle = campaign.idle_rules();
  text +=
      fmt::format("{} of {} rules applied{}{}.\n", total.rules.size() - idle.size(),
                  total.rules.size(), idle.empty() ? "" : "; never ", printable(join(idle, ", ")));
  for (const std::string& line : describe(total.abstentions)) text += line + "\n";
  text += fmt::format("Findings: {} new, {} known.\n", campaign.new_findings(),
                      campaign.known_findings());
  for (const Bug& entry : campaign.bugs()) text += entry_text(entry);
  return text;
}

std::string to_summary(const Speeds& speeds) {
  std::string text = fmt::format("{}: Linux {}\n", speeds.target, printable(speeds.kernel));
  const auto add = [&](std::string_view what, double rate, const std::string& remark) {
    text += fmt::format("{:<12}{:>9.0f} programs a second  {:.3f}{}\n", what, rate,
                        rate / speeds.limit_per_s, remark);
  };
  add("limit", speeds.limit_per_s, "");
  add("bare loop", speeds.bare_per_s, "");
  add("judged", speeds.judged_per_s, "");
  if (!speeds.fuzz_per_s) return text + "fuzzing     left out: it needs --disposable here\n";
  add("fuzzing", *speeds.fuzz_per_s,
      fmt::format("  {:.1f} steps on average, guided by {}", speeds.fuzz_mean_steps,
                  explain_guidance(speeds.guidance)));
  return text;
}

}  // namespace pmucheck
