#include "examine/race_search.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "examine/interrupt.h"
#include "program/text.h"
#include "properties/generators/generator.h"

namespace pmucheck {
namespace {

// Most windows are many points wide and few sites have one, so many sites beat many points.
constexpr size_t kPointsPerSite = 10;
constexpr size_t kPointsInFocus = 16;
constexpr size_t kPointsWithNothingNew = 3;
constexpr size_t kRunsWithoutPoints = 8;
// A slow site gets fewer runs.
constexpr uint64_t kNsPerSite = 120'000'000;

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
      dice_(settings_.seed) {}

Status RaceSearch::explore() {
  // Far from the programs that the same seed generates for their own sake.
  constexpr uint64_t kFirstCase = uint64_t{1} << 40;
  return explore(generate(machine(), settings_.subjects, settings_.seed, kFirstCase + programs_++,
                          kManyMoves, settings_.avoided)
                     .program);
}

Status RaceSearch::explore(const Program& base) {
  constexpr int kMostTries = 4;
  const std::optional<size_t> kept = TRY(step_in_focus(base));
  for (int attempt = 0; attempt < kMostTries; ++attempt) {
    const std::optional<RaceSite> chosen = choose_race_site(machine(), base, kept, dice_);
    const std::optional<RaceSite> site =
        chosen ? RaceSite::in(settings_.avoided.steer_around(machine(), chosen->program, 1))
               : std::nullopt;
    if (site) return sample(*site);
  }
  return {};
}

// Nothing if the program breaks a rule even without a race, which would hide what one does.
Result<std::optional<Transcript>> RaceSearch::list(const Program& program) {
  ++runs_;
  Examined listed = TRY(examiner_.list_points(program));
  if (listed.transcript.ending == Ending::kFinished && listed.judgement.violations.empty())
    return std::optional(std::move(listed.transcript));
  TRY(visit_(program.one_at_a_time(), listed));
  return std::optional<Transcript>();
}

Result<std::optional<size_t>> RaceSearch::step_in_focus(const Program& base) {
  const std::optional<Transcript> listed =
      machine().has_points && !settings_.focus.empty() ? TRY(list(base)) : std::nullopt;
  // By kind, or the calls that programs make most often would crowd the others out.
  std::map<std::string_view, std::vector<size_t>> steps;
  for (size_t step = 0; listed && step < base.steps.size(); ++step) {
    const auto is_in_focus = [this](const Point& point) {
      return settings_.focus.contains(point.function_name);
    };
    if (!base.steps[step].fail_nth && std::ranges::any_of(points_of(*listed, step), is_in_focus))
      steps[base.steps[step].operation_name()].push_back(step);
  }
  return steps.empty() ? std::nullopt : std::optional(dice_.pick(dice_.pick(steps).second));
}

// The most promising first.
std::vector<RaceSearch::Candidate> RaceSearch::candidates_at(const RaceSite& site,
                                                             const std::vector<Point>& points) {
  // About as many as a short helper has.
  constexpr size_t kReach = 25;
  const uint64_t pair = digest_of_pair(site);
  std::vector<Candidate> candidates;
  std::optional<size_t> last_in_focus;
  for (size_t place = 0; place < points.size(); ++place) {
    const Point& point = points[place];
    const bool is_in_focus = settings_.focus.contains(point.function_name);
    if (is_in_focus) last_in_focus = place;
    // A loop's later laps are much like its second.
    if (!can_act_at(site, point) || (point.lap > 1 && !dice_.chance(10))) continue;
    const uint64_t order = pair + point.address * 2 + (point.lap != 0 ? 1 : 0);
    const bool is_below = last_in_focus && place - *last_in_focus <= kReach;
    candidates.push_back(
        {place, order,
         (orders_.contains(order) ? 0 : kIsNewOrder) + (is_in_focus && dice_.chance(70) ? kIsInFocus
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
  const std::optional<Transcript> listed = TRY(list(site.program));
  if (!listed || (site.rival() != nullptr && !listed->steps[site.step + 1].ran)) return {};
  const std::vector<Point> points = points_of(*listed, site.step);
  const std::vector<Candidate> candidates = candidates_at(site, points);
  if (candidates.empty()) return {};
  const unsigned best = candidates.front().merit;
  // Timers and signals do the same over long stretches.
  const bool is_coarse =
      (site.stopped().inject.value_or(0) & (PMUCHECK_DO_TIMER | PMUCHECK_DO_SIGNAL)) != 0;
  size_t left = best == 0 || is_coarse ? kPointsWithNothingNew
                : best == kIsNewOrder  ? kPointsPerSite
                                       : kPointsInFocus;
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
       points_of(TRY(examiner_.list_points(site.program)).transcript, site.step)) {
    if (can_act_at(site, point) &&
        !TRY(attempt(site.at(point.function_name, point.nth), site.step)))
      break;
  }
  return {};
}

}  // namespace pmucheck
