#include "agent/resources.h"

#include <fcntl.h>

#include <algorithm>

#include "agent/operations/perform.h"
#include "agent/signals.h"
#include "agent/workload.h"
#include "base/text.h"
#include "program/workload.h"

namespace pmucheck::agent {
namespace {

std::optional<uint64_t> tracepoint_id_for(const op::Open& open) {
  const std::string name = aim_of(open.event, open.event.pmu).tracepoint;
  if (name.empty()) return std::nullopt;
  const auto text = read_file(tracepoint_id_file(replace_all(name, ":", "/")));
  return text ? parse_number(trim(*text)) : std::nullopt;
}

}  // namespace

Resources::Resources(const Program& program, const Machine& machine, const Models& models,
                     Devices& devices, Interleaver& interleaver)
    : program(program),
      machine(machine),
      models(models),
      devices(devices),
      interleaver(interleaver),
      device_files(program, machine),
      settings(machine),
      library(program),
      actors(program,
             {.perform = [this](size_t index,
                                StepOutcome& outcome) { perform_step(*this, index, outcome); },
              .busy_round = [this](const op::Spawn& spawn) { run(spawn.round()); },
              .compat_program = library.compat_program(),
              // A child's copies would keep events alive after the program closes them.
              .after_fork =
                  [this] {
                    for (HeldEvent& held : events) held.close();
                    device_files.close_sinks();
                  }}) {
  for (size_t index = 0; index < program.steps.size(); ++index) {
    const Step& step = program.steps[index];
    if (step.is<op::MapElsewhere>() && !other_processes[index % 2])
      other_processes[index % 2].emplace();
    const auto* open = step.as<op::Open>();
    if (open == nullptr) continue;
    events.push_back({.name = open->name, .tracepoint_id = tracepoint_id_for(*open)});
    if (open->target == kCgroup && !cgroup)
      cgroup = out_of_the_way(::open(kCgroupDirectory.c_str(), O_RDONLY));
  }
}

// Events go while their targets still run, which is the harder order for the kernel.
Resources::~Resources() {
  for (HeldEvent& held : events) {
    held.ring.unmap_aux();
    held.ring.unmap_data();
    held.close();
  }
}

HeldEvent& Resources::event(const EventRef& name) {
  return *std::ranges::find(events, name, &HeldEvent::name);
}

std::optional<int> Resources::task_for(const op::Open& open) {
  if (open.target.empty()) return 0;
  if (open.target == kEveryTask) return -1;
  if (open.target == kMissingTask) return kNoSuchTask;
  if (open.target == kCgroup) return cgroup.get();
  if (open.target == kInnerCgroup) return settings.inner_cgroup();
  const pid_t tid = actors.tid_of(open.target);
  return tid != 0 ? std::optional(tid) : std::nullopt;
}

std::optional<int> Resources::descriptor_for(const EventRef& name) {
  if (name.empty()) return -1;
  if (name == kNotAnEvent) return STDERR_FILENO;
  const Fd& fd = event(name).fd;
  return fd ? std::optional(fd.get()) : std::nullopt;
}

void Resources::redirect(HeldEvent& source, const EventRef& to) {
  if (to.empty() || to == kNotAnEvent) {
    source.output = nullptr;
    return;
  }
  const HeldEvent& target = event(to);
  source.output = target.output != nullptr ? target.output : &target;
}

uint64_t Resources::run(const op::Work& work) const {
  const uint64_t loops =
      loops_for(work, program, [this](const std::string& name) { return machine.find_pmu(name); });
  run_workload(work.function.value_or(0), loops, workload_data());
  return loops;
}

}  // namespace pmucheck::agent
