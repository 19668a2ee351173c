#include <algorithm>
#include <set>

#include "base/text.h"
#include "export/c_runtime.h"
#include "export/c_witness.h"
#include "export/export.h"
#include "export/operations/c_call.h"
#include "export/plain_c.h"
#include "program/text.h"

namespace pmucheck {
namespace {

std::string heading(const Exhibit& exhibit, const std::string& shortfall, CForm form) {
  std::vector<std::string> paragraphs;
  const auto add = [&](const std::string& text) {
    paragraphs.push_back(wrapped(c_comment(text), " * "));
  };
  if (exhibit.finding && !exhibit.program.states_expectations()) {
    const Violation& violation = exhibit.finding->violation();
    if (!exhibit.statement.empty()) add(std::string(exhibit.statement));
    add(fmt::format("Reproduces {}, as seen on Linux {} ({}{}).", violation.signature(),
                    exhibit.kernel, exhibit.architecture,
                    exhibit.finding->backing == "model" ? ", in QEMU over modelled hardware" : ""));
  }
  if (!shortfall.empty())
    add(fmt::format("This makes the calls but asserts nothing, and exits with 4: {}.", shortfall));
  if (exhibit.finding && exhibit.finding->violation().severity != Severity::kWrongResult)
    add("Run it only on a machine that may crash.");
  add(form == CForm::kKselftest ? "Written by pmucheck."
                                : "Written by pmucheck. Exit status: 0 pass, 1 fail, 4 skip.");
  return fmt::format("// SPDX-License-Identifier: GPL-2.0\n/*\n{} */\n", join(paragraphs, ""));
}

// The harness prints the result, which it takes from the exit status.
std::string for_the_harness(std::string_view runtime) {
  const size_t start = runtime.find("\tprintf(", runtime.find("@@ finish"));
  return fmt::format("{}\tprintf(\"# \");\n{}",
                     runtime.substr(runtime.find("\n@@ PAGE"), start - runtime.find("\n@@ PAGE")),
                     runtime.substr(runtime.find("\tva_start", start)));
}

class CProgramWriter {
 public:
  CProgramWriter(const Program& program, const CWitness& witness)
      : program_(program), witness_(witness) {
    for (size_t index = 0; index < program.steps.size(); ++index) {
      const Step& step = program.steps[index];
      if (step.is<op::Open>()) events_.push_back(c_name(program, step.subject()));
      if (step.is<op::Spawn>()) actors_.push_back(c_name(program, step.subject()));
      calls_.push_back(c_call_for(program, index));
    }
  }

  // `name` is for kselftest's harness.
  std::string code(CForm form, const std::string& name) const {
    CLines main;
    if (form == CForm::kStandalone) main = {R"(printf("TAP version 13\n1..1\n");)"};
    append(main, preparation());
    append(main, witness_.before);
    append(main, steps());
    main.emplace_back();
    for (const std::string& event : events_) main.push_back(fmt::format("release(&{});", event));
    for (auto actor = actors_.rbegin(); actor != actors_.rend(); ++actor)
      main.push_back(fmt::format("dismiss({});", *actor));
    append(main, witness_.at_the_end);
    std::string text = declarations() + actors_functions();
    if (program_.has<op::Exec>())
      text += c_function(
          "__attribute__((constructor))\nstatic void stop_after_exec(int count, char **words)",
          {"if (count > 1 && !strcmp(words[1], STOP_ARGUMENT))", "\t_exit(raise(SIGSTOP));"});
    return text + (form == CForm::kStandalone
                       ? c_function("int main(void)", main)
                       : c_function(fmt::format("TEST({})", name), main) + "TEST_HARNESS_MAIN\n");
  }

 private:
  std::optional<int> side_in_race(size_t index) const {
    if (program_.races_at(index)) return 0;
    return index != 0 && program_.races_at(index - 1) ? std::optional(1) : std::nullopt;
  }

  // They leave the step's outcome in steps[index + 1].
  CLines statements(size_t index) const {
    const Step& step = program_.steps[index];
    CCall call = calls_[index];
    CLines lines = std::move(call.preparation);
    if (step.on) lines.push_back(fmt::format("move_to_cpu({});", *step.on));
    if (step.fail_nth) lines.push_back(fmt::format("fail_nth(\"{}\");", *step.fail_nth));
    if (step.retry) call.also_if(fmt::format("steps[{}].error", index));
    const std::optional<int> side = side_in_race(index);
    if (side) lines.push_back(fmt::format("start_race({});", *side));
    lines.push_back(fmt::format("STEP({}, {}, {});", index + 1,
                                call.condition.empty() ? "1" : call.condition, call.expression));
    if (side) lines.push_back(fmt::format("end_race({});", *side));
    if (step.fail_nth) lines.emplace_back("fail_nth(\"0\");");
    return lines;
  }

  std::string declarations() const {
    std::string text;
    for (const std::string& event : events_)
      text += fmt::format("static struct event {};\n", event);
    for (const std::string& actor : actors_)
      text += fmt::format("static struct actor *{};\n", actor);
    for (const std::string& line : witness_.declarations) text += line + "\n";
    text += "\n";
    std::set<std::string> written;
    for (const CCall& call : calls_) {
      if (written.insert(call.definitions).second) text += call.definitions;
    }
    return text;
  }

  std::string actors_functions() const {
    if (actors_.empty()) return "";
    CLines forget;
    for (const std::string& event : events_)
      append(forget,
             {fmt::format("if ({}.fd >= 0)", event), fmt::format("\tclose_event(&{});", event)});
    std::string text = "/* A child's copies would keep the events alive. */\n" +
                       c_function("static void forget_events(void)", forget);
    for (size_t index = 0; index < program_.steps.size(); ++index) {
      if (!program_.steps[index].by.empty())
        text += c_function(fmt::format("static void step_{}(void)", index + 1), statements(index));
    }
    return text;
  }

  CLines preparation() const {
    CLines lines = {fmt::format("begin({});", program_.steps.size()), "need_perf();"};
    if (std::ranges::any_of(program_.steps, &Step::is_interleaved))
      lines.push_back(fmt::format("try_again_and_again({});", program_.steps.size()));
    uint64_t last_cpu = 0;
    for (const Step& step : program_.steps) last_cpu = std::max(last_cpu, step.on.value_or(0));
    if (last_cpu != 0) lines.push_back(fmt::format("need_cpu({});", last_cpu));
    if (std::ranges::any_of(program_.steps,
                            [](const Step& step) { return step.fail_nth.has_value(); }))
      lines.emplace_back("need_faults();");
    for (const CCall& call : calls_) {
      const auto earlier = std::ssize(lines);
      for (const std::string& line : call.setup) {
        if (line.empty() || std::count(lines.begin(), lines.begin() + earlier, line) == 0)
          lines.push_back(line);
      }
    }
    if (!witness_.before.empty()) lines.emplace_back();
    return lines;
  }

  // One step, or the two of a race. The other actors are set going before this thread's own step.
  CLines together(size_t first, size_t end) const {
    CLines comments = {""};
    CLines orders;
    CLines own;
    CLines waits;
    CLines checks = witness_.after_each_step;
    for (size_t index = first; index < end; ++index) {
      const Step& step = program_.steps[index];
      comments.push_back(fmt::format("/* {} */", c_comment(to_text(step))));
      if (step.by.empty()) {
        own = statements(index);
      } else {
        orders.push_back(fmt::format("order({}, step_{});", c_name(program_, step.by), index + 1));
        waits.push_back(fmt::format("await({});", c_name(program_, step.by)));
      }
      if (const auto found = witness_.after_step.find(index); found != witness_.after_step.end())
        append(checks, found->second);
    }
    for (const CLines* more : {&orders, &own, &waits, &checks}) append(comments, *more);
    return comments;
  }

  CLines steps() const {
    CLines lines;
    for (size_t first = 0, end = 0; first < program_.steps.size(); first = end) {
      end = first + (program_.races_at(first) ? 2 : 1);
      append(lines, together(first, end));
    }
    return lines;
  }

  const Program& program_;
  const CWitness& witness_;
  std::vector<CCall> calls_;  // By step.
  std::vector<std::string> events_;
  std::vector<std::string> actors_;
};

}  // namespace

Result<CRuntime> CRuntime::load(const Path& directory) {
  return CRuntime{TRY(read_file(directory / "c_runtime.c.in")),
                  TRY(read_file(directory / "plain_runtime.c.in"))};
}

CProgram to_c(const Exhibit& exhibit, const CRuntime& runtime, CForm form) {
  std::vector<Violation> assertions = expectations_of(exhibit.program);
  const bool is_a_finding = assertions.empty() && exhibit.finding;
  if (is_a_finding) assertions = {exhibit.finding->violation()};
  const std::string title =
      is_a_finding ? replace_all(printable(exhibit.finding->signature), "#", "_") : "program";
  std::string name = title;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  const bool is_harnessed = form == CForm::kKselftest;
  const auto whole = [&](const std::string& code, std::string_view pieces,
                         const std::string& shortfall) {
    // The harness has format strings of its own, and the plain form puts this into one.
    const std::string more = is_harnessed ? "#include \"../kselftest_harness.h\"\n\n"
                                          : fmt::format("#define TEST_NAME {}\n",
                                                        c_string(replace_all(title, "%", "_")));
    return CProgram{fmt::format("{}{}{}\n", heading(exhibit, shortfall, form),
                                c_support_for(code, pieces, more), trim(code)),
                    shortfall};
  };
  if (const auto plain = plain_test(exhibit.program, assertions, form, name))
    return whole(*plain, runtime.plain, "");

  Result<CWitness> witness =
      assertions.empty()
          ? input_error("it showed no finding when it was exported, and has no 'expect'")
          : c_witness(exhibit.program, assertions);
  const std::string shortfall = witness ? "" : witness.error().message;
  if (!witness) {
    witness =
        CWitness{.at_the_end = {fmt::format(R"(finish(KSFT_SKIP, "nothing is asserted: %s", {});)",
                                            c_string(shortfall))}};
  }
  return whole(CProgramWriter(exhibit.program, *witness).code(form, name),
               is_harnessed ? for_the_harness(runtime.general) : runtime.general, shortfall);
}

}  // namespace pmucheck
