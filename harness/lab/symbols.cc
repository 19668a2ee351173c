#include "lab/symbols.h"

#include "base/text.h"

namespace pmucheck::lab {

KernelSymbols::KernelSymbols(std::string_view map) {
  constexpr std::string_view kCountersPrefix = "__gcov0.";
  for (const std::string_view line : split(map, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    const auto address =
        words.size() == 3 ? parse_number("0x" + std::string(words[0])) : std::nullopt;
    if (!address) continue;
    if (!counters_.empty() && counters_.back().count == 0)
      counters_.back().count = (*address - counters_.back().address) / sizeof(uint64_t);
    if (words[2].starts_with(kCountersPrefix))
      counters_.push_back(
          {std::string(cut(words[2].substr(kCountersPrefix.size()), '.').first), *address});
    // A per-CPU variable's address is none that can be read.
    if (contains("bBdD", words[1]) && *address >> 63 != 0 && !words[2].starts_with("__"))
      variables_.emplace(words[2], *address);
    const bool is_code = words[1] == "t" || words[1] == "T" || words[1] == "W";
    const std::string name(is_code ? cut(words[2], '.').first : "");
    starts_[*address] = name;
    names_.insert(name);
  }
}

void KernelSymbols::choose_statics(const std::set<std::string>& names) {
  for (const std::string& name : names) {
    if (variables_.count(name) == 1) statics_[name] = variables_.find(name)->second;
  }
}

std::string_view KernelSymbols::function_at(uint64_t address) const {
  const auto next = starts_.upper_bound(address);
  return next == starts_.begin() || next == starts_.end() ? std::string_view()
                                                          : std::prev(next)->second;
}

std::optional<uint64_t> address_in(std::string_view map, std::string_view types,
                                   std::string_view name) {
  constexpr size_t kDigits = 16;
  for (const char type : types) {
    const size_t end = map.find(fmt::format(" {} {}\n", type, name));
    if (end != std::string_view::npos && end >= kDigits)
      return parse_number(fmt::format("0x{}", map.substr(end - kDigits, kDigits)));
  }
  return std::nullopt;
}

}  // namespace pmucheck::lab
