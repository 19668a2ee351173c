#pragma once

#include <unordered_set>

#include "examine/affinity.h"
#include "examine/points.h"

namespace pmucheck {

// Makes races and injections out of programs on one kernel, and chooses the points to try them at.
// Where there are no points, it repeats each race, and the agent varies the timing.
class RaceSearch {
 public:
  // Takes every run, and says whether the site is worth going on with.
  using Visit = std::function<Result<bool>(const Program&, const Examined&)>;

  struct Settings {
    std::vector<const Pmu*> subjects;  // Not empty, unless it is only to sweep().
    uint64_t seed = 0;
    KnownDefects avoided;
    // Points in these functions, and those that they call, come first.
    std::set<std::string> focus;
    // Told of each race before it runs, since the machine may not outlive it.
    std::function<void(const Program&)> announce;
  };

  RaceSearch(Examiner& examiner, Settings settings, Visit visit);

  // Tries one site at a few points. It may take a program from `next_base` to make that of, and
  // without one makes up its own.
  Status explore(const std::function<Program()>& next_base = {});
  // Tries the site at every point that it has.
  Status sweep(const RaceSite& site);

  uint64_t runs() const { return runs_; }

 private:
  struct Candidate {
    size_t place = 0;  // Among the step's points.
    uint64_t order = 0;
    unsigned merit = 0;
  };

  // A program's first steps, of which the last enters the focus.
  struct Entrance {
    std::vector<Program> programs;  // A few that take the same way there.
    size_t depth = 0;               // How many of its points that way has.
  };

  const Machine& machine() const { return examiner_.machine(); }
  Program generated();
  Result<std::optional<Transcript>> list(const Program& program, uint32_t step);
  Status look_for_entrances(const Program& base);
  const Program& some_entrance();
  std::optional<RaceSite> site_within_focus(const Program& entrance);
  std::optional<RaceSite> least_tried_site(const std::function<std::optional<RaceSite>()>& make);
  std::vector<Candidate> candidates_at(const RaceSite& site, const std::vector<Point>& points,
                                       const std::set<uint32_t>& shared);
  Status sample(const RaceSite& site);
  // Nothing if the site is to be left.
  Result<std::optional<Interleaving>> attempt(const Program& program, size_t step);

  Examiner& examiner_;
  Settings settings_;
  Visit visit_;
  SeededDice dice_;
  std::set<uint32_t> focus_;                                            // As keys.
  std::map<std::string_view, std::map<uint64_t, Entrance>> entrances_;  // By operation and way.
  Affinity affinity_;
  std::unordered_set<uint64_t> orders_;  // Digests of which call met which, and where.
  uint64_t programs_ = 0;
  uint64_t sites_ = 0;
  uint64_t runs_ = 0;
};

}  // namespace pmucheck
