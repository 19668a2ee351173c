#include "import/import.h"

#include <algorithm>

#include "base/text.h"
#include "import/sources.h"
#include "program/text.h"

namespace pmucheck {

Result<Imported> import_program(std::string_view text, const PmuNames& names) {
  struct Source {
    std::string_view name;
    bool (*is_its)(std::string_view line);
    Status (*read)(const importing::Lines&, importing::CallList&);
  };
  // A log often has its command line in it too, and says more.
  constexpr Source kSources[] = {
      {"a syzkaller program", importing::is_syzkallers, importing::read_syzkaller},
      {"an strace log", importing::is_straces, importing::read_strace},
      {"a dump of perf -vv", importing::is_dumps, importing::read_dump},
      {"a perf command line", importing::is_command_line, importing::read_command_line}};
  const std::string plain = TRY(as_plain_text(text));
  importing::Lines lines;
  // A mail may have quoted it.
  for (const std::string_view line : split(plain, '\n'))
    lines.push_back(trim(line.substr(std::min(line.find_first_not_of("> \t"), line.size()))));
  for (const Source& source : kSources) {
    if (std::ranges::none_of(lines, source.is_its)) continue;
    importing::CallList calls(names);
    if (const Status read = source.read(lines, calls); !read)
      return input_error("as {}: {}", source.name, read.error().message);
    Imported imported = calls.finish();
    imported.source = source.name;
    if (imported.program.has<op::Open>()) return imported;
    return input_error("as {}, it opens no event that a program can have{}{}", source.name,
                       imported.remarks.empty() ? "" : ": ",
                       printable(join(imported.remarks, "; ")));
  }
  return input_error(
      "found no 'perf record' or 'perf stat' command, no perf_event_attr of perf -vv, and no "
      "perf_event_open of strace or syzkaller");
}

std::string to_text(const Imported& imported) {
  std::string comments = fmt::format("# Imported from {}.\n", imported.source);
  for (const std::string& remark : imported.remarks)
    comments += fmt::format("# {}\n", printable(remark));
  std::string text = to_text(imported.program);
  return text.insert(text.find('\n') + 1, comments);
}

}  // namespace pmucheck
