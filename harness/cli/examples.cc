#include <algorithm>

#include "cli/command.h"

namespace pmucheck::cli {

std::string example_of(std::string_view command) {
  constexpr std::string_view kExamples[] = {
      "check --lab x86_64 --pmu intel_pt",
      "doctor",
      "rules",
      "explain aux.truncated-stops",
      "import report.txt --out report.pmu",
      "replay report.pmu --lab x86_64 --trace",
      "minimize report.pmu --lab x86_64 --out small.pmu",
      "export small.pmu --lab x86_64 --out test.c",
      "compare before.json after.json",
      "validate --arch x86_64 --source ~/linux --patch fix.patch",
      "fuzz --lab arm64 --work campaign --for 10m",
      "status campaign",
      "report campaign --out campaign.html",
      "merge all campaign other-campaign",
      "distil corpus.json.gz campaign --lab arm64",
      "bench --lab x86_64",
      "survey board.tar.gz",
      "review board.tar.gz",
      "lab build --arch arm64 --source ~/linux --out my-lab",
      "lab exec --lab x86_64 --files root -- /test",
      "cache clean",
      "convert result.json --junit result.xml",
      "manual man"};
  const auto* found = std::ranges::find_if(
      kExamples, [&](std::string_view example) { return example.starts_with(command); });
  return found == std::end(kExamples) ? "" : fmt::format("pmucheck {}", *found);
}

}  // namespace pmucheck::cli
