#include "fuzzers/corpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <queue>

#include "base/text.h"

namespace pmucheck::fuzz {

std::string name_for(const CorpusEntry& entry) {
  return fmt::format("{:016x}", digest(as_bytes(entry.text)));
}

// Greedy set cover. An entry's gain can only fall, so it is counted again only when it leads.
std::vector<std::string> distil(const Corpus& corpus) {
  struct Candidate {
    size_t gain;
    const Corpus::value_type* item;

    bool operator<(const Candidate& other) const {
      return std::pair(gain, other.item->second.text.size()) <
             std::pair(other.gain, item->second.text.size());
    }
  };
  std::priority_queue<Candidate> candidates;
  for (const auto& item : corpus) candidates.push({item.second.features.size(), &item});

  std::vector<std::string> chosen;
  std::map<std::string, std::unordered_set<Feature>> reached_by_build;
  while (!candidates.empty()) {
    const Candidate leader = candidates.top();
    candidates.pop();
    const auto& [name, entry] = *leader.item;
    std::unordered_set<Feature>& reached = reached_by_build[entry.build];
    const size_t gain = std::ranges::count_if(
        entry.features, [&](Feature feature) { return !reached.contains(feature); });
    if (gain == leader.gain && (gain != 0 || entry.build.empty())) {
      chosen.push_back(name);
      reached.insert(entry.features.begin(), entry.features.end());
    } else if (gain != 0) {
      candidates.push({gain, leader.item});
    }
  }
  return chosen;
}

}  // namespace pmucheck::fuzz
