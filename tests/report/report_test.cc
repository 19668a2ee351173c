#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/known.h"
#include "report/render.h"
#include "tests/support.h"

namespace pmucheck {
namespace {

using testing::HasSubstr;

Outcome outcome_with_a_finding() {
  const Witness witness{
      {"aux_head", 5, 1}, Relation::kAtLeast, {{"aux_head", 9, 0}}, {"text\nnot ok 9 forged \xff"}};
  return {.target = "lab x86_64",
          .kernel = "6.12.1",
          .programs = 3,
          .backing = {{"intel_pt", "model"}},
          .rules = {{"aux.head-monotonic", {3, 1}}},
          .tests = {{{"intel_pt", "aux.head-monotonic"}, {3}}},
          .cases = {{"a#b\nok 7 forged", Case::Status::kSkip, "why # TODO"}},
          .findings = {{{"aux.head-monotonic", "moved-back", "intel_pt", "a", witness},
                        program_of("work\nsleep")}}};
}

TEST(Ktap, IsFlatAndForeignTextCannotForgeAResult) {
  const Outcome outcome = outcome_with_a_finding();
  const std::string ktap = to_ktap({&outcome, 1});
  std::vector<std::string_view> lines = split(trim(ktap), '\n');
  std::erase_if(lines, [](std::string_view line) { return line.starts_with("# "); });
  EXPECT_THAT(lines, testing::ElementsAre("KTAP version 1", "1..2",
                                          "ok 1 a\\x23b\\x0aok 7 forged # SKIP why \\x23 TODO",
                                          "not ok 2 intel_pt.aux.head-monotonic"));
}

TEST(Summary, ShowsTheWitnessTheStepAndTheProgram) {
  const std::string summary = to_summary(outcome_with_a_finding());
  EXPECT_THAT(summary, HasSubstr("expected: aux_head at step 2 is at least 9 (aux_head at step "
                                 "1)\n  observed: 5\n  step:     2, sleep"));
  EXPECT_THAT(summary, HasSubstr("    pmucheck-program 1\n    work\n    sleep\n"));
  EXPECT_THAT(summary, HasSubstr("intel_pt (model)"));
}

TEST(Json, HasThePromisedFields) {
  const auto json = nlohmann::json::parse(to_json(outcome_with_a_finding()));
  EXPECT_EQ(json["version"], 1);
  EXPECT_EQ(json["pmus"][0], nlohmann::json({{"name", "intel_pt"}, {"backing", "model"}}));
  EXPECT_EQ(json["rules"][0],
            nlohmann::json({{"id", "aux.head-monotonic"}, {"applied", 3}, {"violated", 1}}));
  EXPECT_EQ(json["findings"][0]["signature"], "aux.head-monotonic:moved-back:intel_pt");
  EXPECT_EQ(json["findings"][0]["known"], false);
  EXPECT_EQ(json["findings"][0]["program"], "pmucheck-program 1\nwork\nsleep\n");
}

TEST(ExitStatus, FollowsKselftest) {
  Outcome outcome = outcome_with_a_finding();
  EXPECT_EQ(outcome.exit_status(), 1);
  outcome.findings[0].known_as = "";
  EXPECT_EQ(outcome.exit_status(), 0);
  outcome.programs = 0;
  EXPECT_EQ(outcome.exit_status(), 4);
  outcome.cases[0].status = Case::Status::kFail;
  EXPECT_EQ(outcome.exit_status(), 1);
}

TEST(Known, AnEntryAppliesOnlyToItsKernels) {
  const KnownFinding entry{"a:b:c", {"6.12.*"}};
  EXPECT_TRUE(entry.applies_to("6.12.122-1-amd64"));
  EXPECT_FALSE(entry.applies_to("6.120.1"));
}

TEST(Known, ASignatureIsExactUnlessItIsAGlob) {
  EXPECT_FALSE(KnownFinding{"a:b:c"}.covers("a:b-more:c"));
  EXPECT_TRUE(KnownFinding{"a:b*:c"}.covers("a:b-more:c"));
  EXPECT_TRUE(KnownFinding{"*:b:c"}.is_tested_by("c", "a"));
  EXPECT_FALSE(KnownFinding{"*:b:c"}.is_tested_by("d", "a"));
}

TEST(Known, AListFromAMailReadsAsTheCleanOne) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  put_file(scratch.path() / "k",
           "\xef\xbb\xbf> {\"Version\":\xc2\xa0"
           "1, // ours\r\n>\r\n>\t\"FINDINGS\": [\r\n"
           "> {\"Signature\": \"A:b:C \", \"kernels\": [\"6.12.*-RC1\"]}]}\r\n");
  const std::vector<KnownFinding> known = must(load_known(scratch.path() / "k"));
  ASSERT_EQ(known.size(), 1U);
  EXPECT_TRUE(known[0].covers("a:b:c"));
  EXPECT_TRUE(known[0].applies_to("6.12.0-rc1"));
}

TEST(Known, BadListsAreRefusedWithTheirPlace) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  const auto error_for = [&](std::string_view content) {
    put_file(scratch.path() / "k", content);
    return error_of(load_known(scratch.path() / "k"));
  };
  EXPECT_TRUE(must(load_known("/dev/null")).empty());
  EXPECT_THAT(error_for("{\n,"), HasSubstr("line 2"));
  EXPECT_THAT(error_for(R"({"version": 2, "findings": []})"), HasSubstr("\"version\": 1"));
  EXPECT_THAT(error_for(R"({"version": 1, "findings": [{"signature": "a:b:c"}]})"),
              HasSubstr("entry 1: needs"));
  EXPECT_THAT(error_for(R"({"version": 1, "findings": [{"signature": "a", "kernels": ["*"]}]})"),
              HasSubstr("RULE:CLAUSE:PMU"));
}

}  // namespace
}  // namespace pmucheck
