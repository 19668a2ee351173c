#include "agent/settings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/signals.h"
#include "base/files.h"
#include "base/text.h"
#include "program/constants.h"

namespace pmucheck::agent {
namespace {

bool write_paranoid(int64_t level) {
  return write_setting(kParanoidFile, std::to_string(level));
}

std::string value_in(const std::string& file) {
  const auto text = read_file(file);
  return text ? std::string(trim(*text)) : "";
}

// The rate can be set only while the kernel may lower it, and a lab has that off.
bool write_sysctl(const std::string& file, const std::string& value) {
  const std::string percent = file == kMaxRateFile ? value_in(kCpuPercentFile) : "";
  if (percent != "0" && percent != "100") return write_setting(file, value);
  return write_setting(kCpuPercentFile, "99") && write_setting(file, value) &&
         write_setting(kCpuPercentFile, percent);
}

}  // namespace

void restore_machine(const Machine& machine) {
  write_paranoid(machine.paranoid);
  rmdir(kInnerCgroupDirectory.c_str());
  // Only those that differ, since a write may be logged.
  for (const std::string& file :
       {kCpuPercentFile, kMaxRateFile, kMaxStackFile, kMaxContextsFile, kMlockFile}) {
    if (value_in(file) != machine.file(file)) write_sysctl(file, std::string(machine.file(file)));
  }
  for (const std::string& file : {kWatchdogFile, machine.user_access_file()}) {
    if (machine.files.contains(file)) write_setting(file, std::string(machine.file(file)));
  }
  for (const unsigned cpu : machine.usable_cpus) {
    if (machine.can_unplug(cpu)) write_setting(cpu_online_file(cpu), "1");
  }
  for (unsigned cpu = 0; cpu < machine.possible_cpus; ++cpu) {
    if (!machine.was_online(cpu) && machine.can_unplug(cpu))
      write_setting(cpu_online_file(cpu), "0");
  }
}

void revoke_user_access(const Machine& machine) {
  const std::string file = machine.user_access_file();
  if (machine.file(file) == "1" && write_setting(file, "0")) write_setting(file, "1");
}

Settings::~Settings() {
  if (inner_cgroup_) remove_inner_cgroup();
  if (changed_machine_) restore_machine(machine_);
  if (memlock_) setrlimit(RLIMIT_MEMLOCK, &*memlock_);
}

int Settings::set_online(uint64_t cpu, bool online) {
  changed_machine_ = true;
  return write_setting(cpu_online_file(cpu), online ? "1" : "0") ? 0 : -1;
}

// It takes every CPU but one offline on its way.
int Settings::suspend() {
  changed_machine_ = true;
  return write_setting(kSleepStateFile, "mem") ? 0 : -1;
}

int Settings::set_paranoid(int64_t level) {
  changed_machine_ = true;
  return write_paranoid(level) ? 0 : -1;
}

int Settings::set_switch(const std::string& file, uint64_t value) {
  changed_machine_ = true;
  return write_sysctl(file, std::to_string(value)) ? 0 : -1;
}

int Settings::make_inner_cgroup() {
  if (mkdir(kInnerCgroupDirectory.c_str(), 0755) != 0) return -1;
  // An injected fault comes only once.
  for (int attempt = 0; attempt < 2 && !inner_cgroup_; ++attempt)
    inner_cgroup_ = out_of_the_way(open(kInnerCgroupDirectory.c_str(), O_RDONLY));
  return 0;
}

int Settings::remove_inner_cgroup() {
  if (rmdir(kInnerCgroupDirectory.c_str()) != 0) return -1;
  inner_cgroup_ = Fd();
  return 0;
}

int Settings::set_memlock(uint64_t pages) {
  if (!memlock_) getrlimit(RLIMIT_MEMLOCK, &memlock_.emplace());
  const rlimit limit{pages * machine_.page_size, memlock_->rlim_max};
  return setrlimit(RLIMIT_MEMLOCK, &limit);
}

}  // namespace pmucheck::agent
