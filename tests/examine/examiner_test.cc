#include "examine/examiner.h"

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
