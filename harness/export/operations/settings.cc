#include "base/text.h"
#include "export/operations/c_call.h"

namespace pmucheck {
namespace {

CCall c_hotplug(uint64_t cpu, bool online) {
  return {fmt::format(R"(change_setting({}, "{:d}"))", c_string(cpu_online_file(cpu)), online)};
}

CCall c_call(const op::Offline& offline, const CStepContext& /*context*/) {
  return c_hotplug(offline.cpu, false);
}

CCall c_call(const op::Online& online, const CStepContext& /*context*/) {
  return c_hotplug(online.cpu, true);
}

CCall c_call(const op::Set& set, const CStepContext& /*context*/) {
  std::vector<std::string> calls;
  for (const auto& [file, value] : set.sysctls()) {
    // The kernel takes a rate only while it may lower it.
    if (file == kMaxRateFile)
      calls.push_back(fmt::format(R"(change_setting({}, "99"))", c_string(kCpuPercentFile)));
    calls.push_back(fmt::format(R"(change_setting({}, "{}"))", c_string(file), value));
  }
  if (set.paranoid)
    calls.push_back(
        fmt::format(R"(change_setting(PARANOID_FILE, "{}"))", static_cast<int64_t>(*set.paranoid)));
  if (set.watchdog)
    calls.push_back(
        fmt::format(R"(change_setting({}, "{}"))", c_string(kWatchdogFile), *set.watchdog));
  if (set.rdpmc)
    calls.push_back(fmt::format(R"(change_setting(user_access_file(), "{}"))", *set.rdpmc));
  if (set.memlock) calls.push_back(fmt::format("limit_memlock({})", c_number(*set.memlock)));
  return {calls.empty() ? "0" : (calls.size() == 1 ? calls[0] : "-(" + join(calls, " || ") + ")")};
}

}  // namespace

CCall c_call_any(const op::SettingFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
