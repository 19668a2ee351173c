#include "examine/known_list.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/nesting.h"
#include "base/text.h"

namespace pmucheck {
namespace {

constexpr int kKnownListVersion = 1;
constexpr size_t kLargestFile = 16 << 20;

bool matches_in_any_case(std::string_view glob, std::string_view text) {
  return matches_glob(lowered(trim(glob)), lowered(text));
}

// Null if it is not there.
const nlohmann::json& required_member(const nlohmann::json& object, std::string_view key) {
  static const nlohmann::json kNull;
  for (const auto& item : object.items()) {
    if (lowered(item.key()) == key) return item.value();
  }
  return kNull;
}

// No line of JSON starts with a quote mark, so any such is a mail's. Line numbers stay.
std::string without_mail_damage(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const std::string spaced = replace_all(text, "\xc2\xa0", " ");
  std::string plain;
  for (const std::string_view line : split(spaced, '\n'))
    plain.append(line.substr(std::min(line.find_first_not_of("> \t"), line.size()))) += '\n';
  return plain;
}

Result<KnownEntry> parse_entry(const nlohmann::json& json) try {
  const nlohmann::json& note = required_member(json, "note");
  KnownEntry entry{required_member(json, "signature"), required_member(json, "kernels"),
                   note.is_null() ? "" : note.get<std::string>()};
  if (split(entry.signature, ':').size() != 3)
    return input_error("{} is not of the form RULE:CLAUSE:PMU", excerpt(entry.signature));
  if (entry.kernels.empty()) return input_error("\"kernels\" is empty");
  return entry;
} catch (const nlohmann::json::exception& error) {
  return input_error("needs a \"signature\" string and a \"kernels\" list of strings ({})",
                     error.what());
}

}  // namespace

bool KnownEntry::applies_to(const std::string& kernel) const {
  return std::ranges::any_of(
      kernels, [&](const std::string& glob) { return matches_in_any_case(glob, kernel); });
}

bool KnownEntry::covers(const std::string& found_signature) const {
  return matches_in_any_case(signature, found_signature);
}

bool KnownEntry::is_tested_by(const std::string& pmu, const std::string& rule) const {
  const std::vector<std::string_view> parts = split(signature, ':');
  return matches_in_any_case(parts.front(), rule) && matches_in_any_case(parts.back(), pmu);
}

const KnownEntry* entry_for(const std::vector<KnownEntry>& list, const std::string& signature,
                            const std::string& kernel) {
  const auto found = std::ranges::find_if(list, [&](const KnownEntry& entry) {
    return entry.covers(signature) && entry.applies_to(kernel);
  });
  return found == list.end() ? nullptr : &*found;
}

Result<std::vector<KnownEntry>> load_known_list(const Path& path) try {
  const auto text = read_file(path, kLargestFile);
  if (!text) return as_input_error(text.error());
  std::vector<KnownEntry> known;
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff"))
    return input_error("{}: the file is UTF-16; save it as UTF-8", path.string());
  const std::string plain = without_mail_damage(*text);
  if (trim(plain).empty()) return known;
  if (contains(plain, "\xe2\x80\x9d:"))
    return input_error("{}: its quotes are typographic ones; JSON needs \"", path.string());
  TRY(check_nesting(plain));
  const auto json = nlohmann::json::parse(plain, nullptr, true, /*ignore_comments=*/true);
  if (!json.is_object() || required_member(json, "version") != kKnownListVersion ||
      !required_member(json, "findings").is_array()) {
    return input_error(R"({}: expected {{"version": {}, "findings": [...]}})", path.string(),
                       kKnownListVersion);
  }
  for (const nlohmann::json& item : required_member(json, "findings")) {
    auto entry = parse_entry(item);
    if (!entry)
      return input_error("{}: entry {}: {}", path.string(), known.size() + 1,
                         entry.error().message);
    known.push_back(std::move(*entry));
  }
  return known;
} catch (const nlohmann::json::exception& error) {
  return input_error("{}: {}", path.string(),
                     printable(std::string_view(error.what()).substr(0, 300)));
}

}  // namespace pmucheck
