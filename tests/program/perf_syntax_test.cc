#include "base/text.h"
#include "import/import.h"
#include "program/resolve.h"
#include "tests/support.h"

namespace pmucheck {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::string data_file(const std::string& name) {
  return must(read_file(lab::data_directory() / "tests/data" / name));
}

std::string steps_of(const Program& program) {
  return std::string(cut(to_text(program), '\n').second);
}

// With its type and config as numbers, and the rest by name.
std::vector<std::string> attrs_of(const std::string& report, const Machine& machine) {
  std::vector<std::string> attrs;
  for (const Step& step : must(import_program(report)).program.steps) {
    if (!step.is<op::Open>()) continue;
    const Attr attr = must(resolve_event(step.get<op::Open>(), machine)).attr;
    attrs.push_back(fmt::format("{} {:#x} {:#x} {:#x} {} {}", attr.type, attr.config, attr.config1,
                                attr.config2, attr.bp_type, to_text(Step{op::Open{.attr = attr}})));
  }
  return attrs;
}

TEST(PerfSyntax, GivesTheAttrsThatPerfGives) {
  const Machine machine(recorded("probes").machine);
  const std::string text = data_file("perf-events.txt");
  const std::vector<std::string_view> runs = split(std::string_view(text).substr(1), '$');
  EXPECT_GE(runs.size(), 30U);
  for (const std::string_view run : runs) {
    const auto [command, dump] = cut(run, '\n');
    const std::vector<std::string> ours = attrs_of(std::string(command), machine);
    std::vector<std::string> perfs = attrs_of(std::string(dump), machine);
    // After a refusal it tries again with less.
    perfs.resize(ours.size());
    EXPECT_EQ(ours, perfs) << command;
  }
}

TEST(PerfSyntax, OtherSpellingsMeanTheSame) {
  const std::pair<const char*, const char*> cases[] = {
      {"open a cpu-cycles:D cpu=-1", "open a cycles pinned"},
      {"open a cpu-clock sample_freq=50 sample_type=IP|PERF_SAMPLE_TID",
       "open a cpu-clock sample_period=50 freq sample_type=ip+tid"},
      {"open a dummy read_format=TOTAL_TIME_ENABLED flags=PERF_FLAG_FD_CLOEXEC",
       "open a dummy read_format=time_enabled flags=cloexec"},
      {"open a breakpoint// bp_type=HW_BREAKPOINT_W", "open a breakpoint/bp_type=2/"},
      {"open a intel_pt/aux-action=start-paused,name='a,b'/u",
       "open a intel_pt//u aux_start_paused"},
      {"open a {task-clock,faults}:u disabled",
       "open a task-clock:u disabled\nopen a_2 page-faults:u group=a"},
      {"open a dummy expect=ok\nexpect a count=3..4",
       "open a dummy expect=ok\nexpect a count=3..4"}};
  for (const auto& [written, plain] : cases) {
    const auto program = parse_program(fmt::format("pmucheck-program 1\n{}\n", written), "test");
    EXPECT_EQ(program ? std::string(trim(steps_of(*program))) : "", plain) << written;
  }
}

TEST(PerfSyntax, MistakesAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"open a {cycles,dummy", "not of the form {EVENT"},
      {"open a cycles:pppp", "at most three"},
      {"open a sched:sched_*", "is a pattern"},
      {"open a inst_retired.any:u", "perf list --details"},
      {"open a dummy expect=EWHAT", "such as EINVAL"},
      {"open a dummy\nexpect a", "needs count="},
      {"open a dummy\nexpect a count=5..2", "ends before it starts"}};
  for (const auto& [written, message] : cases)
    EXPECT_THAT(error_of(parse_program(fmt::format("pmucheck-program 1\n{}\n", written), "test")),
                HasSubstr(message));
}

TEST(ProgramText, IsTakenOutOfKtap) {
  EXPECT_EQ(
      must(parse_program(
          "KTAP version 1\n#   seen: once\n#     pmucheck-program 1\n#     work\nnot ok 1 a\n",
          "test")),
      program_of("work\n"));
}

TEST(Import, ReadsEachKindOfReport) {
  const auto imported = [](const char* name) {
    return must(import_program(data_file(fmt::format("reports/{}.txt", name))));
  };
  EXPECT_THAT(steps_of(imported("dump").program),
              HasSubstr("map e1 pages=8\nmap e2 pages=8\nioctl e3 set-output to=e1\n"));
  EXPECT_THAT(steps_of(imported("strace").program),
              HasSubstr("open e2 page-faults:u disabled sample_type=identifier"));
  EXPECT_THAT(imported("command").remarks, Contains("Left out: the option '--switch-output'"));
  const Imported fuzzed = imported("syzkaller");
  EXPECT_THAT(
      steps_of(fuzzed.program),
      testing::AllOf(
          HasSubstr("exclude_kernel precise_ip=2 mmap_data wakeup_events=5 aux_watermark=4096"),
          HasSubstr("map e1 pages=2 fail-nth=2\n"), HasSubstr("filter=\"cpu==0\"")));
  EXPECT_THAT(fuzzed.remarks, Contains("Left out: the call 'socket$inet_udp'"));
}

TEST(Import, NamesAPmuOnlyIfItIsToldWhich) {
  const std::string dump = "perf_event_attr:\n  type   8\n  config   0x3\n";
  EXPECT_THAT(must(import_program(dump)).remarks, Contains(HasSubstr("--type 8=NAME")));
  EXPECT_THAT(steps_of(must(import_program(dump, {{8, "intel_pt"}})).program),
              HasSubstr("open e1 intel_pt/config=3/"));
}

TEST(Import, RefusesWhatItCannotRead) {
  EXPECT_THAT(error_of(import_program("It hangs.\n")), HasSubstr("found no"));
  EXPECT_THAT(error_of(import_program("perf_event_open({type=PERF_TYPE_RAW,\n")),
              HasSubstr("line 1 ends within a call"));
  EXPECT_THAT(error_of(import_program("perf stat -e 'cycles\n")),
              HasSubstr("a quote is not closed"));
}

}  // namespace
}  // namespace pmucheck
