#pragma once

#include <string>

namespace pmucheck {

// What a step can make, and later steps can name. All kinds share one space of names.
enum class Resource { kEvent, kActor };

constexpr size_t kMostEvents = 64;
constexpr size_t kMostActors = 16;

struct ResourceTraits {
  std::string_view noun;
  size_t most = 0;  // In one program.
};

constexpr ResourceTraits traits_of(Resource resource) {
  switch (resource) {
    case Resource::kEvent:
      return {"event", kMostEvents};
    case Resource::kActor:
      return {"actor", kMostActors};
  }
  return {};
}

// A resource's name. It reads as a string, but one kind cannot be passed as another.
template <Resource kind>
struct Reference : std::string {
  static constexpr Resource kResource = kind;

  Reference() = default;
  Reference(const char* name) : std::string(name) {}
  Reference(std::string_view name) : std::string(name) {}
  Reference(const std::string& name) : std::string(name) {}
  template <Resource other>
  Reference(const Reference<other>&) = delete;
};

using EventRef = Reference<Resource::kEvent>;
using ActorRef = Reference<Resource::kActor>;

// Names that no resource may have.
constexpr std::string_view kEveryTask = "all";
constexpr std::string_view kMissingTask = "missing";
constexpr std::string_view kCgroup = "cgroup";
constexpr std::string_view kInnerCgroup = "inner-cgroup";
constexpr std::string_view kNotAnEvent = "not-perf";
inline constexpr std::string_view kReservedTasks[] = {kEveryTask, kMissingTask, kCgroup,
                                                      kInnerCgroup};
inline constexpr std::string_view kReservedEvents[] = {kNotAnEvent};

}  // namespace pmucheck
