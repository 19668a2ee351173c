#include "lab/build.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "lab/build_tool.h"
#include "lab/cache.h"
#include "lab/compiled_files.h"
#include "lab/coverage.h"
#include "lab/escapes.h"
#include "lab/overlay.h"
#include "lab/places.h"
#include "lab/source_places.h"
#include "lab/uapi.h"

namespace pmucheck::lab {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDebianSource = "/usr/src/linux-source-6.12.tar.xz";
// Inside the overlay, so that Kbuild's paths are relative and a compiler cache can work.
constexpr const char* kBuildDirectory = "build";

std::string short_digest(std::string_view text) {
  return fmt::format("{:012x}", digest(as_bytes(text)) >> 16);
}

// Named after the archive's size and time, so that an upgraded package gives a new tree.
Result<Path> debian_source_directory() {
  if (!path_exists(kDebianSource)) {
    return tool_error("{} is missing; install linux-source-6.12, or give --source", kDebianSource);
  }
  const std::string identity =
      fmt::format("{} {}", fs::file_size(kDebianSource),
                  fs::last_write_time(kDebianSource).time_since_epoch().count());
  return TRY(cache_directory()) / "sources" / ("linux-6.12-" + short_digest(identity));
}

Status unpack_debian_source(const Path& directory) {
  const CacheLock lock = TRY(CacheLock::take(directory));
  if (path_exists(directory)) return {};
  logging::info("unpacking {}", kDebianSource);
  const Path draft = directory.string() + ".part";
  fs::remove_all(draft);
  TRY(make_directories(draft));
  TRY(output_of({{"tar", "-I", "xz -T0", "-xf", kDebianSource, "--strip-components=1",
                  "--no-same-owner", "-C", draft}}));
  fs::rename(draft, directory);
  return {};
}

Result<Path> user_source_directory(const Path& source) {
  if (!path_exists(source / "kernel/events/core.c") ||
      !path_exists(source / "scripts/Makefile.lib")) {
    return input_error("{} is not a Linux source tree", source.string());
  }
  return fs::canonical(source);
}

Status check_has_models() {
  if (path_exists(data_directory() / "harness/lab/models")) return {};
  return input_error("a self-contained pmucheck builds no lab; give it one with --lab DIR");
}

Result<std::string> fragment(const std::string& name) {
  return read_file(data_directory() / "harness/lab/config" / (name + ".config"));
}

// A later setting wins, so the user's override all but what the agent and the models need.
Result<std::string> wanted_configuration(const Recipe& recipe, const std::string& users) {
  std::string text = TRY(fragment("defaults"));
  if (recipe.profile == "debug") text += TRY(fragment("debug"));
  for (const std::string& model : recipe.architecture->models) {
    const Path file = data_directory() / "harness/lab/models" / model / "kernel.config";
    if (path_exists(file)) text += TRY(read_file(file));
  }
  for (const std::string& option : recipe.options) text += fmt::format("CONFIG_{}=y\n", option);
  text += users + TRY(fragment("common")) + TRY(fragment(recipe.architecture->name));
  return recipe.large_pages ? text + TRY(fragment("pages-64k")) : text;
}

// The core, and this architecture's devices only: a change to another's rebuilds nothing.
Result<Changes> model_files(const Recipe& recipe) {
  const Architecture& architecture = *recipe.architecture;
  const Path directory = data_directory() / "harness/lab/models";
  Changes files;
  for (const Path& file : list_files_below(directory)) {
    const Path relative = file.lexically_relative(directory);
    if (!relative.has_parent_path() ||
        std::ranges::count(architecture.models, relative.begin()->string()) != 0)
      files["drivers/pmucheck" / relative] = TRY(read_file(file));
  }
  files["drivers/pmucheck/devices.mk"] =
      fmt::format("pmucheck-devices := {}\npmucheck-counted := $(patsubst %.c,%.o,{})\n",
                  join(architecture.models, " "), join(recipe.counted, " "));
  return files;
}

std::string describe_changes(const Changes& changes) {
  std::string text;
  for (const auto& [name, content] : changes)
    text +=
        content ? fmt::format("{} {}\n{}", name, content->size(), *content) : name + " deleted\n";
  return text;
}

class KernelBuild {
 public:
  KernelBuild(const Recipe& recipe, Path overlay, const CacheLock& lock)
      : recipe_(recipe),
        lock_(lock),
        overlay_(std::move(overlay)),
        objects_(overlay_ / kBuildDirectory) {}

  Status prepare_tree(const Path& source, Changes models) const {
    Changes changes = recipe_.changes;
    changes.merge(models);
    // The one edit to the kernel: Kbuild reads this file in every directory.
    constexpr const char* kHook = "scripts/Makefile.lib";
    if (!changes[kHook]) changes[kHook] = TRY(read_file(source / kHook));
    changes[kHook]->insert(0, "include $(srctree)/drivers/pmucheck/hooks.mk\n");
    return update_overlay(overlay_, source, changes, kBuildDirectory);
  }

  // Every time, since a patch or a new commit may change what Kconfig makes of it.
  Status configure(const std::string& wanted) const {
    TRY(make_directories(objects_));
    discard_unfinished_work();
    TRY(write_file(objects_ / "wanted.config", wanted));
    TRY(make({"KCONFIG_ALLCONFIG=wanted.config", "allnoconfig"}));
    const std::string granted = TRY(read_file(objects_ / ".config"));
    std::map<std::string_view, std::string_view> last;
    for (const std::string_view line : split(wanted, '\n')) {
      if (line.starts_with("CONFIG_")) last[cut(line, '=').first] = line;
      if (line.starts_with("# CONFIG_")) last.erase(cut(line.substr(2), ' ').first);
    }
    for (const auto& [name, line] : last) {
      if (!line.ends_with("=n") && !contains(granted, fmt::format("\n{}\n", line)))
        logging::info("this kernel does not offer {}", printable(line));
    }
    return {};
  }

  bool has_modules() const {
    const auto granted = read_file(objects_ / ".config");
    return !recipe_.additions.modules.empty() || (granted && contains(*granted, "=m\n"));
  }

  Status compile() const {
    std::vector<std::string> goals = {Path(recipe_.architecture->image).filename()};
    if (has_modules()) goals.emplace_back("modules");
    return make(goals);
  }
  Path image() const { return objects_ / recipe_.architecture->image; }

 private:
  // There while make runs, and so left behind if it is cut short.
  Path unfinished_mark() const { return objects_ / ".unfinished"; }

  // A file that was half written looks up to date to the next make.
  void discard_unfinished_work() const {
    if (!path_exists(unfinished_mark())) return;
    logging::info("the last build was cut short, so what it wrote is made again");
    const fs::file_time_type started = fs::last_write_time(unfinished_mark());
    for (const Path& file : list_files_below(objects_)) {
      if (file != unfinished_mark() && !fs::is_symlink(file) &&
          fs::last_write_time(file) >= started)
        fs::remove(file);
    }
    fs::remove(unfinished_mark());
  }

  Status make(const std::vector<std::string>& goals) const {
    const Architecture& architecture = *recipe_.architecture;
    Command command{
        .arguments = {"make",
                      fmt::format("-j{}", std::max(1U, std::thread::hardware_concurrency())),
                      fmt::format("O={}", kBuildDirectory), "ARCH=" + architecture.name,
                      "CROSS_COMPILE=" + architecture.tool_prefix()},
        // Fixed, or every build would differ from the last and be linked again.
        .environment = {"KBUILD_BUILD_TIMESTAMP=@0", "KBUILD_BUILD_USER=pmucheck",
                        "KBUILD_BUILD_HOST=lab", "LC_ALL=C", "MAKEFLAGS="},
        .directory = overlay_,
        .inherited = {lock_.descriptor()}};
    command.arguments.insert(command.arguments.end(), goals.begin(), goals.end());
    size_t compiled = 0;
    TRY(write_file(unfinished_mark(), ""));
    const Finished finished = TRY(run_with_descendants(command, [&](std::string_view line) {
      if (!line.starts_with("  CC ")) return;
      logging::progress(fmt::format("{} lab: {} files compiled, now {}", architecture.name,
                                    ++compiled, trim(line.substr(4))));
    }));
    logging::end_progress();
    const auto trouble = finished.status != 0 ? machine_failure(finished, objects_) : std::nullopt;
    if (trouble) {
      return tool_error("the build in {} stopped, because {}\n{}", overlay_.string(), *trouble,
                        complaints_in(finished.output));
    }
    fs::remove(unfinished_mark());
    return finished.status == 0 ? Status() : failure(finished.output);
  }

  static std::string complaints_in(const std::string& output) {
    constexpr size_t kMostLines = 25;
    std::vector<std::string> complaints;
    for (const std::string_view line : split(output, '\n')) {
      const bool is_progress =
          line.size() > 2 && line.starts_with("  ") && std::isupper(line[2]) != 0;
      if (!is_progress && !line.empty() && complaints.size() < kMostLines)
        complaints.emplace_back(line);
    }
    return join(complaints, "\n");
  }

  Status failure(const std::string& output) const {
    const Path log = overlay_.string() + ".log";
    TRY(write_file(log, output));
    Error error = tool_error("the kernel does not build; the whole log is {}\n{}", log.string(),
                             complaints_in(output));
    return recipe_.changes.empty() && recipe_.source.empty() && recipe_.additions.empty()
               ? error
               : as_input_error(error);
  }

  const Recipe& recipe_;
  const CacheLock& lock_;
  Path overlay_;
  Path objects_;
};

std::vector<std::string> origin_of(const Recipe& recipe, const Path& source) {
  std::string tree =
      "Debian's " + source.filename().string().substr(0, source.filename().string().rfind('-'));
  if (!recipe.source.empty()) {
    const auto commit = output_of(
        {{"git", "-C", source, "describe", "--always", "--dirty", "--abbrev=12", "--long"}});
    tree = commit && path_exists(source / ".git") ? "commit " + std::string(trim(*commit))
                                                  : "not a git tree";
  }
  std::vector<std::string> lines = {
      "Source:  " + tree,
      fmt::format("Config:  pmucheck's {} {} lab", recipe.architecture->name, recipe.profile)};
  for (const std::string& config : recipe.additions.configs)
    lines.back() += ", " + Path(config).filename().string();
  for (const std::string& patch : recipe.patch_names) lines.push_back("Applied: " + patch);
  for (const auto& [file, content] : recipe.changes) lines.push_back("Changed: " + file);
  return lines;
}

Result<Lab> build_or_reuse(const Recipe& recipe) {
  const Architecture& architecture = *recipe.architecture;
  if (recipe.large_pages && !architecture.has_64k_pages)
    return input_error("the {} lab has no 64 KiB pages", architecture.name);
  TRY(check_has_models());
  const Path cache = TRY(cache_directory());
  const Path source =
      TRY(recipe.source.empty() ? debian_source_directory() : user_source_directory(recipe.source));
  const std::string settings = TRY(read_configs(recipe.additions));
  const std::string configuration = TRY(wanted_configuration(recipe, settings));
  Changes models = TRY(model_files(recipe));
  Changes modules = TRY(module_files(recipe.additions));
  const std::string patches = describe_changes(recipe.changes) + join(recipe.counted, " ") +
                              settings + join(recipe.options, " ") + describe_changes(modules);
  models.merge(modules);
  std::string inputs = source.string() + configuration + patches;
  for (const auto& [name, content] : models) inputs += name + *content;
  if (!recipe.source.empty()) inputs += std::to_string(fingerprint_of(source, cache));

  const std::string name =
      fmt::format("{}-{}{}-{}", architecture.name, recipe.profile, recipe.large_pages ? "-64k" : "",
                  short_digest(source.string()));
  const Path cached =
      cache / "labs" / (patches.empty() ? name : name + "-" + short_digest(patches));
  Lab lab{recipe.out.empty() ? cached : recipe.out, &architecture, recipe.profile, source,
          short_digest(inputs)};
  const auto is_current = [&] {
    const auto old = Lab::load(lab.directory);
    return old && old->inputs == lab.inputs && path_exists(lab.directory / "gcov");
  };
  if (is_current()) return lab;

  // Going to and fro between two whole configurations would rebuild everything each time.
  constexpr ptrdiff_t kMostInAFragment = 50;
  const bool is_whole = std::ranges::count(settings, '\n') > kMostInAFragment;
  const Path overlay = cache / "builds" / (is_whole ? name + "-own-config" : name);
  const CacheLock lock = TRY(CacheLock::take(overlay));
  if (is_current()) return lab;
  TRY(make_directories(lab.directory));
  if (recipe.source.empty()) TRY(unpack_debian_source(source));
  const auto started = std::chrono::steady_clock::now();
  const KernelBuild kernel(recipe, overlay, lock);
  logging::info("{} the {} {} lab",
                path_exists(kernel.image()) ? "updating" : "building (some minutes, once)",
                architecture.name, recipe.profile);
  TRY(kernel.prepare_tree(source, std::move(models)));
  if (const auto unknown = unknown_in_uapi(TRY(read_file(overlay / kUapiHeader))); !unknown.empty())
    logging::info("no program can use this tree's {}", join(unknown, ", "));
  TRY(kernel.configure(configuration));
  TRY(kernel.compile());
  TRY(check_for_escapes(architecture, overlay / kBuildDirectory));
  lab.withdraw();
  TRY(write_file(lab.kernel(), TRY(read_file(kernel.image()))));
  TRY(write_file(lab.symbols(), TRY(read_file(overlay / kBuildDirectory / "System.map"))));
  TRY(write_file(lab.compiled_files(),
                 TRY(list_compiled_files(overlay, overlay / kBuildDirectory))));
  fs::remove_all(lab.modules());
  if (kernel.has_modules()) TRY(collect_modules(overlay / kBuildDirectory, lab.modules()));
  TRY(keep_gcov_notes(overlay / kBuildDirectory, recipe.counted, lab));
  TRY(keep_line_tables(overlay / kBuildDirectory, lab));
  lab.origin = origin_of(recipe, source);
  TRY(lab.save_description());
  logging::info("built the lab in {} s",
                (std::chrono::steady_clock::now() - started) / std::chrono::seconds(1));
  return lab;
}

}  // namespace

Result<Path> source_tree(const Path& source) try {
  TRY(check_has_models());
  if (!source.empty()) return user_source_directory(source);
  Path directory = TRY(debian_source_directory());
  TRY(unpack_debian_source(directory));
  return directory;
} catch (const fs::filesystem_error& error) {
  return tool_error("{}", error.what());
}

Result<Lab> build(const Recipe& recipe) try {
  return build_or_reuse(recipe);
} catch (const fs::filesystem_error& error) {
  return tool_error("{}", error.what());
}

}  // namespace pmucheck::lab
