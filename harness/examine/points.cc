#include "examine/points.h"

#include <algorithm>

#include "base/text.h"
#include "program/text.h"

namespace pmucheck {
namespace {

Result<std::vector<Point>> list_points(Examiner& examiner, const RaceSite& site) {
  return points_of(TRY(examiner.list_points(site.program, site.step)).transcript, site.step);
}

Result<std::optional<Point>> point_of(Examiner& examiner, const RaceSite& site) {
  const Step& step = site.stopped();
  if (!examiner.machine().has_points || !step.has_point()) return std::optional<Point>();
  uint64_t passed = 0;
  for (Point& point : TRY(list_points(examiner, site))) {
    if ((step.at.empty() || point.function_name == step.at) && ++passed == step.nth.value_or(1))
      return std::optional(std::move(point));
  }
  return std::optional<Point>();
}

std::string call_text(Step step) {
  step.leave_alone();
  step.by.clear();
  step.on.reset();
  return to_text(step);
}

std::string actor_text(const Step& step) {
  return (step.by.empty() ? "the agent's thread" : step.by) +
         (step.on ? fmt::format(", on CPU {}", *step.on) : "");
}

std::string_view kind_text(const Point& point) {
  constexpr std::string_view kKinds[] = {"at", "at a register access in", "before a lock in",
                                         "after an unlock in"};
  return kKinds[std::min<size_t>(point.kind, std::size(kKinds) - 1)];
}

std::string_view injection_text(uint64_t action) {
  return action == PMUCHECK_DO_OVERFLOW ? "an overflow"
         : action == PMUCHECK_DO_TIMER  ? "the timers that are due within a tick"
         : action == PMUCHECK_DO_SIGNAL ? "a signal"
                                        : "a switch to another task, and back";
}

class Columns {
 public:
  void add(std::string left, std::string right = "") {
    rows_.emplace_back(std::move(left), std::move(right));
  }

  std::vector<std::string> lines() const {
    size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, row.first.size());
    std::vector<std::string> lines;
    lines.reserve(rows_.size());
    for (const auto& [left, right] : rows_)
      lines.push_back(fmt::format("{:<{}} |{}{}", left, width, right.empty() ? "" : " ", right));
    return lines;
  }

 private:
  std::vector<std::pair<std::string, std::string>> rows_;
};

// Long attrs would push the second column off the screen, and the program has them.
std::string clipped(const std::string& text) {
  constexpr size_t kWidest = 44;
  return text.size() <= kWidest ? text : text.substr(0, kWidest - 3) + "...";
}

}  // namespace

std::vector<pmucheck_point> raw_points_of(const Transcript& listed, size_t step) {
  const std::vector<Bytes>& steps = listed.extras.points.steps;
  std::vector<pmucheck_point> points;
  for (ByteReader reader(step < steps.size() ? steps[step] : ByteView());
       reader.remaining() >= sizeof(pmucheck_point);)
    points.push_back(reader.read<pmucheck_point>());
  return points;
}

std::vector<Point> points_of(const Transcript& listed, size_t step) {
  const PointListing& listing = listed.extras.points;
  std::vector<Point> points;
  std::map<uint32_t, uint64_t> in_function;
  std::map<uint64_t, uint64_t> laps;
  for (const pmucheck_point& raw : raw_points_of(listed, step)) {
    const auto name = listing.functions.find(raw.function);
    points.push_back({raw, name != listing.functions.end() ? name->second : "",
                      ++in_function[raw.function], laps[raw.address]++});
  }
  return points;
}

Result<std::optional<PointAnchor>> PointAnchor::drop(Examiner& examiner, const Program& program) {
  const std::optional<RaceSite> site = RaceSite::in(program);
  std::optional<Point> point = site ? TRY(point_of(examiner, *site)) : std::nullopt;
  return point ? std::optional(PointAnchor(std::move(*point))) : std::nullopt;
}

Result<std::optional<Program>> PointAnchor::aim(Examiner& examiner, const Program& program) const {
  const std::optional<RaceSite> site = RaceSite::in(program);
  if (!site) return std::optional(program);
  std::optional<Program> aimed;
  for (const Point& point : TRY(list_points(examiner, *site))) {
    if (point.address == point_.address && point.lap <= point_.lap)
      aimed = site->at(point.function_name, point.nth);
  }
  return aimed;
}

Result<std::vector<std::string>> describe_interleaving(Examiner& examiner, const Program& program,
                                                       const Transcript& run) {
  const std::optional<RaceSite> site = RaceSite::in(program);
  const std::optional<Point> point = site ? TRY(point_of(examiner, *site)) : std::nullopt;
  if (!point) return std::vector<std::string>();
  const Step& step = site->stopped();
  const Step* rival = site->rival();
  const std::optional<Interleaving> outcome =
      site->step < run.steps.size() ? run.steps[site->step].interleaving : std::nullopt;
  const lab::SourcePlace place = examiner.source_of(point->address);

  Columns columns;
  columns.add(actor_text(step), rival != nullptr ? actor_text(*rival) : "injected");
  columns.add(clipped(call_text(step)));
  columns.add(fmt::format("  stops {} {}()", kind_text(*point),
                          place.function.empty() ? point->function_name : place.function));
  if (!place.line.empty()) columns.add("    " + place.line);
  if (point->is(PMUCHECK_AT_INTERRUPT) || point->is(PMUCHECK_AT_IRQS_OFF))
    columns.add(point->is(PMUCHECK_AT_INTERRUPT)
                    ? fmt::format("    in an interrupt on CPU {}", point->cpu)
                    : "    with interrupts off");
  columns.add("", rival != nullptr ? clipped(call_text(*rival))
                                   : std::string(injection_text(*step.inject)));
  if (rival != nullptr && outcome) {
    const lab::SourcePlace other = examiner.source_of(outcome->other_address);
    const std::string_view fate = outcome->took_effect ? "ends" : "waits";
    columns.add("", other.function.empty() ? fmt::format("  {}", fate)
                                           : fmt::format("  {} after {}()", fate, other.function));
    if (!other.line.empty()) columns.add("", "    " + other.line);
  }
  if (outcome) columns.add("  goes on");
  return columns.lines();
}

}  // namespace pmucheck
