// A fixed program for each feature that a core PMU says it has.
#include "properties/pmus/core/parts.h"

namespace pmucheck::core {
namespace {

constexpr std::string_view kTimes = "read_format=time_enabled+time_running";

class CoreScenarios {
 public:
  CoreScenarios(const Pmu& pmu, Scenarios& all)
      : pmu_(pmu), all_(all), cpu_(all.some_cpus(pmu).back()) {}

  void add_counting() {
    all_.add(pmu_, "count", count_twice(fmt::format("{} on={}", event("cycles"), cpu_)),
             {"read.count-advances"});
    add("instructions",
        open("a", "instructions") +
            "work loops=100000\nread a\nread a\nsleep\nwork loops=100000\nread a\n",
        {"counter.count"});
    std::string migration = open("a", "instructions");
    for (const unsigned cpu : all_.machine.usable_cpus)
      migration += cpu < 4 ? fmt::format("work on={}\nread a\n", cpu) : "";
    add("migration", migration + fmt::format("work on={}\nread a\n", cpu_), {"counter.count"});
    add("pinned",
        open("a", "instructions", "pinned") + many(12, "") + "work loops=1000000\nsleep\nread a\n",
        {"counter.scheduling"});
    add("full-group", open("a", "instructions") + many(12, "group=a") + "work\nread a\n",
        {"counter.scheduling"});
    add("multiplexing", take_turns(12, ""), {"counter.scheduling"});
    add("exclusive-turns", take_turns(3, "exclusive"), {"counter.scheduling"});
    const bool must_ask = pmu_.formats.contains("rdpmc");
    add("rdpmc",
        open("a", must_ask ? "instructions,rdpmc" : "instructions") +
            "map a pages=1\nwork\nrdpmc a\nread a\nsleep\nwork\nrdpmc a\nread a\n" +
            (must_ask ? "" : "unmap a\nclose a\nsleep\nbare-rdpmc\n"),
        {"counter.rdpmc"});
    if (pmu_.events.contains("slots")) add_topdown();
  }

  void add_sampling() {
    add("periods", sample("cycles", "sample_type=ip+period"), {"counter.periods"});
    add("new-period",
        open("a", "instructions", "sample_period=20000 sample_type=ip+period disabled") +
            "map a pages=4\nioctl a enable\nwork loops=31000\nioctl a period value=48000\nread "
            "a\nwork loops=200000\nioctl a disable\nread a\n",
        {"counter.periods"});
    add("frequency",
        open("a", "cycles", "freq sample_period=1000 sample_type=ip+period") +
            "map a pages=16\nwork loops=20000\nioctl a period value=10\nwork\nread a\n",
        {"ioctl.period"});
    if (pmu_.cap("max_precise") != 0 && !is_amd(all_.machine)) add_precise();
    if (pmu_.cap("branches") != 0) add_branches();
  }

  // What only a guest or a model can be asked for.
  void add_disruptive() {
    const std::string wraps =
        "work loops=100 effect=long model\nread a\nwork loops=200 effect=long model\nsleep\nread "
        "a\n";
    add("wrap", open("a", "instructions") + wraps, {"counter.count", "counter.total"});
    add("wide-wrap",
        open("a", pmu_.formats.contains("long") ? "branches,long" : "instructions") + wraps +
            fmt::format("work loops={} effect=long model\nread a\n",
                        pmu_.formats.contains("long") ? 1000 : 1 << 24),
        {"counter.count"});
    const unsigned last = all_.machine.usable_cpus.back();
    add("hotplug",
        fmt::format("offline cpu={0}\nonline cpu={0}\n", last) + sample("cycles", "sample_type=ip"),
        {"counter.periods"});
    if (all_.machine.files.contains(kWatchdogFile))
      add("watchdog", "set watchdog=1\n" + sample("cycles", "sample_type=ip"), {"counter.count"});
  }

 private:
  std::string event(std::string_view terms) const { return Scenarios::event(pmu_, terms); }

  std::string open(std::string_view name, std::string_view terms,
                   std::string_view more = "") const {
    return fmt::format("open {} {} {} {} on={}\n", name, event(terms), kTimes, more, cpu_);
  }

  std::string many(int count, std::string_view more) const {
    std::string steps;
    for (int index = 0; index < count; ++index)
      steps += fmt::format("open m{} {} {} {}\n", index, event("branches"), kTimes, more);
    return steps;
  }

  std::string take_turns(int count, std::string_view more) const {
    std::string steps = fmt::format("sleep on={}\n", cpu_) + many(count, more) +
                        "work loops=16000000\nwork loops=16000000\nwork loops=16000000\n";
    for (int index = 0; index < count; ++index) steps += fmt::format("read m{}\n", index);
    return steps;
  }

  static std::string run_a(std::string_view mapped = "a") {
    return fmt::format(
        "map {0} pages=32\nioctl a enable\nwork loops=50000\nsleep\nwork function=1 "
        "loops=50000\nioctl a disable\nread {0}\n",
        mapped);
  }

  std::string sample(std::string_view terms, std::string_view more) const {
    return open("a", terms, fmt::format("disabled sample_period=10007 {}", more)) + run_a();
  }

  void add(const std::string& name, const std::string& steps, Scenarios::Shows shows) {
    all_.add(pmu_, name, steps, std::move(shows));
  }

  void add_topdown() {
    std::string steps =
        fmt::format("open a {} disabled read_format=group on={}\n", event("slots"), cpu_);
    for (size_t index = 1; index < kTopdownGroup.size(); ++index)
      steps += fmt::format("open m{} {} group=a\n", index, event(kTopdownGroup[index]));
    add("topdown",
        steps +
            "ioctl a enable\nwork loops=100000\nsleep\nwork loops=100000\nread a\nwork "
            "loops=100000\nioctl a disable\nread a\n",
        {"counter.topdown"});
  }

  void add_precise() {
    const Scenarios::Shows shows = {all_.machine.counts_exactly() ? "sample.precise"
                                                                  : "counter.periods"};
    const std::string registers = "sample_type=ip+regs_intr sample_regs_intr=0x13f";
    add("single-precise", sample("instructions", "precise_ip=2 wakeup_events=1 " + registers),
        shows);
    add("large-precise", sample("cycles", "precise_ip=2 " + registers), shows);
    const std::string memory =
        "precise_ip=2 sample_period=10007 sample_type=ip+addr+data_src+weight_struct";
    if (pmu_.events.contains("mem-loads-aux")) {
      add("loads",
          open("a", "mem-loads-aux", "disabled") + open("b", "mem-loads", "group=a " + memory) +
              run_a("b"),
          shows);
    } else if (pmu_.events.contains("mem-loads")) {
      add("loads", open("a", "mem-loads", "disabled " + memory) + run_a(), shows);
    }
    if (all_.machine.find_pmu("intel_pt") == nullptr) return;
    add("precise-into-trace",
        all_.set_up("a", fmt::format("intel_pt//u on={}", cpu_)) +
            open("b", "branches", "group=a aux_output precise_ip=2 sample_period=10007") +
            "ioctl a enable\nwork loops=50000\nioctl a disable\ndrain a\n",
        {});
  }

  void add_branches() {
    const bool is_brs = pmu_.events.contains("branch-brs");
    const std::string stack = "sample_type=ip+branch_stack branch_sample_type=user+";
    add("branch-stack", sample(is_brs ? "branch-brs" : "cycles", stack + "any"),
        {"sample.branch-stack"});
    if (is_brs) return;
    add("branch-filter", sample("cycles", stack + "any_call+any_return+type_save"), {});
    if (pmu_.cap("max_precise") == 0 || is_amd(all_.machine)) return;
    add("call-stack", sample("cycles", stack + "call_stack+no_flags+no_cycles"),
        {"sample.branch-stack"});
    if (all_.machine.models_take_requests)
      add("requested-call-stack",
          open("a", "cycles", "sample_period=10007 " + stack + "call_stack") +
              "map a pages=32\nwork loops=50000 effect=0 model\n",
          {"sample.branch-stack"});
    add("precise-branch-stack", sample("cycles", "precise_ip=2 " + stack + "any"),
        {"sample.branch-stack"});
  }

  const Pmu& pmu_;
  Scenarios& all_;
  unsigned cpu_;
};

}  // namespace

void add_scenarios(const Pmu& pmu, Scenarios& all) {
  CoreScenarios scenarios(pmu, all);
  scenarios.add_counting();
  scenarios.add_sampling();
  if (pmu.is_replayed) scenarios.add_disruptive();
}

}  // namespace pmucheck::core
