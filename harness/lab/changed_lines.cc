#include "lab/changed_lines.h"

#include <set>

#include "base/process.h"
#include "base/text.h"

namespace pmucheck::lab {
namespace {

Result<std::vector<Hunk>> hunks_between(const std::string& before, const std::string& after) {
  const Fd old_file = TRY(make_memory_file(before));
  const Fd new_file = TRY(make_memory_file(after));
  const std::string format = "%df %dn %dF %dN\n";
  const Finished finished = TRY(run_to_end(
      {.arguments = {"diff", "--text", "--unchanged-group-format=", "--old-group-format=" + format,
                     "--new-group-format=" + format, "--changed-group-format=" + format,
                     path_of(old_file), path_of(new_file)},
       .inherited = {old_file.get(), new_file.get()}}));
  std::vector<Hunk> hunks;
  for (const std::string_view line : split(trim(finished.output), '\n')) {
    std::vector<unsigned> numbers;
    for (const std::string_view word : split(line, ' ')) {
      if (const auto number = parse_number(word)) numbers.push_back(*number);
    }
    if (finished.status > 1 || numbers.size() != 4)
      return tool_error("diff failed: {}", trim(finished.output));
    hunks.push_back({{numbers[0], numbers[1]}, {numbers[2], numbers[3]}});
  }
  return hunks;
}

}  // namespace

std::string text_of(const Path& source, const Changes& changes, const std::string& path) {
  if (const auto found = changes.find(path); found != changes.end())
    return found->second.value_or("");
  const auto text = read_file(source / path);
  return text ? *text : "";
}

Result<std::vector<FileChange>> files_changed(const Path& source, const Changes& base,
                                              const Changes& patched) {
  std::set<std::string> paths;
  for (const Changes* changes : {&base, &patched}) {
    for (const auto& [path, content] : *changes) paths.insert(path);
  }
  std::vector<FileChange> files;
  for (const std::string& path : paths) {
    FileChange file{path, text_of(source, base, path), text_of(source, patched, path)};
    if (file.before == file.after) continue;
    file.hunks = TRY(hunks_between(file.before, file.after));
    files.push_back(std::move(file));
  }
  return files;
}

}  // namespace pmucheck::lab
