#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "report/run_result.h"
#include "report/triage_list.h"

// What a fuzzing campaign has come to, as plain data.
namespace pmucheck {

struct Effort {
  double seconds = 0;
  uint64_t programs = 0;
  uint64_t steps = 0;
  uint64_t lost_targets = 0;  // To a crash, a hang or a dropped connection.
  std::map<std::string, RuleCount> rules;
  std::map<std::string, uint64_t> sightings;  // By the finding's identity.
  AbstentionCounts abstentions;

  PMUCHECK_FIELDS(seconds, programs, steps, lost_targets, rules, sightings, abstentions)

  void add(const Effort& more);
};

struct SourceCoverage {
  std::string architecture;
  std::string file;
  std::vector<uint32_t> covered;  // Line numbers, sorted.
  std::vector<uint32_t> missed;

  PMUCHECK_FIELDS(architecture, file, covered, missed)

  size_t total() const { return covered.size() + missed.size(); }
  double percent() const { return total() == 0 ? 0 : 100.0 * covered.size() / total(); }
};

struct Reach {
  double seconds = 0;
  uint64_t corpus = 0;
  uint64_t edges = 0;
  uint64_t states = 0;
  uint64_t lines = 0;
  // Of the latest run; see Combinations::Shares.
  double pairs_percent = 0;
  double triples_percent = 0;
  double geometries_percent = 0;

  PMUCHECK_FIELDS(seconds, corpus, edges, states, lines, pairs_percent, triples_percent,
                  geometries_percent)
};

struct Campaign {
  std::string id;
  uint64_t seed = 0;  // Like the next four, of the latest run.
  std::string target;
  std::string kernel;
  std::string architecture;
  std::string guidance;                        // "kcov", "states" or "none".
  std::map<std::string, std::string> backing;  // By PMU name.
  // By the directory in which it was spent, so that merging twice counts nothing twice.
  std::map<std::string, Effort> efforts;
  std::vector<Reach> history;
  std::vector<SourceCoverage> coverage;
  std::vector<Finding> findings;  // Stored one to a file.

  PMUCHECK_FIELDS(id, seed, target, kernel, architecture, guidance, backing, efforts, history,
                  coverage)

  Effort total() const;
  Reach reach() const { return history.empty() ? Reach() : history.back(); }
  uint64_t covered_lines() const;
  size_t new_findings() const;
  size_t known_findings() const;
  std::vector<Bug> bugs() const;
  Finding* find(const std::string& identity);
  std::vector<std::string> idle_rules() const;
  ExitStatus exit_status() const;

  // Older points are thinned out, so that a year's history is as small as an hour's.
  void mark(const Reach& now);
  // Lines from another version of the file replace the old ones.
  void cover(const SourceCoverage& more);
  // All but findings, which need their files.
  void absorb(const Campaign& other);
};

// What `bench` measured.
struct Speeds {
  std::string target;
  std::string kernel;
  std::string guidance;
  double limit_per_s = 0;  // The bare loop, with a lab's calls to KCOV taken out.
  double bare_per_s = 0;
  double judged_per_s = 0;
  std::optional<double> fuzz_per_s;
  double fuzz_mean_steps = 0;

  PMUCHECK_FIELDS(target, kernel, guidance, limit_per_s, bare_per_s, judged_per_s, fuzz_per_s,
                  fuzz_mean_steps)
};

}  // namespace pmucheck
