#include "report/known.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace pmucheck {
namespace {

constexpr int kVersion = 1;
constexpr size_t kLargestFile = 16 << 20;

Result<KnownFinding> parse_entry(const nlohmann::json& json) try {
  KnownFinding entry{json.at("signature"), json.at("kernels"), json.value("note", "")};
  if (split(entry.signature, ':').size() != 3)
    return input_error("{} is not of the form RULE:CLAUSE:PMU", excerpt(entry.signature));
  if (entry.kernels.empty()) return input_error("\"kernels\" is empty");
  return entry;
} catch (const nlohmann::json::exception& error) {
  return input_error("needs a \"signature\" string and a \"kernels\" list of strings ({})",
                     error.what());
}

}  // namespace

bool KnownFinding::applies_to(const std::string& kernel) const {
  return std::ranges::any_of(kernels,
                             [&](const std::string& glob) { return matches_glob(glob, kernel); });
}

bool KnownFinding::covers(const std::string& found_signature) const {
  return matches_glob(signature, found_signature);
}

bool KnownFinding::is_tested_by(const std::string& pmu, const std::string& rule) const {
  const std::vector<std::string_view> parts = split(signature, ':');
  return matches_glob(parts.front(), rule) && matches_glob(parts.back(), pmu);
}

Result<std::vector<KnownFinding>> load_known(const Path& path) try {
  const auto text = read_file(path, kLargestFile);
  if (!text) return as_input_error(text.error());
  std::vector<KnownFinding> known;
  if (trim(*text).empty()) return known;
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff"))
    return input_error("{}: the file is UTF-16; save it as UTF-8", path.string());
  const auto json = nlohmann::json::parse(*text);
  if (!json.is_object() || !json.contains("version") || json.at("version") != kVersion ||
      !json.value("findings", nlohmann::json()).is_array()) {
    return input_error(R"({}: expected {{"version": {}, "findings": [...]}})", path.string(),
                       kVersion);
  }
  for (const nlohmann::json& item : json.at("findings")) {
    auto entry = parse_entry(item);
    if (!entry)
      return input_error("{}: entry {}: {}", path.string(), known.size() + 1,
                         entry.error().message);
    known.push_back(std::move(*entry));
  }
  return known;
} catch (const nlohmann::json::exception& error) {
  return input_error("{}: {}", path.string(), printable(error.what()));
}

}  // namespace pmucheck
