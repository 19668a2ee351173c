#include "agent/settings.h"

#include "base/files.h"

namespace pmucheck::agent {
namespace {

bool set_paranoid(int64_t level) {
  return write_setting("/proc/sys/kernel/perf_event_paranoid", std::to_string(level));
}

}  // namespace

void restore_machine(const Machine& machine) {
  set_paranoid(machine.paranoid);
  for (const unsigned cpu : machine.usable_cpus) {
    if (machine.can_unplug(cpu)) write_setting(cpu_online_file(cpu), "1");
  }
}

Settings::~Settings() {
  if (changed_machine_) restore_machine(machine_);
  if (memlock_) setrlimit(RLIMIT_MEMLOCK, &*memlock_);
}

int Settings::change(const Step& step) {
  changed_machine_ |= step.cpu || step.paranoid;
  if (step.cpu)
    return write_setting(cpu_online_file(*step.cpu), step.op == Op::kOnline ? "1" : "0") ? 0 : -1;
  if (step.paranoid && !set_paranoid(static_cast<int64_t>(*step.paranoid))) return -1;
  if (!step.memlock) return 0;
  if (!memlock_) getrlimit(RLIMIT_MEMLOCK, &memlock_.emplace());
  const rlimit limit{*step.memlock * machine_.page_size, memlock_->rlim_max};
  return setrlimit(RLIMIT_MEMLOCK, &limit);
}

}  // namespace pmucheck::agent
