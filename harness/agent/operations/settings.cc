#include "agent/operations/perform.h"

namespace pmucheck::agent {
namespace {

CallResult perform(const op::Offline& offline, const StepContext& context) {
  return context.resources.settings.set_online(offline.cpu, false);
}

CallResult perform(const op::Online& online, const StepContext& context) {
  return context.resources.settings.set_online(online.cpu, true);
}

CallResult perform(const op::Set& set, const StepContext& context) {
  Settings& settings = context.resources.settings;
  for (const auto& [file, value] : set.sysctls()) {
    if (settings.set_switch(file, value) != 0) return -1;
  }
  if (set.paranoid && settings.set_paranoid(static_cast<int64_t>(*set.paranoid)) != 0) return -1;
  if (set.watchdog && settings.set_switch(kWatchdogFile, *set.watchdog) != 0) return -1;
  if (set.rdpmc &&
      settings.set_switch(context.resources.machine.user_access_file(), *set.rdpmc) != 0)
    return -1;
  return set.memlock ? settings.set_memlock(*set.memlock) : 0;
}

}  // namespace

CallResult perform_any(const op::SettingFamily& family, const StepContext& context) {
  return std::visit([&](const auto& operation) { return perform(operation, context); }, family);
}

}  // namespace pmucheck::agent
