#include "properties/generators/generator.h"

#include <algorithm>
#include <set>

#include "program/admission.h"
#include "properties/operations/swarm.h"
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

// Its rolls are 0, 1, 2 and so on.
class CountingDice : public Dice {
 public:
  uint64_t below(uint64_t bound) override { return rolls_++ % bound; }

 private:
  uint64_t rolls_ = 0;
};

// Of a hundred rolls, in each of many moods.
std::vector<int> successes_of(bool (*roll)(Dice&)) {
  std::vector<int> successes;
  for (uint64_t mood = 1; mood < 100; ++mood) {
    CountingDice source;
    SwarmDice dice(source, mood);
    successes.push_back(0);
    for (int time = 0; time < 100; ++time) successes.back() += roll(dice) ? 1 : 0;
  }
  return successes;
}

TEST(Dice, FavourAChoiceByItsNameWhereverItStands) {
  const auto here = successes_of([](Dice& dice) { return dice.chance(2, "one"); });
  const auto moved = successes_of([](Dice& dice) { return dice.chance(2, "one"); });
  const auto other = successes_of([](Dice& dice) { return dice.chance(2, "another"); });
  EXPECT_THAT(here, testing::AllOf(testing::Contains(2), testing::Contains(30)));
  EXPECT_EQ(here, moved);
  EXPECT_NE(here, other);
}

TEST(Generator, ProgramsFitTheTierAndSurviveTheTextForm) {
  for (const char* name : {"pt-full", "spe", "pebs", "pmuv3", "system"}) {
    for (const Tier tier : {Tier::kSafe, Tier::kSystem, Tier::kDisruptive}) {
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
    const op::Open* previous = nullptr;
    for (const Step& step : program.steps) {
      const auto* open = program.find<op::Open>(step.subject());
      const Step* actor = open != nullptr ? program.definition_of(open->target) : nullptr;
      const auto* area = step.as<op::MapAux>();
      if (area != nullptr && area->readonly && actor != nullptr && actor->get<op::Spawn>().busy)
        reached.insert("snapshot of a busy actor");
      if (!step.is<op::Open>()) continue;
      for (const Term& term : open->event.terms) reached.insert(term.name);
      if (open->target == kEveryTask) reached.insert("cpu-wide " + open->event.pmu);
      if (actor != nullptr && !actor->by.empty()) reached.insert("thread of another actor");
      if (previous != nullptr)
        reached.insert(previous->event.pmu +
                       (open->group == previous->name ? " leads " : " then ") + open->event.pmu);
      previous = open;
    }
  }
  EXPECT_THAT(reached,
              testing::IsSupersetOf({"@trbe0", "@trbe1", "@tmc_etf0", "@tmc_etr0", "@etb0",
                                     "cpu-wide cs_etm", "cpu-wide arm_spe_0",
                                     "snapshot of a busy actor", "thread of another actor",
                                     "arm_spe_0 leads armv8_pmuv3", "armv8_pmuv3 leads arm_spe_0",
                                     "arm_spe_0 then armv8_pmuv3", "armv8_pmuv3 then arm_spe_0"}));
}

Machine with_a_pci_device(Snapshot snapshot) {
  snapshot.files[kPmuDirectory + "/other/type"] = "99";
  snapshot.files[kPmuDirectory + "/other/device"] = "/sys/devices/pci0000:00/0000:00:01.0";
  return Machine(snapshot);
}

TEST(Generator, UsesEveryOperation) {
  const Machine machines[] = {
      Machine(recorded("pebs").machine), Machine(recorded("probes").machine),
      Machine(recorded("cs-session").machine), with_a_pci_device(recorded("system").machine)};
  std::set<std::string_view> unused;
  for (const Syntax* syntax : Operation::all_operations()) unused.insert(syntax->name);
  for (uint64_t index = 0; index < 20'000 && !unused.empty(); ++index) {
    const Machine& machine = machines[index % std::size(machines)];
    const Program program = generate(machine, covered_pmus(machine), kSeed, index).program;
    for (const Step& step : program.steps) unused.erase(step.operation_name());
  }
  EXPECT_THAT(unused, testing::IsEmpty());
}

TEST(Generator, OpensAnEventWhereItsSinkIs) {
  const Machine machine(recorded("cs-trbe").machine);
  size_t near = 0;
  size_t far = 0;
  for (uint64_t index = 0; index < 400; ++index) {
    for (const Step& step :
         generate(machine, {machine.find_pmu("cs_etm")}, kSeed, index).program.steps) {
      const auto* open = step.as<op::Open>();
      if (open != nullptr && step.on &&
          std::ranges::count(open->event.terms, "@trbe1", &Term::name) != 0)
        ++(step.on == 1U ? near : far);
    }
  }
  EXPECT_GT(near, 4 * far);
}

TEST(Generator, ShrinksItsCommandSequence) {
  const Machine machine(recorded("pt-full").machine);
  const auto maps_aux = [](const Program& program) { return program.has<op::MapAux>(); };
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
