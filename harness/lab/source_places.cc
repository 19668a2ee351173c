#include "lab/source_places.h"

#include "base/process.h"
#include "base/text.h"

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

}  // namespace pmucheck::lab
