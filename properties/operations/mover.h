#pragma once

#include <functional>

#include "properties/combinations.h"
#include "properties/operations/dice.h"
#include "properties/operations/draft.h"

namespace pmucheck {

// The PMUs that a program may use. Its first event is of `main`.
struct Cast {
  const Pmu* main = nullptr;
  std::vector<const Pmu*> others;
  uint64_t mood = 0;                // See SwarmDice.
  std::optional<Combination> wish;  // For the program to begin with.
};

// A machine may have hundreds of system PMUs. This keeps one of them, with each kind as likely as
// the next, so that together they weigh as much as one other PMU.
std::vector<const Pmu*> with_one_system_pmu(std::vector<const Pmu*> pmus, Dice& dice);

// Extends `draft` by a few steps that belong together. Most are valid, so that programs get deep.
void make_a_move(Draft& draft, const Cast& cast, Dice& dice);

// What a move works with. Events are passed by index, since a step may move the vector that holds
// them. A move that no other move builds on is a function in its family's file, and is not here.
struct Mover {
  static constexpr size_t kMostLiveEvents = 5;
  static constexpr size_t kMostSpawns = 3;
  static constexpr uint64_t kPrivateUser = 54321;

  Draft& draft;
  const Cast& cast;
  Dice& dice;
  const State& state = draft.state;
  const Machine& machine = draft.machine();

  const EventState& at(int event) const { return state.events[event]; }
  // Adds an operation on that event. Gives whether it should succeed.
  template <typename T>
  bool add(int event, T operation = {}) {
    operation.event = at(event).name;
    return add_on(event, {std::move(operation)});
  }
  bool add_on(int event, Step step);
  bool add_with_fault(Step step);

  template <typename Test>
  Indices events_where(Test test) const {
    Indices found;
    for (int index = 0; index < std::ssize(state.events); ++index) {
      if (test(at(index))) found.push_back(index);
    }
    return found;
  }
  // Conditions of moves.
  bool has_room(int event) const;
  bool is_counter(int event) const { return at(event).needs_counter(); }
  bool is_system(int event) const { return at(event).is_system(); }
  bool is_inherited(int event) const { return at(event).attr.inherit; }

  // In events.cc.
  enum class Join { kNothing, kGroup };
  // Gives the new event, if the open should succeed.
  int open(Step step, const Pmu& pmu);
  void begin();
  void look(int event);
  void fill_group(int event);
  void use_up_slots(int event);
  int accompany_only(int event, Join join);

  // In buffers.cc.
  bool samples_aux() const;
  void map(int event);
  void map_data(int event);
  void map_aux(int event);
  void drain(int event);
  void tear_down(int event);
  void resume(int event);

  // In controls.cc.
  void turn(int event);
  void control(int event);
  void limit(int event);
  void modify(int event);
  void filter(int event);

  // In activity.cc.
  // An amount near the places where drivers change what they do.
  uint64_t trace_bytes(uint64_t area_size);
  Step work_for(int event);
  void work(int event);
  // That work, or something else that the event is there for, by the same actor.
  void act(int event, const Step& work);
  void spend_time(const ActorRef& actor);
  void burst(int event);
  void switch_out(int event);
  void migrate(int event);

  // In counters.cc.
  // What may come before a counter's first open.
  void prepare_counters();

  // In system.cc. Opens one more event of that PMU, and has it count.
  void count_afresh(const Pmu& pmu);

  // In attribute_moves.cc.
  bool has_attributes(int event) const;
  bool has_sysfs_mode(int event) const;
  bool has_whole_fabric(int event) const;
  // With kNone, before the first event.
  void use_sysfs_mode(int event);

  // In actors.cc.
  void spawn(int event);
  // A child takes a copy, and then either side goes its own way.
  void pass_to_child(int event);
  void end_actor(int event);
  bool exec(const ActorRef& process);
  void drop_privilege(Step& open);
  // Another thread opens it, and may then end.
  void delegate(Step& open);
  void end_opener(int event);

  // In bpf.cc.
  bool may_use_bpf(int event) const;
  // Gives whether there should now be a link.
  bool set_bpf(int event);

  // In cgroups.cc.
  bool may_change_cgroups(int event) const;
  void change_cgroups(const ActorRef& process);

  // In settings.cc.
  bool may_change_limits(int event) const;
  void change_a_limit(int event);

  // In stories.cc.
  // As a first move: an event with that feature and tie comes to that fate.
  void tell_story(const Combination& wish);
  void use_what_is_left(int event);

  // In geometry.cc.
  bool has_buffer(int event) const { return at(event).data_mapped; }
  // Brings head and tail to chosen places, and then writes more.
  void place_head_and_tail(int event);
};

// One way to go on from a live event.
struct Move {
  std::string_view name;  // Seeds depend on this, and not on where the move is listed.
  unsigned weight = 0;    // In tenths of a percent, roughly.
  std::function<void(Mover&, int event)> make;
  bool (Mover::*is_possible)(int event) const = nullptr;  // Null for always.
};

using Moves = std::vector<Move>;

}  // namespace pmucheck
