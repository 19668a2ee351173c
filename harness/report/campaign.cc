#include "report/campaign.h"

#include <algorithm>

namespace pmucheck {
namespace {

using Lines = std::vector<uint32_t>;

Lines united(const Lines& some, const Lines& more) {
  Lines all;
  std::ranges::set_union(some, more, std::back_inserter(all));
  return all;
}

}  // namespace

void Effort::add(const Effort& more) {
  seconds += more.seconds;
  programs += more.programs;
  steps += more.steps;
  lost_targets += more.lost_targets;
  for (const auto& [id, count] : more.rules) {
    rules[id].applied += count.applied;
    rules[id].violated += count.violated;
    rules[id].abstained += count.abstained;
  }
  for (const auto& [reason, count] : more.abstentions) abstentions[reason] += count;
  for (const auto& [identity, count] : more.sightings) sightings[identity] += count;
}

Effort Campaign::total() const {
  Effort sum;
  for (const auto& [place, effort] : efforts) sum.add(effort);
  // A finding is stored before its count is.
  for (const Finding& finding : findings) sum.sightings.try_emplace(finding.identity(), 1);
  return sum;
}

uint64_t Campaign::covered_lines() const {
  uint64_t lines = 0;
  for (const SourceCoverage& source : coverage) lines += source.covered.size();
  return lines;
}

size_t Campaign::new_findings() const {
  return std::ranges::count(findings, false, &Finding::known);
}

size_t Campaign::known_findings() const {
  return bugs().size() - new_findings();
}

std::vector<Bug> Campaign::bugs() const {
  const Effort sum = total();
  return bugs_among(findings,
                    [&](const Finding& finding) { return sum.sightings.at(finding.identity()); });
}

Finding* Campaign::find(const std::string& identity) {
  const auto found = std::ranges::find(findings, identity, &Finding::identity);
  return found == findings.end() ? nullptr : &*found;
}

std::vector<std::string> Campaign::idle_rules() const {
  std::vector<std::string> idle;
  for (const auto& [rule, count] : total().rules) {
    if (count.applied == 0) idle.push_back(rule);
  }
  return idle;
}

ExitStatus Campaign::exit_status() const {
  if (new_findings() != 0) return kNewFinding;
  return total().programs == 0 ? kNothingRan : kClean;
}

void Campaign::mark(const Reach& now) {
  constexpr size_t kMostPoints = 240;
  history.push_back(now);
  if (history.size() <= kMostPoints) return;
  const auto span = [this](size_t index) {
    return history[index + 1].seconds - history[index - 1].seconds;
  };
  size_t most_crowded = 1;
  for (size_t index = 2; index + 1 < history.size(); ++index) {
    if (span(index) < span(most_crowded)) most_crowded = index;
  }
  history.erase(history.begin() + static_cast<ptrdiff_t>(most_crowded));
}

void Campaign::cover(const SourceCoverage& more) {
  const auto place = [](const SourceCoverage& source) {
    return std::tie(source.architecture, source.file);
  };
  const auto old = std::ranges::lower_bound(coverage, place(more), {}, place);
  if (old == coverage.end() || place(*old) != place(more)) {
    coverage.insert(old, more);
  } else if (united(old->covered, old->missed) != united(more.covered, more.missed)) {
    *old = more;
  } else {
    old->covered = united(old->covered, more.covered);
    std::erase_if(old->missed,
                  [&](uint32_t line) { return std::ranges::binary_search(more.covered, line); });
  }
}

void Campaign::absorb(const Campaign& other) {
  if (kernel.empty() || other.total().seconds > total().seconds) {
    seed = other.seed;
    target = other.target;
    kernel = other.kernel;
    architecture = other.architecture;
    guidance = other.guidance;
    history = other.history;
  }
  backing.insert(other.backing.begin(), other.backing.end());
  for (const auto& [place, effort] : other.efforts) {
    if (effort.seconds >= efforts[place].seconds) efforts[place] = effort;
  }
  for (const SourceCoverage& source : other.coverage) cover(source);
}

}  // namespace pmucheck
