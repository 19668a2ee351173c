#include "benchmarks/mutants/draw.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "benchmarks/mutants/edits.h"
#include "lab/build.h"
#include "lab/coverage.h"

namespace pmucheck::mutants {
namespace {

constexpr std::string_view kCore = "kernel/events/";

struct Candidate {
  std::string file;
  std::string function;
  Edit edit;
  uint64_t lot = 0;
};

using Candidates = std::vector<Candidate>;

// gcov lists every line that has code, whether it ran or not.
Result<lab::Coverage> compiled_lines(const Architecture& architecture) {
  const TargetPlan plan = TRY(TargetPlan::make({.lab = architecture.name}, 1));
  const Transcript answer = TRY(TRY(plan.start(0))->run({.wants_gcov = true}));
  return lab::count_lines(*plan.lab, {answer.extras.gcov_files});
}

Result<Candidates> shuffled_candidates(const Architecture& architecture, const Path& source,
                                       uint64_t seed) {
  Candidates all;
  for (const auto& [file, lines] : TRY(compiled_lines(architecture))) {
    if (!file.ends_with(".c") || !path_exists(source / file)) continue;
    std::set<unsigned> numbers;
    for (const auto& [number, count] : lines) numbers.insert(number);
    for (Edit& edit : possible_edits(TRY(read_file(source / file)), numbers)) {
      const uint64_t lot = digest(
          as_bytes(fmt::format("{} {} {} {} and so on", seed, file, edit.first_line, edit.kind)));
      all.push_back(
          {file, lines.lower_bound(edit.first_line)->second.function, std::move(edit), lot});
    }
  }
  std::ranges::sort(all, {}, &Candidate::lot);
  return all;
}

// The kinds take turns.
void pick(const Candidates& all, bool from_the_core, unsigned count, Candidates& picked) {
  const auto is_free = [&](const Candidate& one) {
    return std::ranges::none_of(picked, [&](const Candidate& other) {
      return other.file == one.file && other.edit.first_line <= one.edit.last_line &&
             one.edit.first_line <= other.edit.last_line;
    });
  };
  for (unsigned turn = 0; turn < count; ++turn) {
    const auto next = std::ranges::find_if(all, [&](const Candidate& one) {
      return one.file.starts_with(kCore) == from_the_core &&
             one.edit.kind == kEditKinds[turn % std::size(kEditKinds)] && is_free(one);
    });
    if (next == all.end()) continue;
    picked.push_back(*next);
    picked.back().edit.number = picked.size();
  }
}

Result<lab::Changes> changes_for(const Candidates& picked, const Path& source) {
  std::map<std::string, std::vector<Edit>> by_file;
  for (const Candidate& one : picked) by_file[one.file].push_back(one.edit);
  lab::Changes changes;
  for (const auto& [file, edits] : by_file)
    changes[file] = with_edits(TRY(read_file(source / file)), edits);
  return changes;
}

}  // namespace

Status Draw::make(const Architecture& architecture, uint64_t seed, unsigned count) const {
  constexpr unsigned kMostMutants = 1000;
  if (count > kMostMutants) return input_error("a draw has at most {} mutants", kMostMutants);
  const Path source = TRY(lab::source_tree({}));
  Candidates all = TRY(shuffled_candidates(architecture, source, seed));
  for (;;) {
    Candidates picked;
    if (&architecture == &architectures().front()) pick(all, true, count / 2, picked);
    pick(all, false, count / 2 / architectures().size(), picked);
    const auto built = lab::build(
        {.architecture = &architecture, .changes = TRY(changes_for(picked, source)), .out = lab()});
    std::string text;
    for (const auto& [file, function, edit, lot] : picked) {
      text += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\n", edit.number, file, edit.first_line,
                          function, edit.kind, printable(edit.before), printable(edit.after));
    }
    if (built) return write_file(list(), text);
    const auto does_not_compile = [&](const Candidate& one) {
      return std::ranges::count(picked, one.lot, &Candidate::lot) != 0 &&
             contains(built.error().message, fmt::format("{}:{}:", one.file, one.edit.first_line));
    };
    if (std::erase_if(all, does_not_compile) == 0) return built.error();
    logging::info("drawing again for those that do not compile");
  }
}

Result<Mutant> Draw::find(unsigned number) const {
  const std::string text = TRY(read_file(list()));
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() > 2 && parse_number(fields[0]) == number)
      return Mutant{number, std::string(fields[1]),
                    static_cast<unsigned>(parse_number(fields[2]).value_or(0))};
  }
  return input_error("{} has no mutant {}", list().string(), number);
}

Result<TargetPlan> Draw::plan(const std::string& variant, unsigned number) const {
  // The usual time-out would leave no time to see a hang again.
  return TargetPlan::make({.lab = lab(),
                           .variant = variant,
                           .append = fmt::format("pmucheck.mutant={}", number),
                           .timeout = "7s"},
                          1);
}

}  // namespace pmucheck::mutants
