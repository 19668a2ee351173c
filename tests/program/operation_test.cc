#include "base/text.h"
#include "program/validate.h"
#include "tests/support.h"
#include "transcript/wire.h"

namespace pmucheck {
namespace {

struct WithoutTier {
  static constexpr Syntax kSyntax{.name = "without-tier"};
};

static_assert(Described<WithoutTier> && !HasTier<WithoutTier> && HasTier<op::Poke>);
static_assert(!std::is_constructible_v<EventRef, ActorRef> &&
              !std::is_assignable_v<ActorRef&, EventRef>);

// With its subject and required options, and no more.
Step plainest(const Syntax& syntax) {
  Step step{Operation(syntax)};
  if (auto* open = step.as<op::Open>()) open->event.terms = {{"dummy"}};
  if (step.is<op::Offload>()) step.by = "worker";
  for (const StepField& field : step.fields()) {
    if (field.type == StepField::Type::kText && field.is_required())
      field.text(step) = "some \"text\"";
    if (field.is_reference() && !field.is_option())
      field.text(step) = syntax.defines() ? "new" : traits_of(field.resource).noun;
    if (field.name == "file") field.text(step) = "pmu/some/file";
    if (field.name == "sink" || field.name == "source")
      field.text(step) = field.name == "sink" ? "etb0" : "stm0";
  }
  return step;
}

Program after_its_resources(const Step& step) {
  Program program = program_of("open event dummy\nspawn actor process\nspawn worker process\n");
  program.steps.push_back(step);
  return program;
}

TEST(Operations, SurviveTheTextAndWireFormsWithEachOfTheirOptions) {
  for (const Syntax* syntax : Operation::all_operations()) {
    const Step plain = plainest(*syntax);
    ASSERT_TRUE(validate(after_its_resources(plain))) << to_text(plain);
    for (const StepField& field : plain.fields()) {
      Step step = plain;
      if (field.is_option()) {
        if (field.is_reference()) field.text(step) = traits_of(field.resource).noun;
        if (field.type == StepField::Type::kText) field.text(step) = "other text";
        field.set_number(
            step, field.number(plain) == 2U ? 1 : std::min<uint64_t>(2, field.values.largest));
        EXPECT_NE(step, plain) << field.name;
        EXPECT_NE(to_text(step), to_text(plain)) << field.name;
      }
      const Program program = after_its_resources(step);
      Bytes bytes;
      wire::put(bytes, program);
      EXPECT_EQ(wire::decode<Program>(bytes), program) << to_text(step);
      if (!validate(program)) continue;
      EXPECT_EQ(must(parse_program(to_text(program), "test")), program) << to_text(step);
    }
  }
}

TEST(Operations, RefuseAResourceOfAnotherKind) {
  const auto error_after = [](const Step& step) {
    return error_of(validate(after_its_resources(step)));
  };
  EXPECT_EQ(error_after({op::Read{"actor"}}), "no earlier 'open' defines the event 'actor'");
  EXPECT_EQ(error_after({op::Exit{"event"}}), "no earlier 'spawn' defines the actor 'event'");
  EXPECT_EQ(error_after({op::Work{}, kEveryTask}), "no earlier 'spawn' defines the actor 'all'");
}

TEST(Operations, WithAnUnknownNumberDoNotComeOffTheWire) {
  Bytes bytes;
  wire::put(bytes, Step{op::Sleep{}});
  ASSERT_TRUE(wire::decode<Step>(bytes));
  bytes[0] = bytes[1] = 0xff;
  EXPECT_FALSE(wire::decode<Step>(bytes));
}

TEST(Operations, AreAllInTheManualWithTheirOptions) {
  const std::string manual = must(read_file(lab::data_directory() / "docs/programs.md"));
  for (const Syntax* syntax : Operation::all_operations()) {
    EXPECT_TRUE(contains(manual, syntax->name)) << syntax->name;
    for (const StepField& field : syntax->own_fields())
      EXPECT_TRUE(contains(manual, field.name)) << syntax->name << " " << field.name;
  }
}

}  // namespace
}  // namespace pmucheck
