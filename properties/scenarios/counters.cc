// Scenarios for the software, breakpoint and core PMUs.
#include <fmt/core.h>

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
  }
  if (const Pmu* breakpoint = scenarios.machine.find_pmu("breakpoint")) {
    scenarios.add(*breakpoint, "attach-to-threads",
                  attach_to_threads("breakpoint/write-data/u sample_period=1", "", "loops=10"),
                  {"rec.sample-count", "rec.sample-owner"});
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
