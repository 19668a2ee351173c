#include <nlohmann/json.hpp>

#include "report/render.h"
#include "report/test_run.h"

namespace pmucheck {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kResultVersion = 1;

Json step_number(int step) {
  return step == kNoStep ? Json() : Json(step + 1);
}

Json encode(const Operand& operand) {
  const std::string_view observation = id_of(operand.observation);
  return {{"name", operand.name},
          {"observation", observation.empty() ? Json() : Json(observation)},
          {"step", step_number(operand.step)},
          {"value", operand.value}};
}

Json encode(const Witness& witness) {
  constexpr const char* kRelations[] = {"one-of",  "not",   "at-least",
                                        "at-most", "above", "multiple-of"};
  Json right = Json::array();
  for (const Operand& operand : witness.right) right.push_back(encode(operand));
  return {{"left", encode(witness.left)},
          {"relation", kRelations[static_cast<size_t>(witness.relation)]},
          {"right", right},
          {"evidence", witness.evidence}};
}

Json encode(const Finding& finding) {
  return {{"signature", finding.signature},
          {"former_signatures", finding.former_signatures},
          {"rule", finding.rule},
          {"pmu", finding.pmu},
          {"severity", finding.severity},
          {"known", finding.known},
          {"defect", finding.defect ? Json(*finding.defect) : Json()},
          {"suspects", finding.suspects},
          {"expected", finding.expected},
          {"observed", finding.observed},
          {"step", finding.step ? Json(*finding.step) : Json()},
          {"witness", finding.witness ? encode(*finding.witness) : Json()},
          {"interleaving", finding.interleaving},
          {"consequences", finding.consequences},
          {"backing", finding.backing},
          {"variant", finding.variant},
          {"origin", finding.origin},
          {"count", finding.count},
          {"found_after", finding.found_after},
          {"replays", finding.replays},
          {"reproduced", finding.reproduced},
          {"program", finding.program}};
}

Json encode(const Case& item) {
  return {{"name", item.name},
          {"status", name_of(item.status)},
          {"reason", item.reason},
          {"detail", item.detail}};
}

Json encode(const TestResult& test) {
  return {{"name", test.name},
          {"status", name_of(test.status)},
          {"reason", test.reason},
          {"log", test.log}};
}

}  // namespace

std::string to_json(const RunResult& result) {
  Json json = {{"version", kResultVersion},
               {"kernel", result.kernel},
               {"architecture", result.architecture},
               {"target", result.target},
               {"lab", result.lab.empty() ? Json() : Json(result.lab)},
               {"seed", result.seed},
               {"seconds", result.seconds},
               {"programs", result.programs},
               {"generated_programs", result.generated_programs},
               {"distinct_programs", result.distinct_programs},
               {"distinct_moving_aux_head", result.distinct_moving_aux_head}};
  for (const char* list : {"pmus", "rules", "abstentions", "cases", "findings"})
    json[list] = Json::array();
  for (const auto& [name, backing] : result.backing)
    json["pmus"].push_back({{"name", name}, {"backing", backing}});
  for (const auto& [id, tally] : result.rules)
    json["rules"].push_back({{"id", id},
                             {"applied", tally.applied},
                             {"violated", tally.violated},
                             {"abstained", tally.abstained}});
  for (const auto& [reason, programs] : result.abstentions)
    json["abstentions"].push_back({{"reason", reason}, {"programs", programs}});
  for (const Case& item : result.cases) json["cases"].push_back(encode(item));
  for (const Finding& finding : result.findings) json["findings"].push_back(encode(finding));
  json["faults"] = Json::array();
  for (const auto& [pmu, count] : result.faults)
    json["faults"].push_back({{"pmu", pmu}, {"injected", count}});
  json["stale_known"] = result.stale_known;
  json["tests"] = Json::array();
  for (const TestResult& test : tests_of(result).tests) json["tests"].push_back(encode(test));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace pmucheck
