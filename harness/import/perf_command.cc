#include "import/perf_command.h"

#include <algorithm>

#include "base/text.h"

namespace pmucheck::importing {
namespace {

using Words = std::vector<std::string>;

// As LETTER:NAME. A name that ends in = takes a value, and one that ends in ? may have it attached.
constexpr std::string_view kSharedOptions =
    "e:event= a:all-cpus C:cpu= p:pid= t:tid= i:no-inherit o:output= G:cgroup= D:delay= v:verbose "
    "q:quiet :filter= :control=";
constexpr std::string_view kRecordOptions =
    "c:count= F:freq= m:mmap-pages= g:g :call-graph= b:branch-any j:branch-filter= d:data "
    "T:timestamp P:period "
    "R:raw-samples s:stat W:weight S:snapshot? k:clockid= r:realtime= u:uid= I:intr-regs? "
    "z:compression-level? "
    "B:no-buildid N:no-buildid-cache n:no-samples :max-size= :affinity= :synth= :vmlinux= "
    ":proc-map-timeout=";
constexpr std::string_view kStatOptions =
    "r:repeat= x:field-separator= I:interval-print= M:metrics= d:detailed A:no-aggr B:big-num "
    "j:json-output "
    "n:null S:sync T:transaction b:bpf-prog= :timeout= :interval-count= :pre= :post= :log-fd= "
    ":cputype=";

// The place of "record" or "stat" after a word that ends in perf.
size_t start_in(std::string_view line) {
  for (const std::string_view command : {"perf record ", "perf stat "}) {
    const size_t at = (std::string(line) + " ").find(command);
    if (at != std::string::npos && (at == 0 || contains(" \t/$#", line.substr(at - 1, 1))))
      return at + command.find(' ') + 1;
  }
  return std::string_view::npos;
}

// As a shell would, up to the end of the command. Nothing is expanded.
Result<Words> shell_words(std::string_view text) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && (contains(";|&<>", {&letter, 1}) || (letter == '#' && !in_word))) break;
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      at += letter == '\\' && quote != '\'' && at + 1 < text.size() ? 1 : 0;
      words.back() += text[at];
    }
  }
  if (quote != 0) return input_error("a quote is not closed");
  return words;
}

class OptionReader {
 public:
  OptionReader(Words words, PerfCommand& command)
      : words_(std::move(words)),
        command_(command),
        table_(fmt::format("{} {}", kSharedOptions,
                           command.records ? kRecordOptions : kStatOptions)) {}

  Status read() {
    while (next_ < words_.size() && words_[next_].starts_with('-')) {
      const std::string word = words_[next_++];
      if (word == "--") break;
      TRY(word.starts_with("--") ? read_long(word.substr(2)) : read_letters(word.substr(1)));
    }
    command_.has_workload = next_ < words_.size();
    return {};
  }

 private:
  Status add(std::string_view entry, std::string_view attached) {
    const std::string name(entry.substr(0, entry.find_first_of("=?")));
    const bool takes_the_next = entry.ends_with('=') && attached.empty();
    if (takes_the_next && next_ == words_.size()) return input_error("--{} has no value", name);
    command_.options.emplace_back(name, takes_the_next ? words_[next_++] : std::string(attached));
    return {};
  }

  Status read_long(std::string_view word) {
    const auto [name, value] = cut(word, '=');
    return add(fmt::format("{}{}", name, contains(table_, fmt::format(":{}=", name)) ? "=" : ""),
               value);
  }

  Status read_letters(std::string_view letters) {
    const std::vector<std::string_view> entries = split(table_, ' ');
    for (size_t at = 0; at < letters.size(); ++at) {
      const auto found =
          std::ranges::find(entries, letters.substr(at, 1),
                            [](std::string_view entry) { return cut(entry, ':').first; });
      const std::string_view entry =
          found != entries.end() ? cut(*found, ':').second : letters.substr(at, 1);
      if (entry.ends_with('=') || entry.ends_with('?')) return add(entry, letters.substr(at + 1));
      TRY(add(entry, ""));
    }
    return {};
  }

  Words words_;
  PerfCommand& command_;
  std::string table_;
  size_t next_ = 1;
};

}  // namespace

bool is_command_line(std::string_view line) {
  return start_in(line) != std::string_view::npos;
}

Result<PerfCommand> PerfCommand::in(const Lines& lines) {
  // Prose may name the command too, so one with options comes first.
  auto line = std::ranges::find_if(lines, [](std::string_view text) {
    return is_command_line(text) && cut(text.substr(start_in(text)), ' ').second.starts_with('-');
  });
  if (line == lines.end()) line = std::ranges::find_if(lines, is_command_line);
  std::string text(line->substr(start_in(*line)));
  while (text.ends_with('\\') && ++line != lines.end()) text.replace(text.size() - 1, 1, *line);
  PerfCommand command{.records = text.starts_with("record")};
  TRY(OptionReader(TRY(shell_words(text)), command).read());
  return command;
}

std::optional<std::string> PerfCommand::value_of(std::string_view name) const {
  std::optional<std::string> last;
  for (const auto& [given, value] : options) {
    if (given == name) last = value;
  }
  return last;
}

}  // namespace pmucheck::importing
