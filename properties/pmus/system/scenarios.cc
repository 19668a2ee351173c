#include <algorithm>

#include "base/text.h"
#include "program/resolve.h"
#include "program/text.h"
#include "properties/pmus/system/parts.h"

namespace pmucheck::system_pmu {
namespace {

class Writer {
 public:
  Writer(const Pmu& pmu, Scenarios& all)
      : pmu_(pmu), all_(all), machine_(all.machine), events_(complete_events(pmu, all.machine)) {}

  void add_all() {
    all_.add(pmu_, "sysfs", open("a"), {"system.sysfs"});
    add_listed_events();
    add_refusals();
    add_counts();
    add_full_group();
    add_more_than_fit();
    if (machine_.tier != Tier::kDisruptive) return;
    add_hotplug();
    add_renewals();
  }

 private:
  // The last CPU of the mask can go offline even where the first cannot.
  unsigned cpu() const { return machine_.cpus_for(pmu_).back(); }

  // One that is not the cycle counter, of which there is often just one.
  std::string usual_terms() const {
    const auto found = std::ranges::find_if(events_, [](const std::string& name) {
      return !contains(name, "cycle") && !contains(name, "clock");
    });
    if (!events_.empty()) return found != events_.end() ? *found : events_.front();
    if (pmu_.events.empty()) return pmu_.formats.contains("event") ? "event=1" : "";
    auto [terms, listed] = std::pair<std::string, std::string>(*pmu_.events.begin());
    for (const auto& [name, field] : pmu_.formats) {
      if (contains("," + listed, "," + name + "=?")) terms += fmt::format(",{}=1", name);
    }
    return resolve_event(parse_own_program(open("a", "", terms), "usual").steps[0].get<op::Open>(),
                         machine_)
               ? terms
               : "";
  }

  std::string open(std::string_view name, std::string_view options = "disabled",
                   const std::string& terms = "") const {
    return fmt::format(
        "open {} {}/{}/ {} read_format=time_enabled+time_running target=all cpu={}\n", name,
        pmu_.name, terms.empty() ? usual_terms() : terms, options, cpu());
  }

  std::string count(std::string_view name) const {
    return open(name) + fmt::format("ioctl {0} enable\nwork\nread {0}\n", name);
  }

  // Event 0 is often none at all, which a device may treat differently.
  std::string count_nothing() const {
    if (!pmu_.formats.contains("event")) return "";
    return "close b\n" + open("c", "disabled", "event=0") + "ioctl c enable\nwork\nread c\n";
  }

  void add_listed_events() {
    std::string steps;
    for (size_t index = 0; index < events_.size(); ++index) {
      const std::string name = fmt::format("e{}", index);
      steps += open(name, "disabled", events_[index]) +
               fmt::format("ioctl {0} enable\nwork loops=7\nread {0}\nclose {0}\n", name);
      if ((index + 1) % kMostEvents != 0 && index + 1 != events_.size()) continue;
      all_.add(pmu_, fmt::format("listed-events-{}", index / kMostEvents + 1),
               std::exchange(steps, ""), {"system.listed-events"});
    }
  }

  void add_refusals() {
    const op::Open usual = parse_own_program(open("a"), "usual").steps[0].get<op::Open>();
    const auto resolved = resolve_event(usual, machine_);
    std::string steps =
        open("a") + fmt::format("open other unowned/config={}/ disabled target=all cpu={}\n",
                                resolved ? resolved->attr.config : 0, cpu());
    if (!pmu_.cpus.empty()) {
      steps += open("sampler", fmt::format("disabled sample_period={}", kSafeCorePeriod)) +
               open("user", "disabled exclude_kernel") + open("kernel", "disabled exclude_user") +
               fmt::format("open task {0}/{1}/ disabled\nopen bound {0}/{1}/ disabled cpu={2}\n",
                           pmu_.name, usual_terms(), cpu());
    }
    all_.add(pmu_, "refusals", steps, {"open.unknown-type"});
  }

  void add_counts() {
    const Scenarios::Shows shows = {pmu_.has_gauges ? "read.times" : "system.counts"};
    all_.add(pmu_, "counts",
             count("a") +
                 "ioctl a disable\nwork\nread a\nioctl a enable\nwork loops=33\nread a\nioctl a "
                 "reset\nwork loops=5\nread a\nclose a\n" +
                 count("b") + count_nothing(),
             shows);
    if (!machine_.models_take_requests || !machine_.has_system_models) return;
    all_.add(
        pmu_, "wraps",
        count("a") +
            "work effect=long model\nread a\nwork effect=long+late model\nread a\nwork\nread a\n",
        {"read.times"});
  }

  void add_full_group() {
    constexpr unsigned kMembers = 40;
    std::string steps = open("a");
    for (unsigned member = 0; member < kMembers; ++member)
      steps += open(fmt::format("e{}", member), "group=a");
    all_.add(pmu_, "full-group", steps + "ioctl a enable\nwork\nread a\nread e0\nread e2\n",
             {"system.groups"});
  }

  // Those that find no counter must leave the others' alone, across a wrap too.
  void add_more_than_fit() {
    constexpr unsigned kEvents = 20;
    std::string opens;
    std::string reads;
    for (unsigned event = 0; event < kEvents; ++event) {
      opens += open(fmt::format("e{}", event), event < 2 ? "disabled pinned" : "disabled") +
               fmt::format("ioctl e{} enable\nwork loops=3\n", event);
      reads += fmt::format("read e{}\n", event);
    }
    const bool can_wrap = machine_.models_take_requests && machine_.has_system_models;
    all_.add(pmu_, "more-than-fit", opens + (can_wrap ? "work effect=long model\n" : "") + reads,
             {"read.times"});
  }

  void add_hotplug() {
    if (pmu_.cpus.empty() || !machine_.can_unplug(cpu()) || machine_.online_cpus.size() < 2) return;
    all_.add(
        pmu_, "hotplug",
        count("a") +
            fmt::format("offline cpu={0}\nwork\nread a\nonline cpu={0}\nwork\nread a\nclose a\n",
                        cpu()) +
            count("b"),
        {"system.hotplug"});
  }

  void add_renewal(const std::string& name, const Step& away, const Step& back) {
    if (!machine_.emulated || !away.operation.lack(machine_).empty()) return;
    const std::string leave = to_text(away) + "\n";
    all_.add(pmu_, name,
             count("a") + "close a\n" + leave + to_text(back) + "\n" + leave + to_text(back) +
                 "\n" + count("b"),
             {"life.leftovers"});
  }

  void add_renewals() {
    const std::string& name = pmu_.name;
    const std::string module = owner_of(name, machine_).module;
    add_renewal("rebind", {op::Unbind{name}}, {op::Bind{name}});
    add_renewal("replug", {op::Remove{name}}, {op::Rescan{}});
    add_renewal("reload", {op::Unload{module}}, {op::Load{module}});
    if (!module.empty())
      all_.add(pmu_, "holds-its-module", count("a") + to_text(Step{op::Unload{module}}) + "\n",
               {"life.calls"});
  }

  const Pmu& pmu_;
  Scenarios& all_;
  const Machine& machine_;
  std::vector<std::string> events_;
};

}  // namespace

// Instances of one kind differ in little, and are left to generated programs.
void add_scenarios(const Pmu& pmu, Scenarios& all) {
  if (all.machine.find_pmu(pmu.kind) == &pmu && find_driver(pmu)->is_usable(pmu, all.machine))
    Writer(pmu, all).add_all();
}

}  // namespace pmucheck::system_pmu
