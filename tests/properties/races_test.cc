// A race passes if one of its two orders does, and the rules go on judging after it.
#include "program/admission.h"
#include "properties/generators/generator.h"
#include "properties/generators/race_sites.h"
#include "properties/judge.h"
#include "properties/known/rewrite.h"
#include "properties/state/orderings.h"
#include "tests/properties/doctor.h"

namespace pmucheck {
namespace {

using Meeting = Interleaving::Meeting;

// The errnos are those of the steps, which all ran.
std::vector<std::string> verdict_on(const std::string& steps, const std::vector<int>& errors,
                                    Meeting meeting = Meeting::kMet) {
  const Program program = program_of(steps);
  Transcript transcript;
  for (size_t index = 0; index < errors.size(); ++index) {
    transcript.steps.push_back({.ran = true, .error = errors[index], .value = index + 1});
    if (program.steps[index].race) transcript.steps.back().interleaving = {meeting};
  }
  std::vector<std::string> signatures;
  for (const Violation& violation :
       judge(Machine(recorded("race").machine), program, transcript).violations)
    signatures.push_back(violation.signature());
  return signatures;
}

// Pausing succeeds while b writes to a ring, and so shows whether the redirection is in place.
const std::string kRedirection =
    "spawn t\nopen a dummy\nopen b dummy\nmap a pages=1\n"
    "ioctl b set-output to=a by=t race\nunmap a\nioctl b pause-output value=1\n";

TEST(Races, MayEndInEitherOrder) {
  EXPECT_THAT(verdict_on(kRedirection, {0, 0, 0, 0, 0, 0, EINVAL}), testing::IsEmpty());
  EXPECT_THAT(verdict_on(kRedirection, {0, 0, 0, 0, EINVAL, 0, EINVAL}), testing::IsEmpty());
}

TEST(Races, AreJudgedByWhatBothOrdersAgreeOn) {
  EXPECT_THAT(verdict_on(kRedirection, {0, 0, 0, 0, 0, 0, 0}),
              testing::ElementsAre("ioctl.pause-output:no-data-pages:software"));
}

TEST(Races, CannotHaveHalfOfEachOrder) {
  const std::string steps = "spawn t\nopen a dummy\nmap a pages=1 by=t race\nmap a pages=2\n";
  EXPECT_THAT(verdict_on(steps, {0, 0, 0, EINVAL}), testing::IsEmpty());
  EXPECT_THAT(verdict_on(steps, {0, 0, EINVAL, 0}), testing::IsEmpty());
  EXPECT_THAT(verdict_on("spawn t\nopen a dummy\nopen b dummy\nmap a pages=1\n"
                         "ioctl b set-output to=a by=t race\nmap b pages=2\n",
                         {0, 0, 0, 0, 0, 0}),
              testing::ElementsAre("race.one-order:map-against-set-output:software"));
}

TEST(Races, HaveOneOrderIfTheOtherStepWasFirst) {
  EXPECT_THAT(verdict_on(kRedirection, {0, 0, 0, 0, EINVAL, 0, EINVAL}, Meeting::kOtherWasFirst),
              testing::IsEmpty());
  const std::string maps = "spawn t\nopen a dummy\nmap a pages=1 by=t race\nmap a pages=2\n";
  EXPECT_THAT(verdict_on(maps, {0, 0, 0, EINVAL}, Meeting::kOtherWasFirst),
              testing::Not(testing::IsEmpty()));
}

TEST(Races, MayFindTheirEventOrTaskGone) {
  const std::string close = "spawn t\nopen a dummy\nioctl a enable by=t race\nclose a\n";
  EXPECT_THAT(verdict_on(close, {0, 0, EBADF, 0}), testing::IsEmpty());
  EXPECT_THAT(verdict_on(close, {0, 0, EINVAL, 0}), testing::SizeIs(1));
  const std::string exit = "spawn t\nspawn u\nopen a dummy target=t race\nexit t by=u\n";
  EXPECT_THAT(verdict_on(exit, {0, 0, ESRCH, 0}), testing::IsEmpty());
  EXPECT_THAT(verdict_on(exit, {0, 0, EFAULT, 0}), testing::SizeIs(1));
}

TEST(Races, AreWitnessedByTheStepsAsTheyWereWritten) {
  Doctored run("race");
  run.answer("map b", 0);
  run.answer("ioctl b set-output", EFAULT);
  run.result("ioctl b set-output").interleaving->meeting = Meeting::kOtherWasFirst;
  const Judgement judgement = judge(Machine(run.machine), run.program, run.transcript);
  const auto refusal =
      std::ranges::find(judgement.violations, "ioctl.set-output", &Violation::rule);
  ASSERT_NE(refusal, judgement.violations.end());
  EXPECT_EQ(refusal->step(), run.index_of("ioctl b set-output"));
}

TEST(Races, PastTheFourthAreNotPutInOrder) {
  std::string steps = "spawn t\nopen a dummy\n";
  for (int race = 0; race < 5; ++race) steps += "ioctl a enable by=t race\nioctl a reset\n";
  const Program program = program_of(steps);
  const Transcript transcript{.steps =
                                  std::vector<StepResult>(program.steps.size(), {.ran = true})};
  EXPECT_THAT(orderings_of(program, transcript), testing::SizeIs(16));
  const Judgement judgement = judge(Machine(recorded("race").machine), program, transcript);
  EXPECT_THAT(judgement.abstentions,
              testing::Contains(testing::Field(&Abstention::reason, testing::HasSubstr("raced"))));
}

TEST(Races, StayWholeInARewrite) {
  const Program program = program_of("spawn t\nopen a dummy\nread a by=t race\npoll a\nread a\n");
  Rewrite padded(program);
  padded.put_after(2, {{op::Sleep{}}});
  EXPECT_EQ(padded.result(),
            program_of("spawn t\nopen a dummy\nread a by=t race\npoll a\nsleep\nread a\n"));
  Rewrite halved(program);
  halved.drop(3);
  EXPECT_EQ(halved.result(), program_of("spawn t\nopen a dummy\nread a by=t\nread a\n"));
}

TEST(Races, NeedTwoActorsAndNothingOfEachOther) {
  const auto refusal = [](const std::string& steps) {
    return error_of(parse_program("pmucheck-program 1\nspawn t\n" + steps, "x"));
  };
  EXPECT_THAT(refusal("work race\nwork\n"), testing::HasSubstr("another actor"));
  EXPECT_THAT(refusal("open a dummy race\nread a by=t\n"), testing::HasSubstr("not there yet"));
  EXPECT_THAT(refusal("work by=t race\nexit t\n"), testing::HasSubstr("is not racing"));
}

TEST(RaceSites, NeedAStepToStartFrom) {
  SeededDice dice(1);
  EXPECT_FALSE(choose_race_site(Machine(recorded("pt-full").machine), {}, std::nullopt, dice));
}

TEST(RaceSites, CanStartFromAPmuThatServesNoCpu) {
  Machine machine(recorded("cs-etr").machine);
  machine.coresight.sources.clear();
  ASSERT_THAT(machine.cpus_for(*machine.find_pmu("cs_etm")), testing::IsEmpty());
  SeededDice dice(1);
  int sites = 0;
  for (int tries = 0; tries < 500; ++tries)
    sites += choose_race_site(machine, program_of("open a cs_etm//"), std::nullopt, dice) ? 1 : 0;
  EXPECT_GT(sites, 0);
}

TEST(RaceSites, PairEveryKindOfCallAndCanRun) {
  const Machine machine(recorded("race").machine);
  SeededDice dice(1);
  std::set<std::string> seen;
  for (uint64_t index = 0; index < 1500; ++index) {
    const Program base = generate(machine, covered_pmus(machine), 1, index).program;
    const std::optional<RaceSite> site = choose_race_site(machine, base, std::nullopt, dice);
    if (!site) continue;
    const Program aimed = site->at("perf_read", 2);
    ASSERT_EQ(reason_to_refuse(aimed, machine), std::nullopt) << to_text(aimed);
    ASSERT_EQ(must(parse_program(to_text(aimed), "site")), aimed) << to_text(aimed);
    seen.emplace(site->rival() != nullptr ? site->stopped().operation_name()
                                          : std::to_string(*site->stopped().inject));
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"open", "close", "map", "unmap", "map-elsewhere",
                                           "set-output", "spawn", "exit", "work", "sleep",
                                           "offline", "1", "2", "4", "8"}));
}

}  // namespace
}  // namespace pmucheck
