#include "validate/differential_test.h"

#include "abi/model_abi.h"
#include "tests/examine/fake_target.h"
#include "validate/debug_pass.h"
#include "validate/new_pmus.h"

namespace pmucheck {
namespace {

using Bug = std::function<void(const Program&, Transcript&)>;

// Each guest gets a kernel of its own, and with it a new copy of that side's bug.
struct TwoKernels {
  BothSides<Bug> bugs;
  std::mutex mutex;
  BothSides<std::deque<FakeKernel>> guests;
  BothSides<lab::KernelSymbols> symbols;
  Evidence evidence;

  DifferentialTest::Starter starter() {
    return [this](Side side) -> Result<std::unique_ptr<Target>> {
      const std::scoped_lock held(mutex);
      FakeKernel& kernel = guests[side].emplace_back();
      kernel.bug = bugs[side];
      kernel.window = 4;
      return std::unique_ptr<Target>(std::make_unique<FakeTarget>(kernel));
    };
  }

  void compare(const std::vector<Program>& programs, RunCache* cache = nullptr) {
    DifferentialTest test(
        evidence, {.wants = [](std::string_view rule) { return rule.starts_with("kernel."); },
                   .observer = [](auto&&...) { return true; },
                   .symbols = &symbols});
    must(test.boot(starter()));
    must(test.run_batch(programs, "a test", cache));
  }

  KernelComparison comparison() const {
    KernelComparison concluded;
    evidence.conclude(concluded);
    return concluded;
  }
};

std::vector<Program> some_programs() {
  std::vector<Program> programs;
  for (const char* step :
       {"work", "ioctl a reset", "sleep", "touch", "rename", "ioctl a disable", "ioctl a enable"})
    programs.push_back(program_of(fmt::format("open a dummy disabled\n{}\n", step)));
  return programs;
}

void warn_at_reset(const Program& program, Transcript& transcript) {
  if (mentions(program, "reset")) warn_in("reset_it", transcript);
}

void report_locks(Transcript& transcript) {
  transcript.kernel_log.emplace_back("<4>WARNING: possible circular locking dependency detected");
}

TEST(DifferentialTest, ABatchTellsRegressedFromFixedAndUnchanged) {
  TwoKernels regressed{{nullptr, warn_at_reset}};
  regressed.compare(some_programs());
  EXPECT_EQ(regressed.comparison().verdict(), "regressed");
  EXPECT_EQ(regressed.comparison().differences.at(0).detail, "base 0 of 10, patched 10 of 10");

  TwoKernels fixed{{warn_at_reset, nullptr}};
  fixed.compare(some_programs());
  EXPECT_EQ(fixed.comparison().verdict(), "fixed");

  TwoKernels alike{{warn_at_reset, warn_at_reset}};
  alike.compare(some_programs());
  EXPECT_EQ(alike.comparison().verdict(), "clean");
  EXPECT_EQ(alike.comparison().unchanged.size(), 1U);
}

Bug writing(uint64_t value) {
  return [value](const Program&, Transcript& transcript) {
    transcript.extras.register_writes = {{0, PMUCHECK_SPACE_MSR, 0x570, value}};
  };
}

TEST(DifferentialTest, OtherRegisterWritesAreListedOnceAndAreNoConcern) {
  TwoKernels kernels{{writing(1), writing(3)}};
  kernels.compare(some_programs());
  const KernelComparison comparison = kernels.comparison();
  ASSERT_EQ(comparison.differences.size(), 1U);
  EXPECT_EQ(comparison.differences[0].kind, Difference::Category::kRegisterWrites);
  EXPECT_EQ(comparison.differences[0].name, "the values written to MSR 0x570: 0x1 -> 0x3");
  EXPECT_EQ(comparison.exit_status(true), kClean);
}

TEST(RunCache, SparesTheBaseItsSoundRunsAndStillFindsARegression) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  const Path file = scratch.path() / "runs/one.gz";
  const Program sound = program_of("open a dummy disabled\nioctl a reset\n");
  const Program unsound = program_of("open a dummy disabled\nsleep\n");
  const Bug in_both = [](const Program& program, Transcript& transcript) {
    if (mentions(program, "sleep")) warn_in("sleep_on_it", transcript);
  };
  const auto validate_with = [&](TwoKernels& kernels) {
    RunCache cache(file);
    kernels.compare({sound, unsound}, &cache);
    must(cache.save());
    return std::pair(kernels.guests[kBase][0].runs_of(sound),
                     kernels.guests[kBase][0].runs_of(unsound));
  };
  TwoKernels first{{in_both, in_both}};
  EXPECT_THAT(validate_with(first), testing::Pair(1, 1));
  TwoKernels second{{in_both, in_both}};
  EXPECT_THAT(validate_with(second), testing::Pair(0, 1));
  TwoKernels broken{{nullptr, warn_at_reset}};
  validate_with(broken);
  EXPECT_EQ(broken.comparison().verdict(), "regressed");

  put_file(file, must(read_file(file)).substr(0, 30));
  TwoKernels after_damage{{in_both, in_both}};
  EXPECT_THAT(validate_with(after_damage), testing::Pair(1, 1));
}

TEST(NewPmu, AFindingIsThePatchsUnlessTheBaseShowsItToo) {
  const auto verdict_with = [](const Bug& in_base, const std::string& event) {
    TwoKernels kernels{{in_base, nullptr}};
    const Finding finding{.signature = "kernel.log-clean:warning-in-reset_it:kernel",
                          .program = "pmucheck-program 1\nopen a " + event + "\nioctl a reset\n"};
    must(weigh_finding_on_new_pmu(finding, std::bind_front(kernels.starter(), kBase),
                                  kernels.evidence));
    return kernels.comparison().verdict();
  };
  EXPECT_EQ(verdict_with(warn_at_reset, "dummy"), "clean");
  EXPECT_EQ(verdict_with(nullptr, "dummy"), "regressed");
  EXPECT_EQ(verdict_with(warn_at_reset, "acme//"), "regressed");
}

TEST(DebugPass, StartsTheBaseOnlyForAReport) {
  TwoKernels sound;
  EXPECT_EQ(
      must(DebugPass(sound.evidence, sound.starter(), {}).run(some_programs(), Seconds::max())),
      7U);
  EXPECT_TRUE(sound.guests[kBase].empty());

  const Bug at_reset = [](const Program& program, Transcript& transcript) {
    if (mentions(program, "reset")) report_locks(transcript);
  };
  TwoKernels alike{{at_reset, at_reset}};
  must(DebugPass(alike.evidence, alike.starter(), {}).run(some_programs(), Seconds::max()));
  EXPECT_EQ(alike.comparison().verdict(), "clean");

  TwoKernels regressed{{nullptr, at_reset}};
  must(DebugPass(regressed.evidence, regressed.starter(), {}).run(some_programs(), Seconds::max()));
  EXPECT_EQ(regressed.comparison().verdict(), "regressed");
  EXPECT_EQ(regressed.comparison().differences.at(0).detail,
            "base 0 of 4, patched 4 of 4, in the debug profile");
}

TEST(DebugPass, JoinsTwoProgramsThatEachTakeOneOrderOfLocks) {
  TwoKernels kernels;
  kernels.bugs[kPatched] = [was_reset = false](const Program& program,
                                               Transcript& transcript) mutable {
    was_reset |= mentions(program, "reset");
    if (!was_reset || !mentions(program, "enable")) return;
    report_locks(transcript);
    was_reset = false;
  };
  must(DebugPass(kernels.evidence, kernels.starter(), {}).run(some_programs(), Seconds::max()));
  const KernelComparison comparison = kernels.comparison();
  EXPECT_EQ(comparison.verdict(), "regressed");
  EXPECT_THAT(comparison.differences.at(0).program,
              testing::AllOf(testing::HasSubstr("reset"), testing::HasSubstr("enable")));
}

}  // namespace
}  // namespace pmucheck
