#include "tests/support.h"

namespace pmucheck {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(ProgramText, EveryKindOfOptionSurvivesARoundTrip) {
  const std::string text =
      "pmucheck-program 1\n"
      "spawn t cpu=1 uid=1000\n"
      "open a intel_pt/tsc=1,noretcomp/u disabled sample_type=ip+tid+0x8000000000000000 target=t "
      "flags=cloexec\n"
      "open b task-clock:k sample_period=1000 group=a\n"
      "map-aux a pages=2 offset=17 readonly fail-nth=3\n"
      "ioctl a set-filter filter=\"a \\\"#\\\" \\\\\"\n"
      "ioctl b enable group by=t race\n"
      "work bytes=100 effect=lose+late model on=1\n";
  EXPECT_EQ(to_text(must(parse_program(text, "test"))), text);
}

TEST(ProgramText, MailAndWindowsDamageIsForgiven) {
  const std::string damaged =
      "\xef\xbb\xbf# caf\xc3\xa9\r\n\r\n  pmucheck-program 1 \r\nopen\ta\xc2\xa0task-clock  # "
      "why\r\nread a";
  EXPECT_EQ(must(parse_program(damaged, "test")), program_of("open a task-clock\nread a\n"));
}

TEST(ProgramText, ErrorsNameTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"frobnicate a", "unknown operation 'frobnicate'"},
      {"ioctl a explode", "unknown ioctl 'explode'"},
      {"read b", "defines the event 'b'"},
      {"work by=t", "defines the actor 't'"},
      {"open a dummy", "already in use"},
      {"open b tsk-clock", "unknown event 'tsk-clock'"},
      {"open b intel_pt/tsc", "PMU/terms/"},
      {"open b dummy:z", "modifier"},
      {"open b dummy precise_ip=4", "at most 3"},
      {"open b dummy sample_type=ip+oops", "'oops' is not a value"},
      {"map a", "needs pages="},
      {"map a pages=-1", "'-1' is not a value"},
      {"map a pages=1 pages=2", "given twice"},
      {"map a pages=1 loops=2", "no option 'loops'"},
      {"map a pages=1 readonly=0", "takes no value"},
      {"work loops=0", "at least 1"},
      {"work effect=lose", "add the word 'model'"},
      {"work race", "needs by="},
      {"ioctl a set-filter filter=\"x", "not closed"},
      {"read \x01", "not plain ASCII"},
  };
  for (const auto& [line, cause] : cases) {
    const std::string error =
        error_of(parse_program(std::string("pmucheck-program 1\nopen a dummy\n") + line, "x.pmu"));
    EXPECT_THAT(error, StartsWith("x.pmu:3: ")) << line;
    EXPECT_THAT(error, HasSubstr(cause)) << line;
  }
}

TEST(ProgramText, NeedsItsHeaderAndVersion) {
  EXPECT_THAT(error_of(parse_program("", "x")), HasSubstr("starts with"));
  EXPECT_THAT(error_of(parse_program("work\n", "x")), HasSubstr("starts with"));
  EXPECT_THAT(error_of(parse_program("pmucheck-program 2\n", "x")), HasSubstr("format 1, not 2"));
}

TEST(ProgramText, TooManyStepsAreRefused) {
  std::string text = "pmucheck-program 1\n";
  for (size_t step = 0; step <= kMostSteps; ++step) text += "work\n";
  EXPECT_EQ(error_of(parse_program(text, "x")), "x:1002: a program has at most 1000 steps");
}

}  // namespace
}  // namespace pmucheck
