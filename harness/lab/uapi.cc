#include "lab/uapi.h"

#include <algorithm>
#include <regex>
#include <set>

#include "abi/records.h"
#include "base/text.h"
#include "program/resolve.h"

namespace pmucheck::lab {
namespace {

using Names = std::set<std::string, std::less<>>;

// In lower case.
Names known_names() {
  // The event's own text sets these, or they are other names for a field.
  Names names = {"type",        "size",         "config",      "config1",
                 "config2",     "config3",      "config4",     "bp_type",
                 "bp_addr",     "bp_len",       "kprobe_func", "kprobe_addr",
                 "uprobe_path", "probe_offset", "sample_freq", "wakeup_watermark",
                 "aux_action"};
  const std::pair<std::string_view, std::string_view> prefixes[] = {
      {"sample_type", "perf_sample_"},
      {"read_format", "perf_format_"},
      {"branch_sample_type", "perf_sample_branch_"}};
  for (const AttrField& field : attr_fields()) {
    names.emplace(field.name);
    for (const auto& [name, prefix] : prefixes) {
      for (const std::string_view bit : name == field.name ? field.bits : BitNames())
        names.insert(fmt::format("{}{}", prefix, bit));
    }
  }
  for (uint32_t type = 1; type <= kRecordDeferredCallchain; ++type)
    names.insert("perf_record_" + lowered(record_name(type)));
  for (const Syntax* syntax : Operation::all_operations()) {
    if (syntax->is_ioctl) names.insert("perf_event_ioc_" + replace_all(syntax->name, "-", "_"));
  }
  names.insert({"perf_event_ioc_id", "perf_event_ioc_modify_attributes", "perf_flag_fd_no_group",
                "perf_flag_fd_output", "perf_flag_pid_cgroup", "perf_flag_fd_cloexec"});
  return names;
}

// From the first line that starts so, to the next brace in the first column.
std::vector<std::string_view> body_of(const std::vector<std::string_view>& lines,
                                      std::string_view start) {
  const auto first =
      std::ranges::find_if(lines, [&](std::string_view line) { return line.starts_with(start); });
  return {first, std::find_if(first, lines.end(),
                              [](std::string_view line) { return line.starts_with('}'); })};
}

}  // namespace

std::vector<std::string> unknown_in_uapi(const std::string& header) {
  static const std::regex kEnumerator(R"(^\s+(PERF_\w+)\s*=)");
  static const std::regex kMember(R"(^\s+(?:__[us]\d+\s+)?_*(\w+)\s*(?::\s*\d+\s*[,;]|;))");
  static const std::regex kMacro(R"(^#define\s+(PERF_(?:EVENT_IOC|FLAG)_\w+))");
  const Names known = known_names();
  const std::vector<std::string_view> lines = split(header, '\n');
  std::vector<std::string> unknown;
  const auto look_in = [&](const std::vector<std::string_view>& part, const std::regex& pattern) {
    for (const std::string_view line : part) {
      std::match_results<std::string_view::const_iterator> found;
      if (!std::regex_search(line.begin(), line.end(), found, pattern)) continue;
      const std::string name = replace_all(lowered(found[1].str()), "_total_", "_");
      if (!known.contains(name) && !name.ends_with("_max") && !name.starts_with("reserved"))
        unknown.push_back(found[1]);
    }
  };
  for (const char* name : {"perf_event_sample_format", "perf_branch_sample_type",
                           "perf_event_read_format", "perf_event_type"})
    look_in(body_of(lines, fmt::format("enum {} {{", name)), kEnumerator);
  look_in(body_of(lines, "struct perf_event_attr {"), kMember);
  look_in(lines, kMacro);
  return unknown;
}

}  // namespace pmucheck::lab
