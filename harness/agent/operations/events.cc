#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "agent/operations/perform.h"
#include "agent/perf_calls.h"
#include "agent/workload.h"
#include "program/resolve.h"

namespace pmucheck::agent {
namespace {

void aim_at(const Aim& aim, const HeldEvent& event, const Library& library, Attr& attr) {
  if (event.tracepoint_id) attr.config = *event.tracepoint_id;
  if (aim.site != nullptr) {
    attr.config1 = reinterpret_cast<uint64_t>(library.place_of(aim));
    attr.config2 += aim.site->offset;
  }
  if (attr.bp_type != 0 && attr.config1 == 0) {
    attr.config1 = attr.bp_type == HW_BREAKPOINT_X
                       ? workload_entry(0)
                       : reinterpret_cast<uint64_t>(workload_data()) + aim.byte;
  }
}

CallResult perform(const op::Open& open, const StepContext& context) {
  Resources& resources = context.resources;
  const std::optional<int> task = resources.task_for(open);
  const std::optional<int> group = resources.descriptor_for(open.group);
  if (!task || !group) return std::nullopt;

  HeldEvent& event = resources.event(open.name);
  auto [pmu, attr, aim] = *resolve_event(open, resources.machine);
  if (!aim.tracepoint.empty() && !event.tracepoint_id) return std::nullopt;
  if (pmu != nullptr && attr.type == pmu->type) {
    const Devices::LivePmu* live = resources.devices.find(*pmu);
    if (live == nullptr) return std::nullopt;
    attr.type = live->type;
  }
  attr.size = open.attr_size.value_or(sizeof attr);
  aim_at(aim, event, resources.library, attr);
  Bytes buffer(std::clamp<uint64_t>(attr.size, sizeof attr, context.page_size()));
  std::memcpy(buffer.data(), &attr, sizeof attr);
  if (open.attr_tail && open.attr_size > kAttrSizeWithoutTail)
    buffer[std::min<size_t>(attr.size, buffer.size()) - 1] = 1;

  const int fd = perf_event_open(buffer.data(), *task, open.cpu_argument(), *group,
                                 open.flags.value_or(0) | open.flags_for_target());
  if (fd < 0) {
    context.outcome.value = ByteReader(buffer).read<Attr>().size;
    return fd;
  }
  // At once, so that a child that is forked meanwhile closes its copy.
  event.fd = Fd(fd);
  // A descriptor that is not an event is not ours to close, whatever the kernel says.
  const int saved_errno = errno;
  if (ioctl(fd, PERF_EVENT_IOC_ID, &context.outcome.value) != 0) event.fd.release();
  errno = saved_errno;
  event.pmu = pmu;
  event.attr = attr;
  if (open.has_flag(PERF_FLAG_FD_OUTPUT)) resources.redirect(event, open.group);
  return fd;
}

CallResult perform(const op::Close& close, const StepContext& context) {
  return context.if_open(close.event, [](HeldEvent& event) { return event.close(); });
}

CallResult perform(const op::Read& read, const StepContext& context) {
  return context.if_open(read.event, [&](const HeldEvent& event) {
    const ssize_t size = ::read(event.fd.get(), context.outcome.data.data(), read.room());
    context.outcome.data_size = std::clamp<ssize_t>(size, 0, static_cast<ssize_t>(read.room()));
    return size;
  });
}

CallResult perform(const op::Crowd& crowd, const StepContext& context) {
  const HeldEvent& event = context.resources.event(crowd.event);
  const op::Open& original = *context.resources.program.find<op::Open>(crowd.event);
  const std::optional<int> task = context.resources.task_for(original);
  if (!event.fd || !task) return std::nullopt;
  const auto open_copy = [&] {
    Attr attr = event.attr;
    attr.size = sizeof attr;
    attr.disabled = 1;
    attr.pinned = attr.exclusive = 0;
    attr.read_format = crowd.read_format.value_or(attr.read_format);
    return Fd(perf_event_open(&attr, *task, original.cpu_argument(),
                              crowd.in_group ? event.fd.get() : -1, original.flags_for_target()));
  };
  StepOutcome& outcome = context.outcome;
  std::vector<Fd> copies;
  while (copies.size() < original.most_copies() && copies.emplace_back(open_copy()))
    ++outcome.value;
  if (copies.back()) return 0;
  const int refusal = errno;
  copies.front() = Fd();
  const uint64_t second_answer = open_copy() ? 0 : errno;
  std::memcpy(outcome.data.data(), &second_answer, outcome.data_size = sizeof second_answer);
  copies.clear();
  errno = refusal;
  return -1;
}

}  // namespace

CallResult perform_any(const op::EventFamily& family, const StepContext& context) {
  return std::visit([&](const auto& operation) { return perform(operation, context); }, family);
}

}  // namespace pmucheck::agent
