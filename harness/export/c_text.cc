#include "export/c_text.h"

#include <algorithm>

#include "base/text.h"

namespace pmucheck {

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const uint8_t byte : as_bytes(text)) {
    if (byte < ' ' || byte > '~') {
      literal += fmt::format("\\{:03o}", byte);
      continue;
    }
    // A question mark could be part of a trigraph.
    if (byte == '"' || byte == '\\' || byte == '?') literal += '\\';
    literal += static_cast<char>(byte);
  }
  return literal + "\"";
}

std::string c_comment(std::string_view text) {
  std::string comment;
  for (const char letter : printable(text)) {
    const std::string pair = comment.empty() ? "" : std::string{comment.back(), letter};
    if (pair == "*/" || pair == "/*" || pair == "??") comment += ' ';
    comment += letter;
  }
  return comment.ends_with('\\') ? comment + "." : comment;
}

std::string c_number(uint64_t value) {
  return value <= 100'000'000 ? std::to_string(value) : fmt::format("{:#x}ULL", value);
}

// Numbered where two names would be one in C.
std::string c_name(const Program& program, const std::string& name) {
  const Step* definition = program.definition_of(name);
  const std::string_view kind = traits_of(definition->syntax().subject()->resource).noun;
  const bool is_plain =
      std::ranges::all_of(name, [](unsigned char letter) { return std::isalnum(letter) != 0; });
  return is_plain ? fmt::format("{}_{}", kind, name)
                  : fmt::format("{}_of_step_{}", kind, definition - program.steps.data() + 1);
}

std::string c_function(std::string_view head, const CLines& body) {
  std::string text = fmt::format("{}\n{{\n", head);
  for (const std::string& line : body) text += line.empty() ? "\n" : fmt::format("\t{}\n", line);
  return text + "}\n\n";
}

}  // namespace pmucheck
