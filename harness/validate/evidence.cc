#include "validate/evidence.h"

#include <algorithm>

namespace pmucheck {
namespace {

using Category = Difference::Category;

}  // namespace

void Evidence::note(Side side, const Judgement& judgement) {
  const std::scoped_lock held(mutex_);
  for (const Violation& violation : judgement.violations) {
    ++seen_[side][violation.signature()];
    std::set<std::string>& suspects = suspects_[side][violation.signature()];
    suspects.insert(violation.suspects.begin(), violation.suspects.end());
    if (violation.suspects.empty()) suspects.insert("");
  }
}

bool Evidence::has_seen(Side side, const std::string& signature) const {
  const std::scoped_lock held(mutex_);
  return seen_[side].contains(signature);
}

bool Evidence::has_seen(Side side, const Violation& violation) const {
  const std::scoped_lock held(mutex_);
  const auto seen = suspects_[side].find(violation.signature());
  if (seen == suspects_[side].end()) return false;
  const auto was_suspected = [&](const std::string& id) { return seen->second.contains(id); };
  return violation.suspects.empty() ? was_suspected("")
                                    : std::ranges::any_of(violation.suspects, was_suspected);
}

bool Evidence::is_worth_trying(const Proof& claim) {
  // Programs that are looked into for one difference before it is left as flaky.
  constexpr unsigned kMostTries = 5;
  const std::scoped_lock held(mutex_);
  const std::string& signature = claim.sighting.finding.signature;
  const auto is_same = [&](const Proof& earlier) {
    return earlier.side == claim.side && earlier.sighting.finding.signature == signature &&
           stands(earlier);
  };
  return stands(claim) && std::ranges::none_of(proofs_, is_same) &&
         ++tries_[claim.side][signature] <= kMostTries;
}

void Evidence::add(Proof proof) {
  const std::scoped_lock held(mutex_);
  proofs_.push_back(std::move(proof));
}

void Evidence::add(Difference difference) {
  const std::scoped_lock held(mutex_);
  if (difference.cause.empty()) difference.cause = difference.name;
  if (std::ranges::count(others_, difference.cause, &Difference::cause) == 0)
    others_.push_back(std::move(difference));
}

void Evidence::note_new_pmu(const std::string& name) {
  const std::scoped_lock held(mutex_);
  new_pmus_.insert(name);
}

std::vector<std::string> Evidence::new_pmus() const {
  const std::scoped_lock held(mutex_);
  return {new_pmus_.begin(), new_pmus_.end()};
}

// A defect that the other side shows elsewhere is not fixed. It has regressed all the same if a
// program that was sound now shows it.
bool Evidence::stands(const Proof& proof) const {
  return (proof.side == kPatched && !proof.may_be_unmasked) ||
         !has_seen(other_than(proof.side), proof.sighting.violation);
}

bool Evidence::has_regressed() const {
  const std::scoped_lock held(mutex_);
  const auto is_certain = [](const Proof& proof) {
    return proof.side == kPatched && !proof.may_be_unmasked;
  };
  const auto is_loss = [](const Difference& other) {
    return other.kind == Category::kRegressed || other.kind == Category::kNewlySkipped;
  };
  return std::ranges::any_of(proofs_, is_certain) || std::ranges::any_of(others_, is_loss);
}

std::vector<Finding> Evidence::regressions() const {
  const std::scoped_lock held(mutex_);
  std::vector<Finding> findings;
  for (const Proof& proof : proofs_) {
    const Finding& finding = proof.sighting.finding;
    if (proof.side == kPatched && stands(proof) &&
        std::ranges::count(findings, finding.signature, &Finding::signature) == 0)
      findings.push_back(finding);
  }
  return findings;
}

void Evidence::conclude(KernelComparison& comparison) const {
  const std::scoped_lock held(mutex_);
  std::set<std::string> settled;
  for (const Proof& proof : proofs_) {
    const Finding& finding = proof.sighting.finding;
    if (!stands(proof) || !settled.insert(finding.signature).second) continue;
    comparison.differences.push_back({proof.side == kBase ? Category::kFixed : Category::kRegressed,
                                      finding.signature, proof.detail, finding.expected,
                                      finding.observed, finding.backing, finding.program});
    comparison.differences.back().interleaving = finding.interleaving;
  }
  for (const Side side : {kPatched, kBase}) {
    for (const auto& [signature, times] : seen_[side]) {
      if (!settled.insert(signature).second) continue;
      if (has_seen(other_than(side), signature)) {
        comparison.unchanged.push_back(signature);
      } else {
        comparison.differences.push_back(
            {Category::kFlaky, signature,
             fmt::format("seen in {} run{} of the {} kernel alone, but it did not repeat enough",
                         times, times == 1 ? "" : "s", side == kBase ? "base" : "patched")});
      }
    }
  }
  comparison.differences.insert(comparison.differences.end(), others_.begin(), others_.end());
}

}  // namespace pmucheck
