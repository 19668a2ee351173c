#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/campaign_render.h"
#include "report/markup.h"
#include "report/render.h"

namespace pmucheck {
namespace {

std::string grouped(uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string overview(const Campaign& campaign, const Effort& total) {
  std::string html = fmt::format(
      "<h1>pmucheck campaign</h1>\n<p class=soft>{}: Linux {}, {}. Guided by {}.</p>\n<div "
      "class=grid>",
      escape(campaign.target), escape(campaign.kernel), escape(campaign.architecture),
      explain_guidance(campaign.guidance));
  const auto add = [&html](const std::string& value, std::string_view label,
                           bool alarming = false) {
    html += fmt::format("<div class=figure><b{}>{}</b>{}</div>\n", alarming ? " class=new" : "",
                        value, label);
  };
  add(grouped(campaign.new_findings()), "new findings", campaign.new_findings() != 0);
  add(grouped(campaign.known_findings()), "known findings");
  add(grouped(total.programs), "programs judged");
  add(duration_text(total.seconds), "of fuzzing");
  add(grouped(campaign.reach().corpus), "in the corpus");
  add(grouped(total.lost_targets), "targets lost");
  std::vector<std::string> pmus;
  bool has_models = false;
  for (const auto& [name, backing] : campaign.backing) {
    pmus.push_back(fmt::format("<code>{}</code> ({})", escape(name), escape(backing)));
    has_models |= backing == "model";
  }
  return html + fmt::format("</div>\n<p>PMUs: {}.{}</p>\n",
                            pmus.empty() ? "none" : join(pmus, ", "),
                            has_models ? " What rests on a model says nothing about silicon." : "");
}

std::string finding_entry(const Bug& entry) {
  const Finding& finding = *entry.finding;
  std::string html = fmt::format(
      "<details{}><summary><b class={}>{}</b> <code>{}</code> <span class=soft>{} &times;{}</span>"
      "</summary><div><table>\n",
      finding.known ? "" : " open", finding.known ? "soft" : "new", finding.known ? "known" : "NEW",
      escape(finding.defect.value_or(finding.signature)), escape(finding.severity),
      grouped(entry.count));
  const auto add = [&html](std::string_view label, const std::string& text) {
    if (!text.empty()) html += fmt::format("<tr><th>{}<td>{}\n", label, escape(text));
  };
  add("Known as", finding.note);
  add("Severity", finding.severity);
  add("Needs", privilege_for(finding));
  add("Next", what_to_do_about(finding));
  if (finding.defect) add("Signatures", join(entry.signatures, ", "));
  add("Expected", finding.expected);
  add("Observed", finding.observed);
  add("Suspected consequences", join(finding.consequences, ", "));
  add("Kernel", finding.kernel);
  add("Backing",
      finding.backing + (finding.variant.empty() ? "" : ", lab variant " + finding.variant));
  add("Reproduced", finding.replays == 0
                        ? "not replayed, and not minimised"
                        : fmt::format("{} of {} times", finding.reproduced, finding.replays));
  if (finding.programs_before != 0)
    add("Also kept", fmt::format("the {} programs that ran before it", finding.programs_before));
  html += fmt::format("</table>\n<pre>{}</pre>\n", escape(trim(finding.program)));
  for (const auto* lines : {&finding.interleaving, &finding.evidence}) {
    if (!lines->empty()) html += fmt::format("<pre>{}</pre>\n", escape(join(*lines, "\n")));
  }
  return html + "</div></details>\n";
}

std::string findings(const Campaign& campaign) {
  std::string html = "<h2>Findings</h2>\n";
  if (campaign.findings.empty()) return html + "<p>None.</p>\n";
  for (const Bug& entry : campaign.bugs()) html += finding_entry(entry);
  return html;
}

// Empty if there is nothing to plot.
std::string chart(const std::vector<Reach>& history, uint64_t Reach::* measure,
                  std::string_view title) {
  constexpr double kLeft = 46;
  constexpr double kRight = 312;
  constexpr double kTop = 10;
  constexpr double kBottom = 140;
  uint64_t peak = 0;
  for (const Reach& point : history) peak = std::max(peak, point.*measure);
  if (peak == 0) return "";
  const double unit = 2 * std::pow(10, std::floor(std::log10(std::max(peak / 2.0, 1.0))));
  const double ceiling = std::ceil(static_cast<double>(peak) / unit) * unit;
  const double end = std::max(history.back().seconds, 1.0);
  std::string html = fmt::format(
      "<figure><figcaption>{0}: {1}</figcaption>"
      "<svg viewBox=\"0 0 320 162\" role=img aria-label=\"{0} over time\">\n",
      title, grouped(history.back().*measure));
  for (const double share : {0.0, 0.5, 1.0}) {
    const double y = kBottom - share * (kBottom - kTop);
    const char* anchor = share == 0 ? "start" : share == 1 ? "end" : "middle";
    html += fmt::format(
        "<line x1={0} x2={1} y1={2} y2={2} /><text x={3} y={4} text-anchor=end>{5}</text>"
        "<text x={6} y={7} text-anchor={8}>{9}</text>\n",
        kLeft, kRight, y, kLeft - 5, y + 4, grouped(static_cast<uint64_t>(share * ceiling)),
        kLeft + share * (kRight - kLeft), kBottom + 16, anchor, duration_text(share * end));
  }
  html += "<polyline points=\"";
  for (const Reach& point : history) {
    if (point.*measure == 0 && point.seconds != 0) continue;  // Not measured yet.
    html += fmt::format("{:.1f},{:.1f} ", kLeft + point.seconds / end * (kRight - kLeft),
                        kBottom - static_cast<double>(point.*measure) / ceiling * (kBottom - kTop));
  }
  return html + "\" /></svg></figure>\n";
}

std::string growth(const Campaign& campaign) {
  const std::string charts = chart(campaign.history, &Reach::edges, "KCOV edges") +
                             chart(campaign.history, &Reach::states, "States") +
                             chart(campaign.history, &Reach::lines, "Source lines");
  return fmt::format("<h2>Coverage over time</h2>\n<div class=\"grid wide\">{}</div>\n",
                     charts.empty() ? "<p>Nothing has been measured.</p>" : charts);
}

// Two missed lines are in one range unless a covered line lies between them.
std::string missed_ranges(const SourceCoverage& source) {
  std::vector<std::string> ranges;
  for (auto first = source.missed.begin(); first != source.missed.end();) {
    const auto covered = std::ranges::upper_bound(source.covered, *first);
    const auto end = std::find_if(first + 1, source.missed.end(), [&](uint32_t line) {
      return covered != source.covered.end() && line > *covered;
    });
    ranges.push_back(end - first == 1 ? std::to_string(*first)
                                      : fmt::format("{}-{}", *first, *(end - 1)));
    first = end;
  }
  return ranges.empty() ? "none" : join(ranges, ", ");
}

std::string line_coverage(const Campaign& campaign) {
  std::string html = "<h2>Line coverage</h2>\n";
  if (campaign.coverage.empty())
    return html + "<p>Not measured: that needs a lab, whose kernel is built with gcov.</p>\n";
  html += "<table><tr><th>File<th class=number>Covered<th class=number>Lines<th colspan=2>Share\n";
  for (const SourceCoverage& source : campaign.coverage) {
    html += fmt::format(
        "<tr><td><details><summary><code>{}</code> <span class=soft>{}</span></summary>"
        "<div class=soft>Lines never run: {}</div></details><td class=number>{}<td class=number>{}"
        "<td class=number>{:.1f}%<td><meter max=100 value={:.1f}></meter>\n",
        escape(source.file), escape(source.architecture), missed_ranges(source),
        grouped(source.covered.size()), grouped(source.total()), source.percent(),
        source.percent());
  }
  return html + "</table>\n";
}

std::string rules(const Campaign& campaign, const Effort& total) {
  std::vector<std::string> idle = campaign.idle_rules();
  for (std::string& id : idle) id = fmt::format("<code>{}</code>", escape(id));
  std::string html = fmt::format(
      "<h2>Rules that never applied</h2>\n<p>{}</p>\n"
      "<details><summary>All {} rules that the target is fit for</summary><div><table>\n"
      "<tr><th>Rule<th class=number>Applied<th class=number>Violated<th class=number>Abstained\n",
      idle.empty() ? "None." : join(idle, ", "), total.rules.size());
  for (const auto& [id, count] : total.rules) {
    html += fmt::format(
        "<tr><td><code>{}</code><td class=number>{}<td class=number>{}<td class=number>{}\n",
        escape(id), grouped(count.applied), grouped(count.violated), grouped(count.abstained));
  }
  html += "</table></div></details>\n";
  if (total.abstentions.empty()) return html;
  return html + fmt::format("<h2>What rules could not judge</h2>\n<pre>{}</pre>\n",
                            escape(join(describe(total.abstentions), "\n")));
}

}  // namespace

std::string to_html(const Campaign& campaign) {
  const Effort total = campaign.total();
  return html_head("pmucheck campaign") + overview(campaign, total) + findings(campaign) +
         growth(campaign) + line_coverage(campaign) + rules(campaign, total) + "</html>\n";
}

}  // namespace pmucheck
