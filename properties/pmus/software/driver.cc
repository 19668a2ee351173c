#include "properties/driver.h"

#include <fmt/core.h>

#include <bit>

#include "program/resolve.h"

namespace pmucheck {
namespace {

Quantity quantity(const EventState& event) {
  switch (event.attr.config) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
      return Quantity::kTime;
    case PERF_COUNT_SW_PAGE_FAULTS:
      return Quantity::kPageFaults;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
      return Quantity::kMinorFaults;
    default:
      return Quantity::kOccurrences;
  }
}

std::optional<Operand> address(const EventState& event, const Run& /*run*/) {
  return event.is_clock() ? std::optional(constant(0)) : std::nullopt;
}

void vet_open(const EventState& event, const State& /*state*/, Prediction& prediction) {
  prediction.excuse(!event.is_named, ENOENT);
}

TermMenu menu(const Pmu& pmu, const Machine& /*machine*/) {
  return {.events = built_in_events(pmu.kind), .favourite_events = {"task-clock", "page-faults"}};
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
  all.add(
      software, "memlock-limit",
      fmt::format("spawn u uid=54321\nset memlock=0\nopen a dummy:u by=u\nmap a pages={} by=u\nmap "
                  "a pages=1 by=u\n",
                  pages),
      {"priv.memlock"});
  all.add(software, "misused-mapping",
          "open a dummy:u\nmap a pages=2\nreshape a how=move\nreshape a how=unmap-part\npoke "
          "a\nioctl a modify\nioctl a bad-argument command=id\n",
          {"data.no-split", "data.read-only"});
  all.add(software, "time-in-a-child",
          "open a task-clock:u inherit read_format=time_enabled+time_running\nspawn p process\n"
          "linger ms=8 spinning by=p\nexit p\nread a\n",
          {"read.time-spent"});
  // As perf opens them. Time passes also for the event of a CPU on which the child never runs.
  // The first event keeps the two tasks from swapping contexts, so that the copies end.
  all.add(
      software, "time-on-each-cpu",
      fmt::format("open own dummy:u\n"
                  "open a task-clock:u inherit cpu={0} read_format=time_enabled+time_running\n"
                  "open b task-clock:u inherit cpu={1} read_format=time_enabled+time_running\n"
                  "spawn p process cpu={1}\nlinger ms=80 spinning by=p\nexit p\nread a\nread b\n",
                  all.machine.usable_cpus.front(), all.machine.usable_cpus.back()),
      {"read.time-spent"});
  all.add(software, "mapped-file",
          "open a dummy:u mmap mmap2 build_id\nopen b dummy:u mmap mmap2\nmap a pages=1\nmap b "
          "pages=1\ncall\n",
          {"rec.side-band"});
  if (all.machine.tier != Tier::kDisruptive) return;
  all.add(
      software, "lowered-limits",
      "set max-rate=100 max-stack=2\nopen a task-clock:u sample_period=200000 "
      "sample_type=callchain disabled\n"
      "map a pages=4\nset max-stack=3\nioctl a enable\nlinger ms=20 spinning\nioctl a disable\n",
      {"sysctl.callchain-limits", "sample.throttled"});
}

void add_scenarios(const Pmu& pmu, Scenarios& all) {
  all.add(pmu, "count", count_twice("task-clock:u"), {"read.count-advances", "ioctl.reset"});
  all.add(pmu, "attach-to-threads",
          attach_to_threads("task-clock:u sample_period=500000", "busy loops=4000000", ""),
          {"rec.sample-owner"});
  all.add(pmu, "unprivileged",
          "spawn u uid=54321\nopen a task-clock by=u\nopen b task-clock:u by=u\nopen c "
          "cpu-clock:u target=all cpu=0 by=u\n",
          {"priv.paranoid"});
  all.add(
      pmu, "every-sample-field",
      "open a page-faults:u disabled sample_period=1 read_format=time_enabled+time_running+id "
      "sample_type=ip+tid+time+addr+read+callchain+id+cpu+period+stream_id+raw+regs_user+stack_"
      "user+weight+data_src+identifier+transaction+regs_intr+data_page_size+code_page_size "
      "sample_regs_user=255 sample_regs_intr=255 sample_stack_user=64 exclude_callchain_kernel\n"
      "map a pages=16\nioctl a enable\ntouch pages=2\nioctl a disable\nread a\n",
      {"rec.sample-fields"});
  add_lives(pmu, all);
}

}  // namespace

const Driver& software_driver() {
  static const Counter kCounter{.quantity = quantity};
  static const Sampler kSampler{.address = address};
  static const Driver kDriver{.kind = "software",
                              .overflows_in_nmi = Tri::kNo,
                              .counter = &kCounter,
                              .sampler = &kSampler,
                              .vet_open = vet_open,
                              .menu = menu,
                              .subject_weight = 5,
                              .companion_weight = 6,
                              .add_scenarios = add_scenarios};
  return kDriver;
}

}  // namespace pmucheck
