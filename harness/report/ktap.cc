#include <fmt/core.h>

#include "base/text.h"
#include "report/render.h"

namespace pmucheck {
namespace {

// A # would start a directive, and a line break a new result.
std::string plain(std::string_view text) {
  return replace_all(printable(text), "#", "\\x23");
}

class Ktap {
 public:
  void comment(std::string_view text) { body_ += fmt::format("# {}\n", printable(text)); }

  void result(const std::string& name, Case::Status status, std::string_view reason = {}) {
    if (status == Case::Status::kFail && !reason.empty()) comment(reason);
    body_ += fmt::format("{} {} {}", status == Case::Status::kFail ? "not ok" : "ok", ++count_,
                         plain(name));
    if (status == Case::Status::kSkip) body_ += " # SKIP " + plain(reason);
    body_ += status == Case::Status::kKnown ? " # XFAIL known finding\n" : "\n";
  }

  std::string document() const { return fmt::format("KTAP version 1\n1..{}\n{}", count_, body_); }

 private:
  std::string body_;
  size_t count_ = 0;
};

void add(Ktap& ktap, const Outcome& outcome, const std::string& prefix) {
  ktap.comment(fmt::format("{}: Linux {}, {}, seed {}, {} programs", outcome.target, outcome.kernel,
                           outcome.architecture, outcome.seed, outcome.programs));
  for (const auto& [name, backing] : outcome.backing)
    ktap.comment(fmt::format("PMU {}: {}", name, backing));
  for (const auto& [pmu, count] : outcome.faults)
    ktap.comment(fmt::format("faults injected for {}: {}", pmu, count));
  for (const std::string& signature : outcome.stale_known)
    ktap.comment("known, but not seen in this run: " + signature);
  for (const std::string& line : outcome.steps) ktap.comment(line);
  for (const Case& item : outcome.cases) {
    if (!item.detail.empty()) ktap.comment(item.detail);
    ktap.result(prefix + item.name, item.status, item.reason);
  }
  for (const auto& [key, tally] : outcome.tests) {
    const auto& [pmu, rule] = key;
    for (const Finding& finding : outcome.findings) {
      if (finding.violation.pmu != pmu || finding.violation.rule != rule) continue;
      for (const std::string& line : describe(finding)) ktap.comment(line);
    }
    ktap.result(fmt::format("{}{}.{}", prefix, pmu, rule), outcome.status_of(pmu, rule));
  }
}

}  // namespace

std::string to_ktap(std::span<const Outcome> outcomes) {
  Ktap ktap;
  for (const Outcome& outcome : outcomes)
    add(ktap, outcome,
        outcomes.size() > 1 ? std::string(cut(outcome.target, ' ').first) + "." : "");
  return ktap.document();
}

}  // namespace pmucheck
