#include "import/call_list.h"

#include <algorithm>

#include "base/text.h"
#include "program/event_text.h"
#include "program/resolve.h"

namespace pmucheck::importing {
namespace {

// No log says what it was.
// As many as a lab has.
constexpr size_t kMostCpus = 2;

}  // namespace

void CallList::remark(const std::string& text) {
  constexpr size_t kMostRemarks = 40;
  std::vector<std::string>& remarks = imported_.remarks;
  if (remarks.size() > kMostRemarks || std::ranges::count(remarks, text) != 0) return;
  remarks.push_back(remarks.size() == kMostRemarks ? "Left out: more, which is not listed" : text);
}

bool CallList::add(Step step) {
  const Status valid = validator_.add(step);
  if (valid)
    imported_.program.steps.push_back(std::move(step));
  else
    leave_out(fmt::format("some of its '{}' steps, since {}", step.operation_name(),
                          valid.error().message));
  return static_cast<bool>(valid);
}

ActorRef CallList::actor_for(int64_t task) {
  if (task == 0) return {};
  if (task < 0) return kEveryTask;
  const ActorRef name = fmt::format("task{}", actors_.size() + 1);
  if (!actors_.contains(task) && add({op::Spawn{.name = name, .process = true}}))
    actors_[task] = name;
  return actors_.contains(task) ? actors_[task] : name;
}

EventName CallList::event_of(const OpenCall& call) {
  if (!call.tracepoint.empty() && can_be_written(call.tracepoint))
    return name_for_tracepoint(lowered(call.tracepoint));
  EventName event = name_for_numbers(call.attr.type, call.attr.config);
  if (event.pmu == "tracepoint")
    remark(fmt::format(
        "Tracepoint {} may be another one on another kernel; write its sys:name instead",
        call.attr.config));
  const Number type = parse_number(event.pmu);
  if (!type) return event;
  const std::string name = lowered(names_.contains(*type) ? names_[*type] : call.pmu);
  if (!name.empty() && can_be_written(name) && name.find_first_of("/:{}'") == std::string::npos)
    event.pmu = name;
  else
    remark(fmt::format(
        "PMU type {0} may be another PMU on another machine; name it with --type {0}=NAME", *type));
  return event;
}

void CallList::open(const OpenCall& call) {
  events_.erase(call.descriptor);
  if (call.cpu >= 0 && cpus_.size() < kMostCpus) cpus_.insert(call.cpu);
  if (call.cpu >= 0 && !cpus_.contains(call.cpu))
    return leave_out("the events on all but the first two CPUs");
  op::Open step{.event = event_of(call), .attr = call.attr};
  step.attr.type = step.attr.size = step.attr.config = 0;
  move_configs_to_terms(step);
  if (knows(call.group))
    step.group = events_[call.group];
  else if (!call.group.empty())
    step.group = kNotAnEvent;
  if (call.cpu != -1) step.cpu = static_cast<uint64_t>(call.cpu) & kLargestInt;
  const bool is_on_a_cgroup = (call.flags & PERF_FLAG_PID_CGROUP) != 0;
  if (is_on_a_cgroup) step.target = kCgroup;
  if (const uint64_t flags = call.flags & ~uint64_t{PERF_FLAG_PID_CGROUP}; flags != 0)
    step.flags = flags;
  const EventRef name = open(std::move(step), call.task);
  if (events_.erase(name) != 0 && !call.descriptor.empty()) events_[call.descriptor] = name;
  if (call.descriptor.empty()) std::erase(awaiting_exec_, name);
}

EventRef CallList::open(op::Open open, int64_t task) {
  const EventRef name = open.name = fmt::format("e{}", imported_.program.count<op::Open>() + 1);
  if (open.target.empty()) open.target = actor_for(task);
  const bool awaits_exec = open.attr.enable_on_exec && open.attr.disabled && task > 0;
  if (!add({std::move(open)})) return {};
  if (awaits_exec) awaiting_exec_.push_back(name);
  has_idle_events_ = true;
  return events_[name] = name;
}

void CallList::map(const std::string& descriptor, uint64_t length, uint64_t offset,
                   bool is_writable, bool is_private, const std::string& address) {
  if (!knows(descriptor)) return;
  const EventRef event = events_[descriptor];
  const uint64_t pages =
      std::clamp<uint64_t>(length / kPageSize + (length % kPageSize != 0 ? 1 : 0), 1, kMostPages);
  if (offset == 0) {
    add({op::Map{
        .event = event, .pages = pages - 1, .readonly = !is_writable, .is_private = is_private}});
    unmappings_[address] = {op::Unmap{event}};
  } else {
    add({op::MapAux{
        .event = event, .pages = pages, .readonly = !is_writable, .is_private = is_private}});
    unmappings_[address] = {op::UnmapAux{event}};
  }
}

void CallList::unmap(const std::string& address) {
  if (auto unmapping = unmappings_.extract(address)) {
    work();
    add(std::move(unmapping.mapped()));
  }
}

void CallList::ioctl(const std::string& descriptor, uint64_t command, uint64_t value,
                     const std::string& text) {
  if (!knows(descriptor)) return;
  const EventRef event = events_[descriptor];
  const bool whole_group = (value & PERF_IOC_FLAG_GROUP) != 0;
  const bool is_printable =
      std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
  if (command == PERF_EVENT_IOC_DISABLE) work();
  has_idle_events_ |= command == PERF_EVENT_IOC_ENABLE || command == PERF_EVENT_IOC_REFRESH;
  switch (command) {
    case PERF_EVENT_IOC_ENABLE:
      add({op::Enable{event, whole_group}});
      break;
    case PERF_EVENT_IOC_DISABLE:
      add({op::Disable{event, whole_group}});
      break;
    case PERF_EVENT_IOC_RESET:
      add({op::Reset{event, whole_group}});
      break;
    case PERF_EVENT_IOC_REFRESH:
      add({op::Refresh{event, value}});
      break;
    case PERF_EVENT_IOC_PERIOD:
      add({op::Period{event, value}});
      break;
    case PERF_EVENT_IOC_PAUSE_OUTPUT:
      add({op::PauseOutput{event, value}});
      break;
    case PERF_EVENT_IOC_SET_OUTPUT:
      add({op::SetOutput{event,
                         knows(text) ? events_[text] : EventRef(text.empty() ? "" : kNotAnEvent)}});
      break;
    case PERF_EVENT_IOC_SET_FILTER:
      if (is_printable)
        add({op::SetFilter{event, text}});
      else
        leave_out("a filter that is not plain text");
      break;
    case PERF_EVENT_IOC_QUERY_BPF:
      add({op::QueryBpf{event}});
      break;
    case PERF_EVENT_IOC_SET_BPF:
      add({op::SetBpf{event}});
      remark("Its BPF programs are replaced by one that lets every overflow pass");
      break;
    case PERF_EVENT_IOC_MODIFY_ATTRIBUTES:
      add({op::Modify{event}});
      leave_out("the new attr of MODIFY_ATTRIBUTES");
      break;
    case PERF_EVENT_IOC_ID:
      break;  // Every open asks for it.
    default:
      add({op::UnknownIoctl{event}});
  }
}

void CallList::read(const std::string& descriptor, Number bytes) {
  if (!knows(descriptor)) return;
  work();
  add({op::Read{events_[descriptor], bytes < kLongestRead ? bytes : Number()}});
}

void CallList::close(const std::string& descriptor) {
  if (auto event = events_.extract(descriptor)) {
    std::erase(awaiting_exec_, event.mapped());
    add({op::Close{event.mapped()}});
  }
}

void CallList::fail_last(uint64_t nth) {
  if (!imported_.program.steps.empty() && nth != 0 && nth <= kLargestInt)
    imported_.program.steps.back().fail_nth = nth;
}

void CallList::work() {
  if (!std::exchange(has_idle_events_, false)) return;
  remark("Whatever its tasks ran is replaced by 'work' and 'touch'");
  for (const EventRef& event : std::exchange(awaiting_exec_, {})) {
    remark("Events that wait for an exec are enabled by an ioctl instead");
    add({op::Enable{event}});
  }
  std::vector<ActorRef> workers;
  workers.reserve(actors_.size());
  for (const auto& [task, name] : actors_) workers.push_back(name);
  if (workers.empty()) workers.emplace_back();
  for (const ActorRef& worker : workers) {
    add({op::Work{}, worker});
    add({op::Touch{}, worker});
  }
}

Imported CallList::finish() {
  work();
  return std::move(imported_);
}

}  // namespace pmucheck::importing
