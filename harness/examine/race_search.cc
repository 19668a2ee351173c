#include "examine/race_search.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "examine/interrupt.h"
#include "program/text.h"
#include "program/validate.h"
#include "properties/generators/generator.h"

namespace pmucheck {
namespace {

// Most windows are many points wide and few sites have one, so many sites beat many points.
constexpr size_t kFewestPoints = 2;
constexpr size_t kMorePoints = 9;  // For calls with the usual affinity.
constexpr size_t kRunsWithoutPoints = 8;
// A slow site gets fewer runs.
constexpr uint64_t kNsPerSite = 250'000'000;

constexpr unsigned kIsNewOrder = 1;
constexpr unsigned kIsBelowFocus = 2;
constexpr unsigned kIsInFocus = 4;

bool can_act_at(const RaceSite& site, const Point& point) {
  if (point.function_name.empty()) return false;
  if (const Step* rival = site.rival())
    return point.is(PMUCHECK_AT_SLEEPABLE) || rival->on != point.cpu;
  switch (*site.stopped().inject) {
    case PMUCHECK_DO_OVERFLOW:
      return point.is(PMUCHECK_AT_COUNTING);
    case PMUCHECK_DO_PREEMPT:
      return point.is(PMUCHECK_AT_SLEEPABLE);
    default:
      return !point.is(PMUCHECK_AT_INTERRUPT);
  }
}

// What kind of event a step acts on says more than its name.
std::string kind_of_call(const Program& program, const Step& step) {
  const auto* open = program.find<op::Open>(step.subject());
  return fmt::format("{} {}", step.operation_name(), open != nullptr ? open->event.pmu : "");
}

uint64_t digest_of_pair(const RaceSite& site) {
  const Step* rival = site.rival();
  return digest(as_bytes(fmt::format(
      "{} {} {} {}", kind_of_call(site.program, site.stopped()), site.stopped().inject.value_or(0),
      rival != nullptr ? kind_of_call(site.program, *rival) : "",
      rival != nullptr && rival->subject() == site.stopped().subject())));
}

bool lets_go(const Point& before, const Point& point) {
  return point.kind == PMUCHECK_POINT_UNLOCK || point.depth < before.depth ||
         (before.flags & ~point.flags & (PMUCHECK_AT_IRQS_OFF | PMUCHECK_AT_INTERRUPT)) != 0;
}

// Until the parked call lets go of something, the other would wait just the same.
void mark_blocked(const std::vector<Point>& points, size_t place, std::vector<bool>& is_blocked) {
  for (++place; place < points.size() && !lets_go(points[place - 1], points[place]); ++place)
    is_blocked[place] = true;
}

}  // namespace

RaceSearch::RaceSearch(Examiner& examiner, Settings settings, Visit visit)
    : examiner_(examiner),
      settings_(std::move(settings)),
      visit_(std::move(visit)),
      dice_(settings_.seed) {
  for (const std::string& function : settings_.focus)
    focus_.insert(pmucheck_function_key(function.c_str()));
  if (!machine().has_points) focus_.clear();
}

Program RaceSearch::generated() {
  // Far from the programs that the same seed generates for their own sake.
  constexpr uint64_t kFirstCase = uint64_t{1} << 40;
  return generate(machine(), settings_.subjects, settings_.seed, kFirstCase + programs_++,
                  kManyMoves, settings_.avoided)
      .program;
}

Status RaceSearch::explore(const std::function<Program()>& next_base) {
  // Ticks add points by chance, which must not change the sites that a seed makes later.
  dice_ = SeededDice(settings_.seed * 0x9e3779b97f4a7c15 + ++sites_);
  const auto some_base = [&] { return next_base ? next_base() : generated(); };
  if (!focus_.empty() && (entrances_.empty() || dice_.chance(50)))
    TRY(look_for_entrances(some_base()));
  // Now and then without the focus, since a race may take a call where it would not go alone.
  const bool is_free = focus_.empty() || dice_.chance(entrances_.empty() ? 15 : 5);
  if (!is_free && entrances_.empty()) return {};
  const Program base = is_free ? some_base() : some_entrance();
  const bool wants_both = !is_free && dice_.chance(50);
  const std::optional<RaceSite> chosen = least_tried_site([&] {
    if (wants_both) return site_within_focus(base);
    return choose_race_site(machine(), base,
                            is_free ? std::nullopt : std::optional(base.steps.size() - 1), dice_);
  });
  const std::optional<RaceSite> site =
      chosen ? RaceSite::in(settings_.avoided.steer_around(machine(), chosen->program, 1))
             : std::nullopt;
  return site ? sample(*site) : Status();
}

// Changed code most often races with itself, or with the other end of the same change.
std::optional<RaceSite> RaceSearch::site_within_focus(const Program& entrance) {
  constexpr int kMostTries = 8;
  std::optional<RaceSite> site;
  for (int tries = 0; tries < kMostTries; ++tries) {
    site = choose_race_site(machine(), entrance, entrance.steps.size() - 1, dice_);
    if (site && site->rival() != nullptr && affinity_.may_enter(site->stopped(), focus_) &&
        affinity_.may_enter(*site->rival(), focus_))
      break;
  }
  return site;
}

// A site takes far less time to make than to try.
std::optional<RaceSite> RaceSearch::least_tried_site(
    const std::function<std::optional<RaceSite>()>& make) {
  constexpr int kChoices = 8;
  std::optional<RaceSite> best;
  // An injection has few kinds and many points, so it is not passed over.
  const auto tries_of = [this](const RaceSite& site) {
    return site.rival() != nullptr ? affinity_.fatigue(site) : 0.0;
  };
  for (int choice = 0; choice < kChoices && (!best || tries_of(*best) != 0); ++choice) {
    std::optional<RaceSite> site = make();
    if (site && (!best || (site->rival() != nullptr && tries_of(*site) < tries_of(*best))))
      best = std::move(site);
  }
  return best;
}

// Nothing if the program breaks a rule even without a race, which would hide what one does.
Result<std::optional<Transcript>> RaceSearch::list(const Program& program, uint32_t step) {
  ++runs_;
  Examined listed = TRY(examiner_.list_points(program, step));
  if (listed.transcript.ending == Ending::kFinished && listed.judgement.violations.empty())
    return std::optional(std::move(listed.transcript));
  // What may be known is for the other programs to find, and takes many runs to make sure of.
  if (std::ranges::any_of(listed.judgement.violations,
                          [](const Violation& violation) { return violation.suspects.empty(); }))
    TRY(visit_(program.one_at_a_time(), listed));
  return std::optional<Transcript>();
}

Status RaceSearch::look_for_entrances(const Program& base) {
  constexpr size_t kProgramsPerWay = 6;
  constexpr size_t kLongestBase = 30;
  Program quick;
  Validator validator;
  for (const Step& step : base.one_at_a_time().steps) {
    if (quick.steps.size() < kLongestBase && (suits_a_race(step) || step.changes_hardware()) &&
        validator.add(step))
      quick.steps.push_back(step);
  }
  const std::optional<Transcript> listed = TRY(list(quick, protocol::kEveryStep));
  for (size_t step = 0; listed && step < quick.steps.size(); ++step) {
    std::set<uint64_t> addresses;
    const std::vector<pmucheck_point> points = raw_points_of(*listed, step);
    affinity_.note(quick.steps[step], points);
    for (const pmucheck_point& point : points) {
      if (focus_.contains(point.function)) addresses.insert(point.address);
    }
    if (addresses.empty()) continue;
    uint64_t way = 0;
    for (const uint64_t address : addresses) way = way * 31 + address;
    Entrance& entrance = entrances_[quick.steps[step].operation_name()][way];
    entrance.depth = addresses.size();
    std::vector<Program>& programs = entrance.programs;
    programs.push_back(
        {{quick.steps.begin(), quick.steps.begin() + static_cast<ptrdiff_t>(step + 1)}});
    // The shortest are the quickest.
    std::ranges::sort(programs, {}, [](const Program& program) { return program.steps.size(); });
    programs.resize(std::min(programs.size(), kProgramsPerWay));
  }
  return {};
}

// Each operation gets its turn, however few ways it has. The deeper ways have more to go wrong.
const Program& RaceSearch::some_entrance() {
  const auto any_of = [this](const auto& map) -> const auto& {
    return std::next(map.begin(), static_cast<ptrdiff_t>(dice_.below(map.size())))->second;
  };
  const auto& ways = any_of(entrances_);
  const Entrance* deepest = nullptr;
  for (int draw = 0; draw < 2; ++draw) {
    const Entrance& drawn = any_of(ways);
    if (deepest == nullptr || drawn.depth > deepest->depth) deepest = &drawn;
  }
  return deepest->programs[dice_.below(deepest->programs.size())];
}

// The most promising first.
std::vector<RaceSearch::Candidate> RaceSearch::candidates_at(const RaceSite& site,
                                                             const std::vector<Point>& points,
                                                             const std::set<uint32_t>& shared) {
  // About as many as a short helper has.
  constexpr size_t kReach = 25;
  const uint64_t pair = digest_of_pair(site);
  std::vector<Candidate> candidates;
  std::optional<size_t> last_in_focus;
  for (size_t place = 0; place < points.size(); ++place) {
    const Point& point = points[place];
    const bool is_in_focus = focus_.contains(point.function);
    if (is_in_focus) last_in_focus = place;
    // A loop's later laps are much like its second.
    if (!can_act_at(site, point) || (point.lap > 1 && !dice_.chance(10))) continue;
    const uint64_t order = pair + point.address * 2 + (point.lap != 0 ? 1 : 0);
    const bool is_below = (last_in_focus && place - *last_in_focus <= kReach) ||
                          (shared.contains(point.function) && dice_.chance(70));
    candidates.push_back(
        {place, order,
         (orders_.contains(order) ? 0 : kIsNewOrder) + (is_in_focus && dice_.chance(50) ? kIsInFocus
                                                        : is_below ? kIsBelowFocus
                                                                   : 0)});
    std::swap(candidates.back(), candidates[dice_.below(candidates.size())]);
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::merit);
  return candidates;
}

Result<std::optional<Interleaving>> RaceSearch::attempt(const Program& program, size_t step) {
  ++runs_;
  if (settings_.announce) settings_.announce(program);
  const Examined examined = TRY(examiner_.examine(program, Depth::kQuick));
  const std::vector<StepResult>& results = examined.transcript.steps;
  logging::debug("{} us: {}{}", examined.transcript.extras.run_ns / 1000,
                 to_text(program.steps[step]),
                 program.races_at(step) ? " || " + to_text(program.steps[step + 1]) : "");

  const bool goes_on = TRY(visit_(program, examined)) && !was_interrupted();
  if (!goes_on) return std::optional<Interleaving>();
  return std::optional(step < results.size() ? results[step].interleaving.value_or(Interleaving())
                                             : Interleaving());
}

Status RaceSearch::sample(const RaceSite& site) {
  if (!machine().has_points) {
    for (size_t run = 0; run < kRunsWithoutPoints && TRY(attempt(site.program, site.step));) ++run;
    return {};
  }
  const std::optional<Transcript> listed = TRY(list(site.program, site.step));
  if (!listed || (site.rival() != nullptr && !listed->steps[site.step + 1].ran)) return {};
  const std::vector<Point> points = points_of(*listed, site.step);
  const Affinity::Shared shared = site.rival() != nullptr
                                      ? affinity_.measure(site, raw_points_of(*listed, site.step),
                                                          raw_points_of(*listed, site.step + 1))
                                      : Affinity::Shared{.strength = 1};
  const std::vector<Candidate> candidates = candidates_at(site, points, shared.functions);
  if (candidates.empty()) return {};
  // Timers and signals do the same over long stretches.
  const bool is_coarse =
      (site.stopped().inject.value_or(0) & (PMUCHECK_DO_TIMER | PMUCHECK_DO_SIGNAL)) != 0;
  size_t left = kFewestPoints;
  if (!is_coarse && candidates.front().merit != 0)
    left += static_cast<size_t>(std::min(shared.strength, 2.0) * kMorePoints);
  left = std::clamp<size_t>(kNsPerSite / (listed->extras.run_ns + 1), 2, left);
  std::vector<bool> is_blocked(points.size());
  for (const Candidate& candidate : candidates) {
    if (is_blocked[candidate.place]) continue;
    if (left-- == 0) break;
    const Point& point = points[candidate.place];
    orders_.insert(candidate.order);
    const auto outcome = TRY(attempt(site.at(point.function_name, point.nth), site.step));
    if (!outcome) break;
    if (site.rival() != nullptr && outcome->has_met() && !outcome->took_effect)
      mark_blocked(points, candidate.place, is_blocked);
  }
  return {};
}

Status RaceSearch::sweep(const RaceSite& site) {
  ++runs_;
  for (const Point& point :
       points_of(TRY(examiner_.list_points(site.program, site.step)).transcript, site.step)) {
    if (can_act_at(site, point) &&
        !TRY(attempt(site.at(point.function_name, point.nth), site.step)))
      break;
  }
  return {};
}

}  // namespace pmucheck
