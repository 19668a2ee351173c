#include <nlohmann/json.hpp>

#include "program/text.h"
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
  return {{"name", operand.name}, {"step", step_number(operand.step)}, {"value", operand.value}};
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
  const Violation& violation = finding.violation;
  return {{"signature", violation.signature()},
          {"rule", violation.rule},
          {"pmu", violation.pmu},
          {"known", finding.known_as.has_value()},
          {"expected", violation.witness.expected()},
          {"observed", violation.witness.observed()},
          {"step", step_number(violation.step())},
          {"witness", encode(violation.witness)},
          {"backing", finding.backing},
          {"variant", finding.variant},
          {"origin", finding.origin},
          {"count", finding.count},
          {"found_after", finding.found_after},
          {"replays", finding.replays},
          {"reproduced", finding.reproduced},
          {"program", to_text(finding.program)}};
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

std::string to_json(const Outcome& outcome) {
  Json json = {{"version", kResultVersion},
               {"kernel", outcome.kernel},
               {"architecture", outcome.architecture},
               {"target", outcome.target},
               {"seed", outcome.seed},
               {"seconds", outcome.seconds},
               {"programs", outcome.programs},
               {"generated_programs", outcome.generated_programs},
               {"distinct_programs", outcome.distinct_programs},
               {"distinct_moving_aux_head", outcome.distinct_moving_aux_head}};
  for (const char* list : {"pmus", "rules", "cases", "findings"}) json[list] = Json::array();
  for (const auto& [name, backing] : outcome.backing)
    json["pmus"].push_back({{"name", name}, {"backing", backing}});
  for (const auto& [id, tally] : outcome.rules)
    json["rules"].push_back({{"id", id}, {"applied", tally.applied}, {"violated", tally.violated}});
  for (const Case& item : outcome.cases) json["cases"].push_back(encode(item));
  for (const Finding& finding : outcome.findings) json["findings"].push_back(encode(finding));
  json["faults"] = Json::array();
  for (const auto& [pmu, count] : outcome.faults)
    json["faults"].push_back({{"pmu", pmu}, {"injected", count}});
  json["stale_known"] = outcome.stale_known;
  json["tests"] = Json::array();
  for (const TestResult& test : tests_of(outcome).tests) json["tests"].push_back(encode(test));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace pmucheck
