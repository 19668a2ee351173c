#include "properties/operations/open_choices.h"

#include <algorithm>
#include <bit>
#include <ctime>

#include "program/resolve.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

constexpr uint64_t kTopBit = uint64_t{1} << 63;

void append(Terms& terms, const Terms& more) {
  terms.insert(terms.end(), more.begin(), more.end());
}

EventName name_an_event(const Pmu& pmu, const Machine& machine, Dice& dice) {
  const TermMenu menu = find_driver(pmu)->menu(pmu, machine);
  EventName event{pmu.name};
  if (!menu.events.empty()) {
    const bool is_favourite = !menu.favourite_events.empty() && !dice.chance(40, "any-event");
    const bool is_rare = !menu.rare_events.empty() && dice.chance(10, "rare-event");
    const std::string name = dice.pick(is_rare        ? menu.rare_events
                                       : is_favourite ? menu.favourite_events
                                                      : menu.events);
    // perf writes a software event without its PMU.
    if (pmu.type == PERF_TYPE_SOFTWARE) event.pmu.clear();
    event.terms.push_back({name});
  }
  for (const std::vector<Terms>& row : menu.valid) {
    if (dice.chance(18, "term")) append(event.terms, dice.pick(row));
  }
  if (!menu.targets.empty() && dice.chance(60)) append(event.terms, dice.pick(menu.targets));
  return event;
}

uint64_t some_bits(std::initializer_list<uint64_t> bits, unsigned percent, Dice& dice) {
  uint64_t mask = 0;
  for (const uint64_t bit : bits) mask |= dice.chance(percent, "some-bits") ? bit : 0;
  return mask;
}

void choose_sample_type(Attr& attr, const Machine& machine, Dice& dice) {
  const uint64_t counter = machine.abi.program_counter;
  const unsigned rare = dice.chance(30, "rare-sample-types") ? 35 : 3;
  attr.sample_type =
      some_bits({PERF_SAMPLE_IP, PERF_SAMPLE_TID, PERF_SAMPLE_TIME, PERF_SAMPLE_ID, PERF_SAMPLE_CPU,
                 PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_STREAM_ID},
                50, dice) |
      some_bits(
          {PERF_SAMPLE_ADDR, PERF_SAMPLE_PERIOD, PERF_SAMPLE_READ, PERF_SAMPLE_CALLCHAIN,
           PERF_SAMPLE_RAW, PERF_SAMPLE_DATA_SRC, PERF_SAMPLE_REGS_USER, PERF_SAMPLE_STACK_USER,
           PERF_SAMPLE_REGS_INTR, PERF_SAMPLE_TRANSACTION, PERF_SAMPLE_PHYS_ADDR,
           PERF_SAMPLE_CGROUP, PERF_SAMPLE_DATA_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE,
           dice.one_of<uint64_t>({PERF_SAMPLE_WEIGHT, PERF_SAMPLE_WEIGHT_STRUCT})},
          rare, dice);
  const auto has = [&attr](uint64_t bit) { return (attr.sample_type & bit) != 0; };
  if (has(PERF_SAMPLE_REGS_USER)) attr.sample_regs_user = counter | dice.below(256);
  if (has(PERF_SAMPLE_REGS_INTR)) attr.sample_regs_intr = counter | dice.below(256);
  if (has(PERF_SAMPLE_STACK_USER))
    attr.sample_stack_user = dice.one_of<uint32_t>({64, 8, 0, 1024, 8192, 65528});
  if (has(PERF_SAMPLE_CALLCHAIN)) {
    attr.exclude_callchain_kernel = attr.exclude_kernel || dice.chance(20, "no-kernel-chain");
    attr.exclude_callchain_user = dice.chance(20, "no-user-chain");
    attr.sample_max_stack = dice.one_of<uint64_t>({0, 1, 3, machine.max_stack});
    attr.defer_callchain = version_of(machine) >= KernelVersion(6, 19) && dice.chance(40);
    attr.defer_output = attr.defer_callchain && dice.chance(80);
  }
  attr.sample_id_all = dice.chance(50);
}

void choose_sampling(op::Open& open, const EventState& event, const Machine& machine, Dice& dice) {
  Attr& attr = open.attr;
  if (event.is_trace()) {
    if (dice.chance(35, "trace-period")) attr.sample_period = period_for(event, dice);
    if (dice.chance(35, "aux-watermark"))
      attr.aux_watermark = dice.one_of<uint32_t>({4096, 8192, 1024, 16384, 1, 5000, 1 << 20});
    attr.aux_start_paused = machine.knows_aux_actions &&
                            event.tracer()->traits().can_pause != Tri::kNo &&
                            dice.chance(2, "start-paused");
  } else if (event.driver->sampler != nullptr && dice.chance(65)) {
    attr.freq = dice.chance(event.is_clock() || event.needs_counter() ? 15 : 3, "frequency");
    attr.sample_period =
        attr.freq ? dice.one_of<uint64_t>({100, 50, 1000}) : period_for(event, dice);
    attr.wakeup_events = dice.one_of<uint32_t>({0, 1, 1, 3});
  }
  if (dice.chance(attr.sample_period != 0 ? 70 : 40, "sample-type"))
    choose_sample_type(attr, machine, dice);
}

void choose_side_band(Attr& attr, Dice& dice) {
  attr.comm = dice.chance(50);
  attr.comm_exec = attr.comm && dice.chance(50);
  attr.task = dice.chance(30, "task-records");
  attr.mmap = dice.chance(30, "mmap");
  attr.mmap_data = dice.chance(40, "mmap-data");
  attr.mmap2 = dice.chance(30, "mmap2");
  attr.build_id = attr.mmap2 && dice.chance(30, "build-id");
  attr.context_switch = dice.chance(25, "context-switch");
  if (!dice.chance(20, "rare-side-band")) return;
  attr.namespaces = dice.chance(50);
  attr.ksymbol = dice.chance(60);
  attr.bpf_event = dice.chance(60);
  attr.cgroup = dice.chance(60);
  attr.text_poke = dice.chance(60);
}

void choose_rare_flags(Attr& attr, const Pmu& pmu, Dice& dice) {
  const Driver& driver = *find_driver(pmu);
  if (dice.chance(pmu.is_trace() ? 6 : 30, "side-band")) choose_side_band(attr, dice);
  if (dice.chance(pmu.is_trace() ? 3 : 15, "watermark")) {
    attr.watermark = 1;
    attr.wakeup_events = dice.one_of<uint32_t>({1, 1, 64, 4096, 0});
  }
  if (dice.chance(6, "clock-id")) {
    attr.use_clockid = 1;
    attr.clockid = driver.overflows_in_nmi == Tri::kNo && dice.chance(30, "unsafe-clock")
                       ? dice.one_of({CLOCK_REALTIME, CLOCK_BOOTTIME, CLOCK_TAI})
                       : dice.one_of({CLOCK_MONOTONIC, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW});
  }
  if (attr.sample_period != 0 && !pmu.is_trace() &&
      dice.chance(driver.scheduling == Scheduling::kReservedSlot ? 15 : 4, "sigtrap")) {
    attr.sigtrap = attr.remove_on_exec = 1;
    attr.sig_data = dice.one_of<uint64_t>({7, 0, ~uint64_t{0}});
  }
  attr.pinned = dice.chance(3, "pinned");
  attr.exclusive = dice.chance(2, "exclusive");
  attr.write_backward = dice.chance(3, "write-backward");
}

// A sink that the event names may serve only some.
std::vector<unsigned> cpus_for(const op::Open& open, const Pmu& pmu, const Machine& machine) {
  std::vector<unsigned> cpus = cpus_to_try(pmu, machine);
  for (const Term& term : open.event.terms) {
    if (!term.name.starts_with('@')) continue;
    std::erase_if(cpus, [&](unsigned cpu) {
      const CoreSightSource* source = machine.coresight.source_of(cpu);
      return source == nullptr || !source->reaches(term.name.substr(1));
    });
  }
  return cpus.empty() ? cpus_to_try(pmu, machine) : cpus;
}

void choose_target(Step& step, const Draft& draft, const Pmu& pmu, Dice& dice) {
  op::Open& open = step.get<op::Open>();
  const Machine& machine = draft.machine();
  const std::vector<unsigned> cpus = cpus_for(open, pmu, machine);
  // Now and then on a CPU that cannot reach its sink.
  if (dice.chance(20, "on-one-cpu"))
    open.cpu = dice.pick(dice.chance(15, "any-cpu") ? cpus_to_try(pmu, machine) : cpus);
  // Where the event can see the work, mostly.
  if (draft.state.events.empty() ? dice.chance(85) : dice.chance(10, "open-elsewhere"))
    step.on = open.cpu ? *open.cpu : dice.pick(cpus);
  if (!draft.state.actors.empty() && dice.chance(60)) {
    const ActorState actor = dice.pick(draft.state.actors);
    open.target = actor.name;
    if (actor.cgroup && !open.attr.sigtrap && dice.chance(70)) {
      open.target = kCgroup;
      open.cpu = actor.cpu.value_or(cpus.front());
    } else if (actor.process && !open.attr.sigtrap && dice.chance(40, "exec-flags")) {
      open.attr.enable_on_exec = dice.chance(60);
      open.attr.remove_on_exec = !open.attr.enable_on_exec;
    }
  } else if (open.cpu && machine.tier >= Tier::kSystem && machine.may_watch_cpus() &&
             !open.attr.sigtrap && dice.chance(35, "cpu-wide")) {
    open.target = kEveryTask;
  } else if (open.cpu ? dice.chance(50) : dice.chance(pmu.is_trace() ? 1 : 12, "inherit")) {
    open.attr.inherit = 1;
    open.attr.inherit_stat = dice.chance(15, "inherit-stat");
    open.attr.inherit_thread = dice.chance(10, "inherit-thread");
    if (dice.chance(30, "inherited-group-read")) open.attr.read_format |= PERF_FORMAT_GROUP;
    open.attr.sample_type &= ~uint64_t{PERF_SAMPLE_READ};
  }
}

using Breakage = void (*)(op::Open&, const Machine&);

constexpr Breakage kBreakages[] = {
    [](op::Open& open, const Machine&) { open.attr_size = 63; },
    [](op::Open& open, const Machine&) { open.attr_size = 1; },
    [](op::Open& open, const Machine& machine) { open.attr_size = machine.page_size + 1; },
    [](op::Open& open, const Machine& machine) {
      open.attr_size = machine.page_size, open.attr_tail = true;
    },
    [](op::Open& open, const Machine&) { open.flags = kTopBit; },
    [](op::Open& open, const Machine&) { open.attr.reserved_1 = 1 << 23; },
    [](op::Open& open, const Machine&) { open.attr.reserved_3 = 1 << 28; },
    [](op::Open& open, const Machine&) { open.attr.sample_type |= kTopBit; },
    [](op::Open& open, const Machine&) { open.attr.read_format |= kTopBit; },
    [](op::Open& open, const Machine&) { open.attr.freq = 0, open.attr.sample_period = kTopBit; },
    [](op::Open& open, const Machine& machine) {
      open.attr.freq = 1, open.attr.sample_period = machine.max_sample_rate + 1;
    },
    [](op::Open& open, const Machine&) {
      open.attr.sample_type |= PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;
    },
    [](op::Open& open, const Machine&) { open.attr.inherit = 0, open.attr.inherit_thread = 1; },
    [](op::Open& open, const Machine&) { open.attr.sigtrap = 1; },
    [](op::Open& open, const Machine&) { open.attr.remove_on_exec = open.attr.enable_on_exec = 1; },
    [](op::Open& open, const Machine&) {
      open.attr.sample_type |= PERF_SAMPLE_STACK_USER, open.attr.sample_stack_user = 12;
    },
    [](op::Open& open, const Machine&) {
      open.attr.sample_type |= PERF_SAMPLE_STACK_USER, open.attr.sample_stack_user = 65536;
    },
    [](op::Open& open, const Machine& machine) {
      open.attr.sample_type |= PERF_SAMPLE_CALLCHAIN,
          open.attr.sample_max_stack = machine.max_stack + 1;
    },
    [](op::Open& open, const Machine&) { open.target = kEveryTask, open.cpu.reset(); },
    [](op::Open& open, const Machine&) { open.target = kMissingTask; },
    [](op::Open& open, const Machine& machine) { open.cpu = machine.possible_cpus; },
    [](op::Open& open, const Machine&) { open.group = kNotAnEvent; },
    [](op::Open& open, const Machine&) { open.event = {std::string(kUnownedPmu)}; },
    // Every PMU is asked about such a type, and each must turn down a config that it knows.
    [](op::Open& open, const Machine&) {
      open.event = {std::string(kUnownedPmu), {{"config", PERF_COUNT_SW_DUMMY}}};
    },
    [](op::Open& open, const Machine&) { open.group.clear(), open.attr.aux_sample_size = 64; },
    [](op::Open& open, const Machine&) { open.attr.reserved_2 = 1 << 15; },
    [](op::Open& open, const Machine&) {
      open.attr.sample_type |= PERF_SAMPLE_REGS_USER, open.attr.sample_regs_user = 0;
    },
    [](op::Open& open, const Machine&) {
      open.attr.sample_type |= PERF_SAMPLE_REGS_INTR, open.attr.sample_regs_intr = 0;
    },
    [](op::Open& open, const Machine&) {
      open.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK,
          open.attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER;
    },
    [](op::Open& open, const Machine&) {
      open.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK,
          open.attr.branch_sample_type = kTopBit | PERF_SAMPLE_BRANCH_ANY;
    },
    [](op::Open& open, const Machine&) {
      open.attr.inherit = 1, open.attr.sample_type = PERF_SAMPLE_READ;
    },
    [](op::Open& open, const Machine&) {
      open.attr.use_clockid = 1, open.attr.clockid = CLOCK_PROCESS_CPUTIME_ID;
    },
    [](op::Open& open, const Machine&) {
      open.target = kEveryTask, open.cpu = 0, open.attr.sigtrap = open.attr.remove_on_exec = 1;
    },
    [](op::Open& open, const Machine&) { open.target = kCgroup, open.cpu.reset(); },
    [](op::Open& open, const Machine&) { open.attr.aux_output = 1; },
    [](op::Open& open, const Machine&) { open.attr.aux_pause = open.attr.aux_resume = 1; },
    [](op::Open& open, const Machine&) { open.group.clear(), open.attr.aux_pause = 1; },
    [](op::Open& open, const Machine&) { open.group.clear(), open.attr.aux_resume = 1; },
    // These are refused only by some PMUs, or for some users.
    [](op::Open& open, const Machine&) { open.attr.exclude_idle = 1; },
    [](op::Open& open, const Machine&) { open.attr.aux_start_paused = 1; },
    [](op::Open& open, const Machine&) {
      open.attr.use_clockid = 1, open.attr.clockid = CLOCK_REALTIME;
    },
    [](op::Open& open, const Machine&) {
      open.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK,
          open.attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
    },
    [](op::Open& open, const Machine&) { open.attr.freq = 1, open.attr.sample_period = 100; },
    [](op::Open& open, const Machine&) { open.attr.exclude_kernel = 0; },
};

constexpr Breakage kGroupBreakages[] = {
    [](op::Open& open, const Machine&) { open.attr.pinned = 1; },
    [](op::Open& open, const Machine&) {
      open.attr.use_clockid = !open.attr.use_clockid, open.attr.clockid = CLOCK_MONOTONIC;
    },
    [](op::Open& open, const Machine&) { open.attr.exclusive = 1; },
    [](op::Open& open, const Machine&) {
      open.attr.inherit = !open.attr.inherit, open.attr.sample_type &= ~uint64_t{PERF_SAMPLE_READ};
    },
    [](op::Open& open, const Machine& machine) {
      open.cpu = open.cpu ? Number() : machine.usable_cpus.front();
    },
};

}  // namespace

std::vector<unsigned> cpus_to_try(const Pmu& pmu, const Machine& machine) {
  const std::vector<unsigned> cpus = machine.cpus_for(pmu);
  return cpus.empty() ? machine.usable_cpus : cpus;
}

uint64_t period_for(const EventState& event, Dice& dice) {
  if (event.is_trace()) return dice.one_of<uint64_t>({1024, 256, 1, 4096, 1000});
  if (event.attr.freq && !event.is_clock()) return dice.one_of<uint64_t>({100, 10, 1000});
  // A replayed counter sees only the workload, and so cannot flood.
  if (event.needs_counter() && event.pmu->is_replayed) {
    return dice.chance(12, "odd-period")
               ? dice.one_of<uint64_t>({1, 2, 3, 16, 17, 33, 127, 128, 0x7fffffff, 0x100000010,
                                        uint64_t{1} << 47, uint64_t{1} << 50})
               : dice.one_of<uint64_t>({1008, 2048, 400, 4000, 1001, 100'000});
  }
  if (event.is_clock() || event.needs_counter())
    return dice.one_of<uint64_t>({1'000'000, 400'000, 5'000'000});
  return dice.one_of<uint64_t>({1, 1, 1, 3});
}

Step valid_open(const Draft& draft, const Pmu& pmu, Dice& dice) {
  const Machine& machine = draft.machine();
  Step step{op::Open{.name = draft.fresh_event_name(), .event = name_an_event(pmu, machine, dice)}};
  op::Open& open = step.get<op::Open>();
  Attr& attr = open.attr;
  const uint64_t levels = machine.may_watch_kernel() ? dice.below(10) : 0;
  attr.exclude_kernel = levels < 6;
  attr.exclude_user = levels == 9;
  attr.exclude_hv = attr.exclude_kernel || attr.exclude_user;
  attr.disabled = !dice.chance(15, "enabled-at-open");
  attr.read_format =
      some_bits({PERF_FORMAT_TOTAL_TIME_ENABLED, PERF_FORMAT_TOTAL_TIME_RUNNING}, 65, dice) |
      some_bits({PERF_FORMAT_ID, PERF_FORMAT_GROUP, PERF_FORMAT_LOST}, 20, dice);
  choose_sampling(open, draft.state.describe(step), machine, dice);
  choose_rare_flags(attr, pmu, dice);
  choose_target(step, draft, pmu, dice);
  if (dice.chance(5, "cloexec")) open.flags = PERF_FLAG_FD_CLOEXEC;
  if (dice.chance(4, "attr-size"))
    open.attr_size = dice.one_of<uint64_t>({128, 112, 72, 1024, machine.page_size});
  const Driver& driver = *find_driver(pmu);
  if (driver.embellish != nullptr) driver.embellish(open, pmu, machine, dice);
  if (driver.fit != nullptr) driver.fit(attr);
  return step;
}

void place_beside(op::Open& open, const EventState& other) {
  open.cpu = other.cpu;
  open.target =
      other.in_cgroup ? std::string(other.cgroup_depth > 1 ? kInnerCgroup : kCgroup) : other.task;
  open.attr.use_clockid = other.attr.use_clockid;
  open.attr.clockid = other.attr.clockid;
  open.attr.inherit_thread = other.attr.inherit_thread;
  open.attr.sigtrap &= other.task != kEveryTask;
  open.attr.inherit = other.attr.inherit;
  open.attr.pinned = open.attr.exclusive = 0;
  open.attr.write_backward = other.attr.write_backward;
  if (open.attr.inherit) open.attr.sample_type &= ~uint64_t{PERF_SAMPLE_READ};
}

void place_beside(Step& step, const EventState& other) {
  place_beside(step.get<op::Open>(), other);
  step.on.reset();
}

void bend_open(op::Open& open, Dice& dice) {
  const AttrField& field = attr_fields()[dice.below(attr_fields().size())];
  // A short period would flood the machine, and a wrong leader for AUX samples is a step of its
  // own.
  if (field.name == "sample_period" || field.name == "freq" || field.name == "aux_sample_size")
    return;
  const uint64_t bit = uint64_t{1} << dice.below(std::bit_width(field.largest()));
  field.set(open.attr,
            dice.chance(25, "largest-value") ? field.largest() : field.get(open.attr) ^ bit);
}

void break_open(op::Open& open, const Draft& draft, const Pmu& pmu, Dice& dice) {
  const std::vector<Terms> invalid = find_driver(pmu)->menu(pmu, draft.machine()).invalid;
  open.attr_size.reset();
  if (!invalid.empty() && dice.chance(35, "invalid-terms")) {
    open.event.terms = dice.pick(invalid);
  } else if (!open.group.empty() && dice.chance(60)) {
    dice.pick(kGroupBreakages)(open, draft.machine());
  } else if (!pmu.cpus.empty() && dice.chance(10, "unserved-cpu")) {
    open.cpu = dice.pick(draft.machine().usable_cpus);
  } else {
    dice.pick(kBreakages)(open, draft.machine());
  }
}

}  // namespace pmucheck
