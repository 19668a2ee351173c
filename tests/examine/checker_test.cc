#include "examine/checker.h"

#include "tests/examine/fake_target.h"

namespace pmucheck {
namespace {

using testing::ElementsAre;

class Checking : public testing::Test {
 protected:
  RunResult run(BootPlan plan, const std::string& kind = "", bool looked_widely = false) {
    ResultBuilder builder = must(ResultBuilder::open(settings));
    Checker checker(std::make_unique<FakeTarget>(kernel), builder);
    must(builder.look_for_pmus(checker.machine(), {}));
    if (!kind.empty()) plan.subjects = {checker.machine().find_pmu(kind)};
    must(run_check_loop(plan, checker));
    return builder.finish(looked_widely);
  }

  static BootPlan files(const std::vector<std::string>& programs) {
    BootPlan plan;
    for (const std::string& steps : programs)
      plan.files.push_back(
          {.name = std::to_string(plan.files.size()), .file = {program_of(steps)}});
    return plan;
  }

  const std::string sampler =
      "open a intel_pt//u disabled\nopen b dummy:u sample_period=1 sample_type=aux "
      "aux_sample_size=8 group=a";
  FakeKernel kernel;
  RunSettings settings{.rules = {"kernel.*"}, .seed = 1};
};

TEST_F(Checking, JudgesEveryGeneratedProgramOnce) {
  kernel.window = 4;
  // A step that could harm the kernel has the programs before it run again in a new guest.
  kernel.machine.tier = Tier::kSafe;
  const RunResult result = run({.cases = 10}, "software");
  EXPECT_EQ(result.generated_programs, 10U);
  EXPECT_EQ(kernel.programs.size(), 10U);
  EXPECT_EQ(result.exit_status(), kClean);
}

TEST_F(Checking, AKnownFindingDoesNotHideANewOneWithItsSignature) {
  kernel.bug = [](const Program& program, Transcript& transcript) {
    if (mentions(program, "aux_sample_size") || mentions(program, "rename"))
      warn_in("pt_event_snapshot_aux", transcript);
  };
  const RunResult result = run(files({sampler, "sleep\nrename", sampler}));
  ASSERT_EQ(result.findings.size(), 2U);
  EXPECT_EQ(result.findings[0].count, 2U);
  EXPECT_EQ(result.findings[1].program, to_text(program_of("rename")));
  EXPECT_THAT(result.cases, ElementsAre(testing::Field(&Case::status, CaseStatus::kKnown),
                                        testing::Field(&Case::status, CaseStatus::kFail),
                                        testing::Field(&Case::status, CaseStatus::kKnown)));
  EXPECT_EQ(result.exit_status(), kNewFinding);
}

TEST_F(Checking, OnlyADefectWhoseTriggerRanIsStale) {
  EXPECT_TRUE(run(files({"sleep"}), "", true).stale_known.empty());
  EXPECT_THAT(run(files({sampler}), "", true).stale_known, ElementsAre("pt-aux-sample-warns"));
  settings.known = lab::data_directory() / "tests/released/0.1/known.json";
  EXPECT_THAT(run(files({sampler}), "", true).stale_known,
              ElementsAre("kernel.log-clean:warning-in-pt_event_snapshot_aux:kernel"));
}

TEST_F(Checking, EventsThatNeverOpenAreASkipAndFailARequiredPmu) {
  kernel.bug = [](const Program&, Transcript& transcript) {
    transcript.steps = {{.ran = true, .result = -1, .error = EBUSY}, {}};
  };
  const BootPlan plan = files({"open a intel_pt//u\nread a"});
  const RunResult skipped = run(plan);
  EXPECT_EQ(skipped.cases.at(0).status, CaseStatus::kSkip);
  EXPECT_THAT(skipped.cases.at(0).reason, testing::HasSubstr("EBUSY"));
  EXPECT_EQ(skipped.exit_status(), kNothingRan);

  settings.required = {"intel_pt"};
  const RunResult failed = run(plan);
  EXPECT_EQ(failed.cases.at(0).name, "intel_pt.present");
  EXPECT_THAT(failed.cases.at(0).reason, testing::HasSubstr("EBUSY"));
  EXPECT_EQ(failed.exit_status(), kNewFinding);
}

}  // namespace
}  // namespace pmucheck
