#include "machine/coresight.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace pmucheck {
namespace {

std::string attribute(const std::string& device, std::string_view name) {
  return fmt::format("{}/{}/{}", kCoreSightDirectory, device, name);
}

struct Walk {
  const Snapshot& snapshot;
  const std::vector<std::string>& devices;
  std::set<std::string>& oddities;
  std::vector<std::string> sinks;
  std::set<std::string> visited;
  std::set<std::string> on_path;

  void from(const std::string& device) {
    visited.insert(device);
    on_path.insert(device);
    // A TPIU or a dummy sink sends trace where perf cannot follow.
    if (snapshot.files.contains(attribute(device, "enable_sink")) && !device.starts_with("tpiu") &&
        !device.starts_with("dummy")) {
      sinks.push_back(device);
    }
    for (const std::string& link : snapshot.children(attribute(device, "connections"))) {
      if (!link.starts_with("out:")) continue;
      const std::string next(snapshot.file(attribute(device, "connections/" + link)));
      if (!std::ranges::binary_search(devices, next)) {
        oddities.insert(fmt::format("{} {} leads to {}, which does not exist", device, link, next));
      } else if (on_path.contains(next)) {
        oddities.insert(fmt::format("{} {} leads back to {}", device, link, next));
      } else if (!visited.contains(next)) {
        from(next);
      }
    }
    on_path.erase(device);
  }
};

std::map<std::string, uint64_t> id_registers_of(const Snapshot& snapshot,
                                                const std::string& device) {
  std::map<std::string, uint64_t> registers;
  for (const std::string directory : {"trcidr", "mgmt"}) {
    for (const std::string& name : snapshot.children(attribute(device, directory))) {
      const auto value =
          parse_number(snapshot.file(attribute(device, fmt::format("{}/{}", directory, name))));
      if (value) registers[name] = *value;
    }
  }
  return registers;
}

void pair_with_trbes(std::vector<CoreSightSource>& sources,
                     const std::vector<std::string>& devices) {
  for (CoreSightSource& source : sources) {
    const std::string name = fmt::format("trbe{}", source.cpu);
    if (std::ranges::binary_search(devices, name)) source.own_sink = name;
  }
}

CoreSightDevice describe_device(const Snapshot& snapshot, const std::string& name) {
  CoreSightDevice device{.is_source = snapshot.files.contains(attribute(name, "enable_source")),
                         .is_sink = snapshot.files.contains(attribute(name, "enable_sink"))};
  for (const std::string& link : snapshot.children(attribute(name, "connections"))) {
    const std::string other(snapshot.file(attribute(name, "connections/" + link)));
    if (link.starts_with("out:")) device.outputs.push_back(other);
    if (other.starts_with("cti") || other.starts_with("catu")) device.helpers.push_back(other);
  }
  return device;
}

bool extend_path(const CoreSightTopology& topology, std::string_view name,
                 const std::set<std::string, std::less<>>& sinks, std::vector<std::string>& path) {
  const auto device = topology.devices.find(name);
  if (device == topology.devices.end() || std::ranges::count(path, name) != 0) return false;
  path.emplace_back(name);
  if (sinks.contains(name)) return true;
  for (const std::string& next : device->second.outputs) {
    if (extend_path(topology, next, sinks, path)) return true;
  }
  path.pop_back();
  return false;
}

}  // namespace

bool has_memory(std::string_view sink) {
  return sink.starts_with("tmc_") || sink.starts_with("etb");
}

std::vector<std::string> CoreSightSource::all_sinks() const {
  std::vector<std::string> all = sinks;
  if (!own_sink.empty()) all.push_back(own_sink);
  return all;
}

bool CoreSightSource::reaches(std::string_view sink) const {
  return std::ranges::count(all_sinks(), sink) != 0;
}

CoreSightTopology CoreSightTopology::discover(const Snapshot& snapshot) {
  CoreSightTopology topology;
  const std::vector<std::string> devices = snapshot.children(kCoreSightDirectory);
  std::set<std::string> oddities;
  for (const std::string& device : devices) {
    topology.devices[device] = describe_device(snapshot, device);
    const auto cpu = parse_number(snapshot.file(attribute(device, "cpu")));
    if (!cpu || !snapshot.files.contains(attribute(device, "enable_source"))) continue;
    Walk walk{snapshot, devices, oddities};
    walk.from(device);
    topology.sources.push_back({device, static_cast<unsigned>(*cpu),
                                id_registers_of(snapshot, device), std::move(walk.sinks)});
  }
  std::ranges::sort(topology.sources, {}, &CoreSightSource::cpu);
  pair_with_trbes(topology.sources, devices);
  topology.oddities.assign(oddities.begin(), oddities.end());
  return topology;
}

bool CoreSightTopology::has_helpers() const {
  return std::ranges::any_of(devices,
                             [](const auto& entry) { return !entry.second.helpers.empty(); });
}

std::vector<std::string> CoreSightTopology::path_from(
    std::string_view source, const std::set<std::string, std::less<>>& sinks) const {
  std::vector<std::string> path;
  extend_path(*this, source, sinks, path);
  return path;
}

const CoreSightSource* CoreSightTopology::source_of(unsigned cpu) const {
  const auto found = std::ranges::find(sources, cpu, &CoreSightSource::cpu);
  return found == sources.end() ? nullptr : &*found;
}

}  // namespace pmucheck
