#include "lab/source_places.h"

#include <regex>

#include "base/process.h"
#include "base/text.h"
#include "lab/symbols.h"

namespace pmucheck::lab {

Status keep_line_tables(const Path& objects, const Lab& lab) {
  TRY(output_of({{lab.architecture->tool_prefix() + "objcopy", "--only-keep-debug",
                  objects / "vmlinux", lab.line_tables()}}));
  return {};
}

SourcePlace source_of(const Lab& lab, uint64_t address) {
  const auto frames =
      output_of({{lab.architecture->tool_prefix() + "addr2line", "--functions", "--inlines", "-e",
                  lab.line_tables(), fmt::format("{:#x}", address - 1)}});
  if (!frames) return {};
  const std::vector<std::string_view> lines = split(*frames, '\n');
  for (size_t index = 0; index + 1 < lines.size(); index += 2) {
    // The build runs in a directory just below the tree's root.
    const std::string_view place = cut(lines[index + 1], ' ').first;
    const size_t root = place.rfind("/../");
    if (root != std::string_view::npos && contains(place, ".c:"))
      return {std::string(cut(lines[index], '.').first), std::string(place.substr(root + 4))};
  }
  return {};
}

void add_source_lines(const Lab& lab, std::vector<std::string>& log) {
  static const std::regex kFrame(R"(([\w.]+)\+(0x[0-9a-f]+)/0x[0-9a-f]+)");
  constexpr size_t kLongestLine = 300;
  const Result<std::string> symbols = read_file(lab.symbols());
  for (std::string& line : log) {
    std::smatch frame;
    if (!symbols || line.size() > kLongestLine || !std::regex_search(line, frame, kFrame)) continue;
    const auto function = address_in(*symbols, "tT", frame.str(1));
    if (!function) continue;
    // All but the place of the fault itself are return addresses.
    const bool is_exact =
        contains(line, "RIP:") || contains(line, "pc :") || contains(line, "WARNING:");
    const uint64_t address =
        *function + parse_number(frame.str(2)).value_or(0) + (is_exact ? 1 : 0);
    if (const SourcePlace place = source_of(lab, address); !place.line.empty())
      line += " " + place.line;
  }
}

}  // namespace pmucheck::lab
