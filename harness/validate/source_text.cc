#include "validate/source_text.h"

#include <algorithm>

#include "base/text.h"

namespace pmucheck {
namespace {

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::string without_comments(std::string text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"' || text[at] == '\'') {
      const char quote = text[at];
      for (++at; at < text.size() && text[at] != quote && text[at] != '\n'; ++at)
        at += text[at] == '\\' ? 1 : 0;
    } else if (text.compare(at, 2, "/*") == 0 || text.compare(at, 2, "//") == 0) {
      const bool is_block = text[at + 1] == '*';
      const size_t close = text.find(is_block ? "*/" : "\n", at + 2);
      const size_t end = close == std::string::npos ? text.size() : close + (is_block ? 2 : 0);
      for (; at < end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
      --at;
    }
  }
  return text;
}

}  // namespace

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    for (end = at; end < text.size() && is_word_letter(text[end]);) ++end;
    if (end > at) words.push_back(text.substr(at, end - at));
  }
  return words;
}

SourceText::SourceText(const std::string& text) : code_(without_comments(text)) {
  lines_ = split(code_, '\n');
  lines_.insert(lines_.begin(), "");
}

std::string_view SourceText::operator[](unsigned number) const {
  return number < end() ? trim(lines_[number]) : "";
}

bool SourceText::has_code(unsigned number) const {
  const std::vector<std::string_view> words = words_in((*this)[number]);
  const bool is_a_lone_keyword = words.size() == 1 && (words[0] == "else" || words[0] == "do");
  return !words.empty() && !is_label(number) && !is_a_lone_keyword;
}

bool SourceText::only_declares(unsigned number) const {
  const std::string_view line = (*this)[number];
  const std::vector<std::string_view> words = words_in(line);
  return words.size() > 1 && words[0] != "return" && words[0] != "goto" && line.ends_with(';') &&
         line.find_first_of("=()+-") == std::string_view::npos;
}

bool SourceText::runs_on(unsigned number) const {
  const std::string_view line = (*this)[number];
  return !line.empty() && !is_directive(number) && has_code(number) &&
         !contains(";{}):", line.substr(line.size() - 1));
}

std::pair<unsigned, unsigned> SourceText::statement_at(unsigned number) const {
  unsigned first = number;
  unsigned last = number;
  while (first > 1 && runs_on(first - 1)) --first;
  while (runs_on(last)) ++last;
  return {first, last};
}

bool SourceText::has_condition(unsigned number) const {
  const auto [first, last] = statement_at(number);
  for (unsigned at = first; at <= last; ++at) {
    const std::string_view line = (*this)[at];
    const auto is_keyword = [](std::string_view word) {
      return word == "if" || word == "while" || word == "for" || word == "switch";
    };
    if (std::ranges::any_of(words_in(line), is_keyword) || contains(line, "&&") ||
        contains(line, "||") || contains(line, " ?"))
      return true;
  }
  return false;
}

unsigned SourceText::enclosing(unsigned number) const {
  const unsigned top = top_of(number);
  unsigned outer = statement_at(number).first;
  const size_t depth = indent(outer);
  while (outer > top) {
    --outer;
    if (indent(outer) < depth && has_code(outer) && !is_directive(outer)) break;
  }
  return std::max(outer, top);
}

unsigned SourceText::top_of(unsigned number) const {
  if (is_directive(number)) return number;
  unsigned start = number;
  while (start > 1 && (*this)[start - 1].ends_with('\\')) --start;
  if (is_directive(start)) return start;
  // A function's braces stand in the first column, however its statements are indented.
  unsigned brace = start;
  while (brace > 1 && !lines_[brace].starts_with('{') && !lines_[brace].starts_with('}')) --brace;
  if (lines_[brace].starts_with('{')) start = brace;
  while (start > 1 && (indent(start) != 0 || !is_word_letter(lines_[start][0]) || is_label(start)))
    --start;
  return start;
}

bool SourceText::is_function(unsigned top) const {
  const std::string_view line = (*this)[top];
  return !is_directive(top) && line.find('(') < line.find('=') &&
         !(*this)[statement_at(top).second].ends_with(';');
}

std::string_view SourceText::name_defined_at(unsigned number) const {
  const std::string_view top = (*this)[top_of(number)];
  const auto words =
      words_in(top.starts_with('#') ? top : top.substr(0, top.find_first_of("([={;")));
  if (top.starts_with('#')) return words.size() > 1 && words[0] == "define" ? words[1] : "";
  if (words.empty()) return "";
  return words[0] == "enum" ? words_in((*this)[number]).at(0) : words.back();
}

}  // namespace pmucheck
