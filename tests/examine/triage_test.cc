#include "examine/triage.h"

#include "examine/shrink.h"
#include "tests/examine/fake_target.h"

namespace pmucheck {
namespace {

using testing::ElementsAre;

// It has the trigger of a known defect, whose symptom is a warning in kKnownFunction.
constexpr std::string_view kSamplesTrace =
    "open a intel_pt//u disabled\n"
    "open b cpu-clock:u sample_period=100000 sample_type=aux aux_sample_size=64 group=a\n";
const std::string kKnownFunction = "pt_event_snapshot_aux";

class Triaging : public testing::Test {
 protected:
  std::vector<Sighting> sort(const Program& program) {
    return must(triage.sort(program, must(examiner.run(program, Depth::kQuick)), Depth::kQuick));
  }

  void warn_if(const std::function<bool(const Program&)>& condition) {
    kernel.bug = [condition](const Program& program, Transcript& transcript) {
      if (condition(program)) warn_in(kKnownFunction, transcript);
    };
  }

  static bool has_trigger(const Program& program) { return mentions(program, "aux_sample_size"); }

  const Program triggering = program_of(std::string(kSamplesTrace) + "sleep\nrename");
  FakeKernel kernel;
  Examiner examiner = examiner_of(kernel);
  KnownFindings known = must(KnownFindings::load(std::nullopt));
  Triage triage{examiner, known};
};

TEST_F(Triaging, WhatGoesAwayWithTheTriggerIsTheDefect) {
  warn_if(has_trigger);
  const Finding finding = sort(triggering).at(0).finding;
  EXPECT_TRUE(finding.known);
  EXPECT_EQ(finding.defect, "pt-aux-sample-warns");
  EXPECT_EQ(finding.severity, "warning");
}

TEST_F(Triaging, TheSameSignatureWithoutTheTriggerIsAnotherFinding) {
  warn_if(
      [](const Program& program) { return has_trigger(program) || mentions(program, "touch"); });
  const Finding old = sort(triggering).at(0).finding;
  const Finding fresh = sort(program_of("touch")).at(0).finding;
  EXPECT_EQ(fresh.signature, old.signature);
  EXPECT_FALSE(fresh.known);
  EXPECT_NE(fresh.identity(), old.identity());
}

TEST_F(Triaging, WhatStaysWithoutTheTriggerIsNewThoughOfflineItIsKnown) {
  warn_if([](const Program& program) { return mentions(program, "rename"); });
  const Sighting sighting = sort(triggering).at(0);
  EXPECT_FALSE(sighting.finding.known);
  EXPECT_FALSE(has_trigger(sighting.program));
  EXPECT_EQ(sighting.finding.program, to_text(sighting.program));
  const Examined saved = must(examiner.run(triggering, Depth::kQuick));
  EXPECT_TRUE(triage_offline(known, examiner.machine(), triggering, saved).at(0).finding.known);
}

TEST_F(Triaging, AFlakyViolationGetsAFairChance) {
  warn_if([this](const Program&) { return kernel.programs.size() % 20 == 1; });
  EXPECT_FALSE(sort(triggering).at(0).finding.known);
}

TEST_F(Triaging, WhatTheDefectHidIsReportedToo) {
  kernel.bug = [](const Program& program, Transcript& transcript) {
    warn_in(has_trigger(program) ? kKnownFunction : "hidden_function", transcript);
  };
  const std::vector<Sighting> sightings = sort(triggering);
  ASSERT_EQ(sightings.size(), 2U);
  EXPECT_TRUE(sightings[0].finding.known);
  EXPECT_EQ(sightings[1].finding.signature, "kernel.log-clean:warning-in-hidden_function:kernel");
  EXPECT_FALSE(sightings[1].finding.known);
}

TEST_F(Triaging, AUsersListReplacesTheRecordsAndRunsNothingAgain) {
  warn_if(has_trigger);
  known = must(KnownFindings::load("/dev/null"));
  known.meet(examiner.machine());
  EXPECT_FALSE(sort(triggering).at(0).finding.known);
  EXPECT_EQ(kernel.programs.size(), 1U);
}

TEST_F(Triaging, ADefectIsNewAgainWhereItsProbeShowsTheFix) {
  const Recording stock = must(load_recording(
      lab::data_directory() / "tests/released/0.1/saved/truncated.multi-topa.transcript.json"));
  const Program probe =
      fix_probe(*find_defect("truncated-keeps-running"), examiner.machine()).value();
  ASSERT_EQ(probe.steps.size(), stock.program.steps.size());
  for (const bool has_fix : {false, true}) {
    kernel.bug = [&](const Program& program, Transcript& transcript) {
      if (program != stock.program && program != probe) return;
      transcript = stock.transcript;
      // The event is off, so its time stands still between the two reads.
      if (has_fix && program == probe)
        transcript.steps.back().data = transcript.steps.end()[-2].data;
    };
    const Examined examined = must(examiner.run(stock.program, Depth::kThorough));
    const auto sightings =
        must(Triage(examiner, known).sort(stock.program, examined, Depth::kThorough));
    EXPECT_EQ(sightings.at(0).finding.known, !has_fix);
  }
}

using Shrinking = Triaging;

TEST_F(Shrinking, KeepsOnlyWhatShowsTheFinding) {
  warn_if([](const Program& program) {
    return mentions(program, "rename") && mentions(program, "touch");
  });
  Sighting sighting = sort(program_of("sleep\nrename\nwork\ntouch pages=9\nsleep")).at(0);
  must(shrink(examiner, known, sighting));
  EXPECT_EQ(sighting.program, program_of("rename\ntouch"));
  EXPECT_EQ(sighting.finding.program, to_text(sighting.program));
  EXPECT_EQ(sighting.finding.reproduced, 10U);
  EXPECT_EQ(sighting.finding.replays, 10U);
}

TEST_F(Shrinking, MeasuresHowOftenAFlakyFindingComes) {
  warn_if([this](const Program& program) {
    return mentions(program, "rename") && kernel.programs.size() % 4 == 1;
  });
  Sighting sighting = sort(program_of("sleep\nrename\nwork")).at(0);
  must(shrink(examiner, known, sighting));
  EXPECT_EQ(sighting.program, program_of("rename"));
  EXPECT_NEAR(1.0 * sighting.finding.reproduced / sighting.finding.replays, 0.25, 0.05);
}

// From a rename until the next boot, the kernel warns at each sleep.
class ShrinkingOnASpoiltKernel : public Shrinking {
 protected:
  void SetUp() override {
    warn_if([this](const Program& program) {
      if (mentions(program, "rename")) spoilt_boot = kernel.boots;
      return spoilt_boot == kernel.boots && mentions(program, "sleep");
    });
  }

  unsigned spoilt_boot = 0;
};

TEST_F(ShrinkingOnASpoiltKernel, KeepsTheStepThatSpoilsIt) {
  Sighting sighting = sort(program_of("work\nrename\ntouch\nsleep")).at(0);
  must(shrink(examiner, known, sighting));
  EXPECT_EQ(sighting.program, program_of("rename\nsleep"));
  EXPECT_EQ(sighting.finding.reproduced, 10U);
}

TEST_F(ShrinkingOnASpoiltKernel, DoesNotBlameALaterProgram) {
  ASSERT_THAT(sort(program_of("rename")), testing::IsEmpty());
  Sighting sighting = sort(program_of("work\nsleep")).at(0);
  must(shrink(examiner, known, sighting));
  EXPECT_EQ(sighting.program, program_of("work\nsleep"));
  EXPECT_EQ(sighting.finding.replays, 10U);
  EXPECT_EQ(sighting.finding.reproduced, 0U);
}

TEST_F(Shrinking, DoesNotSlideIntoAKnownDefect) {
  // The sampler opens, and so is a trigger, only once shrinking has taken the sleep away.
  kernel.bug = [](const Program& program, Transcript& transcript) {
    const bool is_refused = mentions(program, "sleep");
    for (size_t index = 0; index < program.steps.size(); ++index) {
      if (is_refused && to_text(program.steps[index]).starts_with("open b"))
        transcript.steps[index].error = EINVAL;
    }
    if (has_trigger(program)) warn_in(kKnownFunction, transcript);
  };
  Sighting sighting = sort(triggering).at(0);
  ASSERT_FALSE(sighting.finding.known);
  must(shrink(examiner, known, sighting));
  EXPECT_TRUE(mentions(sighting.program, "sleep"));
  EXPECT_FALSE(mentions(sighting.program, "rename"));
}

}  // namespace
}  // namespace pmucheck
