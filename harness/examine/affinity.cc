#include "examine/affinity.h"

#include <fmt/core.h>

#include <algorithm>

namespace pmucheck {
namespace {

std::string kind_of_pairing(const RaceSite& site) {
  const Step& stopped = site.stopped();
  const Step& rival = *site.rival();
  return fmt::format("{} {} {} {}", stopped.operation_name(), rival.operation_name(),
                     !rival.subject().empty() && stopped.mentions(rival.subject()),
                     !stopped.subject().empty() && rival.mentions(stopped.subject()));
}

std::set<uint32_t> functions_of(const std::vector<pmucheck_point>& points) {
  std::set<uint32_t> functions;
  for (const pmucheck_point& point : points) functions.insert(point.function);
  return functions;
}

}  // namespace

void Affinity::note(const Step& step, const std::vector<pmucheck_point>& points) {
  if (points.empty()) return;
  operations_.insert(step.operation_name());
  for (const uint32_t function : functions_of(points))
    callers_[function].insert(step.operation_name());
}

Affinity::Shared Affinity::measure(const RaceSite& site, const std::vector<pmucheck_point>& first,
                                   const std::vector<pmucheck_point>& second) {
  // So that two long calls do not outweigh two short ones that meet in one place.
  constexpr double kMostWeight = 1;
  note(site.stopped(), first);
  note(*site.rival(), second);
  Shared shared;
  double weight = 0;
  const std::set<uint32_t> others = functions_of(second);
  for (const uint32_t function : functions_of(first)) {
    const size_t callers = callers_[function].size();
    if (!others.contains(function) || (callers > 4 && callers * 2 > operations_.size())) continue;
    shared.functions.insert(function);
    weight += 1.0 / static_cast<double>(std::max<size_t>(callers, 2));
  }
  const bool only_looks =
      site.stopped().is<op::Read, op::Poll>() && site.rival()->is<op::Read, op::Poll>();
  weight = std::min(weight, kMostWeight) * (only_looks ? 0.2 : 1);
  total_weight_ += weight;
  shared.strength = weight == 0 ? 0 : weight * ++measured_ / total_weight_;
  Pairing& pairing = pairings_[kind_of_pairing(site)];
  ++pairing.sites;
  pairing.strength = std::max(pairing.strength, shared.strength);
  return shared;
}

bool Affinity::may_enter(const Step& step, const std::set<uint32_t>& functions) const {
  return !operations_.contains(step.operation_name()) ||
         std::ranges::any_of(functions, [&](uint32_t function) {
           const auto found = callers_.find(function);
           return found != callers_.end() && found->second.contains(step.operation_name());
         });
}

double Affinity::fatigue(const RaceSite& site) const {
  // Calls may share memory and no code, as a writer of records does with an unmap.
  constexpr double kLeastPromise = 0.2;
  const auto found = pairings_.find(kind_of_pairing(site));
  return found == pairings_.end() ? 0
                                  : found->second.sites / (kLeastPromise + found->second.strength);
}

}  // namespace pmucheck
