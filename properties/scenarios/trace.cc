// The scenarios that every trace PMU gets.
#include <fmt/core.h>

#include <bit>

#include "properties/driver.h"

namespace pmucheck {
namespace {

void add_modes(const Pmu& pmu, Scenarios& all) {
  const unsigned cpu = all.some_cpus(pmu).back();
  all.add_simple(pmu, "full-trace", Scenarios::event(pmu, "", ""), kWorkIsTraced);
  all.add_simple(pmu, "without-kernel", Scenarios::event(pmu),
                 {"trace.workload-present", "trace.switched-off"});
  all.add_simple(pmu, "without-user", Scenarios::event(pmu, "", "k"), {"trace.switched-off"});
  all.add(pmu, "snapshot",
          all.set_up("a", Scenarios::event(pmu), true) +
              fmt::format("ioctl a enable on={}\n", cpu) + Scenarios::work(pmu) +
              "ioctl a disable\ndrain a\n",
          {"trace.workload-present", "aux.snapshot-head"});

  std::string snapshots =
      fmt::format("spawn t process busy function=3 loops={} cpu={}\n", Scenarios::loops(pmu), cpu) +
      all.set_up("a", Scenarios::event(pmu) + " target=t", true);
  for (int round = 0; round < 3; ++round)
    snapshots += "ioctl a enable\nwork by=t\nioctl a disable\ndrain a\n";
  all.add(pmu, "snapshots-of-long-workload", snapshots, kWorkIsTraced);
}

void add_cpu_wide(const Pmu& pmu, Scenarios& all) {
  std::string setup;
  std::string enable;
  std::string work;
  std::string disable;
  for (const unsigned cpu : all.some_cpus(pmu)) {
    setup += all.set_up(fmt::format("c{}", cpu),
                        fmt::format("{} target=all cpu={}", Scenarios::event(pmu), cpu));
    enable += fmt::format("ioctl c{} enable\n", cpu);
    work += Scenarios::work(pmu, fmt::format("function={} on={}", cpu % 2 + 1, cpu));
    disable += fmt::format("ioctl c{} disable\n", cpu);
  }
  all.add(pmu, "cpu-wide", setup + enable + work + disable, kWorkIsTraced);
}

// Each spawn returns once its thread exists. Each thread has its own function, event and buffer.
void add_attach(const Pmu& pmu, Scenarios& all, const std::string& name,
                std::string_view modifier) {
  const std::vector<unsigned> cpus = all.some_cpus(pmu);
  std::string steps = "spawn p process\nspawn q process\n";
  std::string trace;
  for (unsigned thread = 0; thread < 4; ++thread) {
    steps += fmt::format("spawn t{} busy function={} loops={} cpu={} by={}\n", thread, thread + 1,
                         Scenarios::loops(pmu), cpus[thread % cpus.size()], thread < 2 ? "p" : "q");
  }
  for (unsigned thread = 0; thread < 4; ++thread) {
    steps += all.set_up(fmt::format("e{}", thread),
                        fmt::format("{} target=t{}", Scenarios::event(pmu, "", modifier), thread));
    steps +=
        fmt::format("open d{0} dummy:u target=t{0} task\nioctl d{0} set-output to=e{0}\n", thread);
    trace += fmt::format("ioctl e{0} enable\nwork by=t{0}\nioctl e{0} disable\n", thread);
  }
  all.add(pmu, name, steps + trace, {"trace.workload-present", "trace.right-thread"});
}

void add_recovery(const Pmu& pmu, Scenarios& all) {
  const std::string open = fmt::format("open a {} read_format=time_enabled on={}",
                                       Scenarios::event(pmu), all.some_cpus(pmu).back());
  const std::string round =
      "drain a\nioctl a enable\n" + Scenarios::work(pmu) + "ioctl a disable\n";
  const std::string buffers =
      fmt::format("map a pages=4\nmap-aux a pages={}\n",
                  std::max<uint64_t>((64 << 10) / all.machine.page_size, 2));
  all.add(pmu, "enabled-before-buffer", open + "\n" + buffers + "ioctl a disable\n" + round,
          {"partial.aux-before-buffer"});
  all.add(pmu, "resume-after-full-buffer",
          fmt::format("{} disabled\nmap a pages=4\nmap-aux a pages=2\nioctl a enable\nwork "
                      "bytes={}\nioctl a disable\npoll a\n",
                      open, 6 * all.machine.page_size) +
              round + round,
          {"aux.resume"});
  all.add(pmu, "corrected-calls",
          fmt::format("open x {} disabled reserved_1=0x2000000\n{} disabled\nmap a pages=3\n",
                      Scenarios::event(pmu), open) +
              "map-aux a pages=2\n" +
              "map a pages=4\nmap-aux a pages=3\nmap-aux a pages=4 claimed-pages=2\nmap-aux a "
              "pages=16\n" +
              round,
          {"partial.failed-call", "aux.mmap-shape"});
}

// The first round and the drain leave room that the running chunk knows nothing of.
void add_enable_after_truncation(const Pmu& pmu, Scenarios& all) {
  const std::vector<unsigned> cpus = all.some_cpus(pmu);
  if (!all.machine.has_points || pmu.kind != "intel_pt" || cpus.size() < 2 ||
      pmu.cap("topa_multiple_entries") == 0)
    return;
  all.add(pmu, "enable-after-truncation",
          fmt::format("spawn t cpu={0}\nopen a {2} disabled read_format=time_enabled on={1}\n"
                      "map a pages=1\nmap-aux a pages=4\n"
                      "ioctl a enable\nwork bytes={3}\nioctl a disable\nioctl a enable\ndrain a\n"
                      "work bytes={4} race at=perf_output_wakeup\nioctl a enable by=t\n"
                      "read a\nsleep\nread a\nread a\n",
                      cpus.front(), cpus.back(), Scenarios::event(pmu), 2 * all.machine.page_size,
                      9 * all.machine.page_size / 4),
          {"race.enable-after-truncation"});
}

}  // namespace

void add_filter_scenario(const Pmu& pmu, Scenarios& scenarios) {
  scenarios.add(pmu, "address-filter",
                scenarios.set_up("a", Scenarios::event(pmu)) +
                    "ioctl a set-filter filter=\"filter {work1}\"\nioctl a enable\n" +
                    Scenarios::work(pmu, "function=0") + Scenarios::work(pmu, "function=1") +
                    Scenarios::work(pmu, "function=2") + "ioctl a disable\n",
                {"trace.address-filter", "trace.workload-present"});
  // Drivers treat the smallest areas apart, and a filter changes how the hardware stops.
  for (const char* action : {"filter", "stop"}) {
    for (const bool is_snapshot : {false, true}) {
      std::string steps;
      for (const unsigned pages : {1, 2})
        steps += fmt::format(
            "open a{0} {1} disabled\nmap a{0} pages=1\nmap-aux a{0} pages={0}{2}\n"
            "ioctl a{0} set-filter filter=\"{3} {{work1}}\"\nioctl a{0} enable\n"
            "work function=0\nwork function=1\nioctl a{0} disable\n"
            "unmap-aux a{0}\nunmap a{0}\nclose a{0}\n",
            pages, Scenarios::event(pmu), is_snapshot ? " readonly" : "", action);
      scenarios.add(pmu, fmt::format("{}-in-small-{}", action, is_snapshot ? "snapshots" : "areas"),
                    steps, {"ioctl.set-filter"});
    }
  }
}

void add_trace_scenarios(const Pmu& pmu, Scenarios& scenarios) {
  add_modes(pmu, scenarios);
  add_cpu_wide(pmu, scenarios);
  add_attach(pmu, scenarios, "attach-to-threads", "u");
  add_attach(pmu, scenarios, "attach-to-threads-with-kernel", "");
  add_recovery(pmu, scenarios);
  add_enable_after_truncation(pmu, scenarios);
  // The allowance grows with the number of CPUs.
  scenarios.add(
      pmu, "area-across-the-allowance",
      fmt::format("open a {} disabled\nmap a pages=1\nmap-aux a pages={}\nunmap-aux a\n",
                  Scenarios::event(pmu), std::bit_ceil(scenarios.machine.allowance_pages)),
      {"leak.mlock-charge", "leak.mlock-refund"});
  if (scenarios.machine.variant != kRoomyVariant) return;
  scenarios.add(
      pmu, "largest-area",
      fmt::format("open a {} disabled\nmap a pages=1\nmap-aux a pages={}\nioctl a "
                  "enable\n{}ioctl a disable\npoll a\n",
                  Scenarios::event(pmu), (uint64_t{2} << 30) / scenarios.machine.page_size,
                  Scenarios::work(pmu)),
      {"aux.mmap-shape"});
}

}  // namespace pmucheck
