#include <algorithm>
#include <set>

#include "base/text.h"
#include "program/event_text.h"
#include "program/text.h"
#include "program/validate.h"
#include "program/value_text.h"

namespace pmucheck {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kSignatureLabel = "# signature:";
constexpr std::string_view kFixLabel = "# fixed-by:";

// Splits at spaces, drops a comment and undoes quoting.
Result<Words> split_words(std::string_view line) {
  Words words;
  bool in_word = false;
  bool quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    char letter = line[at];
    if (!quoted && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!in_word && letter == '#') break;
    if (letter < ' ' || letter > '~') {
      return input_error("{} in column {} is not plain ASCII", excerpt(line.substr(at, 1)), at + 1);
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (letter == '"') {
      quoted = !quoted;
      continue;
    }
    if (quoted && letter == '\\' && at + 1 < line.size() &&
        contains("\"\\", line.substr(at + 1, 1)))
      letter = line[++at];
    words.back() += letter;
  }
  if (quoted) return input_error("a quote is not closed");
  return words;
}

Status set_option(const StepField& option, std::string_view word, Step& step) {
  const std::string_view text = cut(word, '=').second;
  if (option.type == StepField::Type::kFlag) {
    if (contains(word, "=")) return input_error("'{}' takes no value", option.name);
    option.set_number(step, 1);
  } else if (option.name == "cpu" && text == "-1" && step.is<op::Open>()) {
    option.clear(step);
  } else if (option.is_number()) {
    option.set_number(
        step, TRY(parse_value(option.name, text, option.values.largest, option.values.bits)));
  } else {
    if (text.empty()) return input_error("'{}' needs a value after =", option.name);
    option.text(step) = text;
  }
  return {};
}

Status parse_expected_error(std::string_view text, Expectation& expected) {
  constexpr uint64_t kMostErrnos = 600;
  if (lowered(text) == "ok") expected.error = 0;
  for (uint64_t error = 1; error < kMostErrnos && !expected.error; ++error) {
    if (lowered(errno_name(static_cast<int64_t>(error))) == lowered(text)) expected.error = error;
  }
  return expected.error
             ? Status()
             : input_error("'expect' takes ok, or an errno such as EINVAL, not {}", excerpt(text));
}

Status parse_expected_count(std::string_view text, Expectation& expected) {
  const size_t dots = text.find("..");
  expected.least = TRY(parse_value("count", text.substr(0, dots)));
  expected.most = dots == std::string_view::npos ? *expected.least
                                                 : TRY(parse_value("count", text.substr(dots + 2)));
  return expected.least <= expected.most
             ? Status()
             : input_error("the range {} ends before it starts", excerpt(text));
}

Status parse_option(std::string_view word, Step& step) {
  const std::string key = lowered(cut(word, '=').first);
  const std::string_view text = cut(word, '=').second;
  if (key == "expect") return parse_expected_error(text, step.expected);
  if (key == "count" && step.is<op::Read>()) return parse_expected_count(text, step.expected);
  auto* open = step.as<op::Open>();
  Words known;
  for (const StepField& field : step.fields()) {
    if (!field.is_option()) continue;
    if (field.name == key || (field.name == "attr-size" && key == "size"))
      return set_option(field, word, step);
    known.emplace_back(field.name);
  }
  known.emplace_back("expect");
  if (open != nullptr &&
      TRY(set_attr_member(open->attr, key,
                          contains(word, "=") ? std::optional(text) : std::nullopt))) {
    open->attr.freq |= key == "sample_freq";
    open->attr.watermark |= key == "wakeup_watermark";
    move_configs_to_terms(*open);
    return {};
  }
  return input_error("'{}' has no option {}; it takes {}{}", step.operation_name(), excerpt(key),
                     open != nullptr ? "perf_event_attr's field names and " : "",
                     join(known, ", "));
}

Result<const Syntax*> find_op(const Words& words) {
  const std::string keyword = lowered(words[0]);
  if (keyword == "expect") return &op::Read::kSyntax;
  const bool is_ioctl = keyword == "ioctl";
  if (is_ioctl && words.size() < 3)
    return input_error("'ioctl' needs an event and a command, as in: ioctl a enable");
  Words known;
  for (const Syntax* syntax : Operation::all_operations()) {
    if (is_ioctl && !syntax->is_ioctl) continue;
    const std::string_view choice = is_ioctl ? syntax->name : syntax->keyword();
    if (choice == (is_ioctl ? lowered(words[2]) : keyword)) return syntax;
    if (std::ranges::count(known, choice) == 0) known.emplace_back(choice);
  }
  return input_error("unknown {} {}; there are: {}", is_ioctl ? "ioctl" : "operation",
                     excerpt(words[is_ioctl ? 2 : 0]), join(known, ", "));
}

// The steps of a line, and the first required option that it left out, if any.
struct ParsedLine {
  std::vector<Step> steps;
  std::string_view missing;
};

// Gives the names of those that were given.
Result<std::set<std::string, std::less<>>> parse_options(std::span<const std::string> words,
                                                         Step& step) {
  std::set<std::string, std::less<>> given;
  for (const std::string& word : words) {
    const std::string key = lowered(cut(word, '=').first);
    if (!given.insert(key).second) return input_error("{} is given twice", excerpt(key));
    TRY(parse_option(word, step));
  }
  return given;
}

// A list or a group makes a step for each event: NAME, NAME_2 and so on.
Result<ParsedLine> parse_opens(const std::string& name, std::span<const std::string> words) {
  if (words.empty())
    return input_error("'open' needs a name and an event, as in: open a task-clock");
  ParsedLine line;
  EventRef leader;
  for (WrittenEvent& event : TRY(parse_events(words.front()))) {
    event.open.name = line.steps.empty() ? name : fmt::format("{}_{}", name, line.steps.size() + 1);
    Step& step = line.steps.emplace_back(Step{std::move(event.open)});
    TRY(parse_options(words.subspan(1), step));
    op::Open& open = step.get<op::Open>();
    if (!event.is_member) {
      leader = open.group.empty() ? open.name : open.group;
      continue;
    }
    open.group = leader;
    open.attr.disabled = open.attr.enable_on_exec = open.attr.pinned = open.attr.exclusive = 0;
  }
  return line;
}

Result<ParsedLine> parse_line(const Words& words) {
  const Syntax& syntax = *TRY(find_op(words));
  Step step{Operation(syntax)};
  size_t next = syntax.is_ioctl ? 2 : 1;
  if (const StepField* subject = syntax.subject()) {
    if (words.size() == 1 || contains(words[1], "="))
      return input_error("'{}' needs a name first", lowered(words[0]));
    subject->text(step) = words[1];
    ++next;
  }
  if (step.is<op::Open>()) return parse_opens(words[1], std::span(words).subspan(next));
  const auto given = TRY(parse_options(std::span(words).subspan(next), step));
  if (lowered(words[0]) == "expect" && !given.contains("count")) return ParsedLine{{step}, "count"};
  for (const StepField& field : step.fields()) {
    if (field.is_required() && !given.contains(field.name)) return ParsedLine{{step}, field.name};
  }
  return ParsedLine{{std::move(step)}};
}

Status check_header(const Words& words) {
  if (words.size() != 2 || lowered(words[0]) != kProgramHeader || !parse_number(words[1])) {
    return input_error("a program starts with the line '{} {}'", kProgramHeader, kProgramVersion);
  }
  if (parse_number(words[1]) != kProgramVersion) {
    return input_error("this pmucheck reads program format {}, not {}", kProgramVersion, words[1]);
  }
  return {};
}

// A line, apart from the quote marks and indentation that a mail put before it.
struct Line {
  explicit Line(std::string_view whole) {
    const std::string_view margin = whole.substr(0, whole.find_first_not_of("> \t"));
    text = trim(whole.substr(margin.size()));
    quotes = std::ranges::count(margin, '>');
    indent = margin.size();
  }

  bool is_header() const {
    return lowered(text.substr(0, kProgramHeader.size())) == kProgramHeader;
  }
  bool is_step() const {
    const auto words = split_words(text);
    return words && !words->empty() && parse_line(*words);
  }

  std::string_view text;
  size_t quotes = 0;
  size_t indent = 0;
};

// Takes a program out of a file, or out of the mail around it. No line that could be a step is
// passed over.
class Parser {
 public:
  Status add(const Line& line) {
    const bool follows_gap = std::exchange(follows_gap_, line.text.empty());
    if (line.text.empty()) return {};
    if (line.text.starts_with('#')) return add_comment(line.text);
    if (!header_) return add_before_header(line);
    if (line.is_header())
      return input_error("a second program starts here; give each its own file");
    const bool is_outside =
        line.quotes != header_->quotes || (is_in_mail_ && line.indent < header_->indent);
    if (line.text == "--" || (is_outside && follows_gap && !line.is_step())) has_ended_ = true;
    if (has_ended_) {
      return line.is_step() ? input_error("this step is cut off from the program by other text")
                            : Status();
    }
    const Words words = TRY(split_words(line.text));
    auto step = parse_line(words);
    if (!step && is_in_mail_ && !follows_gap && !find_op(words)) {
      return input_error("{}. If a mail client broke the line above, join the two",
                         step.error().message);
    }
    ParsedLine parsed = TRY(std::move(step));
    if (!parsed.missing.empty())
      return input_error("'{}' needs {}=",
                         lowered(words[parsed.steps[0].syntax().is_ioctl ? 2 : 0]), parsed.missing);
    for (Step& one : parsed.steps) {
      for (const StepField& field : one.fields()) {
        if (field.is_reference() && field.role != StepField::Role::kDefinition)
          match_name(field, field.text(one));
      }
      TRY(validator_.add(file.program.steps.emplace_back(std::move(one))));
    }
    return {};
  }

  bool has_header() const { return header_.has_value(); }

  ProgramFile file;

 private:
  Status add_comment(std::string_view text) {
    for (const auto& [label, value] :
         {std::pair(kSignatureLabel, &file.signature), {kFixLabel, &file.fixed_by}}) {
      if (lowered(text.substr(0, label.size())) == label && !has_ended_)
        *value = trim(text.substr(label.size()));
    }
    return {};
  }

  Status add_before_header(const Line& line) {
    is_in_mail_ |= line.quotes != 0 || !line.is_header();
    if (!line.is_header()) return line.is_step() ? check_header({}) : Status();
    header_ = line;
    return check_header(TRY(split_words(line.text)));
  }

  // A name may be in another letter case than its definition, unless that is taken too.
  void match_name(const StepField& field, std::string& name) const {
    if (name.empty()) return;
    const std::string lower = lowered(name);
    std::string found = std::ranges::count(field.values.reserved_names, lower) != 0 ? lower : name;
    for (const Step& other : file.program.steps) {
      if (!other.syntax().defines() || lowered(other.subject()) != lower) continue;
      if (other.subject() == name) return;
      found = other.subject();
    }
    name = found;
  }

  Validator validator_;
  std::optional<Line> header_;
  bool is_in_mail_ = false;
  bool follows_gap_ = false;
  bool has_ended_ = false;
};

// KTAP has a program as comments, each with the margin of its header. Other lines become empty.
std::vector<std::string_view> without_ktap_margin(std::vector<std::string_view> lines) {
  const auto is_plain_header = [](std::string_view line) { return Line(line).is_header(); };
  const auto header = std::ranges::find_if(lines, [&](std::string_view line) {
    return Line(line).text.starts_with('#') && is_plain_header(cut(line, '#').second);
  });
  if (header == lines.end() || std::ranges::any_of(lines, is_plain_header)) return lines;
  const std::string_view margin = header->substr(0, lowered(*header).find(kProgramHeader));
  for (std::string_view& line : lines)
    line = line.starts_with(margin) ? line.substr(margin.size()) : "";
  return lines;
}

Result<ProgramFile> parse_file(std::string_view text, std::string_view origin) {
  const Result<std::string> decoded = as_plain_text(text);
  if (!decoded) return input_error("{}:1: {}", origin, decoded.error().message);
  const std::string& plain = *decoded;
  Parser parser;
  size_t number = 0;
  for (const std::string_view line : without_ktap_margin(split(plain, '\n'))) {
    ++number;
    if (const Status status = parser.add(Line(line)); !status) {
      return input_error("{}:{}: {}", origin, number, status.error().message);
    }
  }
  if (!parser.has_header())
    return input_error("{}:1: {}", origin, check_header({}).error().message);
  return std::move(parser.file);
}

}  // namespace

Result<std::string> as_plain_text(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return input_error("the file is UTF-16; save it as UTF-8");
  std::string plain =
      replace_all(replace_all(replace_all(text, "\xc2\xa0", " "), "\r\n", "\n"), "\r", "\n");
  if (contains(lowered(plain), "\ncontent-transfer-encoding: quoted-printable"))
    return input_error("the mail is encoded as quoted-printable; save its text instead");
  return plain;
}

Result<Program> parse_program(std::string_view text, std::string_view origin) {
  return TRY(parse_file(text, origin)).program;
}

Result<ProgramFile> load_program_file(const Path& path) {
  const auto text = read_file(path, kLongestProgramText);
  if (!text) return as_input_error(text.error());
  return parse_file(*text, path.string());
}

Result<Program> load_program(const Path& path) {
  return TRY(load_program_file(path)).program;
}

std::string to_text(const ProgramFile& file) {
  std::string text = to_text(file.program);
  if (file.signature.empty()) return text;
  return text.insert(text.find('\n') + 1,
                     fmt::format("{} {}\n", kSignatureLabel, printable(file.signature)));
}

}  // namespace pmucheck
