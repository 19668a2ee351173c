#include "fuzzers/line_meter.h"

#include <algorithm>

namespace pmucheck::fuzz {

Status LineMeter::fetch() {
  std::vector<lab::GcovFiles> guests = TRY(examiner_.take_gcov());
  if (guests.back().empty()) note_lost_guest();
  latest_ = std::move(guests.back());
  guests.pop_back();
  std::ranges::move(guests, std::back_inserter(ended_));
  return {};
}

void LineMeter::note_lost_guest() {
  if (!latest_.empty()) ended_.push_back(std::exchange(latest_, {}));
}

Result<std::vector<SourceCoverage>> LineMeter::count() {
  note_lost_guest();
  return summarize(TRY(lab::count_lines(lab_, std::exchange(ended_, {}))), lab_.architecture->name);
}

std::vector<SourceCoverage> summarize(const lab::Coverage& coverage,
                                      const std::string& architecture) {
  std::vector<SourceCoverage> sources;
  for (const auto& [file, lines] : coverage) {
    SourceCoverage& source = sources.emplace_back(SourceCoverage{architecture, file});
    for (const auto& [number, count] : lines)
      (count.hits != 0 ? source.covered : source.missed).push_back(number);
  }
  return sources;
}

}  // namespace pmucheck::fuzz
