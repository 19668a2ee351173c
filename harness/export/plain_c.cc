#include "export/plain_c.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "export/c_witness.h"
#include "export/plain_calls.h"
#include "program/text.h"

namespace pmucheck {
namespace {

class PlainWriter {
 public:
  PlainWriter(const Program& program, std::vector<PlainCall> calls, CForm form)
      : program_(program),
        calls_(std::move(calls)),
        is_harnessed_(form == CForm::kKselftest),
        after_(calls_.size()) {}

  // False if plain code cannot observe it.
  bool assert_that(const Violation& violation) {
    const auto& [left, relation, right, evidence] = violation.witness;
    const std::optional<std::string> observed = observe(left, violation, "observed");
    const std::optional<std::string> expected =
        right.size() == 1 ? observe(right[0], violation, "expected") : std::nullopt;
    if (!observed || !expected || left.step < 0 || relation == Relation::kMultipleOf) return false;
    constexpr const char* kMacros[] = {"EQ", "NE", "LE", "GE", "LT"};
    constexpr const char* kOperators[] = {"==", "!=", ">=", "<=", ">"};
    constexpr const char* kWords[] = {"", ", not equal", ", at least", ", at most", ", above"};
    const auto kind = static_cast<size_t>(relation);
    const std::string what = fmt::format(
        "{}{}",
        left.is_errno ? "the errno" : left.name.substr(0, left.name.find_last_not_of(',') + 1),
        kWords[kind]);
    after_[std::max(left.step, right[0].step)].push_back(
        is_harnessed_ ? fmt::format("ASSERT_{}({}, {});", kMacros[kind], *expected, *observed)
                      : fmt::format("check({0} {1} {2}, {3}, {2}, {0});", *observed,
                                    kOperators[kind], *expected, c_string(what)));
    return true;
  }

  std::string code(const std::string& name) {
    CLines body;
    for (size_t index = 0; index < calls_.size(); ++index) append(body, lines_of(index));
    const std::string text = join(body, "\n");
    CLines head;
    std::set<std::string> declared;
    for (const PlainCall& call : calls_) {
      if (!call.variables.empty() && declared.insert(call.variables.front()).second)
        append(head, call.variables);
    }
    if (program_.has<op::Map>()) head.emplace_back("size_t page = getpagesize();");
    if (contains("\n" + text, "\nret = ")) variables_.insert("ret");
    if (!variables_.empty())
      head.push_back(
          fmt::format("long long {};", join({variables_.begin(), variables_.end()}, ", ")));
    head.emplace_back();
    if (!is_harnessed_) head.emplace_back(R"(printf("TAP version 13\n1..1\n");)");
    append(head, body);
    if (!is_harnessed_) append(head, {R"(printf("ok 1 " TEST_NAME "\n");)", "return 0;"});
    return is_harnessed_ ? c_function(fmt::format("TEST({})", name), head) + "TEST_HARNESS_MAIN\n"
                         : c_function("int main(void)", head);
  }

 private:
  CLines need(const std::string& condition, const std::string& what) const {
    if (!is_harnessed_) return {fmt::format("need({}, {});", condition, c_string(what))};
    return {
        fmt::format("if ({})", contains(condition, " != ") ? replace_all(condition, " != ", " == ")
                                                           : fmt::format("!({})", condition)),
        fmt::format(R"(	SKIP(return, "%s: %s", {}, strerror(errno));)", c_string(what))};
  }

  std::string result_of(size_t index) const {
    return calls_[index].target.empty() ? "ret" : calls_[index].target;
  }

  std::optional<std::string> measure(const Operand& operand, const Violation& violation) {
    const size_t index = operand.step;
    const Step& step = program_.steps[index];
    const auto ring = [&]() -> std::optional<std::string> {
      const Result<std::string> owner = ring_owner(program_, violation);
      if (!owner || program_.has<op::Unmap>()) return std::nullopt;
      const auto is_mapped = [&](const Step& earlier) {
        return earlier.is<op::Map>() && earlier.subject() == *owner;
      };
      if (std::ranges::none_of(std::span(program_.steps).first(index + 1), is_mapped))
        return std::nullopt;
      return plain_name(program_, "ring", *owner);
    };
    switch (operand.observation) {
      case Observation::kErrno:
        if (calls_[index].failure.empty()) return "0";
        may_fail_.insert(index);
        return fmt::format("{} == {} ? errno : 0", result_of(index), calls_[index].failure);
      case Observation::kSizeRead:
        if (!step.is<op::Read>()) return std::nullopt;
        may_fail_.insert(index);
        return "ret";
      case Observation::kPollEvents:
      case Observation::kHangUp:
        if (!step.is<op::Poll>()) return std::nullopt;
        return operand.observation == Observation::kHangUp ? "!!(request.revents & POLLHUP)"
                                                           : "request.revents";
      case Observation::kAuxHead:
      case Observation::kDataHead:
      case Observation::kDataOffset:
      case Observation::kDataSize:
        return ring() ? std::optional(fmt::format(
                            "{}->{}", *ring(), replace_all(id_of(operand.observation), "-", "_")))
                      : std::nullopt;
      case Observation::kTimeEnabledAfterTruncation:
        if (!ring()) return std::nullopt;
        if (!std::exchange(minds_truncation_, true))
          append(after_[index],
                 need(fmt::format("was_truncated({})", *ring()), "a TRUNCATED record"));
        [[fallthrough]];
      case Observation::kTimeEnabled:
      case Observation::kTimeRunning:
      case Observation::kCount:
      case Observation::kSiblingCount: {
        const Result<size_t> word = word_of_read(program_, violation, operand);
        if (!word || !step.is<op::Read>()) return std::nullopt;
        must_succeed_.insert(index);
        return fmt::format("counts[{}]", *word);
      }
      default:
        return std::nullopt;
    }
  }

  // Gives what stands for it in the comparison.
  std::optional<std::string> observe(const Operand& operand, const Violation& violation,
                                     const std::string& variable) {
    if (operand.step == kNoStep)
      return operand.observation == Observation::kNone ? std::optional(c_constant(operand))
                                                       : std::nullopt;
    if (operand.step < 0 || operand.step >= std::ssize(calls_)) return std::nullopt;
    const std::optional<std::string> value = measure(operand, violation);
    if (!value) return std::nullopt;
    const std::string line = fmt::format("{} = {};", variable, *value);
    if (std::ranges::count(after_[operand.step], line) == 0) after_[operand.step].push_back(line);
    variables_.insert(variable);
    return variable;
  }

  CLines lines_of(size_t index) const {
    const PlainCall& call = calls_[index];
    const Step& step = program_.steps[index];
    const auto uses_it = [&](const Step& later) { return later.mentions(step.subject()); };
    const bool is_needed =
        must_succeed_.contains(index) ||
        (step.is<op::Open, op::Map, op::MapAux>() &&
         std::ranges::any_of(std::span(program_.steps).subspan(index + 1), uses_it));
    CLines lines = call.before;
    for (const auto& [condition, what] : call.needs) append(lines, need(condition, what));
    const std::string what = fmt::format("{} {}", step.operation_name(), step.subject());
    if (step.is<op::Read>() && is_needed && !may_fail_.contains(index)) {
      append(lines, need(call.call + " > 0", what));
      append(lines, after_[index]);
      return lines;
    }
    const bool keeps_result = !call.target.empty() || may_fail_.contains(index);
    lines.push_back(fmt::format("{}{};", keeps_result ? result_of(index) + " = " : "", call.call));
    if (is_needed && !step.expected.is_stated() && !may_fail_.contains(index)) {
      append(lines, need(fmt::format("{} != {}", call.target, call.failure), what));
    } else if (keeps_result && !may_fail_.contains(index)) {
      lines.push_back(fmt::format("(void){};", call.target));
    }
    append(lines, after_[index]);
    return lines;
  }

  const Program& program_;
  std::vector<PlainCall> calls_;
  bool is_harnessed_;
  std::vector<CLines> after_;  // By step.
  std::set<size_t> may_fail_;  // Steps whose result is itself asserted.
  std::set<size_t> must_succeed_;
  std::set<std::string> variables_;
  bool minds_truncation_ = false;
};

}  // namespace

std::optional<std::string> plain_test(const Program& program,
                                      const std::vector<Violation>& assertions, CForm form,
                                      const std::string& name) {
  std::optional<std::vector<PlainCall>> calls = plain_calls_for(program, form == CForm::kKselftest);
  if (!calls || assertions.empty()) return std::nullopt;
  PlainWriter writer(program, std::move(*calls), form);
  for (const Violation& assertion : assertions) {
    if (!writer.assert_that(assertion)) return std::nullopt;
  }
  return writer.code(name);
}

}  // namespace pmucheck
