#include "properties/kernel_report.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace pmucheck {
namespace {

constexpr size_t kMostLines = 60;

struct Opening {
  std::string_view start;
  std::string_view title;  // Empty: made from the line.
};

constexpr Opening kOpenings[] = {
    {"WARNING: ", ""},
    {"BUG: unable to handle", "oops"},
    {"BUG: kernel NULL pointer", "oops"},
    {"Unable to handle kernel", "oops"},
    {"Oops: ", "oops"},
    {"Internal error: ", "oops"},
    {"general protection fault", "oops"},
    {"kernel BUG at ", "bug"},
    {"BUG: ", ""},
    {"UBSAN: ", ""},
    {"INFO: task ", "hung-task"},
    {"rcu: INFO: ", "rcu-stall"},
    {"watchdog: BUG: soft lockup", "soft-lockup"},
    {"Kernel panic - not syncing: ", ""},
};

// The "name" of the first "name+0x12/0x34", without the compiler's ".isra.0" and the like.
std::string_view function_in(std::string_view line) {
  const size_t end = line.find("+0x");
  if (end == std::string_view::npos) return {};
  const size_t start = line.find_last_of(" :[", end) + 1;
  return cut(line.substr(start, end - start), '.').first;
}

std::string_view faulting_function(std::span<const std::string> lines) {
  const auto is_at_fault = [](const std::string& line) {
    return line.starts_with("RIP: ") || line.starts_with("pc : ");
  };
  for (auto line = std::ranges::find_if(lines, is_at_fault); line != lines.end(); ++line) {
    // A fault in memset or its kin is its caller's. A "?" marks a stale frame.
    const std::string_view function = function_in(*line);
    const bool is_helper = contains(function, "memset") || contains(function, "memcpy") ||
                           contains(function, "memmove");
    if (!function.empty() && !is_helper && !trim(*line).starts_with('?')) return function;
  }
  return {};
}

// Lockdep names no function in its first line, but goes on to the lock that it is about.
std::string lock_in(std::span<const std::string> lines) {
  for (const std::string& line : lines) {
    const size_t end = line.find("){");
    if (end == std::string::npos || !contains(line, "}, at: ")) continue;
    const std::string_view lock = cut(std::string_view(line).substr(0, end), '(').second;
    return "-at-" + slug_of(replace_all(lock.substr(0, lock.find_first_of("#/")), "->", " "));
  }
  return "";
}

std::string title_of(const Opening& opening, std::span<const std::string> lines) {
  const std::string_view first = lines.front();
  std::string_view function = function_in(first);
  std::string title(opening.title);
  if (opening.start.starts_with("Kernel panic"))
    return "panic-" + slug_of(first.substr(opening.start.size()));
  if (opening.start == "WARNING: " && !function.empty()) {
    title = "warning";
  } else if (title.empty()) {
    title = slug_of(first.substr(0, std::min(first.find(" in "), first.find(" at "))));
    if (opening.start == "WARNING: ") title += lock_in(lines);
  } else {
    function = faulting_function(lines);
  }
  return function.empty() ? title : title + "-in-" + printable(function);
}

}  // namespace

std::string_view message_of(std::string_view line) {
  if (line.starts_with('<')) line = cut(line, '>').second;
  while (line.starts_with('[') && contains(line, "]")) line = trim(cut(line, ']').second);
  return line;
}

std::string slug_of(std::string_view message) {
  constexpr size_t kMostWords = 8;
  std::vector<std::string> words;
  for (const std::string_view word : split(message, ' ')) {
    if (word.find_first_of("0123456789/") != std::string_view::npos) continue;
    std::string letters;
    for (const uint8_t letter : as_bytes(word)) {
      if (std::isalpha(letter) != 0 || letter == '_' || letter == '-')
        letters += static_cast<char>(std::tolower(letter));
    }
    if (!letters.empty() && words.size() < kMostWords) words.push_back(std::move(letters));
  }
  return join(words, "-");
}

std::optional<KernelReport> KernelReport::find(const std::vector<std::string>& log) {
  for (size_t index = 0; index < log.size(); ++index) {
    const std::string_view message = message_of(log[index]);
    const auto* opening = std::ranges::find_if(
        kOpenings, [&](const Opening& entry) { return message.starts_with(entry.start); });
    if (opening == std::end(kOpenings)) continue;
    KernelReport report;
    for (const std::string& line :
         std::span(log).subspan(index, std::min(kMostLines, log.size() - index))) {
      report.lines.emplace_back(message_of(line));
    }
    report.title = title_of(*opening, report.lines);
    report.is_plain_warning = report.title.starts_with("warning-in-");
    return report;
  }
  return std::nullopt;
}

bool KernelReport::implicates_agent() const {
  const auto is_perf_frame = [](const std::string& line) {
    const std::string_view function = function_in(line);
    return std::ranges::any_of(std::array{"perf_", "pt_", "bts_", "arm_spe", "etm", "tmc_", "trbe",
                                          "coresight", "hw_breakpoint"},
                               [&](const char* part) {
                                 return function.starts_with(part) ||
                                        contains(function, std::string("_") + part);
                               });
  };
  return std::ranges::any_of(lines,
                             [](const std::string& line) { return contains(line, "pmucheck"); }) &&
         std::ranges::any_of(lines, is_perf_frame);
}

}  // namespace pmucheck
