#include "fuzzers/archive.h"

#include <algorithm>

#include "base/log.h"

namespace pmucheck::fuzz {

Result<Archive> Archive::claim(const Path& path) {
  WorkDirectory directory = TRY(WorkDirectory::claim(path));
  Campaign campaign = TRY(directory.load_campaign());
  return Archive(std::move(directory), std::move(campaign));
}

bool Archive::keep(CampaignFinding finding, std::vector<std::string> programs_before) {
  finding.programs_before = programs_before.size();
  CampaignFinding* earlier = campaign.find(finding.signature);
  if (earlier != nullptr ? !finding.is_better_than(*earlier)
                         : campaign.findings.size() >= kMostFindings)
    return false;
  unsaved_findings_[finding.signature] = std::move(programs_before);
  (earlier != nullptr ? *earlier : campaign.findings.emplace_back()) = std::move(finding);
  if (earlier == nullptr && campaign.findings.size() == kMostFindings)
    logging::info("that is {} findings; further signatures are not stored", kMostFindings);
  return earlier == nullptr;
}

void Archive::keep(const std::string& name, CorpusEntry entry) {
  // On each variant of a lab, one program reaches other things.
  CorpusEntry& kept = corpus_[name];
  if (kept.build == entry.build) {
    Features both;
    std::ranges::set_union(kept.features, entry.features, std::back_inserter(both));
    entry.features = std::move(both);
  }
  kept = std::move(entry);
  unsaved_entries_.insert(name);
  dropped_entries_.erase(name);
}

void Archive::look_up_findings(const std::vector<KnownFinding>& list) {
  for (CampaignFinding& finding : campaign.findings) {
    const bool was_known = finding.known;
    finding.look_up(list);
    if (finding.known != was_known) unsaved_findings_.try_emplace(finding.signature);
  }
}

void Archive::distil_corpus(size_t most) {
  std::vector<std::string> names = distil(corpus_);
  names.resize(std::min(names.size(), most));
  Corpus kept;
  for (const std::string& name : names) kept.insert(corpus_.extract(name));
  for (const auto& [name, entry] : std::exchange(corpus_, std::move(kept))) {
    unsaved_entries_.erase(name);
    dropped_entries_.insert(name);
  }
}

Status Archive::save_news() {
  for (auto at = unsaved_findings_.begin(); at != unsaved_findings_.end();) {
    TRY(directory_.save(*campaign.find(at->first), at->second));
    at = unsaved_findings_.erase(at);
  }
  for (auto at = unsaved_entries_.begin(); at != unsaved_entries_.end();) {
    TRY(directory_.save(*at, corpus_.at(*at)));
    at = unsaved_entries_.erase(at);
  }
  // Only now that what replaces them is stored.
  for (const std::string& name : std::exchange(dropped_entries_, {})) directory_.remove_entry(name);
  return {};
}

Status Archive::save_all() {
  TRY(save_news());
  return directory_.save(campaign);
}

std::vector<CampaignFinding> Archive::unsaved_findings() {
  std::vector<CampaignFinding> findings;
  findings.reserve(unsaved_findings_.size());
  for (const auto& [signature, before] : unsaved_findings_)
    findings.push_back(*campaign.find(signature));
  return findings;
}

Status merge(Archive& archive, const std::vector<WorkDirectory>& sources, size_t most_entries) {
  for (const WorkDirectory& source : sources) {
    const Campaign other = TRY(source.load_campaign());
    archive.campaign.absorb(other);
    for (const CampaignFinding& finding : other.findings)
      archive.keep(finding, source.load_programs_before(finding));
    for (auto& [name, entry] : source.load_corpus()) {
      // Another directory may use one name for another program.
      const std::string ours = name_for(entry);
      const auto same = archive.corpus().find(ours);
      if (same == archive.corpus().end() || same->second.build == entry.build)
        archive.keep(ours, std::move(entry));
    }
    if (archive.corpus().size() > kMostEntries) archive.distil_corpus(kMostEntries);
  }
  archive.distil_corpus(most_entries);

  // Edges of different builds cannot be added up.
  Reach reach{.seconds = archive.campaign.total().seconds,
              .corpus = archive.corpus().size(),
              .lines = archive.campaign.covered_lines()};
  std::map<std::string, FeatureSet> by_build;
  for (const auto& [name, entry] : archive.corpus()) by_build[entry.build].add(entry.features);
  for (const auto& [build, features] : by_build) {
    reach.edges = std::max(reach.edges, features.edges());
    reach.states = std::max(reach.states, features.states());
  }
  archive.campaign.mark(reach);
  return archive.save_all();
}

}  // namespace pmucheck::fuzz
