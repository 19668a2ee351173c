#pragma once

#include <set>

#include "fuzzers/work_directory.h"

namespace pmucheck::fuzz {

constexpr size_t kMostEntries = 8000;
constexpr size_t kMostFindings = 500;

// A campaign in memory, and what of it has yet to reach its work directory. What cannot be written
// stays here until it can.
class Archive {
 public:
  static Result<Archive> claim(const Path& path);

  const WorkDirectory& directory() const { return directory_; }
  const Corpus& corpus() const { return corpus_; }

  // Keeps the better of this and an earlier record. Gives whether the signature is new.
  bool keep(CampaignFinding finding, std::vector<std::string> programs_before = {});
  void keep(const std::string& name, CorpusEntry entry);
  void look_up_findings(const std::vector<KnownFinding>& list);
  // Drops the entries that add nothing, and then the least useful, until `most` are left.
  void distil_corpus(size_t most);

  // Findings and entries.
  Status save_news();
  Status save_all();
  std::vector<CampaignFinding> unsaved_findings();

  Campaign campaign;

 private:
  Archive(WorkDirectory directory, Campaign loaded)
      : campaign(std::move(loaded)),
        directory_(std::move(directory)),
        corpus_(directory_.load_corpus()) {}

  WorkDirectory directory_;
  Corpus corpus_;
  std::map<std::string, std::vector<std::string>> unsaved_findings_;  // With the programs before.
  std::set<std::string> unsaved_entries_;
  std::set<std::string> dropped_entries_;
};

// Joins the campaigns in `sources` into the one in `archive`. Merging twice changes nothing.
Status merge(Archive& archive, const std::vector<WorkDirectory>& sources,
             size_t most_entries = kMostEntries);

}  // namespace pmucheck::fuzz
