#include "program/value_text.h"

#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"

namespace pmucheck {
namespace {

// Nothing unless it is a number followed by a unit, as in 64K, 64kB or 2MiB.
Result<Number> parse_size(std::string_view key, std::string_view text) {
  constexpr std::array kSizes = {
      "bytes",           "attr-size",         "wakeup_events",    "aux_watermark",
      "aux_sample_size", "sample_stack_user", "wakeup_watermark", "stack-size",
      "aux-sample-size"};
  const size_t unit = text.find_first_of("kmg");
  const Number amount = parse_number(text.substr(0, unit));
  if (unit == std::string_view::npos || !amount) return Number();
  const std::string_view rest = text.substr(unit + 1);
  if (!rest.empty() && rest != "b" && rest != "ib") return Number();
  if (std::ranges::count(kSizes, key) == 0) {
    return input_error("'{}' is not a size in bytes, so {} is ambiguous; give the plain number{}",
                       key, excerpt(text), contains(key, "pages") ? " of pages" : "");
  }
  const size_t shift = 10 * (1 + std::string_view("kmg").find(text[unit]));
  if (*amount > ~uint64_t{0} >> shift) return input_error("{} is too large", excerpt(text));
  return Number(*amount << shift);
}

// "ip" for PERF_SAMPLE_IP. Both are in lower case.
std::string_view without_prefixes(std::string_view name) {
  for (const std::string_view prefix :
       {"perf_sample_", "perf_format_", "perf_flag_", "fd_", "pid_", "total_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

Number bit_named(std::string_view name, BitNames bits) {
  constexpr std::string_view kOfABranch = "perf_sample_branch_";
  auto found = std::ranges::find(bits, name);
  if (found == bits.end()) found = std::ranges::find(bits, without_prefixes(name));
  if (found == bits.end() && name.starts_with(kOfABranch))
    found = std::ranges::find(bits, name.substr(kOfABranch.size()));
  return found == bits.end() ? Number() : uint64_t{1} << (found - bits.begin());
}

Number constant_named(std::string_view name) {
  constexpr std::pair<std::string_view, uint64_t> kConstants[] = {
      {"hw_breakpoint_empty", HW_BREAKPOINT_EMPTY}, {"hw_breakpoint_r", HW_BREAKPOINT_R},
      {"hw_breakpoint_w", HW_BREAKPOINT_W},         {"hw_breakpoint_rw", HW_BREAKPOINT_RW},
      {"hw_breakpoint_x", HW_BREAKPOINT_X},         {"clock_realtime", CLOCK_REALTIME},
      {"clock_monotonic", CLOCK_MONOTONIC},         {"clock_monotonic_raw", CLOCK_MONOTONIC_RAW},
      {"clock_boottime", CLOCK_BOOTTIME},           {"clock_tai", CLOCK_TAI}};
  constexpr std::string_view kLength = "hw_breakpoint_len_";
  if (name.starts_with(kLength)) return parse_number(name.substr(kLength.size()));
  for (const auto& [known, value] : kConstants) {
    if (known == name) return value;
  }
  return std::nullopt;
}

// The first of its union, as attr_fields() has it.
std::string_view usual_name(std::string_view key) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"sample_freq", "sample_period"}, {"wakeup_watermark", "wakeup_events"},
      {"bp_addr", "config1"},           {"bp_len", "config2"},
      {"probe_offset", "config2"},      {"kprobe_addr", "config2"}};
  for (const auto& [other, usual] : kNames) {
    if (other == key) return usual;
  }
  return key.starts_with("__reserved") ? key.substr(2) : key;
}

}  // namespace

Result<uint64_t> parse_value(std::string_view key, std::string_view text, uint64_t largest,
                             BitNames bits) {
  if (text.empty()) return input_error("'{}' needs a value, as in {}=1", key, key);
  if (text == "-1" && largest == ~uint64_t{0}) return largest;
  const std::string joined = replace_all(text, "|", "+");
  uint64_t value = 0;
  for (const std::string_view piece : bits.empty() ? std::vector{text} : split(joined, '+')) {
    const std::string lower = lowered(piece);
    Number number = bit_named(lower, bits);
    if (!number) number = parse_number(piece);
    if (!number) number = constant_named(lower);
    if (!number) number = TRY(parse_size(key, lower));
    if (!number) {
      return input_error(
          "{} is not a value for '{}'; give a whole number{}{}", excerpt(piece), key,
          bits.empty() ? "" : " or, joined by +, any of: ", join({bits.begin(), bits.end()}, " "));
    }
    value |= *number;
  }
  if (value > largest) return input_error("'{}' is at most {}, not {}", key, largest, value);
  return value;
}

Result<bool> set_attr_member(Attr& attr, std::string_view key,
                             std::optional<std::string_view> text) {
  static constexpr std::string_view kAccesses[] = {"r", "w", "x"};
  static constexpr std::string_view kActions[] = {"start_paused", "pause", "resume"};
  constexpr uint64_t kLargestWord = 0xffffffff;
  const std::string_view name = usual_name(key);
  const auto value = [&](uint64_t largest, BitNames bits = {}) {
    return parse_value(key, text.value_or(largest == 1 ? "1" : ""), largest, bits);
  };
  const auto field = std::ranges::find(attr_fields(), name, &AttrField::name);
  if (field != attr_fields().end()) {
    field->set(attr, TRY(value(field->largest(), field->bits)));
  } else if (name == "bp_type") {
    attr.bp_type = TRY(value(kLargestWord, kAccesses));
  } else if (name == "aux_action") {
    const uint64_t action = TRY(value(kLargestWord, kActions));
    attr.aux_start_paused = action;
    attr.aux_pause = action >> 1;
    attr.aux_resume = action >> 2;
    attr.reserved_3 = action >> 3;
  } else {
    const std::optional<Format> word = Format::parse(fmt::format("{}:0-63", name));
    if (!word) return false;
    attr.config_word(word->word) = TRY(value(~uint64_t{0}));
  }
  return true;
}

}  // namespace pmucheck
