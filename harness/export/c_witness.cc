#include "export/c_witness.h"

#include <algorithm>

#include "base/text.h"

namespace pmucheck {
namespace {

// How C observes something. In the expressions, $step is the operand's step, $ring the event whose
// buffer is meant, and $count and the $times are words that it read.
struct CMeasurement {
  std::string_view expression;  // Empty if it cannot.
  std::string_view given;       // Unless this holds, the run cannot tell.
  std::string_view earlier;     // Taken as `earlier` just before the step.
};

// No default, so that a new observation does not compile until it is here.
CMeasurement measurement_of(Observation observation) {
  constexpr std::string_view kHasRing = "$ring.data.start";
  constexpr std::string_view kHasRead = "$step.result > 0";
  constexpr std::string_view kHasRecord = "$ring.last_aux.size || $ring.last_aux.flags";
  switch (observation) {
    case Observation::kNone:
    case Observation::kSameAtStart:
      return {};
    case Observation::kErrno:
      return {"$step.error"};
    case Observation::kSizeRead:
    case Observation::kPollEvents:
    case Observation::kWakeupEvents:
      return {"$step.result"};
    case Observation::kHangUp:
      return {"!!($step.result & POLLHUP)"};
    case Observation::kSigios:
      return {"take_signal(SIGIO)", "$step.ran"};
    case Observation::kSigtraps:
      return {"take_signal(SIGTRAP)", "$step.ran", "take_signal(SIGTRAP)"};
    case Observation::kCount:
    case Observation::kSiblingCount:
      return {"$count", kHasRead};
    case Observation::kDirectCount:
      return {"$count", "$step.ran && !$step.error"};
    case Observation::kTimeEnabled:
      return {"$time_enabled", kHasRead};
    case Observation::kTimeEnabledAfterTruncation:
      return {"$time_enabled", "$step.result > 0 && $ring.truncations"};
    case Observation::kTimeRunning:
      return {"$time_running", kHasRead};
    case Observation::kAuxHead:
      return {"CONTROL($ring)->aux_head", kHasRing};
    case Observation::kAuxLimit:
      return {"CONTROL($ring)->aux_tail + $ring.aux.size", kHasRing};
    case Observation::kDataHead:
      return {"CONTROL($ring)->data_head", kHasRing};
    case Observation::kDataOffset:
      return {"CONTROL($ring)->data_offset", kHasRing};
    case Observation::kDataSize:
      return {"CONTROL($ring)->data_size", kHasRing};
    case Observation::kLastAuxOffset:
      return {"$ring.last_aux.offset", kHasRecord};
    case Observation::kLastAuxEnd:
      return {"$ring.last_aux.offset + $ring.last_aux.size", kHasRecord};
    case Observation::kPinnedPages:
      return {"pinned_pages()"};
    case Observation::kPinnedRise:
      return {"pinned_pages() - earlier", "", "pinned_pages()"};
    case Observation::kUserCharge:
      return {"user_charge()"};
    case Observation::kDescriptors:
      return {"count_descriptors()"};
    case Observation::kPerfMappings:
      return {"count_perf_mappings()"};
    case Observation::kKernelErrors:
      return {"count_kernel_reports(3)"};
    // A kernel that dies of it, or hangs, gives its answer by that.
    case Observation::kKernelReports:
    case Observation::kKernelDeaths:
    case Observation::kHangs:
    case Observation::kFatalSignals:
      return {"count_kernel_reports(-1)"};
  }
  return {};
}

class WitnessWriter {
 public:
  // `suffix` keeps its variables apart from those of other witnesses.
  WitnessWriter(const Program& program, const Violation& violation, std::string suffix,
                CWitness& code)
      : program_(program),
        violation_(violation),
        left_(violation.witness.left),
        suffix_(std::move(suffix)),
        code_(code) {}

  Status write() {
    const Witness& witness = violation_.witness;
    const std::string observed = "observed" + suffix_;
    TRY(observe(left_, left_, observed));
    std::vector<std::string> values;
    std::vector<std::string> comparisons;
    for (const Operand& operand : witness.right) {
      values.push_back(TRY(value_of(operand, values.size())));
      comparisons.push_back(
          replace_all(comparison(witness.relation, values.back()), "observed", observed));
    }
    CLines& end = code_.at_the_end;
    end.emplace_back();
    if (!flags_.empty()) {
      end.push_back(fmt::format("if (!({}))", join(flags_, " && ")));
      end.push_back(
          fmt::format(R"(	finish(KSFT_{}, "the run did not get to what is asserted");)",
                      violation_.rule.empty() ? "FAIL" : "SKIP"));
    }
    end.push_back(fmt::format("/* {} */", c_comment(witness.expected())));
    end.push_back(fmt::format("if (!({}))", join(comparisons, " || ")));
    end.push_back(fmt::format(R"(	finish(KSFT_FAIL, "%s: expected %lld, observed %lld", {},)",
                              c_string(left_.is_errno ? "the errno" : left_.name)));
    end.push_back(fmt::format("\t       (long long){}, {});", values.front(), observed));
    return {};
  }

 private:
  // Counters may wrap, so order is judged by the signed difference.
  static std::string comparison(Relation relation, const std::string& right) {
    constexpr const char* kForms[] = {"observed == X",     "observed != X",    "observed - X >= 0",
                                      "observed - X <= 0", "observed - X > 0", "observed % X == 0"};
    return replace_all(kForms[static_cast<size_t>(relation)], "X", right);
  }

  Result<std::string> value_of(const Operand& operand, size_t position) {
    const std::string variable =
        (position == 0 ? "expected" : fmt::format("other_{}", position)) + suffix_;
    if (operand.step != kNoStep) {
      TRY(observe(operand, operand, variable));
    } else if (operand.observation == Observation::kSameAtStart) {
      TRY(observe({.name = left_.name, .step = kAtStart, .observation = left_.observation}, left_,
                  variable));
    } else {
      return c_constant(operand);
    }
    return variable;
  }

  // `when` gives the moment, and `what` the step that the expression may speak of.
  Status observe(const Operand& when, const Operand& what, const std::string& variable) {
    const CMeasurement way = measurement_of(when.observation);
    if (way.expression.empty() || when.step >= std::ssize(program_.steps)) {
      return input_error("its witness is {}, which only pmucheck observes",
                         printable(when.name.substr(0, when.name.find_last_not_of(',') + 1)));
    }
    const bool reads_log = way.expression.starts_with("count_kernel_reports");
    if (reads_log) code_.before.emplace_back("watch_kernel_log();");
    const bool has_step = when.step >= 0 && !reads_log;
    CLines& lines = has_step                ? code_.after_step[when.step]
                    : when.step == kAtStart ? code_.before
                                            : code_.at_the_end;
    if (!way.earlier.empty() && has_step) {
      code_.declarations.emplace_back("static long long earlier;");
      (when.step == 0 ? code_.before : code_.after_step[when.step - 1])
          .push_back(fmt::format("earlier = {};", way.earlier));
    }
    const std::string assignment =
        fmt::format("{} = {};", variable, TRY(expand(way.expression, what)));
    std::string given = TRY(expand(way.given, what));
    if (given.empty() && contains(way.expression, "$step")) given = TRY(expand("$step.ran", what));
    code_.declarations.push_back(fmt::format("static long long {};", variable));
    if (given.empty()) {
      lines.push_back(assignment);
      return {};
    }
    flags_.push_back("has_" + variable);
    code_.declarations.push_back(fmt::format("static int {};", flags_.back()));
    lines.insert(lines.end(), {fmt::format("{} = !!({});", flags_.back(), given),
                               fmt::format("if ({})", flags_.back()), "\t" + assignment});
    return {};
  }

  Result<std::string> expand(std::string_view pattern, const Operand& operand) {
    std::string text(pattern);
    if (contains(text, "$ring")) {
      const std::string ring = c_name(program_, TRY(ring_owner(program_, violation_)));
      if (contains(text, "last_aux") || contains(text, "truncations"))
        code_.after_each_step = {fmt::format("read_records(&{});", ring)};
      text = replace_all(text, "$ring", ring);
    }
    if (!contains(text, "$")) return text;
    if (operand.step < 0) return input_error("its witness, {}, names no step", operand.name);
    text = replace_all(text, "$step", fmt::format("steps[{}]", operand.step + 1));
    for (const char* word : {"$count", "$time_enabled", "$time_running"}) {
      if (!contains(text, word)) continue;
      const size_t place = TRY(word_of_read(program_, violation_, operand));
      text =
          replace_all(text, word,
                      fmt::format("{}.counts[{}]",
                                  c_name(program_, program_.steps[operand.step].subject()), place));
    }
    return text;
  }

  static constexpr int kAtStart = kNoStep - 1;

  const Program& program_;
  const Violation& violation_;
  const Operand& left_;
  std::string suffix_;
  CWitness& code_;
  std::vector<std::string> flags_;  // All are set if the run could tell.
};

Result<size_t> place_in_group(const Program& program, const Violation& violation,
                              const op::Open& event, const Operand& operand) {
  const std::string& leader = event.group.empty() ? event.name : event.group;
  std::vector<std::string> members;
  for (const Step& step : std::span(program.steps).first(operand.step)) {
    const auto* open = step.as<op::Open>();
    if (open != nullptr && (open->name == leader || open->group == leader) &&
        step.expected.error.value_or(0) == 0)
      members.push_back(open->name);
    if (step.is<op::Close>()) std::erase(members, step.subject());
  }
  const bool is_sibling = operand.observation == Observation::kSiblingCount;
  const auto subject = std::ranges::find(members, violation.event);
  if (members.size() == (is_sibling ? 2 : 1)) return members.size() - 1;
  if (!is_sibling && subject != members.end()) return subject - members.begin();
  return input_error("the finding does not say which member of the group it is about");
}

}  // namespace

Result<CWitness> c_witness(const Program& program, const std::vector<Violation>& assertions) {
  CWitness code;
  for (size_t index = 0; index < assertions.size(); ++index)
    TRY(WitnessWriter(program, assertions[index], index == 0 ? "" : fmt::format("_{}", index + 1),
                      code)
            .write());
  code.at_the_end.emplace_back(R"(finish(KSFT_PASS, "as expected");)");
  return code;
}

std::vector<Violation> expectations_of(const Program& program) {
  std::vector<Violation> all;
  for (int index = 0; index < std::ssize(program.steps); ++index) {
    const auto& [error, least, most] = program.steps[index].expected;
    const auto add = [&](Observation what, Relation relation, uint64_t value) {
      const bool is_errno = what == Observation::kErrno;
      all.push_back({.event = program.steps[index].subject(),
                     .witness = {{label_of(what), 0, index, is_errno, what},
                                 relation,
                                 {{.value = static_cast<int64_t>(value), .is_errno = is_errno}}}});
    };
    if (error || least) add(Observation::kErrno, Relation::kOneOf, error.value_or(0));
    if (!least || error.value_or(0) != 0) continue;
    add(Observation::kCount, least == most ? Relation::kOneOf : Relation::kAtLeast, *least);
    if (least != most && *most >> 63 == 0) add(Observation::kCount, Relation::kAtMost, *most);
  }
  return all;
}

std::string c_constant(const Operand& operand) {
  if (operand.is_errno && errno_name(operand.value).starts_with('E'))
    return errno_name(operand.value);
  return operand.value < 0
             ? fmt::format("(long long){:#x}ULL", static_cast<uint64_t>(operand.value))
             : std::to_string(operand.value);
}

Result<std::string> ring_owner(const Program& program, const Violation& violation) {
  std::vector<std::string> owners;
  for (const Syntax* map : {&op::MapAux::kSyntax, &op::Map::kSyntax}) {
    for (const Step& step : program.steps) {
      if (&step.syntax() != map) continue;
      if (step.subject() == violation.event) return step.subject();
      if (std::ranges::count(owners, step.subject()) == 0) owners.push_back(step.subject());
    }
    if (owners.size() == 1 && violation.event.empty()) return owners.front();
  }
  if (owners.size() == 1) return owners.front();
  return input_error("the finding does not say which buffer it is about");
}

Result<size_t> word_of_read(const Program& program, const Violation& violation,
                            const Operand& operand) {
  if (program.steps[operand.step].is<op::Rdpmc>()) return 0;
  const auto* read = program.steps[operand.step].as<op::Read>();
  if (read == nullptr) return input_error("its witness comes from no read");
  const op::Open& event = *program.find<op::Open>(read->event);
  const auto has = [&](uint64_t flag) -> size_t {
    return (event.attr.read_format & flag) != 0 ? 1 : 0;
  };
  if (operand.observation == Observation::kTimeRunning)
    return 1 + has(PERF_FORMAT_TOTAL_TIME_ENABLED);
  if (operand.observation != Observation::kCount &&
      operand.observation != Observation::kSiblingCount)
    return 1;
  if (has(PERF_FORMAT_GROUP) == 0) return 0;
  return 1 + has(PERF_FORMAT_TOTAL_TIME_ENABLED) + has(PERF_FORMAT_TOTAL_TIME_RUNNING) +
         TRY(place_in_group(program, violation, event, operand)) *
             (1 + has(PERF_FORMAT_ID) + has(PERF_FORMAT_LOST));
}

}  // namespace pmucheck
