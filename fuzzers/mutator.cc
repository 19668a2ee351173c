#include "fuzzers/mutator.h"

#include <algorithm>
#include <bit>

#include "fuzzers/assembly.h"
#include "program/resolve.h"
#include "properties/generators/generator.h"
#include "properties/operations/open_choices.h"
#include "properties/operations/swarm.h"
#include "properties/tracer.h"

namespace pmucheck::fuzz {
namespace {

// A shorter program spends most of its time on the way to the target and back.
constexpr size_t kFewestSteps = 9;
// Past this, a mutation is more and more likely to be a removal.
constexpr size_t kAmpleSteps = 10;
constexpr int kMostAttempts = 20;

const Pmu* pmu_of(const op::Open& open, const Machine& machine) {
  const auto event = resolve_event(open, machine);
  return event ? event->pmu : nullptr;
}

}  // namespace

Mutator::Mutator(const Machine& machine, const std::vector<const Pmu*>& subjects, uint64_t seed)
    : machine_(machine), dice_(seed) {
  const auto weight = [](const Pmu* pmu) {
    return std::max(1U, find_driver(*pmu)->subject_weight / 2);
  };
  for (const Pmu* pmu : subjects) subjects_.insert(subjects_.end(), weight(pmu), pmu);
  for (const Pmu* pmu : covered_pmus(machine))
    others_.insert(others_.end(), (find_driver(*pmu)->companion_weight + 1) / 2, pmu);
}

Program Mutator::invent(std::optional<Combination> wish) {
  const Pmu* main = dice_.pick(with_one_system_pmu(subjects_, dice_));
  const Cast cast{main, with_one_system_pmu(others_, dice_), SwarmDice::some_mood(dice_),
                  main->is_system ? std::nullopt : wish};
  const size_t length = dice_.between(kFewestSteps, kAmpleSteps);
  Draft draft(machine_);
  for (int move = 0; move < kMostAttempts && draft.program.steps.size() < length; ++move)
    make_a_move(draft, cast, dice_);
  return fit(draft.program, machine_);
}

Program Mutator::mutate(const Program& program) {
  using Mutation = Program (Mutator::*)(const Program&);
  static const std::vector<Mutation> kMutations = [] {
    const std::pair<Mutation, size_t> weights[] = {
        {&Mutator::extend, 1},          {&Mutator::insert_move, 3}, {&Mutator::insert_operation, 2},
        {&Mutator::remove, 1},          {&Mutator::repeat, 2},      {&Mutator::reorder, 1},
        {&Mutator::reopen, 1},          {&Mutator::redirect, 1},    {&Mutator::inject_fault, 2},
        {&Mutator::reword_filter, 1},   {&Mutator::steer_trace, 1}, {&Mutator::turn_knobs, 4},
        {&Mutator::turn_many_knobs, 3}, {&Mutator::hand_over, 1},   {&Mutator::stir_actor, 2}};
    std::vector<Mutation> all;
    for (const auto& [mutation, weight] : weights) all.insert(all.end(), weight, mutation);
    return all;
  }();
  Program changed = program;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    if (places_of<op::Open>(changed).empty()) return invent();
    const size_t length = changed.steps.size();
    if (length < kFewestSteps) {
      changed = insert_move(changed);
    } else if (length > kAmpleSteps + dice_.below(kAmpleSteps)) {
      changed = remove(changed);
      if (dice_.chance(50)) continue;
    } else {
      changed = (this->*dice_.pick(kMutations))(changed);
    }
    if (changed != program && changed.steps.size() >= kFewestSteps) return changed;
  }
  return invent();
}

Program Mutator::cross(const Program& program, const Program& donor) {
  if (program.steps.empty() || donor.steps.empty()) return mutate(program);
  const size_t place = 1 + some_step(program);
  Draft draft(machine_);
  Graft ours(draft);
  ours.add(steps_before(program, place));

  // The donor's steps either bring their own events, or act on ours.
  Graft theirs(draft);
  const size_t start = dice_.chance(50) ? 0 : some_step(donor);
  for (const Step& step : steps_before(donor, start)) {
    if (!step.syntax().defines()) continue;
    theirs.bind(step.subject(), some_name(draft.program, draft.program.steps.size(),
                                          step.syntax().subject()->resource));
  }
  const std::span<const Step> gift = steps_from(donor, start);
  theirs.add(gift.first(dice_.between(1, std::min(gift.size(), kAmpleSteps))));

  if (dice_.chance(70)) ours.add(steps_from(program, place));
  const bool is_fit = draft.program != program && draft.program.steps.size() >= kFewestSteps;
  return is_fit ? draft.program : mutate(program);
}

Program Mutator::extend(const Program& program) {
  return insert_move_at(program, program.steps.size());
}

Program Mutator::insert_move(const Program& program) {
  return insert_move_at(program, 1 + some_step(program));
}

Program Mutator::insert_move_at(const Program& program, size_t place) {
  Draft draft(machine_);
  Graft graft(draft);
  graft.add(steps_before(program, place));
  make_a_move(draft, cast_for(program), dice_);
  graft.add(steps_from(program, place));
  return fit(draft.program, machine_);
}

// Any operation, whether or not a move would make it here.
Program Mutator::insert_operation(const Program& program) {
  return insert(program, *dice_.pick(Operation::all_operations()));
}

Program Mutator::insert(const Program& program, const Syntax& syntax) {
  if (&syntax == &op::Open::kSyntax) return insert_move(program);
  const size_t place = 1 + some_step(program);
  Step step{Operation(syntax)};
  if (const StepField* subject = syntax.subject())
    subject->text(step) = syntax.defines() ? "new" : some_name(program, place, subject->resource);
  for (const Knob& knob : knobs_of(step, machine_)) {
    if (knob.option->is_required()) knob.set(step, new_value(knob));
  }
  Program changed = program;
  changed.steps.insert(iterator_at(changed, place), step);
  return fit(changed, machine_);
}

Program Mutator::remove(const Program& program) {
  Program changed = program;
  const size_t from = some_step(program);
  const size_t count = std::min<size_t>(dice_.between(1, 4), program.steps.size() - from);
  changed.steps.erase(iterator_at(changed, from), iterator_at(changed, from + count));
  return fit(changed, machine_);
}

Program Mutator::repeat(const Program& program) {
  const size_t from = some_step(program);
  const std::span<const Step> run =
      steps_from(program, from)
          .first(std::min<size_t>(dice_.between(1, 4), program.steps.size() - from));
  Program changed = program;
  changed.steps.insert(iterator_at(changed, dice_.between(from, program.steps.size())), run.begin(),
                       run.end());
  return fit(changed, machine_);
}

Program Mutator::reorder(const Program& program) {
  Program changed = program;
  const size_t from = some_step(program);
  changed.steps.erase(iterator_at(changed, from));
  changed.steps.insert(iterator_at(changed, some_step(program)), program.steps[from]);
  return fit(changed, machine_);
}

// The same steps, on another event.
Program Mutator::reopen(const Program& program) {
  const size_t place = dice_.pick(places_of<op::Open>(program));
  const op::Open& old = *program.steps[place].as<op::Open>();
  Draft draft(machine_);
  Graft graft(draft);
  graft.add(steps_before(program, place));
  const Pmu* pmu = pmu_of(old, machine_);
  // The corpus is shared with variants in which that PMU is of use.
  if (pmu == nullptr || machine_.cpus_for(*pmu).empty() || dice_.chance(30))
    pmu = dice_.pick(draft.state.events.empty() ? subjects_ : others_);
  const op::Open fresh = *valid_open(draft, *pmu, dice_).as<op::Open>();
  Step step = program.steps[place];
  op::Open& open = *step.as<op::Open>();
  open.event = fresh.event;
  if (pmu != pmu_of(old, machine_) || dice_.chance(50)) open.attr = fresh.attr;
  graft.add(step);
  graft.add(steps_from(program, place + 1));
  return std::move(draft.program);
}

Program Mutator::turn_knobs(const Program& program) {
  Program changed = program;
  Step& step =
      changed
          .steps[dice_.chance(65) ? dice_.pick(places_of<op::Open>(program)) : some_step(program)];
  do {
    turn_a_knob(step);
  } while (dice_.chance(30));
  return fit(changed, machine_);
}

// Has a step act on, join or be made by something else.
Program Mutator::redirect(const Program& program) {
  Program changed = program;
  const size_t place = some_step(program);
  Step& step = changed.steps[place];
  std::vector<const StepField*> references;
  for (const StepField& field : step.fields()) {
    if (field.is_reference() && field.role != StepField::Role::kDefinition)
      references.push_back(&field);
  }
  const StepField* field = dice_.pick(references);
  field->text(step) = some_name(program, place, field->resource);
  return fit(changed, machine_);
}

Program Mutator::inject_fault(const Program& program) {
  Program changed = program;
  std::vector<size_t> places = places_of(
      program, *dice_.one_of({&op::Open::kSyntax, &op::Map::kSyntax, &op::MapAux::kSyntax,
                              &op::Spawn::kSyntax, &op::SetFilter::kSyntax, &op::Store::kSyntax}));
  const size_t place = places.empty() ? some_step(program) : dice_.pick(places);
  changed.steps[place].fail_nth = dice_.between(1, dice_.one_of({4, 8, 32}));
  return fit(changed, machine_);
}

Program Mutator::reword_filter(const Program& program) {
  static constexpr const char* kActions[] = {"filter", "filter", "start", "stop", ""};
  static constexpr const char* kPlaces[] = {"{work0}",
                                            "{work}",
                                            "{at1}",
                                            "0x1000/0x100",
                                            "0x1000/0",
                                            "0x1000",
                                            "0xffffffff81000000/0x100000",
                                            "0x7ffffffff000/0x2000",
                                            "0x8000000000000000/0x100",
                                            "0x1000/0x100@/",
                                            "0x1000/0x100@/absent",
                                            "x/y"};
  const std::vector<size_t> places = places_of<op::SetFilter>(program);
  if (places.empty()) return program;
  Program changed = program;
  std::string& text = changed.steps[dice_.pick(places)].as<op::SetFilter>()->filter;
  text = fmt::format("{}{} {}", dice_.chance(30) ? text + ", " : "", dice_.pick(kActions),
                     dice_.pick(kPlaces));
  return changed;
}

// Gives a trace event a sibling whose overflows sample, pause or resume it. That takes five things
// at once, and none of them reaches anything new by itself.
Program Mutator::steer_trace(const Program& program) {
  const std::vector<size_t> places = places_of<op::MapAux>(program);
  if (places.empty()) return program;
  const size_t place = 1 + dice_.pick(places);
  Draft draft(machine_);
  Graft graft(draft);
  graft.add(steps_before(program, place));
  const int index = draft.state.find(program.steps[place - 1].subject());
  if (index == kNone || draft.state.area_of(index) == kNone) return program;
  const EventState leader = draft.state.events[index];
  if (!leader.is_trace()) return program;

  op::Open open{.name = draft.fresh_event_name(),
                .event = {.terms = {{"page-faults"}}},
                .attr = {.sample_period = dice_.between(1, 2), .exclude_kernel = 1},
                .group = leader.name};
  place_beside(open, leader);
  if (leader.tracer()->traits().lends_samples &&
      draft.state.areas[draft.state.area_of(index)].snapshot) {
    open.attr.sample_type = PERF_SAMPLE_AUX;
    open.attr.aux_sample_size = dice_.one_of<uint32_t>({256, 1, 1001, 5000});
  } else if (leader.tracer()->traits().can_pause != Tri::kNo) {
    open.attr.aux_pause = dice_.chance(50);
    open.attr.aux_resume = !open.attr.aux_pause;
  } else {
    return program;
  }
  draft.add(open);
  draft.add(op::Map{open.name, 4});
  draft.add(op::Enable{.event = leader.name, .whole_group = true});
  draft.add(
      {.operation = op::Work{.loops = leader.tracer()->traits().ample_loops}, .on = leader.cpu});
  draft.add(op::Touch{.pages = 2});
  graft.add(steps_from(program, place));
  return fit(draft.program, machine_);
}

void Mutator::turn_a_knob(Step& step) {
  std::vector<Knob> knobs = knobs_of(step, machine_);
  // A mask is many flags in one.
  if (dice_.chance(25) && step.is<op::Open>())
    std::erase_if(knobs, [](const Knob& knob) { return knob.bits.empty(); });
  // What is set already is more likely to matter.
  if (dice_.chance(25)) std::erase_if(knobs, [](const Knob& knob) { return knob.value == 0; });
  if (knobs.empty()) return;
  const Knob knob = dice_.pick(knobs);
  const StepField* option = knob.option;
  if (option != nullptr && option->is_set(step) && !option->is_required() && dice_.chance(30))
    return option->clear(step);
  knob.set(step, new_value(knob));
}

uint64_t Mutator::new_value(const Knob& knob) {
  if (knob.largest <= 1) return knob.largest - std::min(knob.value, knob.largest);
  if (knob.is_choice) return uint64_t{1} << dice_.below(knob.bits.size());
  const uint64_t width = std::bit_width(knob.largest);
  const bool is_mask = !knob.bits.empty();
  const uint64_t bit = uint64_t{1}
                       << dice_.below(is_mask && !dice_.chance(3) ? knob.bits.size() : width);
  const uint64_t small_bit = uint64_t{1} << dice_.below(std::min<uint64_t>(width, 14));
  const uint64_t value =
      is_mask ? knob.value ^ bit
              : dice_.one_of<uint64_t>({dice_.below(4), dice_.below(16), small_bit, small_bit,
                                        small_bit - 1, knob.value + 1, knob.value - 1,
                                        knob.value * 2, knob.value / 2, knob.value ^ bit});
  return value <= knob.largest ? value : dice_.below(knob.largest + 1);
}

std::string Mutator::some_name(const Program& program, size_t before, Resource resource) {
  std::vector<std::string> names;
  for (const Step& step : steps_before(program, before)) {
    if (step.syntax().defines() && step.syntax().subject()->resource == resource)
      names.push_back(step.subject());
  }
  return names.empty() ? "" : dice_.pick(names);
}

Cast Mutator::cast_for(const Program& program) {
  const Pmu* first =
      pmu_of(*program.steps[places_of<op::Open>(program).front()].as<op::Open>(), machine_);
  return {std::ranges::count(subjects_, first) != 0 ? first : dice_.pick(subjects_),
          with_one_system_pmu(others_, dice_), SwarmDice::some_mood(dice_)};
}

}  // namespace pmucheck::fuzz
