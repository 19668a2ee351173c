#include "lab/overlay.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/process.h"
#include "base/text.h"
#include "lab/patch.h"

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

std::set<std::string> paths_named_in(std::string_view patch, bool has_prefix) {
  std::set<std::string> paths;
  const auto add = [&](std::string_view words) {
    const std::string_view path = cut(trim(cut(words, '\t').first), ' ').first;
    if (path != "/dev/null") paths.emplace(has_prefix ? cut(path, '/').second : path);
  };
  for (const std::string_view line : split(patch, '\n')) {
    if (line.starts_with("--- ") || line.starts_with("+++ ")) {
      add(line.substr(4));
    } else if (line.starts_with("diff --git ")) {
      // A change of mode, a rename or a copy may have no other line that names its file.
      add(line.substr(11));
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

// Whether its paths start with a directory such as a/, as they do unless made with --no-prefix.
bool has_prefix(const Patch& patch, const Path& source) {
  const auto is_there = [&](const std::string& path) { return path_exists(source / path); };
  return std::ranges::none_of(paths_named_in(patch.diff, false), is_there) ||
         contains(patch.diff, "\n+++ b/");
}

// To copies in `scratch` of the files that it names, which `changes` lists.
Status apply(const Patch& patch, const Path& source, const Path& scratch, Changes& changes) {
  const bool strips = has_prefix(patch, source);
  for (const std::string& path : paths_named_in(patch.diff, strips)) {
    if (fs::is_regular_file(source / path) && changes.try_emplace(path).second)
      copy_to(source / path, scratch / path);
  }
  const Fd input = TRY(make_memory_file(patch.diff));
  // Mail clients turn tabs into spaces.
  const Finished finished =
      TRY(run_to_end({.arguments = {"patch", strips ? "-p1" : "-p0", "--batch", "--forward",
                                    "--unified", "--ignore-whitespace", "--no-backup-if-mismatch",
                                    "--reject-file=-", "-i", path_of(input)},
                      .environment = {"LC_ALL=C"},
                      .directory = scratch,
                      .inherited = {input.get()}}));
  if (finished.status == 0) return {};
  std::string reason;
  for (const std::string_view line : split(trim(finished.output).substr(0, 4000), '\n'))
    reason += "\n" + printable(replace_all(line, "\t", " "));
  return input_error(
      "{} does not apply:{}{}", patch.origin, reason,
      contains(reason, "malformed") ? "\nA mail client may have wrapped its lines." : "");
}

Result<Changes> apply_patches(const Path& source, const std::vector<Path>& files,
                              const Path& scratch) {
  fs::remove_all(scratch);
  fs::create_directories(scratch);
  Changes changes;
  for (const Path& file : files) {
    const std::vector<Patch> series = TRY(read_patches(file));
    for (const Patch& patch : series) TRY(apply(patch, source, scratch, changes));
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

uint64_t fingerprint_of(const Path& source, const Path& cache) {
  std::set<std::pair<dev_t, ino_t>> visited;  // Links may lead in circles.
  struct stat status = {};
  if (stat(cache.c_str(), &status) == 0) visited.emplace(status.st_dev, status.st_ino);
  uint64_t sum = 0;
  for (std::vector<std::string> pending = {""}; !pending.empty();) {
    const std::string prefix = std::move(pending.back());
    pending.pop_back();
    for (const Path& entry : list_directory(source / prefix)) {
      const std::string relative = prefix + entry.filename().string();
      if (is_build_product(relative) || stat(entry.c_str(), &status) != 0) continue;
      if (!S_ISDIR(status.st_mode)) {
        sum +=
            digest(as_bytes(fmt::format("{} {} {} {}.{}", relative, status.st_ino, status.st_size,
                                        status.st_ctim.tv_sec, status.st_ctim.tv_nsec)));
      } else if (visited.emplace(status.st_dev, status.st_ino).second) {
        pending.push_back(relative + "/");
      }
    }
  }
  return sum;
}

Status update_overlay(const Path& overlay, const Path& source, const Changes& changes,
                      const std::string& keep) try {
  return Overlay(overlay, source, changes, keep).update();
} catch (const fs::filesystem_error& error) {
  return tool_error("{}", error.what());
}

}  // namespace pmucheck::lab
