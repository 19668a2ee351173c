#include <algorithm>

#include "fuzzers/assembly.h"
#include "fuzzers/engine.h"
#include "fuzzers/hints.h"
#include "fuzzers/mutator.h"
#include "fuzzers/pacer.h"
#include "program/admission.h"
#include "properties/generators/generator.h"
#include "tests/support.h"

namespace pmucheck::fuzz {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;

constexpr uint64_t kSearchSeed = 20261225;

TEST(Mutator, KeepsProgramsValidAndPrintableAndReachesMostOperations) {
  for (const char* name : {"pt-full", "cs-etr"}) {
    const Machine machine(recorded(name).machine);
    Mutator mutator(machine, covered_pmus(machine), kSearchSeed);
    SeededDice dice(kSearchSeed);
    std::vector<Program> pool = {mutator.invent()};
    std::set<std::string_view> used;
    size_t steps = 0;
    for (int round = 0; round < 1500; ++round) {
      const Program parent = dice.pick(pool);
      const Program child =
          round % 4 == 0 ? mutator.cross(parent, mutator.invent()) : mutator.mutate(parent);
      ASSERT_NE(child, parent);
      ASSERT_LE(child.steps.size(), kMostFuzzedSteps);
      ASSERT_EQ(obstacle_to(child, machine), std::nullopt) << to_text(child);
      ASSERT_EQ(must(parse_program(to_text(child), "mutant")), child) << to_text(child);
      for (const Step& step : child.steps) used.insert(step.operation_name());
      steps += child.steps.size();
      pool.push_back(child);
    }
    EXPECT_GE(steps / pool.size(), 10U);
    // These machines have no devices to act on, nor their files, nor BPF.
    EXPECT_GT(used.size(), Operation::all_operations().size() * 3 / 5);
  }
}

TEST(Mutator, TakesAProgramForAPmuThatServesNoCpuHere) {
  Snapshot snapshot = recorded("cs-etr").machine;
  std::erase_if(snapshot.files,
                [](const auto& file) { return file.first.starts_with(kCoreSightDirectory); });
  const Machine machine(snapshot);
  Mutator mutator(machine, covered_pmus(machine), kSearchSeed);
  const Program parent =
      program_of("open a cs_etm//u\nread a\nwork\nread a\nsleep\nwork\nread a\nwork\nclose a\n");
  for (int round = 0; round < 500; ++round) ASSERT_NE(mutator.mutate(parent), parent);
}

TEST(Graft, RenamesWhatItKeepsAndDropsWhatWouldFloodOrDangle) {
  const Machine machine(recorded("pt-full").machine);
  const Program program = program_of(
      "open fast task-clock sample_period=1000\nread fast\nopen absent arm_spe//\n"
      "open a cpu-clock sample_period=1000000\nopen z dummy group=a\n"
      "ioctl a period value=5\nioctl a period value=0\nread z\n");
  EXPECT_EQ(fit(program, machine),
            program_of("open a cpu-clock sample_period=1000000\nopen b dummy group=a\n"
                       "ioctl a period value=0\nread b\n"));
}

TEST(Hints, PutTheKernelsConstantInPlaceOfTheProgramsNumberOnce) {
  const Machine machine(recorded("pt-full").machine);
  const Program program = program_of("open a dummy use_clockid clockid=9\nmap a pages=2\n");
  const std::vector<Comparison> comparisons = {
      {.constant = 11, .value = 9}, {.constant = 7, .value = 3}, {.constant = 1 << 30, .value = 2}};
  Hints hints;
  EXPECT_THAT(hints.follow(program, comparisons, machine),
              ElementsAre(program_of("open a dummy use_clockid clockid=11\nmap a pages=2\n")));
  EXPECT_TRUE(hints.follow(program, comparisons, machine).empty());
}

TEST(Mutator, HandsWorkToOtherTasksAndSetsManyFlagsAtOnce) {
  const Machine machine(recorded("pt-full").machine);
  Mutator mutator(machine, covered_pmus(machine), kSearchSeed);
  const Program parent = program_of(
      "open a page-faults:u disabled\nmap a pages=1\nioctl a enable\ntouch\nwork\nrename\n"
      "ioctl a disable\nread a\nclose a\n");
  int inherited = 0;
  int targeted = 0;
  int crowded = 0;
  for (int round = 0; round < 1000; ++round) {
    const Program child = mutator.mutate(parent);
    const auto& open = child.steps[places_of<op::Open>(child).front()].get<op::Open>();
    const bool is_handed_over = std::ranges::any_of(
        child.steps, [](const Step& step) { return step.is<op::Rename>() && !step.by.empty(); });
    inherited += is_handed_over && open.attr.inherit ? 1 : 0;
    targeted += is_handed_over && !open.target.empty() ? 1 : 0;
    const auto is_raised = [&](const AttrField& field) {
      return field.largest() == 1 && field.get(open.attr) != 0;
    };
    const bool is_only_change =
        std::ranges::equal(std::span(child.steps).subspan(1), std::span(parent.steps).subspan(1));
    if (!is_only_change || std::ranges::count_if(attr_fields(), is_raised) < 12) continue;
    ++crowded;
    EXPECT_TRUE(Draft(machine).add(open)) << to_text(child);
  }
  EXPECT_GT(inherited, 5);
  EXPECT_GT(targeted, 5);
  EXPECT_GT(crowded, 20);
}

TEST(Pacer, BlamesOneVerySlowRunOnWhatWasNewInIt) {
  const Program common = program_of("open a dummy\nread a\n");
  const Program freak = program_of("open a dummy\nread a\nwork\n");
  Pacer pacer(kSearchSeed);
  for (int run = 0; run < 20; ++run) pacer.learn(common, 0.001);
  pacer.learn(freak, 2);
  EXPECT_TRUE(pacer.finds_quick(common));
  EXPECT_FALSE(pacer.finds_quick(freak));
  for (int offer = 0; offer < 100; ++offer) ASSERT_EQ(pacer.choose({{freak, common, freak}}), 1U);
}

// The share of the time that each of `operations` gets, if each takes 100 times as long as the rest
// of a program. The first `fruitful` of them always reach something new.
std::vector<double> shares_of(const std::vector<std::string>& operations, size_t fruitful = 0) {
  std::vector<Program> programs;
  programs.reserve(operations.size() + 1);
  for (const std::string& operation : operations)
    programs.push_back(program_of("open a dummy\n" + operation + "\n"));
  programs.push_back(program_of("open a dummy\n"));
  Pacer pacer(kSearchSeed);
  for (int run = 0; run < 20; ++run) pacer.learn(programs.back(), 0.001);
  for (const Program& slow : std::span(programs).first(operations.size())) pacer.learn(slow, 0.1);
  std::vector<double> shares(programs.size());
  double total = 0;
  for (int turn = 0; turn < 20'000; ++turn) {
    const size_t chosen = pacer.choose(programs);
    const double seconds = chosen == operations.size() ? 0.001 : 0.1;
    pacer.learn(programs[chosen], seconds);
    if (chosen < fruitful) pacer.encourage(programs[chosen]);
    shares[chosen] += seconds;
    total += seconds;
  }
  shares.pop_back();
  for (double& share : shares) share /= total;
  return shares;
}

TEST(Pacer, GivesOneSlowOperationASmallShareOfTheTime) {
  EXPECT_THAT(shares_of({"work"}), ElementsAre(DoubleNear(0.04, 0.01)));
}

TEST(Pacer, SharesAThirdOfTheTimeAmongManySlowOperations) {
  EXPECT_THAT(shares_of({"work", "sleep", "touch", "rename", "read a", "poll a", "close a",
                         "ioctl a reset", "ioctl a enable", "ioctl a disable", "enable-all",
                         "disable-all", "notify a", "watch a"}),
              Each(DoubleNear(1.0 / 3 / 14, 0.007)));
}

TEST(Pacer, GivesMoreToWhatKeepsReachingSomethingNew) {
  const std::vector<double> shares = shares_of({"work", "sleep"}, 1);
  EXPECT_GT(shares[0], 4 * shares[1]);
}

TEST(Features, KeepAnArcApartFromAnEdgeOfTheSameNumber) {
  const Machine machine(recorded("counters").machine);
  FeatureSet reached;
  reached.add(features_of(machine, {}, {.extras = {.edges = {7}}}, {}));
  EXPECT_TRUE(reached.add(features_of(machine, {}, {.extras = {.arcs = {{7}}}}, {})));
  EXPECT_EQ(reached.edges(), 2U);
}

TEST(Features, AreNewOnlyOnce) {
  FeatureSet reached;
  EXPECT_THAT(reached.take_in({1, 2}), ElementsAre(1, 2));
  EXPECT_THAT(reached.take_in({2, 3, kStateBit}), ElementsAre(3, kStateBit));
  EXPECT_EQ(reached.edges(), 3U);
  EXPECT_EQ(reached.states(), 1U);
}

TEST(Features, TellATruncatedBufferFromAHealthyOneWithoutKcov) {
  const auto features = [](const std::string& name) {
    const Recording recording = recorded(name);
    const Machine machine(recording.machine);
    return features_of(machine, recording.program, recording.transcript, {});
  };
  FeatureSet reached;
  EXPECT_TRUE(reached.add(features("pt-full")));
  EXPECT_FALSE(reached.add(features("pt-full")));
  EXPECT_TRUE(reached.add(features("pt-stall")));
  EXPECT_EQ(reached.edges(), 0U);
  EXPECT_GT(reached.states(), 10U);
}

// A pretend kernel, with one edge for each `rename` in a row.
size_t longest_run_found(bool is_guided, uint64_t seed) {
  const Machine machine(recorded("counters").machine);
  Engine engine = must(Engine::start(machine, {machine.find_pmu("software")}, seed));
  size_t longest = 0;
  for (int round = 0; round < 5000; ++round) {
    Features features;
    Feature run = 0;
    const Program program = must(engine.propose());
    for (const Step& step : program.steps) {
      run = step.is<op::Rename>() ? run + 1 : 0;
      if (run > features.size()) features.push_back(run);
    }
    if (is_guided && features.size() > longest) engine.adopt({to_text(program), features});
    longest = std::max(longest, features.size());
  }
  return longest;
}

TEST(Engine, ClimbsWhereFeedbackLeads) {
  // Several seeds, since any change to the generators gives each another course.
  constexpr size_t kSeeds = 5;
  size_t guided = 0;
  size_t blind = 0;
  for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
    guided += longest_run_found(true, seed);
    blind += longest_run_found(false, seed);
  }
  EXPECT_GE(guided, 2 * blind + 2 * kSeeds);
}

TEST(Engine, BuildsOnWhatItAdoptsWithoutProposingItAgain) {
  const Machine machine(recorded("counters").machine);
  const Program adopted = program_of("open a dummy sig_data=12345\nread a\n");
  Engine engine = must(Engine::start(machine, covered_pmus(machine), kSearchSeed));
  engine.adopt({to_text(adopted), {1, 2, 3}});
  std::set<uint64_t> marks;
  for (int round = 0; round < 1000; ++round) {
    const Program program = must(engine.propose());
    ASSERT_NE(program, adopted);
    for (const Step& step : program.steps)
      marks.insert(step.is<op::Open>() ? step.get<op::Open>().attr.sig_data : 0);
  }
  EXPECT_THAT(marks, Contains(12345));
}

}  // namespace
}  // namespace pmucheck::fuzz
