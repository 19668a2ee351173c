#include <algorithm>

#include "properties/driver.h"
#include "properties/rules/topics.h"

namespace pmucheck {

#define DRIVER(name) const Driver& name##_driver();
#include "properties/pmus/drivers.inc"
#undef DRIVER

std::span<const Driver* const> drivers() {
#define DRIVER(name) &name##_driver(),
  static const Driver* const kDrivers[] = {
#include "properties/pmus/drivers.inc"
  };
#undef DRIVER
  return kDrivers;
}

const Driver* find_driver(std::string_view kind) {
  const auto found = std::ranges::find(drivers(), kind, &Driver::kind);
  return found == drivers().end() ? nullptr : *found;
}

const Driver* find_driver(const Pmu& pmu) {
  const Driver* own = find_driver(pmu.kind);
  return own != nullptr ? own : find_driver(pmu.driver_kind());
}

const Tracer* find_tracer(std::string_view kind) {
  const Driver* driver = find_driver(kind);
  return driver != nullptr ? driver->tracer : nullptr;
}

std::span<const Rule* const> all_rules() {
  static const std::vector<const Rule*> kRules = [] {
    std::vector topics = {
        open_rules(),     group_rules(),   data_rules(),       aux_rules(),        restart_rules(),
        ioctl_rules(),    read_rules(),    record_rules(),     poll_rules(),       leak_rules(),
        kernel_rules(),   trace_rules(),   model_rules(),      side_band_rules(),  count_rules(),
        relation_rules(), counter_rules(), period_rules(),     scheduling_rules(), rdpmc_rules(),
        precise_rules(),  branch_rules(),  life_rules(),       attribute_rules(),  race_rules(),
        probe_rules(),    time_rules(),    expectation_rules()};
    for (const Driver* driver : drivers()) topics.push_back(driver->rules);
    std::vector<const Rule*> rules;
    for (const std::span<const Rule> topic : topics) {
      for (const Rule& rule : topic) rules.push_back(&rule);
    }
    std::ranges::sort(rules, {}, &Rule::id);
    return rules;
  }();
  return kRules;
}

const Rule* find_rule(std::string_view id) {
  const auto found = std::ranges::find(all_rules(), id, &Rule::id);
  return found == all_rules().end() ? nullptr : *found;
}

}  // namespace pmucheck
