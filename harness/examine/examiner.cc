#include "examine/examiner.h"

#include <algorithm>

#include "lab/escapes.h"
#include "properties/kernel_report.h"

namespace pmucheck {

bool Examined::needs_fresh_kernel() const {
  const auto report = KernelReport::find(transcript.kernel_log);
  const auto corrupts = [](const Violation& violation) {
    return find_rule(violation.rule)->taints_kernel;
  };
  return transcript.ending > Ending::kRefused || (report && !report->is_plain_warning) ||
         std::ranges::any_of(judgement.violations, corrupts);
}

Result<Transcript> Examiner::ask(const protocol::Request& request) {
  TRY(finish_all());
  return target_->run(request);
}

protocol::Request Examiner::request_for(Program program, Depth depth, Feedback feedback) const {
  return {.program = std::move(program), .depth = depth, .feedback = feedback, .probes = probes_};
}

Result<Examined> Examiner::run(const Program& program, Depth depth, Feedback feedback) {
  Examined examined = TRY(assess(program, TRY(ask(request_for(program, depth, feedback)))));
  note_run_outside_batch(examined);
  drop_unwanted(examined.judgement);
  return examined;
}

Result<Examined> Examiner::run_by_all_rules(const Program& program) {
  Examined examined = TRY(assess(program, TRY(ask({program, Depth::kThorough}))));
  note_run_outside_batch(examined);
  return examined;
}

Result<Examined> Examiner::list_points(const Program& program, uint32_t step) {
  const Program plain = program.one_at_a_time();
  return confirm(plain, Depth::kQuick,
                 TRY(assess(plain, TRY(ask({.program = plain, .listed_step = step})))));
}

Result<Examined> Examiner::assess(const Program& program, Transcript transcript) {
  Examined examined{std::move(transcript)};
  if (machine().has_models) TRY(lab::check_for_escapes(examined.transcript.kernel_log));
  examined.judgement = judge(machine(), program, examined.transcript);
  // What a race has done to a setting outlasts the program.
  const bool has_spoilt_a_setting = !examined.judgement.violations.empty() &&
                                    std::ranges::any_of(program.steps, [](const Step& step) {
                                      return step.race && step.is<op::Set>();
                                    });
  const auto lingers = [&](const Defect* defect) {
    return defect->lingers ||
           std::ranges::any_of(examined.judgement.violations, [&](const Violation& violation) {
             const Symptom* symptom = defect->symptom_of(violation);
             return symptom != nullptr && symptom->lingers;
           });
  };
  if (examined.needs_fresh_kernel() || has_spoilt_a_setting ||
      std::ranges::any_of(live_defects_in(examined.judgement), lingers)) {
    if (keeps_gcov_ && examined.transcript.ending == Ending::kFinished) TRY(save_gcov());
    has_lost_gcov_ |= examined.transcript.ending > Ending::kRefused;
    replace_guest();
  }
  return examined;
}

std::vector<const Defect*> Examiner::live_defects_in(const Judgement& judgement) const {
  std::vector<const Defect*> live = judgement.triggered;
  std::erase_if(live, [this](const Defect* defect) {
    return defects_ == nullptr || !defects_->has(*defect);
  });
  return live;
}

void Examiner::drop_unwanted(Judgement& judgement) const {
  if (wants_)
    std::erase_if(judgement.violations,
                  [this](const Violation& violation) { return !wants_(violation.rule); });
}

Result<Examined> Examiner::examine(const Program& program, Depth depth, Feedback feedback) {
  return confirm(program, depth,
                 TRY(assess(program, TRY(ask(request_for(program, depth, feedback))))));
}

Result<Examined> Examiner::confirm(const Program& program, Depth depth, Examined examined) {
  constexpr int kRepeats = 2;
  depth == Depth::kQuick ? keep_for_audit(program, examined) : note_run_outside_batch(examined);
  drop_unwanted(examined.judgement);
  const auto is_disturbable = [](const Violation& violation) {
    return find_rule(violation.rule)->disturbable;
  };
  std::vector<Violation>& violations = examined.judgement.violations;
  for (int repeat = 0; machine().is_shared() && repeat < kRepeats &&
                       std::ranges::any_of(violations, is_disturbable);
       ++repeat) {
    const Examined again = TRY(run(program, Depth::kThorough));
    std::erase_if(violations, [&](const Violation& violation) {
      return is_disturbable(violation) && again.judgement.find(violation.signature()) == nullptr;
    });
  }
  return examined;
}

bool Examiner::has_room() const {
  return waiting_.size() + finished_.size() < target_->window();
}

void Examiner::submit(Program program, Feedback feedback, uint32_t chance) {
  waiting_.emplace_back(request_for(std::move(program), Depth::kQuick, feedback)).chance = chance;
}

const Program& Examiner::next_to_collect() const {
  return finished_.empty() ? waiting_.front().program : finished_.front().first;
}

Status Examiner::start() {
  // Each delivery interrupts the target, so it gets several programs at a time.
  if (target_->under_way() > target_->window() / 2) return {};
  while (target_->under_way() < std::min(waiting_.size(), target_->window()))
    TRY(target_->send(waiting_[target_->under_way()]));
  target_->flush();
  return {};
}

Result<std::pair<Program, Examined>> Examiner::collect() {
  while (finished_.empty()) {
    TRY(start());
    TRY(finish_oldest());
  }
  std::pair<Program, Examined> oldest = std::move(finished_.front());
  finished_.pop_front();
  return oldest;
}

Status Examiner::finish_oldest() {
  std::optional<Transcript> transcript = target_->receive();
  if (!transcript) {
    replace_guest();
    return {};
  }
  Program program = std::move(waiting_.front().program);
  waiting_.pop_front();
  Examined examined =
      TRY(confirm(program, Depth::kQuick, TRY(assess(program, std::move(*transcript)))));
  finished_.emplace_back(std::move(program), std::move(examined));
  return {};
}

Status Examiner::finish_all() {
  while (target_->under_way() != 0) TRY(finish_oldest());
  return {};
}

Status Examiner::renew_guest() {
  TRY(finish_all());
  if (keeps_gcov_) TRY(save_gcov());
  replace_guest();
  return {};
}

// Whatever was under way is still waiting, and goes to the next guest.
void Examiner::replace_guest() {
  target_->discard();
  baseline_.reset();
  for (Unaudited& run : std::exchange(unaudited_, {})) {
    if (audits_every_program_ && !run.has_warned) orphans_.push_back(std::move(run.program));
  }
  unaudited_steps_ = 0;
}

Status Examiner::save_gcov() {
  gcov_.push_back(TRY(target_->run({.wants_gcov = true})).extras.gcov_files);
  return {};
}

Result<std::vector<lab::GcovFiles>> Examiner::take_gcov() {
  TRY(finish_all());
  TRY(save_gcov());
  return std::exchange(gcov_, {});
}

}  // namespace pmucheck
