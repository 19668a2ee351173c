#include <algorithm>

#include "base/text.h"
#include "export/export.h"
#include "program/text.h"

namespace pmucheck {
namespace {

std::string indented(std::string_view text) {
  std::string lines;
  for (const std::string_view line : split(trim(text), '\n'))
    lines += fmt::format("    {}\n", printable(line));
  return lines;
}

std::string circumstances(const Exhibit& exhibit) {
  const Finding& finding = *exhibit.finding;
  std::string text = fmt::format("Seen on Linux {} ({})", exhibit.kernel, exhibit.architecture);
  if (finding.replays != 0)
    text +=
        fmt::format(", where it reproduced {} of {} times", finding.reproduced, finding.replays);
  if (finding.backing != "model") return text + ".";
  return text + fmt::format(
                    ". That was a QEMU guest{}, with the kernel's own code running over modelled "
                    "hardware. It has not been confirmed on silicon.",
                    finding.variant.empty() ? "" : " (lab variant " + finding.variant + ")");
}

}  // namespace

std::string wrapped(std::string_view text, std::string_view margin) {
  constexpr size_t kWidth = 72;
  const std::string plain = printable(text);
  std::string lines;
  std::string line;
  for (const std::string_view word : split(plain, ' ')) {
    if (!line.empty() && margin.size() + line.size() + 1 + word.size() > kWidth)
      lines += fmt::format("{}{}\n", margin, std::exchange(line, ""));
    line.append(line.empty() ? "" : " ").append(word);
  }
  return lines + fmt::format("{}{}\n", margin, line);
}

std::string to_mail(const Exhibit& exhibit, const CRuntime& runtime) {
  const Violation& violation = exhibit.finding->violation();
  const Witness& witness = violation.witness;
  const CProgram program = to_c(exhibit, runtime);
  std::vector<std::string> paragraphs = {
      fmt::format("Subject: [BUG] {}: {}\n",
                  printable(violation.pmu == "kernel" ? "perf" : "perf: " + violation.pmu),
                  printable(violation.rule + ", " + replace_all(violation.clause, "-", " "))),
      wrapped("pmucheck found a sequence of perf calls for which this does not hold:", ""),
      wrapped(exhibit.statement.empty() ? violation.rule : exhibit.statement, "    "),
      wrapped("Expected: " + witness.expected(), "") +
          wrapped("Observed: " + witness.observed(), ""),
      wrapped(circumstances(exhibit), "")};
  if (!exhibit.build.empty()) paragraphs.push_back(indented(join(exhibit.build, "\n")));
  if (!exhibit.standing.empty()) paragraphs.push_back(wrapped(exhibit.standing, ""));
  if (!exhibit.source.empty() && exhibit.source != "anywhere")
    paragraphs.push_back(
        wrapped(fmt::format("Code that the rule is about: {}.", exhibit.source), ""));
  if (const auto& columns = exhibit.finding->interleaving; !columns.empty())
    paragraphs.push_back("How the two met:\n\n" + indented(join(columns, "\n")));
  if (!witness.evidence.empty())
    paragraphs.push_back("Evidence:\n\n" + indented(join(witness.evidence, "\n")));
  paragraphs.push_back(
      wrapped("The steps, one a line. 'pmucheck replay' runs them from this mail as it is.", ""));
  paragraphs.push_back(indented(to_text(ProgramFile{exhibit.program, violation.signature()})));
  // More would bury the report.
  constexpr ptrdiff_t kMostLinesOfC = 160;
  if (!program.shortfall.empty() || std::ranges::count(program.text, '\n') > kMostLinesOfC) {
    paragraphs.push_back(
        wrapped("'pmucheck export' writes the same calls as a C program that stands alone.", ""));
  } else {
    paragraphs.push_back(
        wrapped("The same in C. It exits with 1 where the defect is, 0 where it is not, and 4 "
                "where it cannot tell.",
                ""));
    paragraphs.push_back("-- >8 --\n" + program.text);
  }
  return join(paragraphs, "\n");
}

}  // namespace pmucheck
