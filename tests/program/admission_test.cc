#include "program/admission.h"

#include "tests/support.h"

namespace pmucheck {
namespace {

using testing::HasSubstr;

std::string obstacle(const std::string& steps, Tier tier,
                     const std::string& recording = "pt-full") {
  Machine machine(recorded(recording).machine);
  machine.tier = tier;
  machine.models_take_requests = false;
  return obstacle_to(program_of(steps), machine).value_or("none");
}

TEST(Admission, OrdinaryTracingIsSafe) {
  EXPECT_EQ(obstacle("open a intel_pt//u\nmap a pages=3\nmap a pages=4\nmap-aux a "
                     "pages=8\nwork\nunmap-aux a\nunmap a\nmap a pages=4\nmap-aux a pages=2",
                     Tier::kSafe),
            "none");
}

TEST(Admission, APmuWhoseCpusAreAllOffCannotBeUsed) {
  Snapshot snapshot = recorded("pt-full").machine;
  snapshot.files[kPmuDirectory + "/cpu_atom/type"] = "77";
  snapshot.files[kPmuDirectory + "/cpu_atom/cpus"] = "";
  EXPECT_THAT(obstacle_to(program_of("open a cpu_atom//"), Machine(snapshot)).value_or(""),
              HasSubstr("no CPU of the cpu_atom PMU is online"));
}

TEST(Admission, OtherPeopleNeedSystemWide) {
  for (const char* steps : {"open a dummy target=all cpu=0", "open a dummy flags=cgroup",
                            "spawn t uid=1", "open a msr/event=0/"}) {
    EXPECT_THAT(obstacle(steps, Tier::kSafe), HasSubstr("--system-wide")) << steps;
    EXPECT_EQ(obstacle(steps, Tier::kSystem), "none") << steps;
  }
}

TEST(Admission, HarmNeedsDisposable) {
  for (const char* steps :
       {"open a dummy fail-nth=1", "open a dummy\nmap a pages=1048576",
        "open a dummy\nmap a pages=1\nmap a pages=1",
        "open a dummy\nopen b dummy\nmap a pages=1\nioctl b set-output to=a\nmap b pages=1",
        "spawn t\nwork by=t race\nwork", "work loops=60000000",
        "open a breakpoint/write-data,config1=0x1000/"}) {
    EXPECT_THAT(obstacle(steps, Tier::kSystem), HasSubstr("--disposable")) << steps;
    EXPECT_EQ(obstacle(steps, Tier::kDisruptive), "none") << steps;
  }
  EXPECT_THAT(obstacle("open a cycles sample_period=1", Tier::kSafe, "spe"),
              HasSubstr("sample rate"));
  EXPECT_THAT(
      obstacle("open a cycles sample_period=100000\nioctl a period value=1", Tier::kSafe, "spe"),
      HasSubstr("sample rate"));
}

TEST(Admission, SaysWhatTheMachineLacks) {
  EXPECT_EQ(obstacle("open a arm_spe//", Tier::kSafe), "there is no arm_spe PMU");
  EXPECT_EQ(obstacle("open a intel_pt/nope/", Tier::kSafe),
            "intel_pt has no field or event 'nope'");
  EXPECT_EQ(obstacle("work on=7", Tier::kSafe), "CPU 7 is not available");
  EXPECT_THAT(obstacle("work effect=lose model", Tier::kDisruptive), HasSubstr("needs a model"));
}

}  // namespace
}  // namespace pmucheck
