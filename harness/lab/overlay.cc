#include "lab/overlay.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/process.h"
#include "base/text.h"

namespace pmucheck::lab {
namespace {

namespace fs = std::filesystem;

// Left by a build in the source tree. With them, Kbuild would refuse the tree or use stale files.
bool is_build_product(const std::string& relative) {
  if (relative == "include/config" || relative == ".config" || relative == ".git" ||
      relative == "vmlinux")
    return true;
  return std::ranges::any_of(std::array{"include/generated", ".o", ".a", ".ko", ".cmd"},
                             [&](const char* ending) { return relative.ends_with(ending); });
}

std::set<std::string> paths_named_in(std::string_view patch) {
  std::set<std::string> paths;
  for (const std::string_view line : split(patch, '\n')) {
    if (line.starts_with("--- ") || line.starts_with("+++ ")) {
      paths.emplace(cut(trim(cut(line.substr(4), '\t').first), '/').second);
    } else if (line.starts_with("rename from ") || line.starts_with("copy from ")) {
      paths.emplace(trim(line.substr(line.find("from ") + 5)));
    }
  }
  std::erase_if(paths, [](const std::string& path) {
    return path.empty() || path[0] == '/' || contains(path, "../");
  });
  return paths;
}

void copy_to(const Path& from, const Path& to) {
  fs::create_directories(to.parent_path());
  fs::copy_file(from, to);
  fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
}

Result<Changes> apply_patches(const Path& source, const std::vector<Path>& patches,
                              const Path& scratch) {
  constexpr size_t kLargestPatch = 64 << 20;
  fs::remove_all(scratch);
  fs::create_directories(scratch);
  Changes changes;
  for (const Path& patch : patches) {
    const auto text = read_file(patch, kLargestPatch);
    if (!text) return as_input_error(text.error());
    const std::set<std::string> paths = paths_named_in(*text);
    if (paths.empty())
      return input_error("{} is not a unified diff with a/ and b/ paths", patch.string());
    for (const std::string& path : paths) {
      if (fs::is_regular_file(source / path) && changes.try_emplace(path).second)
        copy_to(source / path, scratch / path);
    }
    const Fd input = TRY(make_memory_file(*text));
    const Finished finished =
        TRY(run_to_end({.arguments = {"patch", "-p1", "--batch", "--forward",
                                      "--no-backup-if-mismatch", "-i", path_of(input)},
                        .directory = scratch,
                        .inherited = {input.get()}}));
    if (finished.status != 0)
      return input_error("{} does not apply:\n{}", patch.string(), trim(finished.output));
  }
  for (const Path& file : list_files_below(scratch))
    changes[file.lexically_relative(scratch)] = TRY(read_file(file));
  fs::remove_all(scratch);
  return changes;
}

class Overlay {
 public:
  Overlay(Path overlay, Path source, const Changes& changes, std::string keep)
      : overlay_(std::move(overlay)),
        source_(std::move(source)),
        changes_(changes),
        keep_(std::move(keep)) {}

  Status update() {
    TRY(mirror(""));
    for (const auto& [relative, content] : changes_) {
      if (content) {
        TRY(hold(relative, *content));
      } else {
        fs::remove(overlay_ / relative);
      }
    }
    return {};
  }

 private:
  using Listing = std::map<std::string, fs::file_type>;

  static Listing list(const Path& directory) {
    Listing listing;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
      // These ask the directory entry, not the inode, which matters for 90,000 files.
      listing[entry.path().filename()] = entry.is_symlink()     ? fs::file_type::symlink
                                         : entry.is_directory() ? fs::file_type::directory
                                                                : fs::file_type::regular;
    }
    return listing;
  }

  bool is_changed(const std::string& relative) const {
    const auto below = changes_.lower_bound(relative + "/");
    return changes_.contains(relative) ||
           (below != changes_.end() && below->first.starts_with(relative + "/"));
  }

  Status mirror(const std::string& prefix) {
    fs::create_directories(overlay_ / prefix);
    Listing present = list(overlay_ / prefix);
    for (const auto& [name, type] : list(source_ / prefix)) {
      const std::string relative = prefix + name;
      if (is_build_product(relative) || relative == keep_) continue;
      const auto old = present.extract(name);
      if (type == fs::file_type::directory) {
        if (old && old.mapped() != type) fs::remove(overlay_ / relative);
        // The cache may lie inside the source tree.
        if (source_ / relative != overlay_) TRY(mirror(relative + "/"));
      } else if (changes_.contains(relative)) {
        continue;
      } else if (!old) {
        fs::create_symlink(source_ / relative, overlay_ / relative);
      } else if (old.mapped() != fs::file_type::symlink) {
        // Once patched, always a copy: a link would bring back the old time.
        TRY(hold(relative, TRY(read_file(source_ / relative))));
      }
    }
    for (const auto& [name, type] : present) {
      const std::string relative = prefix + name;
      if (relative == keep_ || changes_.contains(relative)) continue;
      if (is_changed(relative)) {
        TRY(mirror(relative + "/"));
      } else {
        fs::remove_all(overlay_ / relative);
      }
    }
    return {};
  }

  Status hold(const std::string& relative, const std::string& content) {
    const Path path = overlay_ / relative;
    if (const auto old = read_file(path); old && *old == content) return {};
    for (Path parent = path.parent_path(); parent != overlay_; parent = parent.parent_path()) {
      if (fs::is_symlink(parent))
        return input_error("cannot patch {}: its directory is a link", relative);
    }
    fs::create_directories(path.parent_path());
    fs::remove_all(path);  // Or the write would follow a link into the source.
    TRY(write_file(path, content));
    if (content.starts_with("#!"))
      fs::permissions(path, fs::perms::owner_exec, fs::perm_options::add);
    return {};
  }

  Path overlay_;
  Path source_;
  const Changes& changes_;
  std::string keep_;
};

}  // namespace

Result<Changes> changes_from_patches(const Path& source, const std::vector<Path>& patches,
                                     const Path& scratch) try {
  return apply_patches(source, patches, scratch);
} catch (const fs::filesystem_error& error) {
  return tool_error("{}", error.what());
}

Status update_overlay(const Path& overlay, const Path& source, const Changes& changes,
                      const std::string& keep) try {
  return Overlay(overlay, source, changes, keep).update();
} catch (const fs::filesystem_error& error) {
  return tool_error("{}", error.what());
}

}  // namespace pmucheck::lab
