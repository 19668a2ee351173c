#include "validate/change_site.h"

#include <algorithm>

#include "base/text.h"
#include "validate/source_text.h"

namespace pmucheck {
namespace {

using Names = std::set<std::string>;
// The words in each function, macro or type, by its name.
using Definitions = std::map<std::string, Names>;

constexpr unsigned kOnAChangedLine = 8;
constexpr unsigned kInAChangedFunction = 3;
constexpr unsigned kInACaller = 1;

void add_definitions(const std::string& text, Definitions& definitions) {
  const SourceText source(text);
  for (unsigned number = 1; number < source.end(); ++number) {
    if (!source.has_code(number)) continue;
    Names& words = definitions[std::string(source.name_defined_at(number))];
    for (const std::string_view word : words_in(source[number])) words.emplace(word);
  }
}

Names users_of(const Names& names, const Definitions& definitions) {
  Names users;
  for (const auto& definition : definitions) {
    const auto is_named = [&](const std::string& name) { return definition.second.contains(name); };
    if (!definition.first.empty() && !names.contains(definition.first) &&
        std::ranges::any_of(names, is_named))
      users.insert(definition.first);
  }
  return users;
}

bool is_about_concurrency(std::string_view word) {
  constexpr std::string_view kGlobs[] = {
      "*lock", "*lock_*", "*mutex*", "*irq*", "*nmi*",   "*preempt*", "*atomic*", "refcount_*",
      "*rcu*", "*_ONCE",  "*xchg*",  "smp_*", "barrier", "*pending*", "guard",    "scoped_guard"};
  return !word.ends_with("clock") && !contains(word, "clock_") && !contains(word, "block") &&
         std::ranges::any_of(kGlobs,
                             [word](std::string_view glob) { return matches_glob(glob, word); });
}

void add_changed_lines(const SourceText& source, const lab::LineRange& range, Names& changed,
                       ChangeSite& site) {
  for (unsigned number = range.first; number < range.first + range.count; ++number) {
    if (!source.has_code(number)) continue;
    if (const std::string_view name = source.name_defined_at(number); !name.empty())
      changed.emplace(name);
    for (const std::string_view word : words_in(source[number])) {
      site.focus.add(word, kOnAChangedLine);
      site.concerns_concurrency |= is_about_concurrency(word);
    }
  }
}

}  // namespace

ChangeSite locate_change(const std::vector<lab::FileChange>& files,
                         const std::vector<std::string>& sources,
                         const std::function<bool(const std::string&)>& has_counters) {
  constexpr int kMostWrappers = 3;
  ChangeSite site;
  Definitions definitions;
  for (const std::string& text : sources) add_definitions(text, definitions);
  Names changed;
  for (const lab::FileChange& file : files) {
    if (!file.path.ends_with(".c") && !file.path.ends_with(".h")) continue;
    add_definitions(file.after, definitions);
    const SourceText before(file.before);
    const SourceText after(file.after);
    for (const lab::Hunk& hunk : file.hunks) {
      add_changed_lines(before, hunk.removed, changed, site);
      add_changed_lines(after, hunk.added, changed, site);
    }
  }
  for (int depth = 0; depth <= kMostWrappers; ++depth) {
    site.functions.insert(changed.begin(), changed.end());
    std::erase_if(changed, has_counters);
    changed = users_of(changed, definitions);
  }
  site.callers = users_of(site.functions, definitions);
  for (const auto& [names, weight] :
       {std::pair(&site.functions, kInAChangedFunction), std::pair(&site.callers, kInACaller)}) {
    for (const std::string& name : *names) {
      for (const std::string& word : definitions[name]) site.focus.add(word, weight);
    }
  }
  return site;
}

}  // namespace pmucheck
