#include "export/c_attr.h"

#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "base/text.h"
#include "program/resolve.h"

namespace pmucheck {
namespace {

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  return capitals;
}

std::string c_mask(uint64_t value, BitNames bits, std::string_view prefix) {
  std::vector<std::string> pieces;
  for (size_t bit = 0; bit < bits.size(); ++bit) {
    if ((value >> bit & 1) == 0) continue;
    const bool is_time = prefix == "PERF_FORMAT_" && bits[bit].starts_with("time");
    pieces.push_back(
        fmt::format("{}{}{}", prefix, is_time ? "TOTAL_" : "", in_capitals(bits[bit])));
    value &= ~(uint64_t{1} << bit);
  }
  if (value != 0) pieces.push_back(c_number(value));
  return join(pieces, " | ");
}

}  // namespace

std::string c_open_flags(uint64_t flags) {
  constexpr std::string_view kFlags[] = {"fd_no_group", "fd_output", "pid_cgroup", "fd_cloexec"};
  return flags != 0 ? c_mask(flags, kFlags, "PERF_FLAG_") : "0";
}

std::string c_value_of(const AttrField& field, uint64_t value) {
  constexpr size_t kOldBranchTypes = 19;
  if (field.name == "sample_type") return c_mask(value, field.bits, "PERF_SAMPLE_");
  if (field.name == "read_format") return c_mask(value, field.bits, "PERF_FORMAT_");
  if (field.name == "branch_sample_type")
    return c_mask(value, field.bits.first(kOldBranchTypes), "PERF_SAMPLE_BRANCH_");
  return field.name == "clockid" ? std::to_string(static_cast<int32_t>(value)) : c_number(value);
}

bool is_in_old_headers(const AttrField& field) {
  constexpr std::string_view kStarts[] = {"reserved",   "aux_start_paused", "aux_pause",
                                          "aux_resume", "defer_",           "sample_simd_"};
  return std::ranges::none_of(
      kStarts, [&](std::string_view start) { return field.name.starts_with(start); });
}

std::optional<Attr> fixed_numbers(const op::Open& open, const Term& term) {
  Machine anywhere{Snapshot()};
  anywhere.pmus = {{"software", "software", PERF_TYPE_SOFTWARE},
                   {"breakpoint", "breakpoint", PERF_TYPE_BREAKPOINT},
                   {"core", "core", PERF_TYPE_RAW}};
  for (const Pmu& pmu : anywhere.pmus) {
    const bool may_be_its = open.event.pmu.empty() || open.event.pmu == pmu.name || pmu.is_core();
    const bool is_built_in =
        !term.value && std::ranges::count(built_in_events(pmu.kind), term.name) != 0;
    if (may_be_its && (is_built_in || (pmu.is_core() && type_set_by(term))))
      return resolve_event({.event = {pmu.name, {term}}}, anywhere)->attr;
  }
  return std::nullopt;
}

std::string c_fixed_type(const Attr& attr) {
  constexpr const char* kTypes[] = {"HARDWARE", "SOFTWARE", "TRACEPOINT",
                                    "HW_CACHE", "RAW",      "BREAKPOINT"};
  return fmt::format("PERF_TYPE_{}", kTypes[attr.type]);
}

std::string c_breakpoint_type(const Attr& attr) {
  return fmt::format("HW_BREAKPOINT_{}", attr.bp_type == HW_BREAKPOINT_X   ? "X"
                                         : attr.bp_type == HW_BREAKPOINT_W ? "W"
                                                                           : "RW");
}

std::string tracepoint_file_of(const op::Open& open) {
  if (open.event.pmu != "tracepoint") return "";
  for (const Term& term : open.event.terms) {
    if (contains(term.name, ":")) return tracepoint_id_file(replace_all(term.name, ":", "/"));
    for (const std::string_view path : kTracepoints) {
      if (cut(path, '/').second == term.name) return tracepoint_id_file(path);
    }
  }
  return "";
}

}  // namespace pmucheck
