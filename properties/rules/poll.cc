#include <poll.h>

#include <algorithm>
#include <utility>

#include "properties/rules/topics.h"
#include "properties/run.h"

namespace pmucheck {
namespace {

bool is_poll(const Moment& moment) {
  return moment.did(Op::kPoll) && moment.event != kNone;
}

void check_hangup(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    if (!is_poll(moment)) continue;
    const EventState& event = moment.after->events[moment.event];
    if (event.may_stop_itself) continue;
    const bool has_ring = event.ring != kNone;
    verdict.expect_equal(event, has_ring ? "with-a-ring" : "without-a-ring",
                         seen("POLLHUP", (moment.result->value & POLLHUP) != 0, moment.index),
                         constant(!has_ring));
  }
}

// Why pollers of a ring must have been woken after step `since` and before step `until`, if they
// must.
std::optional<std::string_view> reason_to_wake(const Run& run, int index, int since, int until) {
  const RingHistory& ring = run.rings[index];
  const Attr& attr = run.event(ring.owner).attr;
  const auto is_inside = [&](int step) { return step > since && step < until; };
  for (const AreaHistory& area : run.areas) {
    if (area.ring != index) continue;
    if (std::ranges::any_of(area.chunks, [&](const Chunk& chunk) {
          return chunk.is_truncated() && is_inside(chunk.step);
        }))
      return "after-truncation";
    if (area.snapshot || !area.is_rings_first) continue;
    const uint64_t watermark = attr.aux_watermark != 0 ? attr.aux_watermark : area.size / 2;
    bool crossed = false;
    for_each_pair(area.looks, [&](const Look& before, const Look& now) {
      crossed |= is_inside(now.step) && now->aux_head / watermark > before->aux_head / watermark;
    });
    if (crossed) return "after-aux-watermark";
  }
  const auto is_new_sample = [&](const Record& record) {
    return record.type == PERF_RECORD_SAMPLE && is_inside(record.step);
  };
  if (ring.writers.size() == 1 && !attr.watermark && attr.wakeup_events == 1 &&
      std::ranges::any_of(ring.records, is_new_sample))
    return "after-sample";
  return std::nullopt;
}

void check_readable(const Run& run, Verdict& verdict) {
  std::map<int, int> last_poll;  // By ring: the first poll clears the flag.
  for (const Moment& moment : run.moments) {
    if (!is_poll(moment)) continue;
    const EventState& event = moment.after->events[moment.event];
    if (event.ring == kNone) continue;
    const int since =
        std::exchange(last_poll.try_emplace(event.ring, kNoStep).first->second, moment.index);
    // Another CPU could be between writing a record and raising the flag.
    const auto writes_elsewhere = [&](int writer) {
      return !run.event(writer).task.empty() || run.event(writer).attr.inherit;
    };
    const auto reason = reason_to_wake(run, event.ring, since, moment.index);
    if (!reason || event.may_stop_itself ||
        std::ranges::any_of(run.rings[event.ring].writers, writes_elsewhere))
      continue;
    verdict.expect_equal(event, *reason, seen("revents", moment.result->value, moment.index),
                         constant(POLLIN | POLLRDNORM, "POLLIN and POLLRDNORM"));
  }
}

constexpr Rule kRules[] = {
    {.id = "poll.hup",
     .statement =
         "poll() gives POLLHUP for an event without a ring, and not for a live one with a ring.",
     .exceptions = "Newer kernels give POLLERR for an event in the error state.",
     .source = "perf_poll",
     .check = check_hangup},
    {.id = "poll.in",
     .statement = "poll() gives POLLIN and POLLRDNORM after a TRUNCATED record, a crossed "
                  "aux_watermark, or a sample with wakeup_events 1.",
     .exceptions = "There is one flag for each ring, which the first poll clears. The AUX "
                   "watermark is not tested in snapshot mode.",
     .source = "perf_poll, perf_output_wakeup, rb_need_aux_wakeup",
     .check = check_readable},
};

}  // namespace

std::span<const Rule> poll_rules() {
  return kRules;
}

}  // namespace pmucheck
