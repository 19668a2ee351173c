#include <nlohmann/json.hpp>

#include "base/named_fields.h"
#include "base/nesting.h"
#include "base/text.h"
#include "report/campaign_render.h"
#include "transcript/wire.h"

namespace pmucheck {
namespace {

using Json = nlohmann::ordered_json;
using wire::kIs;

constexpr int kCampaignVersion = 1;
constexpr std::string_view kCampaignFormat = "pmucheck-campaign";
constexpr std::string_view kFindingFormat = "pmucheck-finding";

template <typename T>
Json encode_fields(const T& value, Json json = Json::object()) {
  if constexpr (HasFields<T>) {
    for_each_field(
        value, [&](const std::string& key, auto& member) { json[key] = encode_fields(member); });
  } else if constexpr (kIs<T, std::map>) {
    for (const auto& [key, element] : value) json[key] = encode_fields(element);
  } else if constexpr (kIs<T, std::vector>) {
    json = Json::array();
    for (const auto& element : value) json.push_back(encode_fields(element));
  } else if constexpr (kIs<T, std::optional>) {
    json = value ? encode_fields(*value) : Json();
  } else {
    json = value;
  }
  return json;
}

template <typename T>
void decode(const Json& json, T& value) {
  if constexpr (HasFields<T>) {
    if (!json.is_object()) throw std::invalid_argument("not an object");
    for_each_field(value, [&](const std::string& key, auto& member) {
      try {
        if (json.contains(key)) decode(json.at(key), member);
      } catch (const std::exception& error) {
        throw std::invalid_argument(key + ": " + error.what());
      }
    });
  } else if constexpr (kIs<T, std::map>) {
    for (const auto& [key, element] : json.get_ref<const Json::object_t&>())
      decode(element, value[key]);
  } else if constexpr (kIs<T, std::vector>) {
    for (const Json& element : json.get_ref<const Json::array_t&>())
      decode(element, value.emplace_back());
  } else if constexpr (kIs<T, std::optional>) {
    if (!json.is_null()) decode(json, value.emplace());
  } else {
    json.get_to(value);
  }
}

std::string text_of(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <typename T>
Result<T> parse_stored(std::string_view text, std::string_view format) try {
  TRY(check_nesting(text));
  const Json json = Json::parse(text);
  if (!json.is_object() || json.value("format", "") != format)
    return input_error("not a {} file", format);
  if (json.at("version") != kCampaignVersion) {
    return input_error("this pmucheck reads {} version {}, not {}", format, kCampaignVersion,
                       excerpt(json.at("version").dump()));
  }
  T value;
  decode(json, value);
  return value;
} catch (const std::exception& error) {
  return input_error("{}", printable(error.what()));
}

}  // namespace

std::string to_stored(const Campaign& campaign) {
  return text_of(
      encode_fields(campaign, {{"format", kCampaignFormat}, {"version", kCampaignVersion}}), -1);
}

std::string to_stored(const Finding& finding) {
  return text_of(
      encode_fields(finding, {{"format", kFindingFormat}, {"version", kCampaignVersion}}), 2);
}

Result<Campaign> parse_campaign(std::string_view text) {
  return parse_stored<Campaign>(text, kCampaignFormat);
}

Result<Finding> parse_campaign_finding(std::string_view text) {
  return parse_stored<Finding>(text, kFindingFormat);
}

std::string to_json(const Campaign& campaign, bool is_running) {
  const Effort total = campaign.total();
  Json json = encode_fields(campaign.reach(), {{"version", kCampaignVersion},
                                               {"kernel", campaign.kernel},
                                               {"architecture", campaign.architecture},
                                               {"target", campaign.target},
                                               {"seed", campaign.seed},
                                               {"running", is_running},
                                               {"guidance", campaign.guidance},
                                               {"programs", total.programs},
                                               {"steps", total.steps},
                                               {"lost_targets", total.lost_targets}});
  for (const char* list : {"pmus", "rules", "abstentions", "coverage", "findings"})
    json[list] = Json::array();
  for (const auto& [name, backing] : campaign.backing)
    json["pmus"].push_back({{"name", name}, {"backing", backing}});
  for (const auto& [id, count] : total.rules)
    json["rules"].push_back(encode_fields(count, {{"id", id}}));
  for (const SourceCoverage& source : campaign.coverage) {
    json["coverage"].push_back({{"architecture", source.architecture},
                                {"file", source.file},
                                {"covered", source.covered.size()},
                                {"total", source.total()}});
  }
  for (const auto& [reason, programs] : total.abstentions)
    json["abstentions"].push_back({{"reason", reason}, {"programs", programs}});
  for (const Bug& entry : campaign.bugs()) {
    Json finding = encode_fields(*entry.finding);
    finding.erase("key");
    if (entry.finding->severity.empty()) finding["severity"] = nullptr;
    finding["signatures"] = entry.signatures;
    finding["count"] = entry.count;
    json["findings"].push_back(std::move(finding));
  }
  return text_of(json, 2);
}

std::string to_json(const Speeds& speeds) {
  return text_of(encode_fields(speeds, {{"version", kCampaignVersion}}), 2);
}

}  // namespace pmucheck
