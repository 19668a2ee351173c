#include "properties/generators/generator.h"

#include <algorithm>
#include <set>

#include "program/admission.h"
#include "properties/scenario.h"
#include "tests/support.h"

namespace pmucheck {
namespace {

constexpr uint64_t kSeed = 20261225;

TEST(Generator, ASeedRepeatsItsProgramsAndAnotherDoesNot) {
  const Machine machine(recorded("pt-full").machine);
  const auto program = [&](uint64_t seed, uint64_t index) {
    return generate(machine, covered_pmus(machine), seed, index).program;
  };
  EXPECT_EQ(program(kSeed, 5), program(kSeed, 5));
  EXPECT_NE(program(kSeed, 5), program(kSeed, 6));
  EXPECT_NE(program(kSeed, 5), program(kSeed + 1, 5));
}

TEST(Generator, ProgramsFitTheTierAndSurviveTheTextForm) {
  for (const char* name : {"pt-full", "spe"}) {
    for (const Tier tier : {Tier::kSafe, Tier::kDisruptive}) {
      Machine machine(recorded(name).machine);
      machine.tier = tier;
      for (uint64_t index = 0; index < 300; ++index) {
        const Program program = generate(machine, covered_pmus(machine), kSeed, index).program;
        ASSERT_EQ(obstacle_to(program, machine), std::nullopt) << to_text(program);
        ASSERT_EQ(must(parse_program(to_text(program), "generated")), program) << to_text(program);
      }
    }
  }
}

// The shapes of the fixed scenarios, which chance must reach too.
TEST(Generator, ReachesWhatTheScenariosDo) {
  const Machine machine(recorded("cs-etr").machine);
  std::set<std::string> reached;
  for (uint64_t index = 0; index < 1500; ++index) {
    const Program program = generate(machine, covered_pmus(machine), kSeed, index).program;
    const Step* previous = nullptr;
    for (const Step& step : program.steps) {
      const Step* open = program.definition_of(step.name);
      const Step* actor = open != nullptr ? program.definition_of(open->target) : nullptr;
      if (step.op == Op::kMapAux && step.readonly && actor != nullptr && actor->busy)
        reached.insert("snapshot of a busy actor");
      if (step.op != Op::kOpen) continue;
      for (const Term& term : step.event.terms) reached.insert(term.name);
      if (step.target == kEveryTask) reached.insert("cpu-wide " + step.event.pmu);
      if (actor != nullptr && !actor->by.empty()) reached.insert("thread of another actor");
      if (previous != nullptr)
        reached.insert(previous->event.pmu + (step.group == previous->name ? " leads " : " then ") +
                       step.event.pmu);
      previous = &step;
    }
  }
  EXPECT_THAT(reached,
              testing::IsSupersetOf({"@trbe0", "@trbe1", "@tmc_etf0", "@tmc_etr0", "@etb0",
                                     "cpu-wide cs_etm", "cpu-wide arm_spe_0",
                                     "snapshot of a busy actor", "thread of another actor",
                                     "arm_spe_0 leads armv8_pmuv3", "armv8_pmuv3 leads arm_spe_0",
                                     "arm_spe_0 then armv8_pmuv3", "armv8_pmuv3 then arm_spe_0"}));
}

TEST(Generator, ShrinksItsCommandSequence) {
  const Machine machine(recorded("pt-full").machine);
  const auto maps_aux = [](const Program& program) {
    return std::ranges::count(program.steps, Op::kMapAux, &Step::op) != 0;
  };
  size_t before = 0;
  size_t after = 0;
  for (uint64_t index = 0; index < 10; ++index) {
    const Generated generated = generate(machine, {machine.find_pmu("intel_pt")}, kSeed, index);
    const Program shrunk = generated.shrink(maps_aux, 20);
    EXPECT_EQ(maps_aux(shrunk), maps_aux(generated.program));
    before += generated.program.steps.size();
    after += shrunk.steps.size();
  }
  EXPECT_LT(after, before / 2);
}

TEST(Scenarios, HaveUniqueNamesAndCanRunInTheLab) {
  for (const char* name : {"pt-full", "spe", "cs-etr"}) {
    const Machine machine(recorded(name).machine);
    std::set<std::string> names;
    for (const Scenario& scenario : scenarios_for(machine)) {
      EXPECT_TRUE(names.insert(scenario.pmu + scenario.name).second) << scenario.name;
      EXPECT_EQ(obstacle_to(scenario.program, machine), std::nullopt) << scenario.name;
    }
    EXPECT_GT(names.size(), 30U);
  }
}

}  // namespace
}  // namespace pmucheck
