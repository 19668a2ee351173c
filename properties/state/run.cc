#include "properties/state/run.h"

#include <algorithm>

#include "abi/model_abi.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

void remember(Indices& indices, int index) {
  if (std::ranges::count(indices, index) == 0) indices.push_back(index);
}

std::string_view obstacle_in(const Step& step, const State& state) {
  if (step.race) return "steps raced, so their order is unknown";
  if (!step.is<op::Offline, op::Suspend>()) return "";
  const auto loses_its_cpu = [&](const ActorState& actor) {
    return actor.busy &&
           (step.is<op::Suspend>() ||
            actor.cpu.value_or(step.get<op::Offline>().cpu) == step.get<op::Offline>().cpu);
  };
  return std::ranges::any_of(state.actors, loses_its_cpu)
             ? "a busy task's CPU went, so it may be anywhere"
             : "";
}

// An unknown ring or event would leave the state behind reality, so judging stops there.
bool can_follow(const Step& step, const StepResult& result, const State& state) {
  if (result.succeeded() && step.is<op::Reshape>())
    return step.get<op::Reshape>().how == op::Reshape::kMoveAll;
  const bool took_a_pmu_from_events = (step.is<op::Unbind>() && step.get<op::Unbind>().live) ||
                                      (step.is<op::Remove>() && step.get<op::Remove>().live);
  if (result.succeeded() && took_a_pmu_from_events) return false;
  if (!result.succeeded() || !step.is<op::MapAux>()) return true;
  const int event = state.find(step.subject());
  return event != kNone && state.events[event].is_trace() && step.get<op::MapAux>().pages != 0;
}

}  // namespace

uint64_t least_visible(const EventState& event, const WorkDone& work) {
  // Less may be used up by sync packets and kernel trace.
  constexpr uint64_t kBytesForOneLoop = 1024;
  if (work.loops != 0) return event.tracer()->least_seen(event, work.loops);
  return work.requested_bytes >= kBytesForOneLoop ? 1 : 0;
}

Run::Run(const Machine& machine, const Program& program, const Transcript& transcript,
         Traces traces)
    : machine(machine), program(program), transcript(transcript) {
  const size_t steps = std::min(program.steps.size(), transcript.steps.size());
  states_.reserve(steps + 1);
  states_.push_back({.machine = &machine});
  for (size_t index = 0; index < steps && why_cut_short.empty(); ++index) {
    const Step& step = program.steps[index];
    why_cut_short = obstacle_in(step, states_.back());
    if (!why_cut_short.empty()) break;
    const bool followed = can_follow(step, transcript.steps[index], states_.back());
    add_moment(static_cast<int>(index));
    if (!followed) {
      if (index + 1 < steps) why_cut_short = "a step left a state that is unknown";
      break;
    }
    add_looks(moments.back());
    if (moments.back().did<op::Read>()) add_reading(moments.back());
    if (moments.back().did<op::Work>()) add_work(moments.back());
  }
  if (traces == Traces::kDecoded && !transcript.redacted) listings = list_traces(*this);
}

void Run::add_moment(int index) {
  const Step& step = program.steps[index];
  const StepResult& result = transcript.steps[index];
  const State& before = states_.back();
  State& after = states_.emplace_back(before);
  if (result.ran) {
    after.apply(step, result.error == 0);
  } else {
    ++after.steps;
  }
  const int event = after.find(step.subject());
  const bool is_known = result.ran && (event != kNone || !step.acts_on(Resource::kEvent));
  moments.push_back({index, &step, &result, &before, &after, event,
                     is_known ? predict(step, before) : Prediction()});
  moments.back().prediction.excuse(step.inject == PMUCHECK_DO_SIGNAL, EINTR);
  readings.resize(after.events.size());
}

void Run::add_looks(const Moment& moment) {
  const State& state = *moment.after;
  if (rings.size() < state.rings.size()) {
    const RingState& ring = state.rings.back();
    rings.push_back({ring.owner, ring.pages * machine.page_size, ring.writable,
                     state.events[ring.owner].attr.write_backward != 0});
  }
  if (areas.size() < state.areas.size()) {
    const AreaState& area = state.areas.back();
    const bool is_first = std::ranges::count(areas, area.ring, &AreaHistory::ring) == 0;
    areas.push_back({area.ring, state.rings[area.ring].owner, area.pages * machine.page_size,
                     area.snapshot, is_first});
  }
  for (int index = 0; index < std::ssize(state.events); ++index) {
    const EventState& event = state.events[index];
    // Without the control page nobody can see the area fill, or empty it.
    if (event.aux_mapped && !event.data_mapped)
      areas[state.area_of(index)].lose_sight(moment.index);
    if (event.ring != kNone) remember(rings[event.ring].writers, index);
    if (event.is_trace() && state.area_of(index) != kNone)
      remember(areas[state.area_of(index)].feeders, index);
  }
  for (const RingView& view : moment.result->rings) {
    const int owner = state.find(view.event);
    if (owner == kNone || !state.events[owner].data_mapped) continue;
    const int ring = state.events[owner].ring;
    const Look look{moment.index, &view, state.is_quiescent(ring)};
    const size_t known_records = rings[ring].records.size();
    const bool existed = ring < std::ssize(moment.before->rings);
    rings[ring].add(look,
                    state.rings[ring].paused || (existed && moment.before->rings[ring].paused));

    // Unmapping an area ends its last chunk, so that record comes after the area has gone.
    const int area = state.rings[ring].area == kNone && existed ? moment.before->rings[ring].area
                                                                : state.rings[ring].area;
    if (area == kNone) continue;
    if (view.has_aux && areas[area].looks.empty()) areas[area].first_head = view.aux_tail;
    if (view.has_aux) areas[area].add(look);
    // A device that faults may stop, and PT has no flag to say so.
    if ((effects_of(*moment.step).value_or(0) & PMUCHECK_EFFECT_FAULT) != 0)
      areas[area].lose_sight(moment.index);
    for (const Record& record : std::span(rings[ring].records).subspan(known_records)) {
      const auto parsed =
          record.type == PERF_RECORD_AUX ? parse_aux_record(record.body) : std::nullopt;
      if (parsed) areas[area].add(Chunk{*parsed, moment.index});
    }
  }
}

void Run::add_reading(const Moment& moment) {
  if (moment.event == kNone || moment.after->events[moment.event].group_is_unknown) return;
  const uint64_t format = moment.after->events[moment.event].attr.read_format;
  const Indices group = (format & PERF_FORMAT_GROUP) != 0 ? moment.after->group_of(moment.event)
                                                          : Indices{moment.event};
  ByteReader reader(moment.result->data);
  Counts counts = parse_counts(reader, format);
  if (reader.ran_out() || counts.members.size() != group.size()) return;
  const uint64_t value =
      counts.members[std::ranges::find(group, moment.event) - group.begin()].value;
  readings[moment.event].push_back({moment.index, value, std::move(counts)});
}

void Run::add_work(const Moment& moment) {
  const op::Work step = work_of(program, *moment.step);
  WorkDone work{moment.index, moment.step->by, static_cast<unsigned>(step.function.value_or(0)),
                moment.result->cpu, moment.result->value};
  work.was_executed = work.loops != 0;
  work.is_long = step.has_effect(PMUCHECK_EFFECT_LONG);
  if (!work.was_executed) {
    work.requested_bytes = step.bytes.value_or(0);
    work.loops = step.bytes ? 0 : step.loops.value_or(kDefaultLoops);
  }
  works.push_back(std::move(work));
}

std::span<const Moment> Run::between(int first_step, int last_step) const {
  const int end = std::min(last_step + 1, static_cast<int>(moments.size()));
  return first_step < end ? std::span(moments).subspan(first_step, end - first_step)
                          : std::span<const Moment>();
}

Operand Run::id_of(int index) const {
  const int step = event(index).opened_at;
  return seen("the event's id", moments[step].result->value, step);
}

uint32_t Run::tid_of(const std::string& actor) const {
  for (const Moment& moment : moments) {
    if (moment.did<op::Spawn>() && moment.step->subject() == actor) return moment.result->value;
  }
  return transcript.tid;
}

Tri Run::follows(int index, const std::string& actor) const {
  const State& state = final_state();
  const bool may_have_moved = event(index).in_cgroup && !state.process_of(actor).empty() &&
                              program.has<op::Enter, op::RemoveCgroup>();
  return may_have_moved ? Tri::kMaybe : state.follows(index, actor);
}

std::optional<unsigned> Run::function_at(uint64_t address) const {
  const uint64_t offset = address - transcript.workload_address;
  if (offset >= machine.workload_code.size()) return std::nullopt;
  return offset / PMUCHECK_WORK_STRIDE;
}

Tri Run::watched(int index, const Moment& moment) const {
  const WorkDone work{.step = moment.index, .actor = moment.step->by, .cpu = moment.result->cpu};
  return watched(index, work);
}

bool Run::is_written_here(const RingHistory& ring) const {
  return std::ranges::all_of(ring.writers, [this](int writer) {
    return event(writer).task.empty() && !event(writer).attr.inherit;
  });
}

int Run::writer_of(const RingHistory& ring, const RawRecord& record) const {
  if (ring.writers.size() == 1) return ring.writers.front();
  const bool is_sample = record.type == PERF_RECORD_SAMPLE;
  const auto names_itself = [&](int writer) {
    const Attr& attr = event(writer).attr;
    return (attr.sample_type & PERF_SAMPLE_IDENTIFIER) != 0 && (is_sample || attr.sample_id_all);
  };
  if (record.body.size() < sizeof(uint64_t) || !std::ranges::all_of(ring.writers, names_itself))
    return kNone;
  const auto id =
      ByteReader(is_sample ? record.body : record.body.last(sizeof(uint64_t))).read<int64_t>();
  const auto found =
      std::ranges::find(ring.writers, id, [this](int writer) { return id_of(writer).value; });
  return found != ring.writers.end() ? *found : kNone;
}

// Whether an earlier event like it, since closed, showed that others leave a counter free for it.
bool Run::has_control(int index) const {
  const Attr& attr = event(index).attr;
  for (int other = 0; other < index; ++other) {
    const EventState& control = event(other);
    if (control.overlaps(event(index)) || control.attr.type != attr.type ||
        control.attr.config != attr.config || control.attr.pinned || readings[other].empty())
      continue;
    const Counts& counts = readings[other].back().counts;
    if (counts.time_running > 0U && counts.time_running == counts.time_enabled) return true;
  }
  return false;
}

// Since 6.16 a throttled sampler stops its whole group, and only the leader's ring says so.
bool Run::may_be_throttled_by_a_member(int index, int step) const {
  const State& state = *moments[step].after;
  const auto may_flood = [&](int member) {
    const EventState& other = state.events[member];
    return member != index && other.attr.sample_period != 0 &&
           (other.is_clock() || other.needs_counter());
  };
  if (version_of(machine) < KernelVersion(6, 16) ||
      std::ranges::none_of(state.group_of(index), may_flood))
    return false;
  const int ring = state.events[state.events[index].leader].ring;
  if (ring == kNone || ring >= std::ssize(rings) || !rings[ring].is_whole_at(step))
    return !machine.counts_exactly();
  return std::ranges::any_of(rings[ring].records, [step](const Record& record) {
    return record.type == PERF_RECORD_THROTTLE && record.step <= step;
  });
}

// Counters are multiplexed when they are short, unless a later read shows that they were not.
bool Run::had_its_counter(int index, int step, Trust trust) const {
  const auto holds_one = [](const EventState& other) {
    return other.is_alive() && other.needs_counter();
  };
  const auto is_alone_at = [&](int at) {
    return std::ranges::count_if(moments[at].after->events, holds_one) == 1;
  };
  // Once rotated out, it waits for the next rotation even if its rivals have gone.
  bool is_alone = is_alone_at(step);
  for (int at = step - 1;
       is_alone && at >= event(index).opened_at && moments[at].after->enabled(index) != Tri::kNo;
       --at)
    is_alone = is_alone_at(at);
  if (is_alone &&
      (!moments[step].after->shares_counters() || (trust == Trust::kControl && has_control(index))))
    return true;
  return std::ranges::any_of(readings[index], [step](const Reading& reading) {
    return reading.step > step && reading.counts.time_running &&
           reading.counts.time_running == reading.counts.time_enabled;
  });
}

// Among the counters, a group that fails to start holds back those after it. had_its_counter()
// covers groups that still have a counter; this is about those that had one.
bool Run::may_be_held_back(int index, const State& state) const {
  const EventState& event = state.events[index];
  return event.is_among_counters && std::ranges::any_of(state.events, [&](const EventState& other) {
           return other.is_alive() && other.is_among_counters && other.leader != event.leader &&
                  (!event.needs_counter() || !other.needs_counter());
         });
}

bool Run::has_peer(int index) const {
  return has_company(index,
                     [&](const EventState& other) { return other.driver == event(index).driver; });
}

Tri Run::watched(int index, const WorkDone& work, Trust trust) const {
  const State& state = *moments[work.step].after;
  if (index >= std::ssize(state.events)) return Tri::kNo;
  const EventState& event = state.events[index];
  if (event.is_among_devices) return std::min(state.running(index), Tri::kMaybe);
  if (event.cpu && event.cpu != work.cpu) return Tri::kNo;
  Tri answer = std::min(state.running(index), event.in_cgroup ? state.follows(index, work.actor)
                                                              : follows(index, work.actor));
  if (event.started_late && trust != Trust::kLateStart) answer = std::min(answer, Tri::kMaybe);
  for (const int member : state.group_of(index)) {
    const EventState& other = state.events[member];
    const bool may_gate = member != index && may_have_stalled(member, work.step);
    const bool may_be_absent =
        other.pmu == nullptr || !other.pmu->serves(work.cpu) ||
        (other.needs_counter() && !had_its_counter(member, work.step, trust));
    if (may_gate || may_be_absent) answer = std::min(answer, Tri::kMaybe);
  }
  const bool may_be_idle =
      may_be_held_back(index, state) || may_be_throttled_by_a_member(index, work.step);
  return may_be_idle ? std::min(answer, Tri::kMaybe) : answer;
}

Tri Run::traced(int index, const WorkDone& work) const {
  const Tri was_watched = watched(index, work);
  if (was_watched == Tri::kNo) return Tri::kNo;
  const EventState& event = moments[work.step].after->events[index];
  if (event.attr.exclude_user) return Tri::kNo;
  const std::vector<EventState>& events = moments[work.step].after->events;
  const auto has_had = [&](auto is_switch) {
    return std::ranges::any_of(events, [&](const EventState& other) {
      return other.overlaps(event) && is_switch(other.attr);
    });
  };
  if (event.attr.aux_start_paused &&
      !has_had([](const Attr& attr) { return attr.aux_resume != 0; }))
    return Tri::kNo;
  const bool may_be_paused =
      event.attr.aux_start_paused || has_had([](const Attr& attr) { return attr.aux_pause != 0; });
  return std::min(
      {was_watched, event.tracer()->shows_loop(event, machine, work.cpu),
       may_be_paused ? Tri::kMaybe : Tri::kYes,
       event.filter.empty() ? Tri::kYes : Filter::parse(event.filter).admits(work.function)});
}

bool Run::may_have_stalled(int index, int step) const {
  return std::ranges::any_of(areas, [&](const AreaHistory& area) {
    return std::ranges::count(area.feeders, index) != 0 &&
           (area.has_stalled_by(step) || !rings[area.ring].is_whole_at(step));
  });
}

bool Run::stayed_off(int index, int from_step, int to_step) const {
  return std::ranges::all_of(between(from_step, to_step), [index](const Moment& moment) {
    return moment.after->enabled(index) == Tri::kNo;
  });
}

bool Run::reaches(const Moment& moment, int index) const {
  if (moment.event == kNone || index >= std::ssize(moment.after->events)) return false;
  const std::vector<EventState>& events = moment.after->events;
  return moment.event == index ||
         (moment.step->acts_on_group() && events[moment.event].leader == events[index].leader);
}

bool Run::was_reset(int index, int from_step, int to_step) const {
  return std::ranges::any_of(between(from_step, to_step), [&](const Moment& moment) {
    return touches<op::Reset>(moment, index);
  });
}

bool Run::follows_busy_actor(int index, std::optional<unsigned> function) const {
  return std::ranges::any_of(final_state().actors, [&](const ActorState& actor) {
    return actor.busy && follows(index, actor.name) != Tri::kNo &&
           (!function || (!actor.is_nameless && actor.function.value_or(0) == *function));
  });
}

}  // namespace pmucheck
