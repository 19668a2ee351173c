#include "properties/state/orderings.h"

#include <numeric>

namespace pmucheck {
namespace {

using Meeting = Interleaving::Meeting;

// Each doubles the orderings.
constexpr size_t kMostRaces = 4;

void swap_steps(Ordering& ordering, size_t first) {
  std::swap(ordering.program.steps[first], ordering.program.steps[first + 1]);
  std::swap(ordering.places[first], ordering.places[first + 1]);
  StepResult& earlier = ordering.transcript.steps[first];
  StepResult& later = ordering.transcript.steps[first + 1];
  std::swap(earlier, later);
  // These were observed once both had ended.
  std::swap(earlier.rings, later.rings);
  std::swap(earlier.facts, later.facts);
  std::swap(earlier.signals, later.signals);
  std::swap(earlier.clock_ns, later.clock_ns);
}

// The agent skips a step whose event or task has gone. In a race the kernel may be the one to tell.
// False if the later step found it still there.
bool settle_removal(Ordering& ordering, size_t first) {
  const Step& earlier = ordering.program.steps[first];
  const Step& later = ordering.program.steps[first + 1];
  StepResult& result = ordering.transcript.steps[first + 1];
  if (!earlier.is<op::Close, op::Exit>() || !ordering.transcript.steps[first].ran ||
      !later.mentions(earlier.subject()) || !result.ran ||
      later.is<op::Unmap, op::UnmapAux, op::Drain, op::DrainData, op::Reshape, op::Poke,
               op::Rdpmc>())
    return true;
  // The task's own events have ended with it, and a leader is looked at first.
  const bool found_leader_ended = earlier.is<op::Exit>() && later.is<op::Open>() &&
                                  !later.get<op::Open>().group.empty() && result.error == ENODEV;
  if (result.error != (earlier.is<op::Close>() ? EBADF : ESRCH) && !found_leader_ended)
    return false;
  result.ran = false;
  result.error = 0;
  return true;
}

// A second mapping is there only for a moment, in which its event cannot be redirected.
void settle_second_mapping(Ordering& ordering, size_t mapper, size_t other) {
  const std::vector<Step>& steps = ordering.program.steps;
  StepResult& result = ordering.transcript.steps[other];
  if (steps[mapper].is<op::Map, op::MapElsewhere>() && steps[other].is<op::SetOutput>() &&
      steps[other].subject() == steps[mapper].subject() && result.error == EINVAL &&
      ordering.transcript.steps[mapper].succeeded()) {
    result.ran = false;
    result.error = 0;
  }
}

// What the models did in a race with work was that work's doing, in whichever place it stands.
void give_facts_to_work(Ordering& ordering, size_t first) {
  const std::vector<Step>& steps = ordering.program.steps;
  if (steps[first].is<op::Work>() && !steps[first + 1].is<op::Work>())
    std::swap(ordering.transcript.steps[first].facts, ordering.transcript.steps[first + 1].facts);
}

// Then nobody knows on which CPU how much of it was done.
bool may_lose_its_cpu(const Step& work, const Step& other) {
  const auto* offline = other.as<op::Offline>();
  return work.is<op::Work>() && offline != nullptr &&
         work.on.value_or(offline->cpu) == offline->cpu;
}

void add_orders(Ordering listed, size_t first, std::vector<Ordering>& orderings) {
  const std::vector<Step>& steps = listed.program.steps;
  if (may_lose_its_cpu(steps[first], steps[first + 1]) ||
      may_lose_its_cpu(steps[first + 1], steps[first]))
    return orderings.push_back(std::move(listed));
  listed.program.steps[first].leave_alone();
  listed.races.push_back(static_cast<int>(first));
  std::vector<StepResult>& results = listed.transcript.steps;
  // Transcripts of release 0.1 do not say.
  const Meeting meeting =
      results[first].interleaving ? results[first].interleaving->meeting : Meeting::kMet;
  // Steps that did not meet get both orders too, since rings and signals are looked at only once
  // both have ended.
  if (results[first + 1].census) results[first].census.reset();
  settle_second_mapping(listed, first, first + 1);
  settle_second_mapping(listed, first + 1, first);
  Ordering reversed = listed;
  swap_steps(reversed, first);
  for (Ordering* ordering : {&listed, &reversed}) give_facts_to_work(*ordering, first);
  const bool may_be_listed = meeting != Meeting::kOtherWasFirst && settle_removal(listed, first);
  if (may_be_listed) orderings.push_back(std::move(listed));
  if (settle_removal(reversed, first) || !may_be_listed) orderings.push_back(std::move(reversed));
}

}  // namespace

std::vector<Ordering> orderings_of(const Program& program, const Transcript& transcript) {
  std::vector<Ordering> orderings;
  size_t races = 0;
  for (size_t index = 0; index + 1 < transcript.steps.size() && races < kMostRaces; ++index) {
    if (!program.races_at(index)) continue;
    if (races++ == 0) {
      std::vector<int> places(program.steps.size());
      std::iota(places.begin(), places.end(), 0);
      orderings.push_back({program, transcript, std::move(places)});
    }
    for (Ordering& ordering : std::exchange(orderings, {}))
      add_orders(std::move(ordering), index, orderings);
  }
  return orderings;
}

bool takes_effect_by_degrees(const Step& step) {
  const Families& family = step.operation.family();
  const bool is_one_call = std::holds_alternative<op::EventFamily>(family) ||
                           std::holds_alternative<op::BufferFamily>(family) ||
                           std::holds_alternative<op::WakeupFamily>(family) ||
                           step.syntax().is_ioctl;
  return !is_one_call || step.is<op::Crowd, op::MapElsewhere>();
}

}  // namespace pmucheck
