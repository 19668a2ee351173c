#include "benchmarks/mutants/edits.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "base/text.h"
#include "validate/source_text.h"

namespace pmucheck::mutants {
namespace {

using Matches = std::sregex_iterator;

bool has(const std::string& text, const std::regex& pattern) {
  return std::regex_search(text, pattern);
}

// A statement, or the head of one, on a single line.
struct Unit {
  std::string text;
  unsigned first = 0;
  unsigned last = 0;
  unsigned top = 0;  // Of its function.
  size_t indent = 0;

  bool is_plain_statement() const {
    static const std::regex kStart(R"(^[*(]*[a-zA-Z_][^ ]*(\(| [-+|&^<>]*= |\+\+;|--;))");
    static const std::regex kDeclaration(
        R"(^(guard|scoped_guard|CLASS|DECLARE_|DEFINE_|LIST_HEAD|typeof|asm|return))");
    return text.ends_with(';') && has(text, kStart) && !has(text, kDeclaration);
  }
  bool leaves() const {
    static const std::regex kJump(R"(^(return|goto|break|continue)\b)");
    return has(text, kJump);
  }
};

bool is_complete(const std::string& text) {
  static const std::regex kHead(
      R"(^(\} )?(else|do|if|while|for|switch|\w*for_each\w*|scoped_guard)\b)");
  if (std::ranges::count(text, '(') != std::ranges::count(text, ')')) return false;
  return contains(";{}:,", text.substr(text.size() - 1)) || has(text, kHead);
}

std::vector<Unit> units_in(const SourceText& source) {
  std::vector<Unit> units;
  for (unsigned line = 1; line < source.end(); ++line) {
    if (source[line].empty() || source.indent(line) == 0 || source[line - 1].ends_with('\\'))
      continue;
    Unit unit{std::string(source[line]), line, line, source.top_of(line), source.indent(line)};
    while (!is_complete(unit.text) && line + 1 < source.end() && source.indent(line + 1) != 0) {
      unit.last = ++line;
      if (!source[line].empty()) unit.text += fmt::format(" {}", source[line]);
    }
    units.push_back(std::move(unit));
  }
  return units;
}

bool is_left_alone(const std::string& text) {
  static const std::regex kIdle(
      R"(WARN|BUG|lockdep|might_|IS_ENABLED|__builtin|printk|\b(pr|dev|pci)_(err|warn|info|dbg|debug|cont|notice)|)"
      R"(\b(smp_|dma_)?[rw]?mb\w*\(|barrier\(|\bisb\(|\bdsb\(|cpu_relax|\\|#)");
  return has(text, kIdle);
}

std::string replaced(const std::smatch& match, int group, const std::string& by) {
  const std::string whole(match.prefix().first, match.suffix().second);
  const size_t at = match[group].first - match.prefix().first;
  return whole.substr(0, at) + by + whole.substr(at + match.length(group));
}

std::optional<std::string> with_shifted_comparison(const std::string& text) {
  static const std::regex kComparison(R"( (<|>|<=|>=) )");
  std::smatch found;
  if (!std::regex_search(text, found, kComparison)) return std::nullopt;
  return replaced(found, 1, found.length(1) == 1 ? found.str(1) + "=" : found.str(1).substr(0, 1));
}

std::optional<std::string> with_wrong_constant(const std::string& text) {
  static const std::regex kConstant(
      R"((-E[A-Z0-9]+|\btrue|\bfalse|\b0x[0-9a-fA-F]{1,7}|\b[0-9]{1,9})\b)");
  std::smatch found;
  if (contains(text, "\"") || !std::regex_search(text, found, kConstant)) return std::nullopt;
  const std::string old = found.str(1);
  if (const auto number = parse_number(old)) return replaced(found, 1, std::to_string(*number ^ 1));
  return replaced(found, 1, old == "true" ? "false" : old == "false" ? "true" : "-EXDEV");
}

// Those that some line shows to be numbers, each with what it is a field of, as in "event->count".
std::set<std::string> numeric_fields_in(std::span<const Unit> units, unsigned top) {
  static const std::regex kUse(
      R"((\w+(?:->|\.)\w+)(?:\+\+|--| [-+|&*/<>]=? | [!=]?= \d)|(attr(?:->|\.)\w+)\b(?![.\[]))");
  std::set<std::string> fields;
  for (const Unit& unit : units) {
    if (unit.top != top) continue;
    for (Matches at(unit.text.begin(), unit.text.end(), kUse); at != Matches(); ++at)
      fields.insert(at->str((*at)[1].matched ? 1 : 2));
  }
  return fields;
}

std::optional<std::string> with_wrong_field(const std::string& text,
                                            const std::set<std::string>& fields) {
  static const std::regex kOwner(R"(\w+$)");
  for (const std::string& field : fields) {
    const std::string owner = std::regex_replace(field, kOwner, "");
    const auto other = std::ranges::find_if(fields, [&](const std::string& name) {
      return name != field && std::regex_replace(name, kOwner, "") == owner;
    });
    std::smatch found;
    if (other != fields.end() && !contains(text, "&" + owner) &&
        std::regex_search(text, found, std::regex(fmt::format(R"(\b({})\b(?![.\[(]|->))", field))))
      return replaced(found, 1, *other);
  }
  return std::nullopt;
}

// Its switch is asked only where the two differ, unless asking would itself change something.
std::string either_condition(const std::string& old, const std::string& wrong) {
  static const std::regex kHarmless(R"(\b(un)?likely\(|sizeof\()");
  static const std::regex kEffect(R"(\w\(|\+\+|--| [-+|&]?= )");
  const bool is_pure = !has(std::regex_replace(old, kHarmless, "("), kEffect);
  return fmt::format("{}MUTANT ? !!({}) : !!({})",
                     is_pure ? fmt::format("!({}) != !({}) && ", old, wrong) : "", wrong, old);
}

class EditFinder {
 public:
  explicit EditFinder(const SourceText& source) : units_(units_in(source)) {}

  std::vector<Edit> find(const std::set<unsigned>& compiled) {
    const auto is_open = [&](const Unit& unit) {
      const auto line = compiled.lower_bound(unit.first);
      return line != compiled.end() && *line <= unit.last && !is_left_alone(unit.text);
    };
    for (size_t index = 0; index + 1 < units_.size(); ++index) {
      const Unit& unit = units_[index];
      if (!is_open(unit)) continue;
      if (std::exchange(top_, unit.top) != unit.top) fields_ = numeric_fields_in(units_, top_);
      edit_condition(index);
      edit_statement(unit);
      if (index != 0 &&
          units_[index - 1].text.find_last_of(";{}") == units_[index - 1].text.size() - 1 &&
          is_open(units_[index + 1]))
        swap(unit, units_[index + 1]);
    }
    return std::move(edits_);
  }

 private:
  template <typename Use>
  void for_each_slip(const std::string& text, Use use) const {
    if (const auto wrong = with_shifted_comparison(text)) use("shifted-condition", *wrong);
    if (const auto wrong = with_wrong_constant(text)) use("wrong-constant", *wrong);
    if (const auto wrong = with_wrong_field(text, fields_)) use("wrong-field", *wrong);
  }

  bool guards_a_jump(size_t index) const {
    size_t last = index + 1;
    while (last + 1 < units_.size() && units_[last + 1].indent > units_[index].indent) ++last;
    return units_[last].leaves() && units_[last].indent == units_[index].indent + 1;
  }

  void edit_condition(size_t index) {
    static const std::regex kCondition(R"(^((?:\} )?(?:else )?if) \((.*)\)( \{)?$)");
    const Unit& unit = units_[index];
    std::smatch parts;
    if (!std::regex_match(unit.text, parts, kCondition)) return;
    const std::string old = parts.str(2);
    const auto add = [&](std::string_view kind, const std::string& wrong,
                         const std::string& switched) {
      const auto line = [&](const std::string& condition) {
        return fmt::format("{} ({}){}", parts.str(1), condition, parts.str(3));
      };
      edits_.push_back({kind, unit.first, unit.last, unit.text, line(wrong), line(switched)});
    };
    if (guards_a_jump(index)) add("dropped-check", "0", fmt::format("({}) && !MUTANT", old));
    add("flipped-condition", fmt::format("!({})", old), fmt::format("!({}) == MUTANT", old));
    for_each_slip(old, [&](std::string_view kind, const std::string& wrong) {
      add(kind, wrong, either_condition(old, wrong));
    });
  }

  void add_either(std::string_view kind, const Unit& unit, const std::string& wrong) {
    edits_.push_back(
        {kind, unit.first, unit.last, unit.text, wrong,
         fmt::format("do {{ if (MUTANT) {{ {} }} else {{ {} }} }} while (0);", wrong, unit.text)});
  }

  void edit_statement(const Unit& unit) {
    static const std::regex kRelease(
        R"(^(\w*_)?(k?v?free|put|dec|release|destroy|unaccount)(_\w*)?\(|--;$)");
    if (unit.is_plain_statement())
      add_either(has(unit.text, kRelease) && !contains(unit.text, "output_put")
                     ? "dropped-release"
                     : "dropped-statement",
                 unit, ";");
    if (unit.is_plain_statement() || (unit.text.starts_with("return ") && unit.text.ends_with(';')))
      for_each_slip(unit.text, [&](std::string_view kind, const std::string& wrong) {
        add_either(kind, unit, wrong);
      });
  }

  // Two that only store to different places could come in any order.
  void swap(const Unit& first, const Unit& second) {
    const std::vector<std::string_view> words = words_in(second.text);
    const std::vector<std::string_view> earlier = words_in(first.text);
    if (!first.is_plain_statement() || !second.is_plain_statement() ||
        first.indent != second.indent || first.last + 2 < second.first ||
        !contains(first.text + second.text, "(") ||
        std::ranges::find_first_of(earlier, words) == earlier.end())
      return;
    add_either("swapped-statements", {first.text + " " + second.text, first.first, second.last},
               second.text + " " + first.text);
  }

  std::vector<Unit> units_;
  std::vector<Edit> edits_;
  unsigned top_ = 0;
  std::set<std::string> fields_;  // Of the function at top_.
};

}  // namespace

std::vector<Edit> possible_edits(const std::string& text,
                                 const std::set<unsigned>& compiled_lines) {
  return EditFinder(SourceText(text)).find(compiled_lines);
}

std::string with_edits(const std::string& text, std::span<const Edit> edits) {
  const SourceText source(text);
  std::vector<std::string> lines(source.end());
  for (unsigned line = 1; line < source.end(); ++line) lines[line] = source[line];
  lines[0] =
      "extern unsigned int pmucheck_mutant;\nextern unsigned long "
      "pmucheck_mutant_chances[];\n#line 1";
  for (const Edit& edit : edits) {
    std::fill(lines.begin() + edit.first_line, lines.begin() + edit.last_line + 1, "");
    lines[edit.first_line] = replace_all(
        edit.switched, "MUTANT",
        fmt::format("(pmucheck_mutant_chances[{0}]++, pmucheck_mutant == {0})", edit.number));
  }
  return join(lines, "\n") + "\n";
}

}  // namespace pmucheck::mutants
