#include "machine/snapshot.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "machine/devices.h"
#include "machine/pmu.h"

namespace pmucheck {
namespace {

constexpr const char* kSingleFiles[] = {
    "/proc/cmdline",
    "/proc/sys/kernel/perf_event_paranoid",
    "/sys/class/dmi/id/sys_vendor",
    "/sys/devices/system/cpu/online",
    "/sys/devices/system/cpu/possible",
    "/sys/devices/system/cpu/vulnerabilities/meltdown",
    "/sys/firmware/devicetree/base/compatible",
    "/sys/module/pmucheck/parameters/core_model",
    "/sys/module/pmucheck/parameters/free_running",
    "/sys/module/pmucheck/parameters/points",
    "/sys/module/pmucheck/parameters/system",
    "/sys/module/pmucheck/parameters/variant",
};

// Of a PMU's other entries it is noted that they are there.
constexpr std::string_view kEntriesOfAnyPmu[] = {
    "caps",  "device", "events",    "format", "perf_event_mux_interval_ms",
    "power", "sinks",  "subsystem", "uevent"};

class Capture {
 public:
  explicit Capture(std::string root) : root_(std::move(root)) {}

  void file(const std::string& path, size_t longest = 65536) {
    if (auto content = read_file(root_ + path, longest)) files[path] = trim(*content);
  }

  void link(const std::string& path) {
    std::error_code error;
    const Path target = std::filesystem::read_symlink(root_ + path, error);
    if (!error) files[path] = target.filename();
  }

  std::vector<std::string> entries(const std::string& directory) const {
    std::vector<std::string> paths;
    for (const Path& entry : list_directory(root_ + directory)) {
      paths.push_back(directory + "/" + entry.filename().string());
    }
    return paths;
  }

  void presence(const std::string& path) {
    if (path_exists(root_ + path)) files[path] = "";
  }

  // The device at `link`, as what `carrier` belongs to.
  void device(const std::string& carrier, const std::string& link_to_it) {
    std::error_code error;
    const std::string whole = std::filesystem::canonical(root_ + link_to_it, error);
    if (error || !whole.starts_with(root_ + "/sys/devices/")) return;
    const std::string path = files[carrier + "/device"] = whole.substr(root_.size());
    link(path + "/subsystem");
    link(path + "/driver");
    presence(path + "/driver/unbind");
  }

  // Intel's uncore PMUs do not name theirs.
  void uncore_devices() {
    for (const std::string& driver : entries("/sys/bus/pci/drivers")) {
      if (!driver.ends_with("_uncore")) continue;
      for (const std::string& entry : entries(driver)) {
        const std::string address = Path(entry).filename();
        if (contains(address, ":")) device(fmt::format("{}/{}", kPciDirectory, address), entry);
      }
    }
  }

  // The first CPU's vendor and flags say why a PMU is missing.
  void cpu_description() {
    const auto content = read_file(root_ + "/proc/cpuinfo");
    if (content) files["/proc/cpuinfo"] = content->substr(0, content->find("\n\n"));
  }

  std::map<std::string, std::string> files;

 private:
  std::string root_;
};

}  // namespace

std::string_view name_of(Tier tier) {
  if (tier == Tier::kSafe) return "safe";
  return tier == Tier::kSystem ? "system" : "disruptive";
}

std::string_view Snapshot::file(const std::string& path) const {
  const auto found = files.find(path);
  return found == files.end() ? std::string_view() : found->second;
}

bool Snapshot::has_attribute(const std::string& name, uint32_t permission) const {
  const auto found = attributes.find(name);
  return found != attributes.end() && (found->second & permission) != 0;
}

std::vector<std::string> Snapshot::children(const std::string& directory) const {
  const std::string prefix = directory + "/";
  std::set<std::string> names;
  for (auto at = files.lower_bound(prefix); at != files.end() && at->first.starts_with(prefix);
       ++at) {
    names.emplace(cut(std::string_view(at->first).substr(prefix.size()), '/').first);
  }
  return {names.begin(), names.end()};
}

std::string tracepoint_id_file(std::string_view tracepoint) {
  return fmt::format("/sys/kernel/tracing/events/{}/id", tracepoint);
}

std::string cpu_online_file(uint64_t cpu) {
  return fmt::format("/sys/devices/system/cpu/cpu{}/online", cpu);
}

std::string cpu_package_file(uint64_t cpu) {
  return fmt::format("/sys/devices/system/cpu/cpu{}/topology/physical_package_id", cpu);
}

std::map<std::string, std::string> capture_files(const std::string& root) {
  Capture capture(root);
  for (const char* path : kSingleFiles) capture.file(path);
  for (const std::string& path : {kWatchdogFile, kUserAccessFile, kMaxRateFile, kCpuPercentFile,
                                  kMaxStackFile, kMaxContextsFile, kMlockFile})
    capture.file(path);
  for (const std::string& path : {kBpfFile, kCompatFile, kOverlaidLibrary}) capture.presence(path);
  capture.file(kTracepointList, size_t{1} << 20);
  capture.link(kPidNamespace);
  capture.cpu_description();
  capture.file(kCgroupDirectory + "/cgroup.procs");
  for (const std::string_view tracepoint : kTracepoints)
    capture.file(tracepoint_id_file(tracepoint));
  const auto possible = capture.files.find("/sys/devices/system/cpu/possible");
  for (const unsigned cpu :
       parse_cpu_list(possible != capture.files.end() ? possible->second : "")) {
    capture.file(cpu_online_file(cpu));
    capture.file(cpu_package_file(cpu));
  }
  capture.file(kPmuOwnersFile);
  capture.uncore_devices();
  for (const std::string& module : capture.entries(kModuleDirectory)) capture.presence(module);
  for (const char* name : {"/unbind", "/power_down"}) capture.presence(kLabParameters + name);
  for (const std::string& pmu : capture.entries(kPmuDirectory)) {
    capture.device(pmu, pmu + "/..");
    for (const std::string& entry : capture.entries(pmu)) {
      if (std::ranges::count(kEntriesOfAnyPmu, Path(entry).filename()) == 0)
        capture.files.emplace(entry, "");
    }
    for (const char* name :
         {"/type", "/cpumask", "/cpus", "/associated_cpus", "/nr_addr_filters", "/rdpmc"})
      capture.file(pmu + name);
    for (const char* directory : {"/format", "/events", "/caps", "/sinks"}) {
      for (const std::string& path : capture.entries(pmu + directory)) capture.file(path);
    }
  }
  for (const std::string& device : capture.entries(kCoreSightDirectory)) {
    capture.device(device, device + "/..");
    for (const char* name : {"/cpu", "/enable_sink", "/enable_source", "/align", "/mgmt/trcdevarch",
                             "/connections/nr_links"}) {
      capture.file(device + name);
    }
    for (const std::string& path : capture.entries(device + "/trcidr")) capture.file(path);
    for (const std::string& path : capture.entries(device + "/connections")) capture.link(path);
  }
  return std::move(capture.files);
}

}  // namespace pmucheck
