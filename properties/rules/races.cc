// What holds only of steps that ran at the same time.
#include <algorithm>

#include "properties/rules/topics.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

// It is reconcile() that finds the violation, since that takes a run in each order.
void check_one_order(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    if (!moment.result->interleaving || moment.step->inject) continue;
    if (!verdict.abstains(!moment.result->interleaving->has_met(),
                          "the steps of a race did not meet"))
      verdict.applied_to.emplace(moment.event != kNone ? run.event(moment.event).kind() : "kernel");
  }
}

// The ENABLE that raced with that work, in either order. Null if it was another step.
const Moment* enable_beside(const Run& run, const Moment& work, int event) {
  const bool comes_first = std::ranges::count(run.races, work.index) != 0;
  const int other = work.index + (comes_first ? 1 : -1);
  if (other < 0 || other >= std::ssize(run.moments)) return nullptr;
  return run.touches<op::Enable>(run.moments[other], event) ? &run.moments[other] : nullptr;
}

// Whether the area's last truncation came in that race, and the other step could already see it.
bool saw_last_truncation(const Run& run, const AreaHistory& area, const Moment& work, int end) {
  const auto& heads = work.result->interleaving->heads_seen;
  const auto seen_head = heads.find(run.owner_of(area).name);
  const auto after = std::ranges::find(area.looks, end, &Look::step);
  const auto last =
      std::find_if(area.chunks.rbegin(), area.chunks.rend(), std::mem_fn(&Chunk::is_truncated));
  if (seen_head == heads.end() || after == area.looks.end() || last == area.chunks.rend())
    return false;
  const RingView& view = *after->view;
  const bool has_room = view.aux_head - view.aux_tail + run.machine.page_size <= area.size;
  const uint64_t unseen =
      std::min<uint64_t>(view.data_head - seen_head->second, view.records.size());
  const auto is_truncation = [](const RawRecord& record) {
    const auto parsed =
        record.type == PERF_RECORD_AUX ? parse_aux_record(record.body) : std::nullopt;
    return parsed && (parsed->flags & PERF_AUX_FLAG_TRUNCATED) != 0;
  };
  return last->step == end && last->size != 0 && has_room &&
         std::ranges::none_of(split_records(ByteView(view.records).last(unseen)).records,
                              is_truncation);
}

void expect_enabled_after(const Run& run, int index, int step, Verdict& verdict) {
  const auto is_passive = [](const Moment& moment) {
    return moment.step->is<op::Read, op::Sleep>();
  };
  const Reading* earlier = nullptr;
  for (const Reading& reading : run.readings[index]) {
    if (reading.step <= step || !reading.counts.time_enabled) continue;
    if (!std::ranges::all_of(run.between(step + 1, reading.step), is_passive)) return;
    if (earlier != nullptr && !verdict.abstains(run.machine.clock_is_coarse, kCoarseClock))
      verdict.expect(run.event(index), "switched-off",
                     seen(Observation::kTimeEnabled, *reading.counts.time_enabled, reading.step),
                     Relation::kAbove,
                     seen(Observation::kTimeEnabled, *earlier->counts.time_enabled, earlier->step));
    earlier = &reading;
  }
}

void check_enable_after_truncation(const Run& run, Verdict& verdict) {
  for (const AreaHistory& area : run.areas) {
    const EventState& event = run.owner_of(area);
    // Time passes only for a task that runs, and ours does between two of its reads.
    if (area.snapshot || area.feeders.size() != 1 || !event.task.empty() || event.cpu ||
        event.leader != area.owner)
      continue;
    for (const Moment& work : run.moments) {
      if (!work.did<op::Work>() || !work.result->interleaving || work.step->inject) continue;
      const Moment* enable = enable_beside(run, work, area.owner);
      const int end = enable != nullptr ? std::max(work.index, enable->index) : 0;
      if (enable != nullptr && saw_last_truncation(run, area, work, end))
        expect_enabled_after(run, area.owner, end, verdict);
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "race.one-order",
     .statement = "Two calls that race end as they would have in one order or the other: there is "
                  "an order in which no other rule is broken.",
     .exceptions = "What is broken in both orders goes by its own rule. Work, a fork, an exit, an "
                   "exec, the prctl switches and changes to settings or devices can be seen half "
                   "done, so with those only that counts. A program's first four races are judged.",
     .source = "the locks of kernel/events/core.c, event_function_call",
     .check = check_one_order,
     .needs = Rule::Needs::kGuest},
    {.id = "race.enable-after-truncation",
     .statement = "An ENABLE that begins after a TRUNCATED record can be read leaves the event on, "
                  "although the switch-off for that record is deferred.",
     .exceptions = "The area must have a page of room, or the event stops again by itself. Only "
                   "a leader on the agent's own thread is judged.",
     .source = "perf_aux_output_end, perf_pending_disable, _perf_event_enable",
     .check = check_enable_after_truncation,
     .needs = Rule::Needs::kTracePmu,
     .holds_for_any_buffer = true},
};

}  // namespace

std::span<const Rule> race_rules() {
  return kRules;
}

}  // namespace pmucheck
