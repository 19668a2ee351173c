#include "report/c_witness.h"

#include <algorithm>

#include "base/text.h"

namespace pmucheck {
namespace {

using fmt::format;

// How C observes the operands whose names match `glob`. In the expressions, $step is the operand's
// step, $ring the event whose buffer is meant, and $count and the $times are words that it read.
struct Observation {
  std::string_view glob;
  std::string_view expression;
  std::string_view given;    // Unless this holds, the run cannot tell.
  std::string_view earlier;  // Taken as `earlier` just before the step.
};

constexpr std::string_view kHasRing = "$ring.data.start";
constexpr std::string_view kHasRead = "$step.result > 0";
constexpr std::string_view kHasRecord = "$ring.last_aux.size || $ring.last_aux.flags";

constexpr Observation kObservations[] = {
    {"the result", "$step.error"},
    {"the size read", "$step.result"},
    {"revents", "$step.result"},
    {"the events that epoll was woken for", "$step.result"},
    {"the number of SIGIOs", "take_signal(SIGIO)", "$step.ran"},
    {"the number of SIGTRAPs", "take_signal(SIGTRAP)", "$step.ran", "take_signal(SIGTRAP)"},
    {"POLLHUP", "!!($step.result & POLLHUP)"},
    {"the count", "$count", kHasRead},
    {"the sibling's count", "$count", kHasRead},
    {"time_enabled", "$time_enabled", kHasRead},
    {"time_enabled, after a TRUNCATED record,", "$time_enabled",
     "$step.result > 0 && $ring.truncations"},
    {"time_running", "$time_running", kHasRead},
    {"the sibling's time_running", "$time_running", kHasRead},
    {"aux_head", "CONTROL($ring)->aux_head", kHasRing},
    {"aux_tail plus the size", "CONTROL($ring)->aux_tail + $ring.aux.size", kHasRing},
    {"data_head", "CONTROL($ring)->data_head", kHasRing},
    {"data_offset", "CONTROL($ring)->data_offset", kHasRing},
    {"data_size", "CONTROL($ring)->data_size", kHasRing},
    {"the last AUX record's offset", "$ring.last_aux.offset", kHasRecord},
    {"the end of the last AUX record", "$ring.last_aux.offset + $ring.last_aux.size", kHasRecord},
    {"VmPin in pages*", "pinned_pages()"},
    {"the rise of VmPin in pages", "pinned_pages() - earlier", "", "pinned_pages()"},
    {"the user's charge in pages at the end", "user_charge()"},
    {"the number of descriptors at the end", "count_descriptors()"},
    {"the number of perf mappings*", "count_perf_mappings()"},
    {"the number of kernel reports", "count_kernel_reports(-1)"},
    {"the number of kernel errors", "count_kernel_reports(3)"},
    // A kernel that dies of it, or hangs, gives its answer by that.
    {"the number of kernel deaths", "count_kernel_reports(-1)"},
    {"the number of hangs", "count_kernel_reports(-1)"},
    {"the number of fatal signals", "count_kernel_reports(-1)"},
};

class WitnessWriter {
 public:
  WitnessWriter(const Program& program, const Violation& violation)
      : program_(program), violation_(violation), left_(violation.witness.left) {}

  Result<CWitness> write() {
    const Witness& witness = violation_.witness;
    TRY(observe(left_, left_, "observed"));
    std::vector<std::string> comparisons;
    for (const Operand& operand : witness.right) {
      const std::string value = TRY(value_of(operand, comparisons.size()));
      comparisons.push_back(comparison(witness.relation, value));
    }
    CLines& end = code_.at_the_end;
    end.insert(end.begin(), "");
    if (!flags_.empty()) {
      end.push_back(format("if (!({}))", join(flags_, " && ")));
      end.emplace_back("\tfinish(KSFT_SKIP, \"the run did not get to what is asserted\");");
    }
    end.push_back(format("/* {} */", c_comment(witness.expected())));
    end.push_back(format("finish({} ? KSFT_PASS : KSFT_FAIL,", join(comparisons, " || ")));
    end.push_back(format(R"(       "%s: {}", {}, {});)", left_.is_errno ? "%s" : "%lld",
                         c_string(left_.name), left_.is_errno ? "strerror(observed)" : "observed"));
    return std::move(code_);
  }

 private:
  // Counters may wrap, so order is judged by the signed difference.
  static std::string comparison(Relation relation, const std::string& right) {
    constexpr const char* kForms[] = {"observed == X",     "observed != X",    "observed - X >= 0",
                                      "observed - X <= 0", "observed - X > 0", "observed % X == 0"};
    return replace_all(kForms[static_cast<size_t>(relation)], "X", right);
  }

  Result<std::string> value_of(const Operand& operand, size_t position) {
    const std::string variable = position == 0 ? "expected" : format("expected_{}", position + 1);
    if (operand.step != kNoStep) {
      TRY(observe(operand, operand, variable));
    } else if (contains(operand.name, "before the program")) {
      TRY(observe({left_.name, 0, kAtStart}, left_, variable));
    } else if (operand.is_errno && errno_name(operand.value).starts_with('E')) {
      return errno_name(operand.value);
    } else {
      return operand.value < 0 ? format("(long long){:#x}ULL", static_cast<uint64_t>(operand.value))
                               : std::to_string(operand.value);
    }
    return variable;
  }

  // `when` gives the moment, and `what` the step that the expression may speak of.
  Status observe(const Operand& when, const Operand& what, const std::string& variable) {
    const auto* way = std::ranges::find_if(kObservations, [&](const Observation& observation) {
      return matches_glob(observation.glob, when.name);
    });
    if (way == std::end(kObservations) || when.step >= std::ssize(program_.steps)) {
      return input_error("its witness is {}, which only pmucheck observes",
                         printable(when.name.substr(0, when.name.find_last_not_of(',') + 1)));
    }
    const bool reads_log = way->expression.starts_with("count_kernel_reports");
    if (reads_log) code_.before.emplace_back("watch_kernel_log();");
    const bool has_step = when.step >= 0 && !reads_log;
    CLines& lines = has_step                ? code_.after_step[when.step]
                    : when.step == kAtStart ? code_.before
                                            : code_.at_the_end;
    if (!way->earlier.empty() && has_step) {
      code_.declarations.emplace_back("static long long earlier;");
      (when.step == 0 ? code_.before : code_.after_step[when.step - 1])
          .push_back(format("earlier = {};", way->earlier));
    }
    const std::string assignment = format("{} = {};", variable, TRY(expand(way->expression, what)));
    std::string given = TRY(expand(way->given, what));
    if (given.empty() && contains(way->expression, "$step")) given = TRY(expand("$step.ran", what));
    code_.declarations.push_back(format("static long long {};", variable));
    if (given.empty()) {
      lines.push_back(assignment);
      return {};
    }
    flags_.push_back("has_" + variable);
    code_.declarations.push_back(format("static int {};", flags_.back()));
    lines.insert(lines.end(), {format("{} = !!({});", flags_.back(), given),
                               format("if ({})", flags_.back()), "\t" + assignment});
    return {};
  }

  Result<std::string> expand(std::string_view pattern, const Operand& operand) {
    std::string text(pattern);
    if (contains(text, "$ring")) {
      const std::string ring = c_name(program_, TRY(ring_owner()));
      if (contains(text, "last_aux") || contains(text, "truncations"))
        code_.after_each_step = {format("read_records(&{});", ring)};
      text = replace_all(text, "$ring", ring);
    }
    if (!contains(text, "$")) return text;
    if (operand.step < 0) return input_error("its witness, {}, names no step", operand.name);
    text = replace_all(text, "$step", format("steps[{}]", operand.step + 1));
    for (const char* word : {"$count", "$time_enabled", "$time_running"}) {
      if (contains(text, word)) text = replace_all(text, word, TRY(word_read(word, operand)));
    }
    return text;
  }

  Result<std::string> ring_owner() const {
    std::vector<std::string> owners;
    for (const Op op : {Op::kMapAux, Op::kMap}) {
      for (const Step& step : program_.steps) {
        if (step.op != op) continue;
        if (step.name == violation_.event) return step.name;
        if (std::ranges::count(owners, step.name) == 0) owners.push_back(step.name);
      }
      if (owners.size() == 1 && violation_.event.empty()) return owners.front();
    }
    if (owners.size() == 1) return owners.front();
    return input_error("the finding does not say which buffer it is about");
  }

  // In the layout that the step's event has for read().
  Result<std::string> word_read(std::string_view which, const Operand& operand) const {
    const Step& read = program_.steps[operand.step];
    if (read.op != Op::kRead) return input_error("its witness comes from no read");
    const Step& event = *program_.definition_of(read.name);
    const uint64_t layout = event.attr.read_format;
    const auto has = [layout](uint64_t flag) { return (layout & flag) != 0 ? 1 : 0; };
    size_t word = which == "$time_running"   ? 1 + has(PERF_FORMAT_TOTAL_TIME_ENABLED)
                  : which == "$time_enabled" ? 1
                                             : 0;
    if (which == "$count" && has(PERF_FORMAT_GROUP) != 0) {
      word =
          1 + has(PERF_FORMAT_TOTAL_TIME_ENABLED) + has(PERF_FORMAT_TOTAL_TIME_RUNNING) +
          TRY(place_in_group(event, operand)) * (1 + has(PERF_FORMAT_ID) + has(PERF_FORMAT_LOST));
    }
    return format("{}.counts[{}]", c_name(program_, read.name), word);
  }

  Result<size_t> place_in_group(const Step& event, const Operand& operand) const {
    const std::string& leader = event.group.empty() ? event.name : event.group;
    std::vector<std::string> members;
    for (const Step& step : program_.steps) {
      if (step.op == Op::kOpen && (step.name == leader || step.group == leader))
        members.push_back(step.name);
    }
    const bool is_sibling = contains(operand.name, "sibling");
    const auto subject = std::ranges::find(members, violation_.event);
    if (members.size() == (is_sibling ? 2 : 1)) return members.size() - 1;
    if (!is_sibling && subject != members.end()) return subject - members.begin();
    return input_error("the finding does not say which member of the group it is about");
  }

  static constexpr int kAtStart = kNoStep - 1;

  const Program& program_;
  const Violation& violation_;
  const Operand& left_;
  CWitness code_;
  std::vector<std::string> flags_;  // All are set if the run could tell.
};

}  // namespace

Result<CWitness> c_witness(const Program& program, const Violation& violation) {
  return WitnessWriter(program, violation).write();
}

}  // namespace pmucheck
