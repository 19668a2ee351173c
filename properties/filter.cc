#include "properties/filter.h"

#include <algorithm>

#include "abi/model_abi.h"
#include "base/text.h"

namespace pmucheck {
namespace {

std::optional<Filter::Action> parse_action(std::string_view word) {
  if (word == "filter") return Filter::Action::kFilter;
  if (word == "start") return Filter::Action::kStart;
  if (word == "stop") return Filter::Action::kStop;
  return std::nullopt;
}

std::optional<Filter::Entry> parse_entry(std::string_view text) {
  const auto [word, place] = cut(trim(text), ' ');
  const auto action = parse_action(word);
  if (!action) return std::nullopt;
  if (place == "{work}") return Filter::Entry{*action, true};
  if (place == "{kernel}")
    return Filter::Entry{.action = *action, .is_range = true, .is_kernel = true};
  for (unsigned function = 0; function < PMUCHECK_WORK_FUNCTIONS; ++function) {
    const std::string ending = std::to_string(function) + "}";
    if (place == "{work" + ending) return Filter::Entry{*action, true, function};
    if (place == "{at" + ending) return Filter::Entry{*action, false, function};
  }
  return std::nullopt;
}

}  // namespace

Filter Filter::parse(std::string_view text) {
  Filter filter;
  for (const std::string_view piece : split(text, ',')) {
    const auto entry = parse_entry(piece);
    if (!entry) {
      const std::string_view first_word = text.substr(0, text.find_first_of(" ,"));
      return {.is_nonsense = !first_word.empty() && !parse_action(first_word)};
    }
    filter.entries.push_back(*entry);
  }
  return filter;
}

bool Filter::is_inclusive() const {
  return !entries.empty() && std::ranges::all_of(entries, [](const Entry& entry) {
    return entry.action == Action::kFilter && entry.is_range;
  });
}

bool Filter::names_the_kernel() const {
  return std::ranges::any_of(entries, &Entry::is_kernel);
}

Tri Filter::admits(unsigned function) const {
  if (!is_inclusive()) return Tri::kMaybe;
  const auto covers = [function](const Entry& entry) {
    return !entry.is_kernel && entry.function.value_or(function) == function;
  };
  return std::ranges::any_of(entries, covers) ? Tri::kYes : Tri::kNo;
}

}  // namespace pmucheck
