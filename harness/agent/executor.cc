#include "agent/executor.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "agent/bare_loop.h"
#include "agent/kernel_memory.h"
#include "agent/operations/perform.h"
#include "agent/perf_calls.h"
#include "agent/signals.h"
#include "agent/workload.h"
#include "agent/workload_file.h"
#include "base/files.h"
#include "program/admission.h"
#include "program/resolve.h"

namespace pmucheck::agent {
namespace {

StepResult result_of(const StepOutcome& outcome) {
  return {.ran = outcome.ran,
          .result = outcome.result,
          .error = outcome.error,
          .value = outcome.value,
          .cpu = outcome.cpu,
          .tid = outcome.tid,
          .fault_injected = outcome.fault_injected,
          .data = {outcome.data.begin(),
                   outcome.data.begin() + static_cast<ptrdiff_t>(outcome.data_size)}};
}

uint64_t monotonic_ns() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

// Their sizes are not known until they are read. The .gcno entries beside them are links.
std::map<std::string, std::string> read_gcov_files() {
  const Path root = "/sys/kernel/debug/gcov";
  std::map<std::string, std::string> files;
  for (const Path& file : list_files_below(root)) {
    if (file.extension() != ".gcda") continue;
    if (auto content = read_file(file)) files[file.lexically_relative(root)] = std::move(*content);
  }
  return files;
}

bool may_stray(const Program& program) {
  return std::ranges::any_of(program.steps, [](const Step& step) {
    return step.on || step.is<op::Wait>() || step.changes_hardware();
  });
}

bool uses_counters(const Program& program, const Machine& machine) {
  return machine.has_core_model && program.any<op::Open>([&](const op::Open& open) {
    const auto event = resolve_event(open, machine);
    return event && event->pmu != nullptr && (event->pmu->is_in_core() || event->pmu->is_system);
  });
}

bool uses_coresight(const Program& program, const Machine& machine) {
  return machine.coresight.has_helpers() &&
         (program.has<op::Show, op::Store, op::Dump, op::Emit, op::Bind>() ||
          program.any<op::Open>([](const op::Open& open) { return open.event.pmu == "cs_etm"; }));
}

bool begins_by_moving(const Program& program) {
  return !program.steps.empty() && program.steps.front().on && !program.steps.front().retry;
}

}  // namespace

Executor::Executor(const Machine& machine, KernelLog& log) : machine_(machine), log_(log) {
  // What so many drivers did at boot is no program's doing. Programs have them probe again.
  if (machine.has_system_models) models_.restart_log();
}

Transcript Executor::run(const protocol::Request& request, const StepSink& sink) {
  if (request.bare_loops != 0) return {.extras = {.run_ns = time_bare_loop(request.bare_loops)}};
  if (request.wants_gcov) return {.extras = {.gcov_files = read_gcov_files()}};
  const Program& program = request.program;
  const bool thorough = request.is_thorough();
  const bool is_trusted = request.is_admitted && machine_.tier == Tier::kDisruptive;
  if (auto reason = is_trusted ? std::nullopt : reason_to_refuse(program, machine_))
    return {.ending = Ending::kRefused, .reason = std::move(*reason)};
  coverage_.prepare(request.feedback, interleaver_.needs_points(request));
  interleaver_.list_points(request.listed_step);
  Transcript transcript{.workload_address = workload_entry(0),
                        .data_address = reinterpret_cast<uint64_t>(workload_data()),
                        .clock_ns = monotonic_ns(),
                        .tid = tid_};
  if (machine_.is_shared()) log_.new_lines();
  if (std::exchange(may_have_strayed_, may_stray(program)) && !begins_by_moving(program))
    move_to_cpu(machine_.usable_cpus.front());

  if (machine_.tier == Tier::kDisruptive && program.has<op::BareRdpmc>())
    revoke_user_access(machine_);

  // The costly measurements map buffers of their own.
  const auto pinned = thorough ? std::nullopt : pinned_at_rest_;
  transcript.before = all_holdings(program, thorough);
  transcript.before.pinned_pages = pinned ? pinned : pinned_pages();
  if (!thorough) transcript.steps.reserve(program.steps.size());
  const bool changes_hardware = std::ranges::any_of(program.steps, &Step::changes_hardware);
  if (changes_hardware) transcript.first_census = devices_.census(program);
  models_.set_probes(request.probes, request.chance, program.steps.empty());
  coverage_.start(request.feedback);
  run_steps(program, [&](StepResult result) {
    if (thorough) return sink(result);
    transcript.steps.push_back(std::move(result));
  });
  if (changes_hardware) devices_.restore();
  coverage_.stop(transcript.extras);
  models_.read_probes(transcript.extras);
  transcript.extras.points = std::exchange(points_, {});
  if (changes_hardware) transcript.last_census = devices_.census(program);

  transcript.claims = probe_claims(program);
  transcript.after = all_holdings(program, thorough);
  transcript.after.pinned_pages = pinned_pages();
  pinned_at_rest_ = thorough ? std::nullopt : transcript.after.pinned_pages;
  if (uses_counters(program, machine_) || uses_coresight(program, machine_))
    models_.announce_rest();
  transcript.teardown_facts = models_.new_facts(program.steps.size());
  transcript.facts_overflowed = models_.restart_log();
  if (request.depth == protocol::Depth::kRepeated && !machine_.is_shared()) {
    watch_memory(program, transcript);
    transcript.kmemleak = scan_for_leaks(!program.steps.empty() || request.is_last_audit);
  }
  notice_charge(transcript);
  transcript.kernel_log = log_.new_lines();
  // Or a warning would be seen once a boot, and could not be shrunk or replayed.
  if (machine_.tier == Tier::kDisruptive && !transcript.kernel_log.empty()) {
    write_setting(kWarnOnceFile, "1");
  }
  transcript.extras.run_ns = monotonic_ns() - transcript.clock_ns;
  return transcript;
}

// A lab says cheaply that a charge was left, so a quick run need not leave that to an audit.
void Executor::notice_charge(Transcript& transcript) {
  const std::optional<uint64_t> charge = models_.charged_pages();
  if (std::exchange(charge_at_rest_, charge) != 0 || charge == 0 || transcript.after.user_charge)
    return;
  transcript.before.user_charge = 0;
  transcript.after.user_charge = accounting_.user_charge(machine_);
}

// The run that was reported has filled whatever caches the program needs.
void Executor::watch_memory(const Program& program, Transcript& transcript) {
  transcript.memory.push_back(settled_allocations(devices_.has_renewed_any()));
  if (!program.steps.empty()) {
    // Slabs come and go by the page, so only many runs make a leak stand out among them.
    transcript.repeats = transcript.memory[0].contains(kAllSlabs) ? 50 : 3;
    for (int round = 0; round < 2; ++round) {
      for (uint64_t run = 0; run < transcript.repeats; ++run) {
        run_steps(program, [](const StepResult& /*result*/) {});
        if (transcript.first_census) devices_.restore();
        // Or what these runs leave behind would be blamed on the next program.
        if (uses_coresight(program, machine_)) models_.announce_rest();
        models_.restart_log();
      }
      transcript.memory.push_back(settled_allocations(devices_.has_renewed_any()));
    }
  }
}

void Executor::run_steps(const Program& program, const std::function<void(StepResult)>& report) {
  Resources resources(program, machine_, models_, devices_, interleaver_);
  const bool takes_signals =
      program.has<op::Notify>() ||
      program.any<op::Open>([](const op::Open& open) { return open.attr.sigtrap; });
  const bool uses_clock =
      program.has<op::Linger>() ||
      program.any<op::Open>([](const op::Open& open) { return open.attr.use_clockid; });
  if (takes_signals) take_signals();  // An earlier program's.
  bool last_failed = false;
  const auto can_run = [&](size_t index) {
    const Step& step = program.steps[index];
    return (!step.retry || last_failed) &&
           (step.by.empty() || resources.actors.tid_of(step.by) != 0);
  };
  for (size_t index = 0; index < program.steps.size(); ++index) {
    StepResult result;
    if (program.races_at(index) && can_run(index) && can_run(index + 1)) {
      auto [first, second] = run_race(index++, resources);
      report(std::move(first));
      result = std::move(second);
    } else {
      const Step& step = program.steps[index];
      interleaver_.prepare(program, index, false);
      if (can_run(index)) result = run_alone(index, resources);
      if (interleaver_.lists_points()) interleaver_.take_points(points_);
      if (step.is_interleaved()) result.interleaving = interleaver_.conclude();
      observe_own(index, resources, result);
      observe_holdings(step, resources, result);
    }
    observe_outputs(index, resources, result);
    if (takes_signals) result.signals = take_signals();
    if (uses_clock) result.clock_ns = monotonic_ns();
    last_failed = result.error != 0;
    report(std::move(result));
  }
}

StepResult Executor::perform_here(size_t index, Resources& resources) const {
  StepOutcome outcome;
  outcome.tid = tid_;
  perform_step(resources, index, outcome);
  return result_of(outcome);
}

StepResult Executor::run_alone(size_t index, Resources& resources) {
  const Step& step = resources.program.steps[index];
  Actors& actors = resources.actors;
  // Under emulation, switching to a task with a crowd of events outlasts a busy actor's pause.
  if (step.is<op::Crowd>()) actors.hold(step.by);
  if (!step.by.empty()) actors.begin(step.by, index);
  StepResult result =
      step.by.empty() ? perform_here(index, resources) : result_of(actors.finish(step.by));
  if (step.is<op::Crowd>()) actors.release();
  return result;
}

// What the agent holds afterwards is not measured, since it could be either step's doing.
std::array<StepResult, 2> Executor::run_race(size_t index, Resources& resources) {
  const auto actor_of = [&](size_t side) { return resources.program.steps[index + side].by; };
  std::array<StepResult, 2> results;
  interleaver_.prepare(resources.program, index, true);
  for (const size_t side : {0, 1}) {
    if (!actor_of(side).empty()) resources.actors.begin(actor_of(side), index + side);
  }
  for (const size_t side : {0, 1}) {
    if (actor_of(side).empty()) results[side] = perform_here(index + side, resources);
  }
  for (const size_t side : {0, 1}) {
    if (!actor_of(side).empty()) results[side] = result_of(resources.actors.finish(actor_of(side)));
  }
  for (const size_t side : {0, 1}) observe_own(index + side, resources, results[side]);
  results[0].interleaving = interleaver_.conclude();
  results[0].interleaving->heads_seen = std::exchange(resources.heads_seen, {});
  return results;
}

void Executor::observe_outputs(size_t index, Resources& resources, StepResult& result) {
  const Step& step = resources.program.steps[index];
  if (step.is<op::Open, op::Enable, op::Refresh, op::EnableAll>())
    may_be_tracing_ = !machine_.emulated;
  if (step.is<op::Disable, op::DisableAll>()) may_be_tracing_ = false;
  for (HeldEvent& event : resources.events) {
    if (event.ring.has_data())
      result.rings.emplace_back(event.ring.look(may_be_tracing_)).event = event.name;
  }
  result.facts = models_.new_facts(index);
}

void Executor::observe_own(size_t index, Resources& resources, StepResult& result) {
  const Step& step = resources.program.steps[index];
  if (!result.ran) return;
  if (step.changes_hardware()) {
    devices_.follow_pmus();
    result.census = devices_.census(resources.program);
  }
  if (step.is<op::Show, op::Dump>()) result.data = resources.device_files.take_content(index);
}

void Executor::observe_holdings(const Step& step, const Resources& resources,
                                StepResult& result) const {
  if (!result.ran) return;
  const bool maps = step.is<op::Map, op::MapAux>();
  if (maps || step.is<op::Unmap, op::UnmapAux>()) result.holdings.pinned_pages = pinned_pages();
  if (result.error == 0) return;
  if (maps) result.holdings.perf_mappings = accounting_.perf_mappings();
  if (step.is<op::Open>())
    result.holdings.descriptors = accounting_.descriptors(resources.events.size());
}

std::optional<uint64_t> Executor::pinned_pages() const {
  const std::optional<uint64_t> pages = models_.pinned_pages();
  return pages ? pages : accounting_.pinned_pages();
}

Holdings Executor::all_holdings(const Program& program, bool thorough) const {
  const size_t events = program.count<op::Open>();
  // An empty program is an audit's.
  const bool minds_slots = program.steps.empty() || program.any<op::Open>([](const op::Open& open) {
    return open.event.pmu == "breakpoint";
  });
  return {.descriptors = accounting_.descriptors(events),
          .perf_mappings = thorough ? accounting_.perf_mappings() : std::nullopt,
          .user_charge = thorough ? accounting_.user_charge(machine_) : std::nullopt,
          .breakpoint_slots =
              (thorough || program.has<op::Crowd>()) && minds_slots && !machine_.is_shared()
                  ? accounting_.breakpoint_slots()
                  : std::nullopt,
          .callchain_buffers = thorough && !machine_.is_shared()
                                   ? Accounting::callchain_buffers(machine_)
                                   : std::nullopt,
          .filter_file = thorough ? workload_file_held() : std::nullopt,
          .bpf_programs = program.has<op::SetBpf>() && !machine_.is_shared()
                              ? std::optional(Accounting::bpf_programs())
                              : std::nullopt};
}

// A leaked per-task claim shows only to a CPU-wide open, and the reverse.
std::vector<ClaimProbe> Executor::probe_claims(const Program& program) const {
  std::set<const Pmu*> used;
  for (const Step& step : program.steps) {
    const auto* open = step.as<op::Open>();
    const Pmu* pmu = open != nullptr ? machine_.find_pmu(open->event.pmu) : nullptr;
    if (pmu != nullptr && pmu->is_trace() && devices_.find(*pmu) != nullptr) used.insert(pmu);
  }
  std::vector<ClaimProbe> probes;
  for (const Pmu* pmu : used) {
    const auto probe = [&](int task, int cpu) {
      const Fd event(open_modest_event(devices_.find(*pmu)->type, 0, task, cpu));
      const int error = event ? 0 : errno;
      probes.push_back({pmu->name, task < 0, error});
    };
    const std::vector<unsigned> cpus = machine_.cpus_for(*pmu);
    const bool may_go_wide = machine_.tier >= Tier::kSystem && !cpus.empty();
    if (!may_go_wide || watches_others(program)) probe(0, -1);
    if (may_go_wide) probe(-1, static_cast<int>(cpus.front()));
  }
  return probes;
}

}  // namespace pmucheck::agent
