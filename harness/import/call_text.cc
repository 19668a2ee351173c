#include "import/call_text.h"

#include <algorithm>

#include "base/text.h"

namespace pmucheck::importing {
namespace {

// Gives them, and the place after the closing bracket. That is npos if there is none.
std::pair<std::vector<std::string_view>, size_t> scan_items(std::string_view text, size_t opening) {
  std::vector<std::string_view> items;
  size_t depth = 0;
  size_t start = opening + 1;
  char quote = 0;
  for (size_t at = opening; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote != 0) {
      at += letter == '\\' ? 1 : 0;
      if (letter == quote) quote = 0;
      continue;
    }
    if (letter == '"' || letter == '\'') quote = letter;
    depth += contains("({[", {&letter, 1}) ? 1 : 0;
    depth -= contains(")}]", {&letter, 1}) ? 1 : 0;
    if (depth > 1 || (depth == 1 && letter != ',')) continue;
    items.push_back(trim(text.substr(start, at - start)));
    start = at + 1;
    if (depth == 0) return {items, start};
  }
  return {{}, std::string_view::npos};
}

Number constant_called(std::string_view name) {
  // Each list counts from 0.
  constexpr std::pair<std::string_view, std::string_view> kLists[] = {
      {"PERF_TYPE_", "HARDWARE SOFTWARE TRACEPOINT HW_CACHE RAW BREAKPOINT"},
      {"PERF_COUNT_HW_",
       "CPU_CYCLES INSTRUCTIONS CACHE_REFERENCES CACHE_MISSES BRANCH_INSTRUCTIONS BRANCH_MISSES "
       "BUS_CYCLES STALLED_CYCLES_FRONTEND STALLED_CYCLES_BACKEND REF_CPU_CYCLES"},
      {"PERF_COUNT_SW_",
       "CPU_CLOCK TASK_CLOCK PAGE_FAULTS CONTEXT_SWITCHES CPU_MIGRATIONS PAGE_FAULTS_MIN "
       "PAGE_FAULTS_MAJ ALIGNMENT_FAULTS EMULATION_FAULTS DUMMY BPF_OUTPUT CGROUP_SWITCHES"},
      {"PERF_COUNT_HW_CACHE_", "L1D L1I LL DTLB ITLB BPU NODE"},
      {"PERF_COUNT_HW_CACHE_OP_", "READ WRITE PREFETCH"},
      {"PERF_COUNT_HW_CACHE_RESULT_", "ACCESS MISS"}};
#define NAMED(constant) std::pair<std::string_view, uint64_t>(#constant, constant)
  constexpr std::pair<std::string_view, uint64_t> kOthers[] = {
      NAMED(PERF_FLAG_FD_NO_GROUP),
      NAMED(PERF_FLAG_FD_OUTPUT),
      NAMED(PERF_FLAG_PID_CGROUP),
      NAMED(PERF_FLAG_FD_CLOEXEC),
      NAMED(PERF_IOC_FLAG_GROUP),
      NAMED(PERF_EVENT_IOC_ENABLE),
      NAMED(PERF_EVENT_IOC_DISABLE),
      NAMED(PERF_EVENT_IOC_REFRESH),
      NAMED(PERF_EVENT_IOC_RESET),
      NAMED(PERF_EVENT_IOC_PERIOD),
      NAMED(PERF_EVENT_IOC_SET_OUTPUT),
      NAMED(PERF_EVENT_IOC_SET_FILTER),
      NAMED(PERF_EVENT_IOC_ID),
      NAMED(PERF_EVENT_IOC_SET_BPF),
      NAMED(PERF_EVENT_IOC_PAUSE_OUTPUT),
      NAMED(PERF_EVENT_IOC_QUERY_BPF),
      NAMED(PERF_EVENT_IOC_MODIFY_ATTRIBUTES)};
#undef NAMED
  for (const auto& [prefix, list] : kLists) {
    if (!name.starts_with(prefix)) continue;
    const std::vector<std::string_view> names = split(list, ' ');
    const auto found = std::ranges::find(names, name.substr(prefix.size()));
    if (found != names.end()) return found - names.begin();
  }
  for (const auto& [known, value] : kOthers) {
    if (known == name) return value;
  }
  return std::nullopt;
}

}  // namespace

std::optional<CallText> CallText::in(std::string_view line) {
  const size_t opening = line.find('(');
  if (opening == std::string_view::npos) return std::nullopt;
  const size_t start = line.find_last_of(" \t=", opening) + 1;
  auto [arguments, end] = scan_items(line, opening);
  if (end == std::string_view::npos) return std::nullopt;
  return CallText{line.substr(0, start), line.substr(start, opening - start), std::move(arguments),
                  trim(line.substr(end))};
}

std::vector<std::string_view> items_in(std::string_view text, char bracket) {
  return scan_items(text, text.find(bracket)).first;
}

std::string string_in(std::string_view text) {
  std::string plain;
  const size_t opening = std::min(text.find_first_of("\"'"), text.size());
  for (size_t at = opening + 1; at < text.size() && text[at] != text[opening]; ++at) {
    if (text.substr(at, 2) == "\\x") {
      plain +=
          static_cast<char>(parse_number(fmt::format("0{}", text.substr(at + 1, 3))).value_or(0));
      at += 3;
    } else {
      at += text[at] == '\\' && at + 1 < text.size() ? 1 : 0;
      plain += text[at];
    }
  }
  return plain.substr(0, plain.find('\0'));
}

Result<uint64_t> evaluate(std::string_view expression) {
  uint64_t value = 0;
  for (const std::string_view term : split(expression, '|')) {
    const size_t shift = std::min(term.find("<<"), term.size());
    const std::string_view name = trim(term.substr(0, shift));
    const bool is_negative = name.starts_with('-');
    Number number = parse_number(name.substr(is_negative ? 1 : 0));
    if (!number) number = constant_called(name);
    const Number places = shift == term.size() ? 0 : parse_number(trim(term.substr(shift + 2)));
    if (!number || !places || *places >= 64)
      return input_error("{} is no number that we know", excerpt(term));
    value |= (is_negative ? 0 - *number : *number) << *places;
  }
  return value;
}

Error broken_line(size_t number) {
  return input_error("line {} ends within a call. If a mail client broke it, join its parts",
                     number);
}

}  // namespace pmucheck::importing
