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

TEST(ProgramText, LetterCaseAndSizesAreForgiven) {
  EXPECT_EQ(
      must(parse_program("PMUCHECK-PROGRAM 1\nSpawn t\n"
                         "OPEN a Intel_PT/TSC=0X1/U Disabled AUX_WATERMARK=64K Sample_Type=IP+Tid "
                         "TARGET=T\nOpen b Task-Clock:U target=ALL Group=A\n"
                         "IOCTL A Set-Filter FILTER=\"Kept\"\nwork bytes=1MiB\ndrain a bytes=2kB\n",
                         "test")),
      program_of("spawn t\nopen a intel_pt/tsc=1/u disabled aux_watermark=65536 "
                 "sample_type=ip+tid target=t\nopen b task-clock:u target=all group=a\n"
                 "ioctl a set-filter filter=Kept\nwork bytes=1048576\ndrain a bytes=2048\n"));
  EXPECT_EQ(program_of("open a dummy\nopen A dummy\nread a\n").steps[2].subject(), "a");
}

TEST(ProgramText, IsTakenOutOfTheMailAroundIt) {
  const Program clean = program_of("open a dummy\nread a\n");
  for (const char* mail :
       {"> pmucheck-program 1\n> open a dummy\n>\n> read a\n",
        "On Monday, A wrote:\n> > Try this:\n> >\n> >   pmucheck-program 1\n> >   open a dummy\n"
        "> >   read a\n>\n> It fails here.\n\nHere too, \xc3\xa9 \"\n",
        "Subject: a bug\n\n    pmucheck-program 1\n    open a dummy\n    read a\n\nThanks\n\tA\n",
        "pmucheck-program 1\nopen a dummy\nread a\n-- \nA. Writer\n"}) {
    EXPECT_EQ(must(parse_program(mail, "test")), clean) << mail;
  }
}

TEST(ProgramText, NoStepIsPassedOverAsProse) {
  const std::pair<const char*, const char*> cases[] = {
      {"work\npmucheck-program 1\n", "x:1: a program starts with"},
      {"> pmucheck-program 1\n> open a dummy\ndisabled\n", "x:3: unknown operation 'disabled'"},
      {"> pmucheck-program 1\n> open a dummy\n> disabled\n", "join the two"},
      {"> pmucheck-program 1\n> work\n\nWhy?\n\n> sleep\n", "x:6: this step is cut off"},
      {"pmucheck-program 1\nwork\n\nwrok\n", "x:4: unknown operation"},
      {"pmucheck-program 1\nwork\npmucheck-program 1\n", "x:3: a second program"}};
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(error_of(parse_program(text, "x")), HasSubstr(cause)) << text;
}

TEST(ProgramText, KeepsTheSignatureThatItIsThereToShow) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  put_file(scratch.path() / "p", to_text(ProgramFile{program_of("work"), "a:b:c"}));
  EXPECT_EQ(must(load_program_file(scratch.path() / "p")).signature, "a:b:c");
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
      {"map a pages=64K", "plain number of pages"},
      {"work loops=1M", "ambiguous"},
      {"drain a bytes=99999999999G", "too large"},
      {"work loops=0", "at least 1"},
      {"work effect=lose", "add the word 'model'"},
      {"work race inject=timer", "not both"},
      {"work at=perf_read", "add one of those"},
      {"work race at=perf_read+0x10", "name of a kernel function"},
      {"work race nth=0", "at least 1"},
      {"work inject=timer+signal", "exactly one"},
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

TEST(ProgramFile, NamesTheCommitThatFixedIt) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  put_file(scratch.path() / "p", "pmucheck-program 1\r\n# Fixed-by: 961c39121759\r\nwork\r\n");
  EXPECT_EQ(must(load_program_file(scratch.path() / "p")).fixed_by, "961c39121759");
}

}  // namespace
}  // namespace pmucheck
