#include "fuzzers/pacer.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace pmucheck::fuzz {
namespace {

// How much of an option counts as one of it, for those that are amounts.
std::optional<double> unit_of(std::string_view option) {
  if (option == "pages") return 16;
  if (option == "bytes") return 16 << 10;
  if (option == "loops") return 20'000;
  if (option == "ms") return 5;
  return std::nullopt;
}

}  // namespace

Pacer::Traits Pacer::traits_of(const Program& program) {
  Traits traits = {{&estimates_[0], 1}};
  for (const Step& step : program.steps) {
    const auto add = [&](std::string_view name, double amount = 1) {
      traits[&estimates_[digest(as_bytes(name)) + step.operation.index() + 1]] += amount;
    };
    const auto* open = step.as<op::Open>();
    add(open != nullptr ? open->event.pmu : "");
    if (open != nullptr && (open->target == kEveryTask || open->is_on_a_cgroup()))
      add(open->target);
    for (const StepField& option : step.fields()) {
      if (!option.is_option() || !option.is_set(step)) continue;
      const uint64_t number = option.number(step).value_or(1);
      const auto unit = unit_of(option.name);
      if (number != 0) add(option.name, unit ? std::min(number / *unit, 64.0) : 1);
    }
  }
  return traits;
}

double Pacer::expected_time(const Traits& traits) {
  double seconds = 0;
  for (const auto& [estimate, amount] : traits) seconds += estimate->seconds * amount;
  return seconds;
}

// The slowest, if it alone takes much longer than a quick program.
Pacer::Estimate* Pacer::slow_trait_in(const Traits& traits) const {
  const auto cost = [](const auto& trait) { return trait.first->seconds * trait.second; };
  const auto& slowest = *std::ranges::max_element(traits, {}, cost);
  return cost(slowest) > 2 * quick_seconds_ ? slowest.first : nullptr;
}

bool Pacer::finds_quick(const Program& program) {
  return expected_time(traits_of(program)) <= 2 * quick_seconds_;
}

std::optional<size_t> Pacer::choose_slow(const std::vector<Traits>& candidates) {
  constexpr double kShare = 1.0 / 3;
  // Or one trait would use up what the rarer ones are waiting for.
  constexpr double kShareOfOne = 0.04;
  if (slow_seconds_ > kShare * total_seconds_) return std::nullopt;
  std::optional<size_t> chosen;
  Estimate* neediest = nullptr;
  double least = 0;
  for (size_t index = 0; index < candidates.size(); ++index) {
    Estimate* slow = slow_trait_in(candidates[index]);
    if (slow == nullptr) continue;
    const double spent = slow->spent + expected_time(candidates[index]);
    if (spent > kShareOfOne * total_seconds_ || (chosen && spent >= least)) continue;
    chosen = index;
    neediest = slow;
    least = spent;
  }
  if (chosen) slow_seconds_ += least - std::exchange(neediest->spent, least);
  return chosen;
}

size_t Pacer::choose(std::span<const Program> programs) {
  constexpr double kSteepness = 4;
  constexpr double kInstant = 1e-5;  // Or one of which nothing is known would weigh infinitely.
  std::vector<Traits> candidates;
  candidates.reserve(programs.size());
  for (const Program& program : programs) candidates.push_back(traits_of(program));
  if (const auto slow = choose_slow(candidates)) return *slow;
  std::vector<double> weights(candidates.size());
  std::ranges::transform(candidates, weights.begin(), [](const Traits& traits) {
    return std::pow(expected_time(traits) + kInstant, -kSteepness);
  });
  return std::discrete_distribution<size_t>(weights.begin(), weights.end())(source_);
}

void Pacer::encourage(const Program& program) {
  const Traits traits = traits_of(program);
  if (Estimate* slow = slow_trait_in(traits))
    slow->spent = std::max(slow->spent - expected_time(traits), 0.0);
}

// A Kalman filter without covariances: a surprise is put down to the traits least known.
void Pacer::learn(const Program& program, double seconds) {
  // So that estimates follow a changing load.
  constexpr double kDrift = 2e-5;
  total_seconds_ += seconds;
  const Traits traits = traits_of(program);
  const double expected = expected_time(traits);
  // Spread over all traits, one freak would bar the common ones of its program for good.
  const double surprise =
      quick_seconds_ == 0 ? seconds
                          : std::min(seconds - expected, 4 * std::max(expected, quick_seconds_));
  const auto doubt = [](const auto& trait) { return trait.first->variance; };
  const auto& [least_known, its_amount] = *std::ranges::max_element(traits, {}, doubt);
  least_known->seconds += (seconds - expected - surprise) / its_amount;

  double variance = 1;
  for (const auto& [estimate, amount] : traits) variance += estimate->variance * amount * amount;
  for (const auto& [estimate, amount] : traits) {
    const double gain = estimate->variance * amount / variance;
    estimate->seconds = std::max(estimate->seconds + gain * surprise, 0.0);
    estimate->variance = estimate->variance * (1 - gain * amount) + kDrift;
  }
  // Settles where one run in three is quicker.
  quick_seconds_ =
      quick_seconds_ == 0 ? seconds : quick_seconds_ * (seconds < quick_seconds_ ? 0.96 : 1.02);
}

}  // namespace pmucheck::fuzz
