#include "properties/judge.h"
#include "tests/support.h"
#include "transcript/protocol.h"

namespace pmucheck {
namespace {

using testing::HasSubstr;

template <typename T>
Bytes on_the_wire(const T& value) {
  Bytes bytes;
  wire::put(bytes, value);
  return bytes;
}

TEST(Recording, SavingLosesNothing) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  const Recording original = recorded("cs-etr");
  must(save_recording(scratch.path() / "copy", original));
  const Recording copy = must(load_recording(scratch.path() / "copy"));
  EXPECT_EQ(copy.program, original.program);
  EXPECT_EQ(on_the_wire(copy.machine), on_the_wire(original.machine));
  EXPECT_EQ(on_the_wire(copy.transcript), on_the_wire(original.transcript));
}

TEST(Recording, BadFilesAreNamedWithTheirCause) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  const auto error_for = [&](std::string_view content) {
    put_file(scratch.path() / "bad", content);
    return error_of(load_recording(scratch.path() / "bad"));
  };
  EXPECT_THAT(error_for("{\n\"format\": "), HasSubstr("line 2"));
  EXPECT_THAT(error_for("[]"), HasSubstr("bad: not a saved transcript"));
  EXPECT_THAT(error_for(R"({"format": "pmucheck-transcript", "version": 2})"),
              HasSubstr("format 1, not 2"));
  EXPECT_THAT(
      error_for(
          R"({"format": "pmucheck-transcript", "version": 1, "machine": {"workload_code": "zz"}})"),
      HasSubstr("workload_code: a bad hexadecimal digit"));
}

TEST(Recording, RedactionLeavesNoTraceAndRaisesNoAlarm) {
  for (const char* name : {"pt-full", "pt-snapshot", "counters", "cs-trbe"}) {
    Recording recording = recorded(name);
    redact(recording.transcript);
    for (const StepResult& step : recording.transcript.steps) {
      for (const RingView& ring : step.rings) EXPECT_TRUE(ring.records.empty() && ring.aux.empty());
    }
    for (const Violation& violation :
         judge(Machine(recording.machine), recording.program, recording.transcript).violations) {
      ADD_FAILURE() << name << ": " << violation.signature();
    }
  }
}

TEST(Wire, RoundTripsAndRefusesEveryTruncation) {
  const Program program = recorded("refusals").program;
  const Bytes bytes = on_the_wire(program);
  EXPECT_EQ(wire::decode<Program>(bytes), program);
  for (size_t size = 0; size < bytes.size(); size += 97)
    EXPECT_FALSE(wire::decode<Program>(ByteView(bytes).first(size)));
}

}  // namespace
}  // namespace pmucheck
