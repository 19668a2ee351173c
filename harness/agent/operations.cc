#include "agent/operations.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include <algorithm>
#include <bit>
#include <set>

#include "agent/filter_text.h"
#include "agent/memory_steps.h"
#include "agent/perf_calls.h"
#include "agent/signals.h"
#include "agent/workload.h"
#include "base/text.h"
#include "program/admission.h"
#include "program/resolve.h"

namespace pmucheck::agent {
namespace {

constexpr pid_t kNoSuchTask = 0x7ffffff0;
// In the order of BadArgument.
constexpr unsigned long kCommandsWithArguments[] = {
    PERF_EVENT_IOC_PERIOD,     PERF_EVENT_IOC_ID,
    PERF_EVENT_IOC_SET_FILTER, PERF_EVENT_IOC_MODIFY_ATTRIBUTES,
    PERF_EVENT_IOC_SET_BPF,    PERF_EVENT_IOC_QUERY_BPF};
constexpr unsigned long kUnknownCommand = _IO('$', 0x7f);
// Each loop can trap while a breakpoint is set.
constexpr uint64_t kMostLoopsUnderBreakpoint = 64;

Mapping map_as_asked(const Step& step, int fd, uint64_t size, uint64_t offset) {
  return {size, PROT_READ | (step.readonly ? 0 : PROT_WRITE),
          step.is_private ? MAP_PRIVATE : MAP_SHARED, fd, offset};
}

int cpu_of(const Step& open) {
  return open.cpu ? static_cast<int>(*open.cpu) : -1;
}

uint64_t flags_for_target(const Step& open) {
  return open.target == kCgroup ? PERF_FLAG_PID_CGROUP : 0;
}

Attr modified(Attr attr, uint64_t changes) {
  attr.disabled = (changes & kChangeDisabled) != 0;

  if ((changes & kChangeAccess) != 0) attr.bp_type ^= HW_BREAKPOINT_R;
  if ((changes & kChangeAddress) != 0)
    attr.config1 = reinterpret_cast<uint64_t>(workload_data() + 1);
  if ((changes & kChangePeriod) != 0) ++attr.sample_period;
  if ((changes & kChangeType) != 0) attr.type = kUnownedType;
  if ((changes & kChangeSignalData) != 0) attr.sig_data ^= 1;
  return attr;
}

// Makes the nth allocation of the calling thread fail.
class Fault {
 public:
  explicit Fault(Number nth) {
    if (!nth) return;
    control_ = Fd(::open("/proc/thread-self/fail-nth", O_RDWR));
    if (!write_all(control_.get(), as_bytes(std::to_string(*nth)))) control_ = Fd();
  }

  // Gives whether the fault was spent.
  bool disarm() {
    if (!control_) return false;
    char first_digit = 0;
    const bool spent = pread(control_.get(), &first_digit, 1, 0) == 1 && first_digit == '0';
    write_all(control_.get(), as_bytes("0"));
    return spent;
  }

 private:
  Fd control_;
};

}  // namespace

Operations::Operations(const Program& program, const Machine& machine, const Models& models)
    : program_(program),
      machine_(machine),
      models_(models),
      settings_(machine),
      actors_(program,
              {.perform = [this](size_t index, Outcome& outcome) { perform(index, outcome); },
               .busy_round =
                   [this](const Step& spawn) {
                     run_workload(spawn.function.value_or(0), loops_for(spawn), workload_data());
                   },
               // A child's copies would keep events alive after the program closes them.
               .after_fork =
                   [this] {
                     for (Event& event : events_) event.fd = Fd();
                   }}) {
  for (const Step& step : program.steps) {
    if (step.op == Op::kOpen) events_.push_back({.name = step.name});
    if (step.target == kCgroup && !cgroup_)
      cgroup_ = out_of_the_way(::open(kCgroupDirectory.c_str(), O_RDONLY));
  }
}

// Events go while their targets still run, which is the harder order for the kernel.
Operations::~Operations() {
  for (Event& event : events_) {
    event.ring.unmap_aux();
    event.ring.unmap_data();
    event.fd = Fd();
  }
}

void Operations::perform(size_t index, Outcome& outcome) {
  const Step& step = program_.steps[index];
  if (step.on) move_to_cpu(*step.on);
  Fault fault(step.fail_nth);
  const Call call = dispatch(step, outcome);
  outcome.error = call && *call < 0 ? errno : 0;
  outcome.fault_injected = fault.disarm();
  outcome.ran = call.has_value();
  outcome.result = call.value_or(0);
  outcome.cpu = sched_getcpu();
}

Operations::Call Operations::dispatch(const Step& step, Outcome& outcome) {
  switch (step.op) {
    case Op::kWork:
      return work(step, outcome);
    case Op::kSleep: {
      constexpr timespec kLongEnoughToSwitch{.tv_nsec = 200'000};
      return nanosleep(&kLongEnoughToSwitch, nullptr);
    }
    case Op::kSpawn: {
      const pid_t tid = actors_.spawn(step);
      outcome.value = std::max(tid, 0);
      return std::min(tid, 0);
    }
    case Op::kExit:
    case Op::kExec:
      if (actors_.tid_of(step.name) == 0) return std::nullopt;
      return step.op == Op::kExit ? actors_.end(step.name) : actors_.exec(step.name);
    case Op::kTouch:
      return touch_fresh_pages(step, outcome.value);
    case Op::kRename:
      return prctl(PR_SET_NAME, renamed_at(&step - program_.steps.data()).c_str());
    case Op::kEnableAll:
      return prctl(PR_TASK_PERF_EVENTS_ENABLE);
    case Op::kDisableAll:
      return prctl(PR_TASK_PERF_EVENTS_DISABLE);
    case Op::kOffline:
    case Op::kOnline:
    case Op::kSet:
      return settings_.change(step);
    default:
      return on_event(step, event_named(step.name), outcome);
  }
}

Operations::Call Operations::on_event(const Step& step, Event& event, Outcome& outcome) {
  switch (step.op) {
    case Op::kOpen:
      return open(step, event, outcome);
    case Op::kUnmap:
    case Op::kUnmapAux:
      return unmap(step, event);
    case Op::kReshape:
    case Op::kPoke: {
      Mapping& mapping = event.ring.mapping(step.aux);
      // A poke needs a page besides the control page, and a split two parts.
      if (mapping.bytes().size() < 2 * machine_.page_size) return std::nullopt;
      return step.op == Op::kPoke ? poke_last_page(mapping) : reshape(mapping, step);
    }
    case Op::kDrain:
      if (!event.ring.has_data() || !event.ring.has_aux()) return std::nullopt;
      return event.ring.drain_aux(step.bytes.value_or(~uint64_t{0}));
    case Op::kDrainData:
      if (!event.ring.has_data()) return std::nullopt;
      return event.ring.drain_data();
    default:
      break;
  }
  if (!event.fd) return std::nullopt;
  switch (step.op) {
    case Op::kMap:
      return map(step, event);
    case Op::kMapAux:
      return map_aux(step, event);
    case Op::kClose:
      return close(event.fd.release());
    case Op::kRead: {
      const size_t room =
          std::min<uint64_t>(step.bytes.value_or(Outcome::kLongestRead), Outcome::kLongestRead);
      const ssize_t size = read(event.fd.get(), outcome.data.data(), room);
      outcome.data_size = std::clamp<ssize_t>(size, 0, static_cast<ssize_t>(room));
      return size;
    }
    case Op::kPoll: {
      pollfd request{.fd = event.fd.get(), .events = POLLIN | POLLRDNORM};
      const int ready = poll(&request, 1, 0);
      outcome.value = static_cast<uint16_t>(request.revents);
      return ready;
    }
    case Op::kNotify:
      return send_sigio_here(event.fd.get());
    case Op::kWatch:
      event.watcher = watch_for_wakeups(event.fd.get());
      return event.watcher ? 0 : -1;
    case Op::kWait:
      return wait(event, outcome);
    case Op::kCrowd:
      return crowd(step, event, outcome);
    default:
      return control(step, event);
  }
}

std::optional<int> Operations::task_for(const Step& open) {
  if (open.target.empty()) return 0;
  if (open.target == kEveryTask) return -1;
  if (open.target == kMissingTask) return kNoSuchTask;
  if (open.target == kCgroup) return cgroup_.get();
  const pid_t tid = actors_.tid_of(open.target);
  return tid != 0 ? std::optional(tid) : std::nullopt;
}

Operations::Call Operations::open(const Step& step, Event& event, Outcome& outcome) {
  const std::optional<int> task = task_for(step);
  const std::optional<int> group = descriptor_for(step.group);
  if (!task || !group) return std::nullopt;

  auto [pmu, attr] = *resolve_event(step, machine_);
  attr.size = step.attr_size.value_or(sizeof attr);
  if (attr.bp_type != 0 && attr.config1 == 0) {
    attr.config1 = attr.bp_type == HW_BREAKPOINT_X ? workload_entry(0)
                                                   : reinterpret_cast<uint64_t>(workload_data());
  }
  Bytes buffer(std::clamp<uint64_t>(attr.size, sizeof attr, machine_.page_size));
  std::memcpy(buffer.data(), &attr, sizeof attr);
  if (step.attr_tail && buffer.size() > sizeof attr) buffer.back() = 1;

  const uint64_t flags = step.flags.value_or(0) | flags_for_target(step);
  const int fd = perf_event_open(buffer.data(), *task, cpu_of(step), *group, flags);
  if (fd < 0) {
    outcome.value = ByteReader(buffer).read<Attr>().size;
    return fd;
  }
  // A descriptor that is not an event is not ours to close, whatever the kernel says.
  const int saved_errno = errno;
  if (ioctl(fd, PERF_EVENT_IOC_ID, &outcome.value) == 0) event.fd = Fd(fd);
  errno = saved_errno;
  event.pmu = pmu;
  event.attr = attr;
  if ((flags & PERF_FLAG_FD_OUTPUT) != 0) redirect(event, step.group);
  return fd;
}

Operations::Call Operations::crowd(const Step& step, const Event& event, Outcome& outcome) {
  const Step& original = *program_.definition_of(step.name);
  const std::optional<int> task = task_for(original);
  if (!task) return std::nullopt;
  const auto open_copy = [&] {
    Attr attr = event.attr;
    attr.size = sizeof attr;
    attr.disabled = 1;
    attr.pinned = attr.exclusive = 0;
    attr.read_format = step.value.value_or(attr.read_format);
    return Fd(perf_event_open(&attr, *task, cpu_of(original),
                              step.whole_group ? event.fd.get() : -1, flags_for_target(original)));
  };
  std::vector<Fd> copies;
  while (copies.size() < kMostCopies && copies.emplace_back(open_copy())) ++outcome.value;
  if (copies.back()) return 0;
  const int refusal = errno;
  copies.front() = Fd();
  const uint64_t second_answer = open_copy() ? 0 : errno;
  std::memcpy(outcome.data.data(), &second_answer, outcome.data_size = sizeof second_answer);
  copies.clear();
  errno = refusal;
  return -1;
}

Operations::Call Operations::wait(const Event& event, Outcome& outcome) const {
  if (!event.watcher) return std::nullopt;
  outcome.value = take_wakeup(event.watcher);
  if (outcome.value != 0 || !program_.has(Op::kSpawn)) return 0;
  // A wakeup comes by interrupt on the writer's CPU, and has come once we have run there.
  const auto home = static_cast<unsigned>(sched_getcpu());
  std::set<uint64_t> visited = {home};
  for (const Step& step : program_.steps) {
    for (const Number cpu : {step.on, step.op == Op::kSpawn ? step.cpu : Number(),
                             Number(machine_.usable_cpus.front())}) {
      if (cpu && visited.insert(*cpu).second) move_to_cpu(*cpu);
    }
  }
  move_to_cpu(home);
  outcome.value = take_wakeup(event.watcher);
  return 0;
}

// A second mapping of a buffer is released again at once.
Operations::Call Operations::map(const Step& step, Event& event) {
  Mapping mapping = map_as_asked(step, event.fd.get(), (1 + *step.pages) * machine_.page_size, 0);
  if (!mapping) return -1;
  if (std::exchange(event.output, nullptr) == nullptr && !event.is_mapped()) {
    event.ring.adopt_data(std::move(mapping), !step.readonly, event.attr.write_backward);
  }
  return 0;
}

Operations::Call Operations::map_aux(const Step& step, Event& event) {
  // The control page would be another event's, or out of reach.
  if (event.output != nullptr || (event.is_mapped() && !event.ring.has_data())) return std::nullopt;
  const uint64_t page = machine_.page_size;
  const uint64_t offset =
      step.offset.value_or(std::max<uint64_t>(event.ring.data_mapping_size() / page, 1));
  event.ring.claim_aux(step.claimed_offset.value_or(offset) * page,
                       step.claimed_pages.value_or(*step.pages) * page);
  Mapping mapping = map_as_asked(step, event.fd.get(), *step.pages * page, offset * page);
  if (!mapping) return -1;
  if (!event.ring.has_aux()) event.ring.adopt_aux(std::move(mapping), !step.readonly);
  return 0;
}

Operations::Call Operations::unmap(const Step& step, Event& event) {
  const bool data = step.op == Op::kUnmap;
  if (!(data ? event.ring.has_data() : event.ring.has_aux())) return std::nullopt;
  const int result = data ? event.ring.unmap_data() : event.ring.unmap_aux();
  for (Event& other : events_) {
    if (other.output == &event && !event.is_mapped()) other.output = nullptr;
  }
  return result;
}

Operations::Call Operations::control(const Step& step, Event& event) {
  const int fd = event.fd.get();
  const unsigned long scope = step.whole_group ? PERF_IOC_FLAG_GROUP : 0;
  uint64_t value = step.value.value_or(0);
  switch (step.op) {
    case Op::kEnable:
      return ioctl(fd, PERF_EVENT_IOC_ENABLE, scope);
    case Op::kDisable:
      return ioctl(fd, PERF_EVENT_IOC_DISABLE, scope);
    case Op::kReset:
      return ioctl(fd, PERF_EVENT_IOC_RESET, scope);
    case Op::kRefresh:
      return ioctl(fd, PERF_EVENT_IOC_REFRESH, value);
    case Op::kPeriod:
      return ioctl(fd, PERF_EVENT_IOC_PERIOD, &value);
    case Op::kPauseOutput:
      return ioctl(fd, PERF_EVENT_IOC_PAUSE_OUTPUT, value);
    case Op::kSetFilter:
      return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, expand_filter(step.filter).c_str());
    case Op::kSetOutput:
      return set_output(step, event);
    case Op::kModify: {
      const Attr attr = modified(event.attr, step.how.value_or(0));
      Bytes buffer(std::max<size_t>(attr.size, sizeof attr));
      std::memcpy(buffer.data(), &attr, sizeof attr);
      return ioctl(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, buffer.data());
    }
    case Op::kBadArgument:
      // No page is mapped at that address, and no descriptor has that number.
      return ioctl(fd, kCommandsWithArguments[std::countr_zero(*step.how)], -4096L);
    default:
      return ioctl(fd, kUnknownCommand, 0);
  }
}

Operations::Call Operations::set_output(const Step& step, Event& event) {
  const std::optional<int> to = descriptor_for(step.to);
  if (!to) return std::nullopt;
  // The kernel compares the whole register with -1.
  const int result = ioctl(event.fd.get(), PERF_EVENT_IOC_SET_OUTPUT, static_cast<long>(*to));
  if (result == 0) redirect(event, step.to);
  return result;
}

void Operations::redirect(Event& event, const std::string& to) {
  if (to.empty() || to == kNotAnEvent) {
    event.output = nullptr;
    return;
  }
  const Event& target = event_named(to);
  event.output = target.output != nullptr ? target.output : &target;
}

Operations::Call Operations::work(const Step& order, Outcome& outcome) {
  const Step* actor = program_.definition_of(order.by);
  const Step& step = actor != nullptr && actor->busy ? *actor : order;
  const unsigned function = step.function.value_or(0);
  if (!models_.take_requests() || (!step.bytes && !step.effects)) {
    outcome.value = loops_for(step);
    run_workload(function, outcome.value, workload_data());
    return 0;
  }
  return models_.request(
      {.entry = workload_entry(function),
       .data = reinterpret_cast<uint64_t>(workload_data()),
       .loops = static_cast<uint32_t>(step.bytes ? 0 : step.loops.value_or(kDefaultLoops)),
       .bytes = static_cast<uint32_t>(step.bytes.value_or(0)),
       .effects = static_cast<uint32_t>(step.effects.value_or(0))});
}

uint64_t Operations::loops_for(const Step& step) const {
  uint64_t loops = step.loops.value_or(kDefaultLoops);
  uint64_t limit = ~uint64_t{0};
  uint64_t loops_per_kib = 0;
  // From the program's text, since busy actors ask while events come and go.
  for (const Step& other : program_.steps) {
    const Pmu* pmu = other.op == Op::kOpen ? machine_.find_pmu(other.event.pmu) : nullptr;
    if (pmu == nullptr) continue;
    if (pmu->kind == "breakpoint") limit = kMostLoopsUnderBreakpoint;
    if (pmu->is_trace() && (loops_per_kib == 0 || pmu->loops_per_kib() < loops_per_kib))
      loops_per_kib = pmu->loops_per_kib();
  }
  if (step.bytes && loops_per_kib != 0)
    loops = std::clamp<uint64_t>(*step.bytes * loops_per_kib / 1024, 1, kSafeLoops);
  return std::min(loops, limit);
}

Operations::Event& Operations::event_named(const std::string& name) {
  return *std::ranges::find(events_, name, &Event::name);
}

std::optional<int> Operations::descriptor_for(const std::string& name) {
  if (name.empty()) return -1;
  if (name == kNotAnEvent) return STDERR_FILENO;
  const Event& event = event_named(name);
  if (!event.fd) return std::nullopt;
  return event.fd.get();
}

}  // namespace pmucheck::agent
