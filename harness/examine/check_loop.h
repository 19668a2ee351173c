#pragma once

#include "base/duration.h"
#include "examine/examiner.h"
#include "examine/race_search.h"
#include "program/text.h"
#include "properties/generators/generator.h"
#include "properties/known/triage.h"
#include "properties/scenario.h"

// Which programs run on one boot, and in what order. Every command that runs a set of programs goes
// through this loop, and differs only in its ProgramRunner.
namespace pmucheck {

struct FixedProgram {
  enum class Provenance { kScenario, kRegression, kFile };

  Provenance source = Provenance::kFile;
  std::string name;
  ProgramFile file;
  std::string pmu;         // A scenario's kind.
  Scenarios::Shows shows;  // Unless these rules apply, it has not shown what it is there for.
};

// What came of a program with an injected fault.
struct FaultEffect {
  bool was_injected = false;
  bool kernel_died = false;

  static FaultEffect of(const Examined& examined);
};

class ProgramRunner {
 public:
  virtual ~ProgramRunner() = default;

  virtual const Machine& machine() const = 0;
  // Asked before each program.
  virtual bool goes_on() = 0;
  virtual Status run_fixed(const FixedProgram& fixed) = 0;
  virtual Result<FaultEffect> run_with_fault(const Program& program) = 0;
  // It may return before the program is judged.
  virtual Status run_generated(Generated generated) = 0;
  // Until that many runs have been made, or `has_time` says no. Only for a plan with race_runs.
  virtual Status search_races(const RaceSearch::Settings& /*settings*/, uint64_t /*runs*/,
                              const std::function<bool()>& /*has_time*/) {
    return {};
  }
  // After the last program.
  virtual Status finish() = 0;
};

struct BootPlan {
  std::vector<FixedProgram> files;
  std::vector<const Pmu*> subjects;  // With none, only the files run.
  bool keeps_to_subjects = false;    // Leave out fixed programs that open none of them.
  bool runs_scenarios = false;
  bool runs_regressions = false;
  bool sweeps_faults = false;
  std::vector<std::string> favoured_devices;  // Their probes are failed first.
  // It differs from the first only in its modelled hardware, so its scenarios and faults keep to
  // that.
  bool is_later_variant = false;

  uint64_t seed = 0;
  uint64_t first_case = 0;
  uint64_t cases = 0;
  uint64_t race_runs = 0;
  std::set<std::string> raced_functions;  // Their points come first.
  int most_moves = kManyMoves;
  KnownDefects avoided;  // Generated programs mostly steer around their triggers.

  // No fault or generated program starts after the first. The others limit one stage each.
  Seconds duration = Seconds::max();
  Seconds sweeping_time = Seconds::max();
  Seconds racing_time = Seconds::max();
  Seconds generating_time = Seconds::max();
};

Status run_check_loop(const BootPlan& plan, ProgramRunner& runner);

// The covered PMUs that are in the core.
std::vector<const Pmu*> pmus_in_core(const Machine& machine);

// A lab that lacks one of its drivers cannot say that it is clean.
Status require_modelled_pmus(const Machine& machine);

// Whether the program opens an event of one of them.
bool opens_one_of(const Program& program, const std::vector<const Pmu*>& pmus,
                  const Machine& machine);

}  // namespace pmucheck
