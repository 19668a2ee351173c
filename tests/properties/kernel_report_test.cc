#include "properties/kernel_report.h"

#include "tests/support.h"

namespace pmucheck {
namespace {

std::string title_of(const std::vector<std::string>& log) {
  const auto report = KernelReport::find(log);
  return report ? report->title : "none";
}

TEST(KernelReport, TitlesAreFreeOfAddressesAndCounts) {
  EXPECT_EQ(title_of({"<6>hello",
                      "<4>WARNING: CPU: 1 PID: 43 at kernel/x.c:12 some_call.isra.0+0x16/0x1d0"}),
            "warning-in-some_call");
  EXPECT_EQ(title_of({"[ 1.5] WARNING: kernel/x.c:12 at some_call+0x16/0x1d0, CPU#0: a/43"}),
            "warning-in-some_call");
  EXPECT_EQ(title_of({"<4>WARNING: possible circular locking dependency detected"}),
            "warning-possible-circular-locking-dependency-detected");
  EXPECT_EQ(title_of({"<4>WARNING: possible recursive locking detected",
                      "<4>ffff0001 (&thing->some_lock#2){+.+.}-{3:3}, at: some_call+0x1/0x2"}),
            "warning-possible-recursive-locking-detected-at-thing-some_lock");
  EXPECT_EQ(title_of({"BUG: KASAN: slab-use-after-free in some_call+0x1/0x2"}),
            "bug-kasan-slab-use-after-free-in-some_call");
  EXPECT_EQ(title_of({"BUG: kernel NULL pointer dereference, address: 0000000000000028",
                      "RIP: 0010:some_call+0x4/0x9"}),
            "oops-in-some_call");
  EXPECT_EQ(title_of({"Unable to handle kernel paging request at virtual address ffff0001",
                      "pc : some_call+0x4/0x9 [mod]"}),
            "oops-in-some_call");
  EXPECT_EQ(title_of({"Oops: 0002", "RIP: 0010:memset_orig+0x4/0x9", " ? stale+0x1/0x2",
                      " caller+0x1/0x2"}),
            "oops-in-caller");
  EXPECT_EQ(title_of({"Kernel panic - not syncing: gave up after 17 tries at 0xffff"}),
            "panic-gave-up-after-tries-at");
}

TEST(KernelReport, OrdinaryLinesAreNone) {
  EXPECT_EQ(title_of({"<6>perf: interrupt took too long (2501 > 2500)",
                      "<6>usb: a WARNING: in the middle", "", "[", "<"}),
            "none");
}

TEST(KernelReport, ImplicatesTheAgentOnlyWithPerfOnTheStack) {
  const std::string warning = "WARNING: CPU: 0 PID: 9 at net/x.c:1 poll_queue+0x1/0x2";
  EXPECT_FALSE(
      KernelReport::find({warning, "Comm: pmucheck-agent", " asm_common_interrupt_entry+0x1/0x2"})
          ->implicates_agent());
  EXPECT_FALSE(
      KernelReport::find({warning, "Comm: perf", " perf_ioctl+0x1/0x2"})->implicates_agent());
  EXPECT_TRUE(KernelReport::find({warning, "Comm: pmucheck-agent", " _perf_ioctl+0x1/0x2"})
                  ->implicates_agent());
}

}  // namespace
}  // namespace pmucheck
