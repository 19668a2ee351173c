// Scenarios for the software, breakpoint and core PMUs.
#include <fmt/core.h>

#include <bit>

#include "properties/scenario.h"

namespace pmucheck {
namespace {

using fmt::format;

// Each spawn returns once its thread exists. Each thread has its own function, event and ring.
std::string attach_to_threads(std::string_view event, std::string_view spawn_options,
                              std::string_view work_options) {
  std::string spawns = "spawn p process\n";
  std::string opens;
  std::string runs;
  for (unsigned thread = 1; thread <= 2; ++thread) {
    const auto with_function = [thread](std::string_view options) {
      return options.empty() ? "" : format("{} function={}", options, thread);
    };
    spawns += format("spawn t{} by=p {}\n", thread, with_function(spawn_options));
    opens += format(
        "open e{0} {1} disabled sample_type=ip+tid+id target=t{0}\nmap e{0} pages=8\nioctl e{0} "
        "enable\n",
        thread, event);
    runs += format("work by=t{0} {1}\nwork by=t{0} {1}\nioctl e{0} disable\nread e{0}\n", thread,
                   with_function(work_options));
  }
  return spawns + opens + runs;
}

std::string count_twice(std::string_view event) {
  return format("open a {} disabled read_format=time_enabled+time_running+id\n", event) +
         "ioctl a enable\nwork\nread a\nwork\nioctl a disable\nread a\nwork\nread a\nioctl a "
         "reset\nread a\n";
}

// What chance reaches too seldom for every run to have it.
void add_lives(const Pmu& software, Scenarios& all) {
  all.add(software, "exec-and-exit",
          "spawn p process\nopen a task-clock:u disabled enable_on_exec comm task target=p "
          "read_format=time_enabled\n"
          "open b dummy:u remove_on_exec target=p\nmap a pages=4\nmap b pages=1\nexec p\npoll "
          "b\nread a\nexit p\npoll a\nread a\n",
          {"exec.enables", "rec.side-band", "poll.hup"});
  all.add(
      software, "leader-closed",
      "open a dummy:u disabled\nopen b page-faults:u read_format=group group=a\nclose a\nread b\n",
      {"group.leader-close"});
  all.add(software, "two-routes",
          "open a page-faults:u\nopen b page-faults:u disabled\nenable-all\ntouch pages=8\nread "
          "b\nread a\n",
          {"relation.routes", "read.count-known"});
  all.add(software, "other-order",
          "open a dummy:u\nopen b page-faults:u\nclose a\nclose b\nopen c page-faults:u\nopen d "
          "dummy:u\nclose d\nopen e dummy:u\n"
          "open f dummy:u aux_output\nopen g unowned//\nopen h dummy:u aux_pause\n",
          {"group.aux-output", "open.unknown-type"});
  all.add(software, "largest-group",
          "open a dummy:u disabled read_format=group+id+lost\ncrowd a group\n",
          {"group.join-rules"});
  const uint64_t pages = std::bit_ceil(all.machine.allowance_pages + 1);
  all.add(software, "memlock-limit",
          format("spawn u uid=54321\nset memlock=0\nopen a dummy:u by=u\nmap a pages={} by=u\nmap "
                 "a pages=1 by=u\n",
                 pages),
          {"priv.memlock"});
  all.add(software, "misused-mapping",
          "open a dummy:u\nmap a pages=2\nreshape a how=move\nreshape a how=unmap-part\npoke "
          "a\nioctl a modify\nioctl a bad-argument command=id\n",
          {"data.no-split", "data.read-only"});
}

void add_breakpoint_uses(const Pmu& breakpoint, Scenarios& all) {
  all.add(breakpoint, "signals-and-losses",
          "open a breakpoint/write-data/u disabled sample_period=1 wakeup_events=1 "
          "read_format=lost sigtrap remove_on_exec sig_data=7\n"
          "map a pages=1\nnotify a\nwatch a\nioctl a enable\nwork loops=2\nwait a\nioctl a "
          "pause-output value=1\nwork loops=3\n"
          "ioctl a pause-output value=0\nread a\nwork loops=1\nioctl a disable\nread a\n",
          {"signal.io", "signal.trap", "poll.wakes", "rec.lost"});
  all.add(breakpoint, "all-slots", "open a breakpoint/write-data/u disabled\ncrowd a\n",
          {"open.breakpoint-slots"});
}

}  // namespace

void add_counter_scenarios(Scenarios& scenarios) {
  if (const Pmu* software = scenarios.machine.find_pmu("software")) {
    scenarios.add(*software, "count", count_twice("task-clock:u"),
                  {"read.count-advances", "ioctl.reset"});
    scenarios.add(*software, "attach-to-threads",
                  attach_to_threads("task-clock:u sample_period=500000", "busy loops=4000000", ""),
                  {"rec.sample-owner"});
    scenarios.add(*software, "unprivileged",
                  "spawn u uid=54321\nopen a task-clock by=u\nopen b task-clock:u by=u\nopen c "
                  "cpu-clock:u target=all cpu=0 by=u\n",
                  {"priv.paranoid"});
    add_lives(*software, scenarios);
  }
  if (const Pmu* breakpoint = scenarios.machine.find_pmu("breakpoint")) {
    scenarios.add(*breakpoint, "attach-to-threads",
                  attach_to_threads("breakpoint/write-data/u sample_period=1", "", "loops=10"),
                  {"rec.sample-count", "rec.sample-owner"});
    add_breakpoint_uses(*breakpoint, scenarios);
  }
  for (const Pmu& pmu : scenarios.machine.pmus) {
    if (!pmu.is_core() || scenarios.machine.cpus_for(pmu).empty()) continue;
    scenarios.add(
        pmu, "count",
        count_twice(format("{}/cycles/u on={}", pmu.name, scenarios.some_cpus(pmu).back())),
        {"read.count-advances"});
  }
}

}  // namespace pmucheck
