#include "machine/machine.h"

#include <fmt/core.h>
#include <linux/capability.h>

#include <algorithm>

#include "base/text.h"

namespace pmucheck {
namespace {

// As under LAVA or virtme-ng. A guest cannot always tell emulation from KVM, so both count.
bool firmware_names_qemu(const Machine& machine) {
  return machine.file("/sys/class/dmi/id/sys_vendor") == "QEMU" ||
         contains(machine.file("/sys/firmware/devicetree/base/compatible"), "linux,dummy-virt");
}

std::string backing_of(const Pmu& pmu, const Machine& machine) {
  for (const char* kind : {"software", "tracepoint", "kprobe", "uprobe"}) {
    if (pmu.kind == kind) return "software";
  }
  return machine.is_in_qemu() || firmware_names_qemu(machine) ? "model" : "hardware";
}

Pmu discover_pmu(const Machine& machine, const std::string& name, uint32_t type) {
  const std::string directory = kPmuDirectory + "/" + name + "/";
  const auto for_each_file = [&](const std::string& subdirectory, const auto& use) {
    const std::string prefix = directory + subdirectory + "/";
    for (const std::string& entry : machine.children(directory + subdirectory))
      use(entry, machine.file(prefix + entry));
  };
  // A hybrid chip keeps the PMU of cores that are all switched off, and lists none for it.
  const bool lists_cpus = !machine.file(directory + "cpus").empty();
  Pmu pmu{.name = name, .kind = kind_of_pmu(name, lists_cpus), .type = type};
  for_each_file("format", [&](const std::string& entry, std::string_view text) {
    if (const auto format = Format::parse(text); format && can_be_written(entry))
      pmu.formats[lowered(entry)] = *format;
  });
  for_each_file("events", [&](const std::string& entry, std::string_view text) {
    // Not NAME.scale or NAME.unit. Programs are read without regard to case.
    if (!contains(entry, ".") && can_be_written(entry)) pmu.events[lowered(entry)] = lowered(text);
    pmu.has_gauges |= entry.ends_with(".snapshot");
  });
  // HNS3 says in this way that each of its events needs a filter.
  if (machine.files.contains(directory + "filtermode")) {
    for (auto& [event, terms] : pmu.events) terms += ",global=?";
  }
  for_each_file("caps",
                [&](const std::string& entry, std::string_view text) { pmu.caps[entry] = text; });
  for_each_file("sinks", [&](const std::string& entry, std::string_view text) {
    if (const auto id = parse_number(text)) pmu.sinks[entry] = *id;
  });
  if (pmu.kind == "tracepoint") {
    for (const std::string_view event : kTracepoints) {
      const std::string_view id = machine.file(tracepoint_id_file(event));
      if (!id.empty())
        pmu.events[std::string(cut(event, '/').second)] = fmt::format("config={}", id);
    }
  }
  pmu.cpus = parse_cpu_list(machine.file(directory + (lists_cpus ? "cpus" : "cpumask")));
  pmu.address_filters = parse_number(machine.file(directory + "nr_addr_filters")).value_or(0);
  pmu.backing = backing_of(pmu, machine);
  pmu.is_replayed = pmu.is_in_core() && machine.has_core_model;
  const bool is_for_some_cores = machine.files.contains(directory + "cpus");
  pmu.is_system = is_system_kind(pmu.kind) && !is_for_some_cores;
  pmu.has_no_cpu_online = is_for_some_cores && !lists_cpus;
  return pmu;
}

}  // namespace

Machine::Machine(Snapshot snapshot) : Snapshot(std::move(snapshot)) {
  if (const Architecture* record = find_architecture(architecture)) abi = record->abi;
  const auto sysctl = [this](const std::string& name) {
    return std::strtoll(std::string(file("/proc/sys/kernel/perf_event_" + name)).c_str(), nullptr,
                        10);
  };
  online_cpus = parse_cpu_list(file("/sys/devices/system/cpu/online"));
  const std::vector<unsigned> possible = parse_cpu_list(file("/sys/devices/system/cpu/possible"));
  possible_cpus = possible.empty() ? 0 : possible.back() + 1;
  paranoid = static_cast<int>(sysctl("paranoid"));
  max_sample_rate = sysctl("max_sample_rate");
  max_stack = sysctl("max_stack");
  if (page_size != 0) allowance_pages = allowance_for(sysctl("mlock_kb"));
  variant = file("/sys/module/pmucheck/parameters/variant");
  has_cgroup = files.contains(kCgroupDirectory + "/cgroup.procs");
  has_models = files.contains("/sys/module/pmucheck/parameters/free_running");
  has_system_models = file(kLabParameters + "/system") == "Y";
  has_points = models_take_requests && files.contains(kLabParameters + "/points");
  has_core_model = files.contains("/sys/module/pmucheck/parameters/core_model");
  for (const std::string& name : children(kPmuDirectory)) {
    const auto type =
        parse_number(file(std::string(kPmuDirectory).append("/").append(name).append("/type")));
    if (type) pmus.push_back(discover_pmu(*this, name, *type));
  }
  has_bpf =
      files.contains(kBpfFile) && (find_pmu("kprobe") != nullptr || find_pmu("uprobe") != nullptr);
  for (const std::string_view name : split(file(kTracepointList), '\n')) {
    if (can_be_written(name) && !contains(name, "/") && lowered(name) == name)
      tracepoints.emplace_back(name);
  }
  std::ranges::sort(tracepoints);
  coresight = CoreSightTopology::discover(*this);
  devices = discover_devices(*this);
  modules = modules_in(*this);
}

const Pmu* Machine::find_pmu(std::string_view name) const {
  auto found = std::ranges::find(pmus, name, &Pmu::name);
  if (found == pmus.end()) found = std::ranges::find(pmus, name, &Pmu::kind);
  if (found == pmus.end()) found = std::ranges::find(pmus, name, &Pmu::driver_kind);
  if (found == pmus.end())
    found = std::ranges::find(pmus, name, [](const Pmu& pmu) { return lowered(pmu.name); });
  if (found == pmus.end())
    found =
        std::ranges::find(pmus, name, [](const Pmu& pmu) { return kind_of_pmu(pmu.name, false); });
  if (found == pmus.end())
    found = std::ranges::find(pmus, name, [](const Pmu& pmu) { return std::to_string(pmu.type); });
  return found == pmus.end() ? nullptr : &*found;
}

const Device* Machine::find_device(const std::string& name) const {
  const auto found = devices.find(name);
  return found == devices.end() ? nullptr : &found->second;
}

std::string Machine::backing_for(std::string_view name) const {
  if (const Pmu* pmu = find_pmu(name)) return pmu->backing;
  return is_in_qemu() ? "model" : "software";
}

std::string Machine::user_access_file() const {
  const Pmu* core = find_pmu("core");
  std::string path = core != nullptr ? kPmuDirectory + "/" + core->name + "/rdpmc" : "";
  if (files.contains(path)) return path;
  return files.contains(kUserAccessFile) ? kUserAccessFile : "";
}

bool Machine::is_usable(uint64_t cpu) const {
  return std::ranges::count(usable_cpus, cpu) != 0;
}

bool Machine::was_online(uint64_t cpu) const {
  return std::ranges::count(online_cpus, cpu) != 0;
}

// The agent lives on the first, and leaves it only where that is the way to move a PMU.
bool Machine::can_unplug(uint64_t cpu) const {
  return files.contains(cpu_online_file(cpu)) &&
         (has_system_models || (is_usable(cpu) ? cpu != usable_cpus.front() : !was_online(cpu)));
}

std::optional<uint64_t> Machine::package_of(uint64_t cpu) const {
  return parse_number(file(cpu_package_file(cpu)));
}

std::vector<unsigned> Machine::cpus_for(const Pmu& pmu) const {
  std::vector<unsigned> cpus = usable_cpus;
  // Its cpumask says where it is read, and the agent need not run there.
  if (pmu.is_system) return pmu.cpus.empty() ? cpus : pmu.cpus;
  std::erase_if(cpus, [&](unsigned cpu) {
    return !pmu.serves(cpu) || (pmu.kind == "cs_etm" && coresight.source_of(cpu) == nullptr);
  });
  return cpus;
}

KernelVersion version_of(const Machine& machine) {
  KernelVersion version;
  std::sscanf(machine.kernel.c_str(), "%d.%d", &version.first, &version.second);
  return version;
}

bool Machine::has_perfmon() const {
  return has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN);
}

}  // namespace pmucheck
