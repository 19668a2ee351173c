#include "examine/examiner.h"

#include "abi/model_abi.h"
#include "tests/examine/fake_target.h"

namespace pmucheck {
namespace {

using testing::ElementsAre;

TEST(Examiner, ReplacesADeadKernelButNotOneThatOnlyWarned) {
  FakeKernel kernel{.bug = [](const Program& program, Transcript& transcript) {
    mentions(program, "rename") ? die(transcript) : warn_in("some_function", transcript);
  }};
  Examiner examiner = examiner_of(kernel);
  EXPECT_THAT(signatures_in(must(examiner.run(program_of("sleep"), Depth::kQuick))),
              ElementsAre("kernel.log-clean:warning-in-some_function:kernel"));
  EXPECT_EQ(kernel.boots, 1U);
  EXPECT_THAT(signatures_in(must(examiner.run(program_of("rename"), Depth::kQuick))),
              ElementsAre("kernel.alive:silent-death:kernel"));
  EXPECT_EQ(kernel.boots, 2U);
}

TEST(Examiner, ReplacesAKernelOnceASymptomThatLingersHasShown) {
  const auto boots_after = [](const std::string& area, std::string_view left_behind) {
    FakeKernel kernel{.machine = recorded("cs-session").machine};
    kernel.bug = [left_behind](const Program& program, Transcript& transcript) {
      transcript.steps.back().error = ENOMEM;
      transcript.steps.back().fault_injected = program.steps.back().fail_nth.has_value();
      transcript.teardown_facts = {{.type = PMUCHECK_FACT_LEFT,
                                    .count = PMUCHECK_LEFT_COUNTED,
                                    .payload = {left_behind.begin(), left_behind.end()}}};
    };
    Examiner examiner = examiner_of(kernel);
    const KnownDefects defects(examiner.machine());
    examiner.expect_defects(defects);
    must(examiner.run(program_of("open a cs_etm//\nmap a pages=1\n" + area), Depth::kQuick));
    return kernel.boots;
  };
  EXPECT_EQ(boots_after("map-aux a pages=2 fail-nth=1", "runtime PM count"), 2U);
  EXPECT_EQ(boots_after("map-aux a pages=2 fail-nth=1", "something else"), 1U);
  EXPECT_EQ(boots_after("map-aux a pages=2", "runtime PM count"), 1U);
}

TEST(Examiner, AStreamKeepsItsOrderAndLosesNothingToADeath) {
  FakeKernel kernel{.bug =
                        [](const Program& program, Transcript& transcript) {
                          if (mentions(program, "loops=2")) die(transcript);
                        },
                    .window = 4};
  Examiner examiner = examiner_of(kernel);
  for (int loops = 1; examiner.has_room(); ++loops)
    examiner.submit(program_of(fmt::format("work loops={}", loops)));
  for (int loops = 1; loops <= 4; ++loops) {
    const auto [program, examined] = must(examiner.collect());
    EXPECT_EQ(program, program_of(fmt::format("work loops={}", loops)));
    EXPECT_EQ(examined.judgement.violations.size(), loops == 2 ? 1U : 0U);
  }
  EXPECT_FALSE(examiner.has_uncollected());
}

TEST(Examiner, OnASharedMachineAHangMustRepeat) {
  for (const size_t hangs : {2, 3}) {
    FakeKernel kernel;
    kernel.machine.emulated = false;
    kernel.machine.tier = Tier::kSafe;
    kernel.bug = [&](const Program&, Transcript& transcript) {
      if (kernel.programs.size() <= hangs) transcript = {.ending = Ending::kHung};
    };
    const Examined examined = must(examiner_of(kernel).examine(program_of("sleep"), Depth::kQuick));
    EXPECT_EQ(examined.judgement.violations.size(), hangs == 3 ? 1U : 0U);
  }
}

}  // namespace
}  // namespace pmucheck
