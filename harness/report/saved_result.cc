#include "report/saved_result.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/nesting.h"
#include "base/text.h"

namespace pmucheck {
namespace {

using SortedJson = nlohmann::json;

constexpr int kReadableVersion = 1;

// The position of `name` among `names`, as an enumerator.
template <typename Enum>
Result<Enum> enumerator(const std::string& name, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return input_error("{} is not a known word", excerpt(name));
  return static_cast<Enum>(found - names.begin());
}

// Reading a member that is null gives the default, as for one that is absent.
template <typename T>
T member(const SortedJson& json, const char* key, const T& otherwise = {}) {
  const auto found = json.find(key);
  return found == json.end() || found->is_null() ? otherwise : found->get<T>();
}

const SortedJson& list(const SortedJson& json, const char* key) {
  static const SortedJson kNone = SortedJson::array();
  return json.contains(key) ? json.at(key) : kNone;
}

Operand read_operand(const SortedJson& json, std::set<std::string>& names) {
  const std::string& name = *names.insert(member<std::string>(json, "name")).first;
  return {.name = name,
          .value = json.at("value").get<int64_t>(),
          .step = std::max(member<int>(json, "step"), 0) - 1,
          .observation = json.contains("observation")
                             ? observation_with_id(member<std::string>(json, "observation"))
                             : observation_once_labelled(name)};
}

Result<Witness> read_witness(const SortedJson& json, const Finding& finding,
                             std::set<std::string>& names) {
  Witness witness{
      read_operand(json.at("left"), names),
      TRY(enumerator<Relation>(json.at("relation"),
                               {"one-of", "not", "at-least", "at-most", "above", "multiple-of"})),
      {},
      member<std::vector<std::string>>(json, "evidence")};
  // The file does not say which operands are errnos, but it prints those by name.
  witness.left.is_errno = finding.observed == errno_name(witness.left.value);
  for (const SortedJson& operand : json.at("right")) {
    witness.right.push_back(read_operand(operand, names));
    witness.right.back().is_errno = witness.left.is_errno;
  }
  if (witness.right.empty()) return input_error("a witness compares with nothing");
  return witness;
}

Result<Finding> read_finding(const SortedJson& json, std::set<std::string>& names) {
  const auto text = [&](const char* key) { return member<std::string>(json, key); };
  using Names = std::vector<std::string>;
  const std::string signature = json.at("signature");
  Finding finding{.signature = signature,
                  .rule = std::string(cut(signature, ':').first),
                  .pmu = signature.substr(signature.rfind(':') + 1),
                  .severity = text("severity"),
                  .former_signatures = member<Names>(json, "former_signatures"),
                  .known = member<bool>(json, "known"),
                  .suspects = member<Names>(json, "suspects"),
                  .expected = text("expected"),
                  .observed = text("observed"),
                  .interleaving = member<Names>(json, "interleaving"),
                  .consequences = member<Names>(json, "consequences"),
                  .backing = text("backing"),
                  .variant = text("variant"),
                  .origin = text("origin"),
                  .count = member<uint64_t>(json, "count", 1),
                  .found_after = member<double>(json, "found_after"),
                  .replays = member<unsigned>(json, "replays"),
                  .reproduced = member<unsigned>(json, "reproduced"),
                  .program = text("program")};
  if (!text("defect").empty()) finding.defect = text("defect");
  if (const auto step = member<uint64_t>(json, "step"); step != 0) finding.step = step;
  if (json.contains("witness") && !json.at("witness").is_null()) {
    finding.witness = TRY(read_witness(json.at("witness"), finding, names));
    finding.evidence = finding.witness->evidence;
  }
  return finding;
}

Result<SavedResult> read_result(std::string text) try {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return input_error("the file is UTF-16; save it as UTF-8");
  if (text.starts_with("KTAP")) return input_error("this is KTAP; give the file that --json wrote");
  TRY(check_nesting(text));
  const SortedJson json = SortedJson::parse(text);
  if (!json.is_object() || !json.contains("programs") || !json.contains("findings") ||
      !json.at("findings").is_array())
    return input_error("not a result of 'check --json' or 'replay --json'");
  if (member<int>(json, "version") != kReadableVersion)
    return input_error("this pmucheck reads results of version {} only", kReadableVersion);

  SavedResult result{std::move(text), member<std::string>(json, "kernel"),
                     member<std::string>(json, "architecture"), json.at("programs")};
  result.lab = member<std::string>(json, "lab");
  for (const SortedJson& pmu : list(json, "pmus"))
    result.backing[pmu.at("name")] = pmu.at("backing");
  for (const SortedJson& rule : list(json, "rules"))
    result.applied[rule.at("id")] = rule.at("applied");
  for (const SortedJson& item : list(json, "cases")) {
    result.cases.push_back(
        {item.at("name"),
         TRY(enumerator<CaseStatus>(item.at("status"), {"pass", "known", "fail", "skip"})),
         member<std::string>(item, "reason")});
  }
  for (const SortedJson& finding : json.at("findings")) {
    result.findings.push_back(TRY(read_finding(finding, *result.operand_names)));
    result.findings.back().kernel = result.kernel;
  }
  return result;
} catch (const SortedJson::exception& error) {
  return input_error("{}", printable(std::string_view(error.what()).substr(0, 300)));
}

}  // namespace

Result<SavedResult> load_result(const Path& path) {
  auto text = read_file(path, kLargestResultFile);
  if (!text) return as_input_error(text.error());
  auto result = read_result(std::move(*text));
  if (!result) return input_error("{}: {}", path.string(), result.error().message);
  return result;
}

}  // namespace pmucheck
