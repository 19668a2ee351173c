#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/kernel_comparison.h"
#include "report/markup.h"

namespace pmucheck {
namespace {

using Category = Difference::Category;
using Fate = ChangedLine::Fate;

struct CategoryName {
  Category kind;
  const char* heading;
  const char* key;
};

constexpr CategoryName kCategories[] = {
    {Category::kRegressed, "REGRESSED", "regressed"},
    {Category::kNewlySkipped, "NEWLY SKIPPED", "newly_skipped"},
    {Category::kBehaviour, "behaviour changed", "behaviour"},
    {Category::kFixed, "fixed", "fixed"},
    {Category::kRegisterWrites, "register writes changed", "register_writes"},
    {Category::kFlaky, "flaky", "flaky"}};

std::string difference_text(const Difference& difference, std::string_view heading) {
  std::string text =
      fmt::format("{} {}: {}\n", heading, printable(difference.name), printable(difference.detail));
  if (difference.kind == Category::kFixed) return text;
  const bool is_behaviour =
      difference.kind == Category::kBehaviour || difference.kind == Category::kRegisterWrites;
  for (const auto& [label, value] :
       {std::pair(is_behaviour ? "base:" : "expected:", difference.expected),
        std::pair(is_behaviour ? "patched:" : "observed:", difference.observed),
        std::pair("backing:", difference.backing)}) {
    if (!value.empty()) text += fmt::format("  {:<10}{}\n", label, printable(value));
  }
  if (difference.kind == Category::kFlaky) return text;
  for (const std::string& line : difference.interleaving)
    text += fmt::format("  {}\n", printable(line));
  for (const std::string_view line : split(trim(difference.program), '\n'))
    text += fmt::format("    {}\n", printable(line));
  return text;
}

std::string source_line(std::string_view text) {
  return printable(replace_all(text, "\t", " "));
}

std::string gap_in(const ChangedLine& line) {
  if (line.was_reached())
    return fmt::format("{} of {} branches", line.branches_taken, line.branches);
  return line.fate == Fate::kNeverRan ? "never ran"
         : line.is_compiled           ? "not measured"
                                      : "not compiled";
}

std::string lines_text(const std::vector<ChangedLine>& lines) {
  constexpr size_t kMostListed = 40;
  if (lines.empty()) return "";
  const auto count = [&](Fate fate) { return std::ranges::count(lines, fate, &ChangedLine::fate); };
  std::string text = fmt::format(
      "changed lines of code: {} ran, {} used by code that ran, {} never ran, {} not measured\n",
      count(Fate::kRan), count(Fate::kUsed), count(Fate::kNeverRan), count(Fate::kNotMeasured));
  size_t listed = 0;
  const ChangedLine* previous = nullptr;
  for (const ChangedLine& line : lines) {
    if (line.was_fully_reached() || ++listed > kMostListed) continue;
    const bool has_new_guard = previous == nullptr || previous->guard_number != line.guard_number ||
                               previous->file != line.file;
    if (line.guard_number != 0 && line.guard_number != line.number && has_new_guard)
      text += fmt::format("  under {}:{}: {}\n", printable(line.file), line.guard_number,
                          source_line(line.guard));
    text += fmt::format("  {}{}: {}:{}{}: {}\n", line.guard_number != 0 ? "  " : "", gap_in(line),
                        printable(line.file), line.number, line.is_removed ? " (removed)" : "",
                        source_line(line.text));
    previous = &line;
  }
  if (listed <= kMostListed) return text;
  return text + fmt::format("  and {} more, which --json lists\n", listed - kMostListed);
}

std::string verdict_text(const KernelComparison& comparison) {
  const std::vector<std::string> concerns = comparison.concerns();
  return std::string(comparison.verdict()) +
         (concerns.empty() ? "" : " (" + join(concerns, ", ") + ")");
}

std::string unchanged_text(const std::vector<std::string>& signatures) {
  constexpr size_t kMostNamed = 4;
  if (signatures.empty()) return "";
  if (signatures.size() <= kMostNamed)
    return fmt::format("on both: {}\n", printable(join(signatures, ", ")));
  return fmt::format("on both: {} signatures, which --json lists\n", signatures.size());
}

std::vector<std::string> next_steps(const KernelComparison& comparison) {
  std::vector<std::string> steps = comparison.advice;
  if (comparison.has(Category::kRegressed))
    steps.emplace_back(
        "save one of the programs, and run it with 'pmucheck replay --trace', or 'pmucheck export' "
        "it as C");
  if (comparison.has(Category::kBehaviour))
    steps.emplace_back("decide whether each change of behaviour is meant");
  const auto needs_a_test = [](const ChangedLine& line) {
    return line.is_compiled && line.is_a_gap();
  };
  if (!comparison.has(Category::kRegressed) && std::ranges::any_of(comparison.lines, needs_a_test))
    steps.emplace_back(
        "give a program that runs the rest with --corpus, or search for longer with --for");
  return steps;
}

std::string diff_html(const std::vector<ChangedLine>& lines) {
  std::string html;
  const ChangedLine* previous = nullptr;
  for (const ChangedLine& line : lines) {
    if (previous == nullptr || previous->file != line.file || previous->function != line.function)
      html += fmt::format("{}<p><code>{}</code> <span class=soft>{}</span></p><table class=diff>\n",
                          previous != nullptr ? "</table>" : "", escape(line.file),
                          escape(line.function));
    const char* colour = line.was_fully_reached() ? "ran"
                         : line.was_reached()     ? "partly"
                         : line.is_a_gap()        ? "missed"
                                                  : "soft";
    html += fmt::format("<tr class={}><td class=number>{}<td>{}<td>{} {}\n", colour, line.number,
                        !line.was_fully_reached() ? gap_in(line)
                        : line.fate == Fate::kRan ? "ran"
                                                  : "used",
                        line.is_removed ? "-" : "+", escape(replace_all(line.text, "\t", "    ")));
    previous = &line;
  }
  return lines.empty() ? "" : "<h2>The change, by what ran</h2>\n" + html + "</table>\n";
}

}  // namespace

std::string to_summary(const KernelComparison& comparison) {
  std::string text =
      fmt::format("new:    {}\nbase:   {}\nresult: {}\n\n", printable(comparison.changed),
                  printable(comparison.base), verdict_text(comparison));
  for (const CategoryName& name : kCategories) {
    for (const Difference& difference : comparison.differences) {
      if (difference.kind == name.kind) text += difference_text(difference, name.heading);
    }
  }
  text += lines_text(comparison.lines) + unchanged_text(comparison.unchanged);
  for (const std::string& remark : comparison.remarks)
    text += fmt::format("note: {}\n", printable(remark));
  for (const std::string& step : next_steps(comparison))
    text += fmt::format("next: {}\n", printable(step));
  if (!comparison.concerns().empty())
    text += fmt::format("concerns: {}\n", join(comparison.concerns(), ", "));
  return text + fmt::format("verdict: {}\n", comparison.verdict());
}

std::string to_html(const KernelComparison& comparison) {
  std::string html =
      html_head("pmucheck validate") +
      fmt::format("<h1{}>{}</h1>\n<table><tr><th>New<td>{}<tr><th>Base<td>{}\n",
                  comparison.exit_status() != kClean ? " class=new" : "", verdict_text(comparison),
                  escape(comparison.changed), escape(comparison.base));
  for (const std::string& step : next_steps(comparison))
    html += fmt::format("<tr><th>Next<td>{}\n", escape(step));
  html += comparison.differences.empty() ? "</table>\n" : "</table>\n<h2>Differences</h2>\n";
  for (const CategoryName& name : kCategories) {
    for (const Difference& difference : comparison.differences) {
      if (difference.kind != name.kind) continue;
      const std::string text = difference_text(difference, name.heading);
      html += fmt::format("<details{}><summary>{}</summary><pre>{}</pre></details>\n",
                          name.kind == Category::kFlaky ? "" : " open",
                          escape(cut(text, '\n').first), escape(cut(text, '\n').second));
    }
  }
  html += diff_html(comparison.lines) + "<h2>Notes</h2>\n<ul>";
  for (const std::string& remark : comparison.remarks)
    html += fmt::format("<li>{}\n", escape(remark));
  if (!comparison.unchanged.empty())
    html += fmt::format("<li>On both kernels: {}\n", escape(join(comparison.unchanged, ", ")));
  return html + "</ul>\n</html>\n";
}

std::string to_json(const KernelComparison& comparison, const std::string& result) {
  using Json = nlohmann::ordered_json;
  constexpr const char* kFates[] = {"ran", "used", "never-ran", "not-measured"};
  Json json = Json::parse(result);
  json["verdict"] = comparison.verdict();
  json["concerns"] = comparison.concerns();
  for (const CategoryName& name : kCategories) {
    Json& list = json[name.key] = Json::array();
    for (const Difference& difference : comparison.differences) {
      if (difference.kind != name.kind) continue;
      list.push_back({{"name", difference.name},
                      {"detail", difference.detail},
                      {"expected", difference.expected},
                      {"observed", difference.observed},
                      {"backing", difference.backing},
                      {"interleaving", difference.interleaving},
                      {"program", difference.program}});
    }
  }
  json["unchanged"] = comparison.unchanged;
  Json& lines = json["changed_lines"] = Json::array();
  for (const ChangedLine& line : comparison.lines) {
    lines.push_back({{"file", line.file},
                     {"line", line.number},
                     {"removed", line.is_removed},
                     {"status", kFates[static_cast<size_t>(line.fate)]},
                     {"function", line.function},
                     {"text", line.text},
                     {"compiled", line.is_compiled},
                     {"branches", line.branches},
                     {"branches_taken", line.branches_taken},
                     {"guard", line.guard}});
  }
  json["remarks"] = comparison.remarks;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace pmucheck
