#include "report/markup.h"

#include "base/text.h"

namespace pmucheck {

std::string escape(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  std::string safe = replace_all(join(lines, "\n"), "&", "&amp;");
  for (const auto& [from, to] : {std::pair("<", "&lt;"), {">", "&gt;"}, {"\"", "&quot;"}})
    safe = replace_all(safe, from, to);
  return safe;
}

}  // namespace pmucheck
