#include "examine/result_builder.h"

#include <algorithm>
#include <random>

#include "base/log.h"
#include "base/text.h"
#include "examine/former_defects.h"
#include "program/admission.h"
#include "program/text.h"
#include "properties/generators/generator.h"
#include "report/advice.h"

namespace pmucheck {
namespace {

constexpr std::string_view kPresent = ".present";

std::string file_name_for(std::string name) {
  std::ranges::replace_if(
      name,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 &&
               !contains("._-", std::string(1, static_cast<char>(letter)));
      },
      '_');
  return name;
}

}  // namespace

void count_rules(const Judgement& judgement, const RuleFilter& wants,
                 std::map<std::string, RuleCount>& rules, AbstentionCounts& abstentions) {
  const auto is_wanted = [&](const Rule* rule) { return !wants || wants(rule->id); };
  const Rule* last = nullptr;
  for (const auto& [rule, pmu] : judgement.applied) {
    if (std::exchange(last, rule) == rule || !is_wanted(rule)) continue;
    RuleCount& count = rules[std::string(rule->id)];
    ++count.applied;
    if (std::ranges::count(judgement.violations, rule->id, &Violation::rule) != 0) ++count.violated;
  }
  std::set<const Rule*> abstainers;
  std::set<std::string_view> reasons;
  for (const auto& [rule, reason] : judgement.abstentions) {
    if (!is_wanted(rule)) continue;
    if (abstainers.insert(rule).second) ++rules[std::string(rule->id)].abstained;
    if (reasons.insert(reason).second) ++abstentions[std::string(reason)];
  }
}

void grade(Case& item, const std::vector<Sighting>& sightings) {
  for (const Sighting& sighting : sightings) {
    const CaseStatus status = sighting.finding.known ? CaseStatus::kKnown : CaseStatus::kFail;
    if (status <= item.status) continue;
    item.status = status;
    item.detail = sighting.finding.signature;
  }
}

Result<ResultBuilder> ResultBuilder::open(const RunSettings& settings) {
  for (const std::string& glob : settings.rules) {
    if (std::ranges::none_of(all_rules(),
                             [&](const Rule* rule) { return matches_glob(glob, rule->id); })) {
      return input_error("--rule {} matches no rule; 'pmucheck rules' lists them", excerpt(glob));
    }
  }
  if (const Status made = settings.save.empty() ? Status() : make_directories(settings.save); !made)
    return as_input_error(made.error());
  ResultBuilder builder;
  builder.settings_ = settings;
  builder.known_ = TRY(KnownFindings::load(settings.known));
  builder.result.seed = settings.seed.value_or(std::random_device()() % 1'000'000'000);
  return builder;
}

bool ResultBuilder::selects(std::string_view rule) const {
  return settings_.rules.empty() ||
         std::ranges::any_of(settings_.rules,
                             [rule](const std::string& glob) { return matches_glob(glob, rule); });
}

void ResultBuilder::meet(const Machine& machine) {
  if (result.kernel.empty()) started_ = std::chrono::steady_clock::now();
  if (result.kernel.empty() && !machine.kernel.empty() && version_of(machine) < KernelVersion(6, 1))
    logging::info(
        "the rules describe Linux 6.1 and later, so on {} a finding may be only an older behaviour",
        printable(machine.kernel));
  result.kernel = machine.kernel;
  result.architecture = machine.architecture;
  known_.meet(machine);
  for (const Pmu& pmu : machine.pmus) {
    kinds_[pmu.name] = pmu.kind;
    // Saved transcripts may mix machines, and then a model must not pass for hardware.
    std::string& backing = result.backing[pmu.name];
    if (backing != "model") backing = pmu.backing;
  }
  for (const Rule* rule : all_rules()) {
    if (selects(rule->id) && rule->can_apply_to(machine))
      result.rules.try_emplace(std::string(rule->id));
  }
}

void ResultBuilder::aim_at(const TargetPlan& plan) {
  result.target = plan.label;
  if (plan.lab) result.lab = std::filesystem::absolute(plan.lab->directory);
}

Examined ResultBuilder::judge(const Machine& machine, const Recording& recording) const {
  Judgement judgement = pmucheck::judge(machine, recording.program, recording.transcript);
  std::erase_if(judgement.violations,
                [this](const Violation& violation) { return !selects(violation.rule); });
  return {recording.transcript, std::move(judgement)};
}

Status ResultBuilder::require_pmus_met(const std::vector<std::string>& names,
                                       const Snapshot& machine) const {
  const std::vector<std::string> covered = covered_pmu_kinds();
  for (const std::string& name : names) {
    const auto is_it = [&](const auto& pmu) {
      return pmu.first == name || pmu.second == name ||
             (is_system_kind(pmu.second) && !name.empty() && pmu.first.starts_with(name));
    };
    if (std::ranges::any_of(kinds_, is_it) ||
        std::ranges::count(covered, kind_of_pmu(name, false)) != 0)
      continue;
    std::string errors;
    for (const std::string_view line : split(machine.file(kBootErrors), '\n'))
      errors += "\n  " + printable(line);
    return input_error("unknown PMU {}; give a name from 'pmucheck doctor', or one of {}{}{}",
                       excerpt(name), join(covered, ", "),
                       errors.empty() ? "" : ". While it booted, the kernel said:", errors);
  }
  return {};
}

Status ResultBuilder::look_for_pmus(const Machine& machine, std::vector<std::string> names) {
  names.insert(names.end(), settings_.required.begin(), settings_.required.end());
  const std::vector<std::string> covered = covered_pmu_kinds();
  for (const std::string& name : names) {
    // The variants with system PMUs differ in which they have.
    if (!machine.has_system_models) TRY(require_pmus_met({name}, machine));
    const bool is_there = std::ranges::any_of(covered_pmus(machine), [&](const Pmu* pmu) {
      return pmu->is_system ? pmu->answers_to(name) : pmu->name == name || pmu->kind == name;
    });
    if (is_there && machine.open_errno == 0) {
      add_case({name + std::string(kPresent)});
      continue;
    }
    Advice advice =
        is_there ? explain_restrictions(machine).front() : explain_absence(name, machine);
    if (!is_there && machine.find_pmu(name) != nullptr &&
        std::ranges::count(covered, machine.find_pmu(name)->driver_kind()) == 0)
      advice = {name, "pmucheck does not cover it", "name one of " + join(covered, ", ")};
    add_case(
        {name + std::string(kPresent), CaseStatus::kSkip, advice.reason + "; " + advice.remedy});
  }
  return {};
}

std::string ResultBuilder::reason_to_skip(const Machine& machine, const Examined& examined) {
  const std::string cannot = "cannot run here, because ";
  if (machine.open_errno != 0)
    return cannot + "perf_event_open gives " + errno_name(machine.open_errno);
  if (examined.transcript.ending == Ending::kRefused) return cannot + examined.transcript.reason;
  const int error = examined.judgement.never_opened();
  if (error == 0 || !examined.judgement.violations.empty()) return "";
  note_openings(examined.judgement);
  return cannot + "none of its events opens: perf_event_open gives " + errno_name(error);
}

void ResultBuilder::note_opening(const std::string& kind, int error) {
  int& noted = open_errors_.try_emplace(kind, error).first->second;
  if (error == 0) noted = 0;
}

void ResultBuilder::note_openings(const Judgement& judgement) {
  for (const auto& [kind, error] : judgement.openings) note_opening(kind, error);
}

void ResultBuilder::count(const Program& program, const Judgement& judgement) {
  ++result.programs;
  const uint64_t identity = digest(as_bytes(to_text(program)));
  distinct_.insert(identity);
  if (judgement.aux_head_moved) distinct_moving_.insert(identity);
  for (const std::string& pmu : judgement.faults) ++result.faults[pmu];
  for (const auto& [rule, pmu] : judgement.applied) {
    if (selects(rule->id)) ++result.tests[{pmu, std::string(rule->id)}].applied;
  }
  count_rules(judgement, rule_filter(), result.rules, result.abstentions);
  note_openings(judgement);
  triggered_.insert(judgement.triggered.begin(), judgement.triggered.end());
}

Finding* ResultBuilder::note(Finding finding, const std::string& origin) {
  if (Finding* earlier = result.find(finding.identity())) {
    ++earlier->count;
    earlier->also_call(finding.former_signatures);
    return nullptr;
  }
  // It may come from a rerun, which is not counted, and must still fail a test.
  result.tests.try_emplace({finding.pmu, finding.rule});
  finding.origin = origin;
  finding.found_after = Seconds(std::chrono::steady_clock::now() - started_).count();
  return &result.findings.emplace_back(std::move(finding));
}

void ResultBuilder::add_case(Case item) {
  const auto earlier = std::ranges::find(result.cases, item.name, &Case::name);
  if (earlier == result.cases.end()) return result.cases.push_back(std::move(item));
  if (item.status != CaseStatus::kSkip &&
      (earlier->status == CaseStatus::kSkip || item.status > earlier->status))
    *earlier = std::move(item);
}

void ResultBuilder::absorb(const ResultBuilder& other) {
  const RunResult& more = other.result;
  const auto add_up = [](auto& counts, const auto& others) {
    for (const auto& [key, count] : others) counts[key] += count;
  };
  result.programs += more.programs;
  result.generated_programs += more.generated_programs;
  add_up(result.rules, more.rules);
  add_up(result.tests, more.tests);
  add_up(result.faults, more.faults);
  add_up(result.abstentions, more.abstentions);
  result.backing.insert(more.backing.begin(), more.backing.end());
  for (const Case& item : more.cases) add_case(item);
  for (const Finding& finding : more.findings) {
    Finding* ours = result.find(finding.identity());
    if (ours == nullptr) {
      result.findings.push_back(finding);
      continue;
    }
    const Finding earlier = *ours;
    if (finding.is_better_than(earlier)) *ours = finding;
    ours->count = earlier.count + finding.count;
    ours->found_after = std::min(earlier.found_after, finding.found_after);
    ours->also_call(earlier.former_signatures);
    ours->also_call(finding.former_signatures);
  }
  kinds_.insert(other.kinds_.begin(), other.kinds_.end());
  for (const auto& [kind, error] : other.open_errors_) note_opening(kind, error);
  triggered_.insert(other.triggered_.begin(), other.triggered_.end());
  distinct_.insert(other.distinct_.begin(), other.distinct_.end());
  distinct_moving_.insert(other.distinct_moving_.begin(), other.distinct_moving_.end());
}

Status ResultBuilder::save(const std::string& name, Recording recording) const {
  if (!is_saving()) return {};
  if (watches_others(recording.program) && !recording.machine.emulated && !settings_.save_all_data)
    redact(recording.transcript);
  const std::string text = to_text(recording.program);
  const auto is_input = [&](const std::string& file) {
    std::error_code ignored;
    return std::ranges::any_of(settings_.inputs, [&](const std::string& input) {
      return std::filesystem::equivalent(file, input, ignored);
    });
  };
  for (unsigned number = 1;; ++number) {
    const std::string stem =
        Path(settings_.save) /
        (file_name_for(name) + (number == 1 ? "" : fmt::format("-{}", number)));
    const std::string program = stem + std::string(kProgramSuffix);
    const std::string transcript = stem + std::string(kRecordingSuffix);
    const Result<std::string> old = read_file(program, kLongestProgramText);
    const bool is_taken = path_exists(program) ? !old || *old != text : path_exists(transcript);
    if (is_taken || is_input(transcript)) continue;
    if (!old) TRY(write_file(program, text));
    return save_recording(transcript, recording);
  }
}

// A PMU of which nothing opens is as good as absent, and a required one must not be.
void ResultBuilder::settle_presence() {
  for (Case& item : result.cases) {
    if (!item.name.ends_with(kPresent)) continue;
    const std::string name = item.name.substr(0, item.name.size() - kPresent.size());
    const auto opens = open_errors_.find(kinds_.contains(name) ? kinds_.at(name) : name);
    if (item.status == CaseStatus::kPass && opens != open_errors_.end() && opens->second != 0) {
      item = {item.name, CaseStatus::kSkip,
              "none of its events opens: perf_event_open gives " + errno_name(opens->second)};
    }
    if (item.status == CaseStatus::kSkip && std::ranges::count(settings_.required, name) != 0)
      item.status = CaseStatus::kFail;
  }
}

void ResultBuilder::list_stale_known() {
  const auto was_tested = [this](const KnownEntry& entry) {
    return std::ranges::any_of(result.tests, [&](const auto& test) {
      return entry.is_tested_by(test.first.first, test.first.second);
    });
  };
  for (const Defect* defect : known_.defects().all()) {
    const auto shows_it = [&](const Finding& finding) { return finding.defect == defect->id; };
    const auto could_show = [&](const std::string& signature) { return was_tested({signature}); };
    if (triggered_.contains(defect) && std::ranges::any_of(defect->signatures(), could_show) &&
        std::ranges::none_of(result.findings, shows_it))
      result.stale_known.emplace_back(defect->id);
  }
  for (const KnownEntry& entry : known_.list()) {
    const auto covers = [&](const std::string& signature) { return entry.covers(signature); };
    const auto is_it = [&](const Finding& finding) {
      return covers(finding.signature) || std::ranges::any_of(finding.former_signatures, covers);
    };
    const Defect* meant = defect_formerly_called(entry.signature);
    if (entry.applies_to(result.kernel) && was_tested(entry) &&
        (meant == nullptr || triggered_.contains(meant)) &&
        std::ranges::none_of(result.findings, is_it))
      result.stale_known.push_back(entry.signature);
  }
}

RunResult ResultBuilder::finish(bool looked_widely) {
  logging::end_progress();
  if (!result.kernel.empty())
    result.seconds = Seconds(std::chrono::steady_clock::now() - started_).count();
  result.distinct_programs = distinct_.size();
  result.distinct_moving_aux_head = distinct_moving_.size();
  settle_presence();
  if (looked_widely) list_stale_known();
  return std::move(result);
}

}  // namespace pmucheck
