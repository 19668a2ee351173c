#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "report/known.h"
#include "report/outcome.h"

// What a fuzzing campaign has come to, as plain data.
namespace pmucheck {

struct RuleCount {
  uint64_t applied = 0;
  uint64_t violated = 0;

  PMUCHECK_FIELDS(applied, violated)
};

struct Effort {
  double seconds = 0;
  uint64_t programs = 0;
  uint64_t steps = 0;
  uint64_t lost_targets = 0;  // To a crash, a hang or a dropped connection.
  std::map<std::string, RuleCount> rules;
  std::map<std::string, uint64_t> sightings;  // By signature.

  PMUCHECK_FIELDS(seconds, programs, steps, lost_targets, rules, sightings)

  void add(const Effort& more);
};

struct CampaignFinding {
  std::string signature;
  std::string rule;
  std::string pmu;
  bool known = false;
  std::string note;  // From the known list.
  std::string expected;
  std::string observed;
  std::optional<uint64_t> step;  // Counted from 1.
  std::vector<std::string> evidence;
  std::string kernel;
  std::string backing;
  std::string variant;
  bool minimized = false;
  unsigned replays = 0;
  unsigned reproduced = 0;
  uint64_t programs_before = 0;  // Kept because this one alone does not explain the finding.
  std::string program;

  PMUCHECK_FIELDS(signature, rule, pmu, known, note, expected, observed, step, evidence, kernel,
                  backing, variant, minimized, replays, reproduced, programs_before, program)

  void look_up(const std::vector<KnownFinding>& list);
  // Whether it is of more use than another record of the same signature.
  bool is_better_than(const CampaignFinding& other) const;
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

  PMUCHECK_FIELDS(seconds, corpus, edges, states, lines)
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
  std::vector<CampaignFinding> findings;  // Stored one to a file.

  PMUCHECK_FIELDS(id, seed, target, kernel, architecture, guidance, backing, efforts, history,
                  coverage)

  Effort total() const;
  Reach reach() const { return history.empty() ? Reach() : history.back(); }
  uint64_t covered_lines() const;
  size_t new_findings() const;
  CampaignFinding* find(const std::string& signature);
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
  double bare_per_s = 0;
  double judged_per_s = 0;
  std::optional<double> fuzz_per_s;
  double fuzz_mean_steps = 0;

  PMUCHECK_FIELDS(target, kernel, guidance, bare_per_s, judged_per_s, fuzz_per_s, fuzz_mean_steps)
};

}  // namespace pmucheck
