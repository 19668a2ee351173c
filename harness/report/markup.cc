#include "report/markup.h"

#include <fmt/core.h>

#include "base/text.h"

namespace pmucheck {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1b1f24; --soft: #59636e; --line: #d5dae0;
  --panel: #f5f7f9; --accent: #1668c7; --alarm: #c4281c; --ran: #d9f2dd; --partly: #fdf0c2; --missed: #fcdedb; }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ec; --soft: #9aa5b1; --line: #39414a;
  --panel: #1d2228; --accent: #62a8f5; --alarm: #ff8273; --ran: #17361f; --partly: #40360f; --missed: #4a1f1b; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); max-width: 66rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere; }
h1 { margin-bottom: 0; } h2 { margin-top: 2rem; border-bottom: 1px solid var(--line); }
code, pre { font: 13px/1.45 ui-monospace, monospace; }
pre { background: var(--panel); padding: .7rem; overflow-x: auto; margin: .4rem 0; }
table { border-collapse: collapse; } caption { text-align: left; }
th, td { padding: .15rem 1rem .15rem 0; text-align: left; vertical-align: top; }
th { color: var(--soft); font-weight: 500; white-space: nowrap; }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
.soft, figcaption { color: var(--soft); } .new { color: var(--alarm); }
.grid { display: grid; gap: .8rem; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); }
.grid.wide { grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); }
.figure { background: var(--panel); padding: .6rem .9rem; } .figure b { display: block; font-size: 1.5rem; }
details { margin: .4rem 0; } summary { cursor: pointer; } details > div { margin: .4rem 0 1rem 1.1rem; }
td details { margin: 0; } figure { margin: 0; } meter { width: 9rem; max-width: 15vw; }
svg text { fill: var(--soft); font-size: 11px; } svg line { stroke: var(--line); }
svg polyline { fill: none; stroke: var(--accent); stroke-width: 2; stroke-linejoin: round; }
.diff { width: 100%; font: 13px/1.45 ui-monospace, monospace; tab-size: 8; } .diff td { padding: 0 .5rem; }
.diff td:last-child { white-space: pre-wrap; width: 100%; } .diff td:not(:last-child) { white-space: nowrap; color: var(--soft); }
.ran { background: var(--ran); } .partly { background: var(--partly); } .missed { background: var(--missed); }
</style>
)";

}  // namespace

std::string html_head(std::string_view title) {
  return fmt::format("{}<title>{}</title>\n", kHead, escape(title));
}

std::string escape(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  std::string safe = replace_all(join(lines, "\n"), "&", "&amp;");
  for (const auto& [from, to] : {std::pair("<", "&lt;"), {">", "&gt;"}, {"\"", "&quot;"}})
    safe = replace_all(safe, from, to);
  return safe;
}

}  // namespace pmucheck
