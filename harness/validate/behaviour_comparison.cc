#include "validate/behaviour_comparison.h"

#include <algorithm>

#include "base/log.h"
#include "examine/interrupt.h"
#include "program/minimize.h"
#include "program/text.h"

namespace pmucheck {
namespace {

constexpr unsigned kRoundsOnEachBoot = 4;
// After two pairs that stay up. What a boot settles by chance, such as where a stack lies, passes
// each pair at most one time in four.
constexpr unsigned kFreshBoots = 3;
constexpr size_t kMostDifferences = 12;
constexpr size_t kMostOfNoConcern = 3;
// A task switch within a step adds register writes of its own.
constexpr unsigned kSwitchedRuns = 2;

const Aspect* find_same(const Aspects& aspects, const Aspect& wanted) {
  for (auto aspect = std::ranges::lower_bound(aspects, wanted.step, {}, &Aspect::step);
       aspect != aspects.end() && aspect->step == wanted.step; ++aspect) {
    if (aspect->is_same_as(wanted)) return &*aspect;
  }
  return nullptr;
}

const Aspect& median_of(Aspects& values) {
  std::ranges::sort(values, {}, &Aspect::amount);
  return values[values.size() / 2];
}

}  // namespace

// Texts must each stay the same. Amounts must lie much further apart than either side's spread.
bool BehaviourComparison::Lead::separates() const {
  constexpr double kSpreads = 3;
  if (!aspect().amount) {
    const auto is_steady = [](const Aspects& side) {
      return std::ranges::count(side, side.front().text, &Aspect::text) == std::ssize(side);
    };
    return std::ranges::all_of(values, is_steady) && aspect().text != values[kPatched].front().text;
  }
  const auto amount = [](const Aspect& value) { return *value.amount; };
  const auto range_of = [&](const Aspects& side) {
    const auto [least, most] = std::ranges::minmax_element(side, {}, amount);
    return std::pair(amount(*least), amount(*most));
  };
  const auto [base_least, base_most] = range_of(values[kBase]);
  const auto [patched_least, patched_most] = range_of(values[kPatched]);
  const double gap = std::max(patched_least - base_most, base_least - patched_most);
  return gap > kSpreads * std::max(base_most - base_least, patched_most - patched_least);
}

std::string BehaviourComparison::Lead::cause(const Program& program) const {
  if (aspect().name != kAnswer) return aspect().name;
  return fmt::format("{}: {} -> {}", program.steps[aspect().step].operation_name(), aspect().text,
                     values[kPatched].front().text);
}

BehaviourComparison::Leads BehaviourComparison::leads_in(const BothSides<Aspects>& runs) {
  Leads leads;
  for (const Aspect& base : runs[kBase]) {
    const Aspect* patched = find_same(runs[kPatched], base);
    if (patched != nullptr && distance_between(base, *patched) != 0)
      leads.push_back({{Aspects{base}, Aspects{*patched}}});
  }
  return leads;
}

void BehaviourComparison::narrow(Leads& leads, Side side, const Aspects& run) {
  Leads kept;
  for (Lead& lead : leads) {
    const Aspect* value = find_same(run, lead.aspect());
    if (value == nullptr) continue;
    lead.values[side].push_back(*value);
    if (!lead.separates()) {
      if (lead.odd_runs-- == 0) continue;
      lead.values[side].pop_back();
    }
    kept.push_back(std::move(lead));
  }
  leads = std::ranges::any_of(kept, &Lead::stands_out) ? std::move(kept) : Leads();
}

Status BehaviourComparison::repeat(Leads& leads, const RunOnBoth& run, const Program& program,
                                   unsigned rounds) {
  for (unsigned round = 0; round < rounds && !leads.empty(); ++round) {
    const BothSides<Aspects> runs = TRY(run(program));
    for (const Side side : {kBase, kPatched}) narrow(leads, side, runs[side]);
    if (was_interrupted()) leads.clear();
  }
  return {};
}

// From the step at which a reported cause shows, the rest may only follow from it.
void BehaviourComparison::keep_new_ones(Leads& leads, const Program& program) {
  const auto old = std::ranges::find_if(
      leads, [&](const Lead& lead) { return reported_.contains(lead.cause(program)); });
  if (old == leads.end()) return;
  std::erase_if(
      leads, [step = old->aspect().step](const Lead& lead) { return lead.aspect().step >= step; });
}

bool BehaviourComparison::shows_a_reported_cause(const Program& program,
                                                 const BothSides<Aspects>& runs) const {
  return !reported_.empty() && std::ranges::any_of(leads_in(runs), [&](const Lead& lead) {
    return reported_.contains(lead.cause(program));
  });
}

Result<std::optional<Difference>> BehaviourComparison::look_into(const Program& program,
                                                                 const BothSides<Aspects>& first,
                                                                 bool has_entered) {
  const std::optional<Difference> nothing;
  if (differences_ == (is_a_concern() ? kMostDifferences : kMostOfNoConcern)) return nothing;
  Leads leads = leads_in(first);
  keep_new_ones(leads, program);
  int last = kNoStep;
  for (Lead& lead : leads) {
    lead.stands_out = noise_.stands_out(lead.aspect(), lead.values[kPatched].front(), has_entered);
    lead.odd_runs = is_a_concern() ? 0 : kSwitchedRuns;
    if (lead.stands_out) last = lead.aspect().step;
  }
  if (last == kNoStep) return nothing;
  Program beginning = program;
  beginning.steps.erase(beginning.steps.begin() + last + 1, beginning.steps.end());
  return follow(beginning, std::move(leads), first[kBase]);
}

Result<std::optional<Difference>> BehaviourComparison::follow(const Program& program, Leads leads,
                                                              const Aspects& base) {
  const std::optional<Difference> nothing;
  // A guest that has run the program before is several times quicker, so those go first.
  const Aspects control = TRY(guests_.run_on_base(program));
  for (const Aspect& aspect : base) {
    if (const Aspect* again = find_same(control, aspect)) noise_.learn(aspect, *again);
  }
  narrow(leads, kBase, control);
  TRY(repeat(leads, guests_.run_on_both, program, kRoundsOnEachBoot));
  RunOnBoth latest = guests_.run_on_second_pair;
  TRY(repeat(leads, latest, program, kRoundsOnEachBoot));
  for (unsigned boot = 0; is_a_concern() && boot < kFreshBoots && !leads.empty(); ++boot) {
    logging::debug("repeating a difference in {} on fresh boots", leads.front().cause(program));
    latest = TRY(guests_.boot_both_afresh());
    TRY(repeat(leads, latest, program, kRoundsOnEachBoot));
  }
  if (leads.empty()) return nothing;
  ++differences_;
  return std::optional(TRY(shrink(program, leads, latest)));
}

Result<Difference> BehaviourComparison::shrink(const Program& program, const Leads& leads,
                                               const RunOnBoth& run) {
  constexpr size_t kBudget = 100;
  constexpr unsigned kRoundsForACandidate = 3;
  const std::string cause = leads.front().cause(program);
  Program smallest = program;
  Leads shown = leads;
  Status health;
  const auto try_candidate = [&](const Program& candidate) -> Result<bool> {
    Leads found = leads_in(TRY(run(candidate)));
    const auto is_the_cause = [&](const Lead& lead) { return lead.cause(candidate) == cause; };
    if (std::ranges::none_of(found, is_the_cause)) return false;
    TRY(repeat(found, run, candidate, kRoundsForACandidate));
    if (found.empty() || !is_the_cause(found.front())) return false;
    smallest = candidate;
    shown = std::move(found);
    return true;
  };
  minimize(
      program,
      [&](const Program& candidate) {
        if (!guests_.shrinks || !health || was_interrupted()) return false;
        const Result<bool> shows = try_candidate(candidate);
        if (!shows) health = shows.error();
        return shows && *shows;
      },
      kBudget);
  TRY(health);

  for (const Lead& lead : leads) {
    if (lead.aspect().step == leads.front().aspect().step) reported_.insert(lead.cause(program));
  }
  Lead& lead = shown.front();
  const std::string before = median_of(lead.values[kBase]).shown();
  const std::string after = median_of(lead.values[kPatched]).shown();
  const Aspect& aspect = lead.aspect();
  return Difference{
      .kind = kind_,
      .name = aspect.name == kAnswer ? cause : fmt::format("{}: {} -> {}", cause, before, after),
      .detail = fmt::format("at step {}{}, and no rule is broken", aspect.step + 1,
                            aspect.event.empty() ? "" : ", in the ring of " + aspect.event),
      .expected = before,
      .observed = after,
      .program = to_text(smallest),
      .cause = cause};
}

}  // namespace pmucheck
