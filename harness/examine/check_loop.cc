#include "examine/check_loop.h"

#include <algorithm>

#include "base/text.h"
#include "lab/places.h"
#include "program/resolve.h"

namespace pmucheck {
namespace {

bool is_modelled(const Pmu& pmu) {
  return pmu.is_trace() || pmu.is_replayed || pmu.is_system;
}

class CheckLoop {
 public:
  CheckLoop(const BootPlan& plan, ProgramRunner& runner) : plan_(plan), runner_(runner) {}

  Status run() {
    for (const FixedProgram& file : plan_.files) TRY(runner_.run_fixed(file));
    if (plan_.subjects.empty()) return {};
    if (plan_.runs_scenarios) TRY(run_scenarios());
    if (plan_.runs_regressions) TRY(run_regressions());
    if (plan_.sweeps_faults) TRY(sweep_faults());
    if (plan_.race_runs != 0 && machine().tier == Tier::kDisruptive) TRY(search_races());
    TRY(run_generated());
    return runner_.finish();
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Machine& machine() const { return runner_.machine(); }

  bool has_time(Clock::time_point stage_started, Seconds for_stage) const {
    const Clock::time_point now = Clock::now();
    return runner_.goes_on() && now - started_ < plan_.duration && now - stage_started < for_stage;
  }

  Status run_fixed(const FixedProgram& fixed) const {
    const bool is_wanted =
        !plan_.keeps_to_subjects || opens_one_of(fixed.file.program, plan_.subjects, machine());
    return is_wanted && runner_.goes_on() ? runner_.run_fixed(fixed) : Status();
  }

  Status run_scenarios() const {
    for (const Scenario& scenario : scenarios_for(machine())) {
      if (std::ranges::count(plan_.subjects, scenario.pmu, &Pmu::kind) == 0 ||
          (plan_.is_later_variant && !is_modelled(*machine().find_pmu(scenario.pmu))))
        continue;
      // These were not written with any one driver's defects in view.
      const Program program = machine().find_pmu(scenario.pmu)->is_system
                                  ? plan_.avoided.steer_around(machine(), scenario.program, 1)
                                  : scenario.program;
      TRY(run_fixed({FixedProgram::Provenance::kScenario,
                     fmt::format("{}.scenario.{}{}", scenario.pmu, scenario.name,
                                 program == scenario.program ? "" : ".in-part"),
                     {program},
                     scenario.pmu,
                     scenario.shows}));
    }
    return {};
  }

  Status run_regressions() const {
    for (const Path& path : list_files_below(lab::data_directory() / "corpus/regressions")) {
      TRY(run_fixed({FixedProgram::Provenance::kRegression, "corpus." + path.stem().string(),
                     TRY(load_program_file(path))}));
    }
    return {};
  }

  // Fails each allocation of each set-up call in turn, until there is none left to fail.
  Status sweep_faults() const {
    constexpr uint64_t kMostAllocations = 100;
    // A program that dies whatever the fault would cost a boot for each allocation.
    constexpr unsigned kMostDeaths = 8;
    const Clock::time_point started = Clock::now();
    for (const FaultSite& site :
         fault_sites(machine(), plan_.subjects, plan_.seed, plan_.favoured_devices)) {
      if (plan_.is_later_variant && !machine().has_system_models &&
          !site.program.has<op::MapAux, op::Bind, op::Store>() &&
          !opens_one_of(site.program, pmus_in_core(machine()), machine()))
        continue;
      unsigned deaths = 0;
      for (uint64_t nth = 1; nth <= kMostAllocations && deaths < kMostDeaths &&
                             has_time(started, plan_.sweeping_time);
           ++nth) {
        const FaultEffect effect = TRY(runner_.run_with_fault(site.failing(nth)));
        if (!effect.was_injected && !effect.kernel_died) break;
        deaths = effect.kernel_died ? deaths + 1 : 0;
      }
    }
    return {};
  }

  Status search_races() const {
    const Clock::time_point started = Clock::now();
    return runner_.search_races(
        {plan_.subjects, plan_.seed + plan_.first_case, plan_.avoided, plan_.raced_functions},
        plan_.race_runs, [&] { return has_time(started, plan_.racing_time); });
  }

  Status run_generated() const {
    const Clock::time_point started = Clock::now();
    for (uint64_t made = 0; made < plan_.cases && has_time(started, plan_.generating_time);
         ++made) {
      TRY(runner_.run_generated(generate(machine(), plan_.subjects, plan_.seed,
                                         plan_.first_case + made, plan_.most_moves,
                                         plan_.avoided)));
    }
    return {};
  }

  const BootPlan& plan_;
  ProgramRunner& runner_;
  Clock::time_point started_ = Clock::now();
};

}  // namespace

FaultEffect FaultEffect::of(const Examined& examined) {
  return {!examined.judgement.faults.empty(), examined.transcript.ending > Ending::kRefused};
}

Status run_check_loop(const BootPlan& plan, ProgramRunner& runner) {
  return CheckLoop(plan, runner).run();
}

Status require_modelled_pmus(const Machine& machine) {
  const Architecture* architecture = find_architecture(machine.architecture);
  const Variant* variant =
      architecture != nullptr ? architecture->find_variant(machine.variant) : nullptr;
  if (variant == nullptr) return {};
  constexpr std::string_view kComplaint = "pmucheck: description: ";
  for (const std::string_view line : split(machine.file(kBootErrors), '\n')) {
    if (line.starts_with(kComplaint))
      return input_error("a device's description: {}", printable(line.substr(kComplaint.size())));
  }
  std::vector<std::string> names = variant->trace_kinds;
  if (machine.has_core_model)
    names.insert(names.end(), variant->core_pmus.begin(), variant->core_pmus.end());
  names.insert(names.end(), variant->system_pmus.begin(), variant->system_pmus.end());
  for (const std::string& name : names) {
    const auto is_it = [&](const Pmu& pmu) {
      return pmu.kind == name || matches_glob(name, pmu.name);
    };
    if (std::ranges::any_of(machine.pmus, is_it)) continue;
    return tool_error(
        "the lab's {} driver did not register: its probe failed, or asked the CPU in a way that "
        "escapes the models",
        name);
  }
  return {};
}

std::vector<const Pmu*> pmus_in_core(const Machine& machine) {
  std::vector<const Pmu*> pmus = covered_pmus(machine);
  std::erase_if(pmus, [](const Pmu* pmu) { return !pmu->is_in_core(); });
  return pmus;
}

bool opens_one_of(const Program& program, const std::vector<const Pmu*>& pmus,
                  const Machine& machine) {
  return std::ranges::any_of(program.steps, [&](const Step& step) {
    if (!step.is<op::Open>()) return false;
    const auto event = resolve_event(step.get<op::Open>(), machine);
    return event && std::ranges::count(pmus, event->pmu) != 0;
  });
}

}  // namespace pmucheck
