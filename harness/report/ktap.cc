#include <fmt/core.h>

#include "base/text.h"
#include "report/render.h"
#include "report/test_run.h"

namespace pmucheck {
namespace {

// Whatever reads a console acts on these wherever they stand: KUnit's parser stops or starts a
// subtest, and LAVA takes a signal.
constexpr std::string_view kConsoleMarks[] = {
    "List of all partitions:", "not syncing: VFS:", "reboot: System halted", "Subtest:", "<LAVA_"};

std::string inert(std::string_view text) {
  std::string safe = printable(text);
  for (const std::string_view mark : kConsoleMarks) {
    safe = replace_all(safe, mark,
                       fmt::format("{}\\x{:02x}", mark.substr(0, mark.size() - 1), mark.back()));
  }
  return safe;
}

// A # would start a directive, and a line break a new result.
std::string plain(std::string_view text) {
  return replace_all(inert(text), "#", "\\x23");
}

class Ktap {
 public:
  void comment(std::string_view text) { body_ += fmt::format("# {}\n", inert(text)); }

  void result(const std::string& name, Case::Status status, std::string_view reason) {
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
  for (const TestResult& test : tests_of(outcome).tests) {
    for (const std::string& line : test.log) ktap.comment(line);
    ktap.result(prefix + test.name, test.status, test.reason);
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
