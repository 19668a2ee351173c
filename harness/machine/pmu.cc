#include "machine/pmu.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace pmucheck {
namespace {

struct TraceKind {
  std::string_view kind;
  uint64_t loops_per_kib;
};

constexpr TraceKind kTraceKinds[] = {
    {"intel_pt", 6144},  // Six taken bits a byte.
    {"intel_bts", 43},   // 24 bytes a branch.
    {"arm_spe", 4096},   // A 64-byte record for about every thousand operations.
    {"cs_etm", 20480},   // Some twenty atoms a byte.
};

const TraceKind* find_trace_kind(std::string_view kind) {
  const auto* found = std::ranges::find(kTraceKinds, kind, &TraceKind::kind);
  return found == std::end(kTraceKinds) ? nullptr : found;
}

// Every number in a list of ranges. Empty if one is malformed or reaches `limit`.
std::vector<unsigned> expand_ranges(std::string_view text, unsigned limit) {
  std::vector<unsigned> numbers;
  for (const std::string_view range : split(trim(text), ',')) {
    const auto first = parse_number(cut(range, '-').first);
    const auto last = contains(range, "-") ? parse_number(cut(range, '-').second) : first;
    if (!first || !last || *first > *last || *last >= limit || numbers.size() > limit) return {};
    for (auto number = static_cast<unsigned>(*first); number <= *last; ++number)
      numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::optional<Format> Format::parse(std::string_view text) {
  constexpr std::string_view kPrefix = "config";
  const auto [word, ranges] = cut(text, ':');
  if (!word.starts_with(kPrefix)) return std::nullopt;
  const auto index = word == kPrefix ? 0 : parse_number(word.substr(kPrefix.size()));
  if (!index || *index >= kConfigWords) return std::nullopt;
  Format format{.word = static_cast<unsigned>(*index)};
  for (const unsigned bit : expand_ranges(ranges, 64)) format.mask |= uint64_t{1} << bit;
  if (format.mask == 0) return std::nullopt;
  return format;
}

uint64_t Format::largest() const {
  return ~uint64_t{0} >> (64 - std::popcount(mask));
}

uint64_t Format::get(Attr attr) const {
  uint64_t value = 0;
  unsigned position = 0;
  for (uint64_t left = mask; left != 0; left &= left - 1) {
    value |= (attr.config_word(word) >> std::countr_zero(left) & 1) << position++;
  }
  return value;
}

void Format::set(Attr& attr, uint64_t value) const {
  attr.config_word(word) &= ~mask;
  for (uint64_t left = mask; left != 0; left &= left - 1, value >>= 1) {
    attr.config_word(word) |= (value & 1) << std::countr_zero(left);
  }
}

bool Pmu::is_trace() const {
  return find_trace_kind(kind) != nullptr;
}

bool Pmu::serves(unsigned cpu) const {
  return cpus.empty() || std::ranges::count(cpus, cpu) != 0;
}

uint64_t Pmu::term(const Attr& attr, const std::string& format) const {
  const auto found = formats.find(format);
  return found == formats.end() ? 0 : found->second.get(attr);
}

uint64_t Pmu::cap(const std::string& cap_name, int base) const {
  const auto found = caps.find(cap_name);
  return found == caps.end() ? 0 : std::strtoull(found->second.c_str(), nullptr, base);
}

uint64_t Pmu::loops_per_kib() const {
  return is_trace() ? find_trace_kind(kind)->loops_per_kib : 0;
}

std::vector<std::string> trace_pmu_kinds() {
  std::vector<std::string> kinds;
  for (const TraceKind& entry : kTraceKinds) kinds.emplace_back(entry.kind);
  return kinds;
}

bool can_be_written(std::string_view name) {
  return std::ranges::all_of(name, [](char letter) {
    return letter > ' ' && letter <= '~' && !contains("\"#,=@", {&letter, 1});
  });
}

bool names_a_trace_pmu(std::string_view name) {
  return Pmu{.kind = kind_of_pmu(name, false)}.is_trace();
}

bool is_system_kind(std::string_view kind) {
  constexpr std::string_view kOthers[] = {"core",     "ibs_op",     "ibs_fetch",
                                          "software", "tracepoint", "breakpoint",
                                          "kprobe",   "uprobe",     "hisi_ptt"};
  return find_trace_kind(kind) == nullptr && std::ranges::count(kOthers, kind) == 0;
}

std::string kind_of_pmu(std::string_view name, bool lists_cpus) {
  if (name == "cpu" || name == "cpum_cf" || lists_cpus) return "core";
  const size_t underscore = name.rfind('_');
  const bool numbered =
      underscore != std::string_view::npos && parse_number(name.substr(underscore + 1));
  return std::string(numbered ? name.substr(0, underscore) : name);
}

std::vector<unsigned> parse_cpu_list(std::string_view text) {
  constexpr unsigned kMostCpus = 16384;
  return expand_ranges(text, kMostCpus);
}

std::string format_cpu_list(const std::vector<unsigned>& cpus) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cpus[first])
                                   : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return join(ranges, ",");
}

}  // namespace pmucheck
