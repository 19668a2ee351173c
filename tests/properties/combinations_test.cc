#include "properties/combinations.h"

#include "tests/support.h"
#include "transcript/wire.h"

namespace pmucheck {
namespace {

TEST(Combinations, AreNewOnlyOnceAndWithEachFurtherFact) {
  const Machine machine(recorded("counters").machine);
  Combinations met;
  const auto fresh_in = [&](const std::string& steps) {
    const Program program = program_of(steps);
    return met.note(machine, program,
                    {.steps = std::vector<StepResult>(program.steps.size(), {.ran = true})});
  };
  const std::string group = "open a dummy\nopen b dummy group=a";
  EXPECT_GT(fresh_in(group + "\nread b\n"), 0U);
  EXPECT_EQ(fresh_in(group + "\nread b\n"), 0U);
  EXPECT_GT(fresh_in(group + " remove_on_exec\nread b\n"), 0U);
  EXPECT_GT(fresh_in(group + "\nclose a\nread b\n"), 0U);
  EXPECT_GT(met.shares().pairs, 0);
  EXPECT_LT(met.shares().pairs, 100);

  Bytes sent;
  wire::put(sent, met);
  Combinations received;
  received.add(wire::decode<Combinations>(sent).value());
  EXPECT_EQ(received.shares().pairs, met.shares().pairs);
}

}  // namespace
}  // namespace pmucheck
