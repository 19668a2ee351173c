#include "validate/new_pmus.h"

#include "program/admission.h"
#include "program/text.h"

namespace pmucheck {
namespace {

Status try_on_base(const Finding& finding, Examiner base, Evidence& evidence) {
  constexpr unsigned kMostRuns = 10;
  const Program program = TRY(parse_program(finding.program, finding.signature));
  if (obstacle_to(program, base.machine())) return {};
  for (unsigned run = 0; run < kMostRuns && !evidence.has_seen(kBase, finding.signature); ++run) {
    const Examined examined = TRY(base.run(program, Depth::kThorough));
    if (const Violation* same = examined.judgement.find(finding.signature))
      evidence.note(kBase, {.violations = {*same}});
  }
  return {};
}

}  // namespace

Status weigh_finding_on_new_pmu(const Finding& finding,
                                const std::function<Result<std::unique_ptr<Target>>()>& start_base,
                                Evidence& evidence) {
  if (!finding.program.empty() && !evidence.has_seen(kBase, finding.signature))
    TRY(try_on_base(finding, Examiner(TRY(start_base()), {}), evidence));
  if (evidence.has_seen(kBase, finding.signature)) {
    evidence.note(kPatched, {.violations = {finding.violation()}});
  } else {
    evidence.add(Proof{kPatched,
                       {finding},
                       fmt::format("on a new PMU, {} of {}", finding.reproduced, finding.replays)});
  }
  return {};
}

}  // namespace pmucheck
