#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/kernel_comparison.h"
#include "report/render.h"
#include "tests/support.h"

namespace pmucheck {
namespace {

using testing::HasSubstr;

RunResult result_with_a_finding() {
  const Witness witness{
      {"aux_head", 5, 1}, Relation::kAtLeast, {{"aux_head", 9, 0}}, {"text\nnot ok 9 forged \xff"}};
  return {.target = "lab x86_64",
          .kernel = "6.12.1",
          .programs = 3,
          .backing = {{"intel_pt", "model"}},
          .rules = {{"aux.head-monotonic", {3, 1, 2}}},
          .tests = {{{"intel_pt", "aux.head-monotonic"}, {3}}},
          .abstentions = {{"it may have been multiplexed", 2}},
          .cases = {{"a#b\nok 7 forged", CaseStatus::kSkip, "why # TODO"}},
          .findings = {Finding::of({"aux.head-monotonic", "moved-back", "intel_pt", "a", witness},
                                   program_of("work\nsleep"), Machine(Snapshot()))}};
}

TEST(Ktap, IsFlatAndForeignTextCannotForgeAResult) {
  const RunResult result = result_with_a_finding();
  const std::string ktap = to_ktap({&result, 1});
  std::vector<std::string_view> lines = split(trim(ktap), '\n');
  std::erase_if(lines, [](std::string_view line) { return line.starts_with("# "); });
  EXPECT_THAT(lines, testing::ElementsAre("KTAP version 1", "1..2",
                                          "ok 1 a\\x23b\\x0aok 7 forged # SKIP why \\x23 TODO",
                                          "not ok 2 intel_pt.aux.head-monotonic"));
}

TEST(Summary, ShowsTheWitnessTheStepAndTheProgram) {
  const std::string summary = to_summary(result_with_a_finding());
  EXPECT_THAT(summary, HasSubstr("expected: aux_head at step 2 is at least 9 (aux_head at step "
                                 "1)\n  observed: 5\n  step:     2, sleep"));
  EXPECT_THAT(summary, HasSubstr("    pmucheck-program 1\n    work\n    sleep\n"));
  EXPECT_THAT(summary, HasSubstr("intel_pt (model)"));
  EXPECT_THAT(summary, HasSubstr("abstained in 2 programs: it may have been multiplexed"));
}

TEST(Steps, CallOnlyAForbiddenUseForbidden) {
  const Recording recording = recorded("system");
  const std::string text = join(describe_steps(recording.program, recording.transcript), "\n");
  EXPECT_THAT(text, testing::HasSubstr("advanced a system PMU by 1000"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("forbidden")));
}

TEST(Json, HasThePromisedFields) {
  const auto json = nlohmann::json::parse(to_json(result_with_a_finding()));
  EXPECT_EQ(json["version"], 1);
  EXPECT_EQ(json["pmus"][0], nlohmann::json({{"name", "intel_pt"}, {"backing", "model"}}));
  EXPECT_EQ(json["rules"][0],
            nlohmann::json(
                {{"id", "aux.head-monotonic"}, {"applied", 3}, {"violated", 1}, {"abstained", 2}}));
  EXPECT_EQ(json["findings"][0]["signature"], "aux.head-monotonic:moved-back:intel_pt");
  EXPECT_EQ(json["findings"][0]["known"], false);
  EXPECT_EQ(json["findings"][0].at("defect"), nullptr);
  EXPECT_EQ(json["findings"][0]["severity"], "wrong-result");
  EXPECT_EQ(json["findings"][0]["program"], "pmucheck-program 1\nwork\nsleep\n");
}

TEST(Compare, AKnownDefectOnTheBaseDoesNotCoverANewFindingWithItsSignature) {
  const Finding fresh{.signature = "r:c:k", .severity = "leak", .count = 9};
  Finding defect = fresh;
  defect.defect = "some-defect";
  Finding untriaged = fresh;
  untriaged.suspects = {"some-defect"};
  const SavedResult base{.programs = 9, .findings = {defect}};
  EXPECT_EQ(compare(base, {.programs = 9, .findings = {defect, fresh}}).verdict(), "regressed");
  EXPECT_EQ(compare(base, {.programs = 9, .findings = {untriaged}}).verdict(), "clean");
}

TEST(ExitStatus, FollowsKselftest) {
  RunResult result = result_with_a_finding();
  EXPECT_EQ(result.exit_status(), 1);
  result.findings[0].known = true;
  EXPECT_EQ(result.exit_status(), 0);
  result.programs = 0;
  EXPECT_EQ(result.exit_status(), 4);
  result.cases[0].status = CaseStatus::kFail;
  EXPECT_EQ(result.exit_status(), 1);
}

}  // namespace
}  // namespace pmucheck
