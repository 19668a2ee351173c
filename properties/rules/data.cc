#include <algorithm>

#include "properties/rules/topics.h"
#include "properties/state/run.h"

namespace pmucheck {
namespace {

Operand head(const Look& look) {
  return seen(Observation::kDataHead, look->data_head, look.step);
}

void check_shape(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (const RingHistory& ring : run.rings) {
    const EventState& event = run.event(ring.owner);
    for (const Look& look : ring.looks) {
      verdict.expect_equal(event, "data-offset",
                           seen(Observation::kDataOffset, look->data_offset, look.step),
                           constant(run.machine.page_size, "a page"));
      verdict.expect_equal(event, "data-size",
                           seen(Observation::kDataSize, look->data_size, look.step),
                           constant(ring.size, "the rest of the mapping"));
    }
  }
}

// The page is brought up to date only now and then, so a later read() bounds it.
void expect_no_more_than_read(const Run& run, const RingHistory& ring, const Look& look,
                              Verdict& verdict) {
  const EventState& event = run.event(ring.owner);
  const auto reading =
      std::ranges::upper_bound(run.readings[ring.owner], look.step, {}, &Reading::step);
  if (ring.writers.size() != 1 || !run.is_written_here(ring) || event.needs_counter() ||
      reading == run.readings[ring.owner].end())
    return;
  // The page is stamped a moment after the time at which a stopping event's clock is stopped.
  const auto keeps_running = [&](const Moment& moment) {
    return run.watched(ring.owner, moment) == Tri::kYes &&
           !moment.after->events[ring.owner].may_stop_itself;
  };
  if (reading->counts.time_enabled && (event.attr.read_format & PERF_FORMAT_GROUP) == 0 &&
      std::ranges::all_of(run.between(look.step, reading->step), keeps_running)) {
    verdict.expect(event, "time-ahead",
                   seen("the page's time_enabled", look->page->time_enabled, look.step),
                   Relation::kAtMost,
                   seen(Observation::kTimeEnabled, *reading->counts.time_enabled, reading->step));
  }
  if (event.may_be_a_gauge() || run.was_reset(ring.owner, look.step + 1, reading->step)) return;
  verdict.expect(event, "count-ahead", seen("the page's offset", look->page->offset, look.step),
                 Relation::kAtMost, seen(Observation::kCount, reading->value, reading->step));
}

void check_control_page(const Run& run, Verdict& verdict) {
  constexpr uint64_t kFirstSize = 96;
  constexpr uint64_t kBit0IsDeprecated = 2;
  for (const RingHistory& ring : run.rings) {
    const EventState& event = run.event(ring.owner);
    for (const Look& look : ring.looks) {
      if (!look->page) continue;
      verdict.expect(event, "size", seen("the page's size field", look->page->size, look.step),
                     Relation::kAtLeast, constant(kFirstSize));
      verdict.expect_equal(
          event, "capabilities",
          seen("the lowest two capability bits", look->page->capabilities & 3, look.step),
          constant(kBit0IsDeprecated, "cap_bit0_is_deprecated"));
      expect_no_more_than_read(run, ring, look, verdict);
    }
  }
}

void check_head(const Run& run, Verdict& verdict) {
  for (const RingHistory& ring : run.rings) {
    const EventState& event = run.event(ring.owner);
    for_each_pair(ring.looks, [&](const Look& before, const Look& now) {
      verdict.expect(event, "unaligned", head(now), Relation::kMultipleOf, constant(8));
      verdict.expect(event, "moved-back", head(now),
                     ring.backward ? Relation::kAtMost : Relation::kAtLeast, head(before));
    });
  }
}

void check_overrun(const Run& run, Verdict& verdict) {
  for (const RingHistory& ring : run.rings) {
    if (!ring.writable || ring.backward || ring.size == 0) continue;
    const EventState& event = run.event(ring.owner);
    for_each_pair(ring.looks, [&](const Look& before, const Look& now) {
      verdict.expect(
          event, "head-past-tail", head(now), Relation::kAtMost,
          seen("data_tail plus the size, less 1,", now->data_tail + ring.size - 1, now.step));
      if (now->data_tail > before->data_head || before->data_head > ring.stream.size()) return;
      const ByteView unread =
          ByteView(ring.stream).subspan(now->data_tail, before->data_head - now->data_tail);
      verdict.expect_equal(
          event, "unread-changed",
          seen("the digest of the unread records", now->unread_data_digest, now.step),
          seen("their digest", digest(unread), before.step));
    });
  }
}

void check_blankness(const Run& run, Verdict& verdict) {
  for (const Moment& moment : run.moments) {
    const bool is_aux = moment.did<op::MapAux>();
    const auto is_busy = [](const ActorState& actor) { return actor.busy; };
    if (moment.event == kNone || !(is_aux || moment.did<op::Map>()) || !run.races.empty()) continue;
    const EventState& event = run.event(moment.event);
    for (const RingView& view : moment.result->rings) {
      // Any head but 0 means that the buffer has been in use.
      const bool is_unused = view.data_head == 0 && view.aux_head == 0 &&
                             moment.after->enabled(moment.event) == Tri::kNo &&
                             std::ranges::none_of(moment.after->actors, is_busy);
      if (view.event == event.name && view.bytes_at_first && is_unused)
        verdict.expect_equal(event, is_aux ? "aux-area" : "data-ring",
                             seen("the number of bytes that are not 0 in a new buffer's last page",
                                  *view.bytes_at_first, moment.index),
                             constant(0));
    }
  }
}

constexpr Rule kRules[] = {
    {.id = "data.mmap-shape",
     .statement =
         "A data ring needs MAP_SHARED and 1 or 1+2^n pages, and a second mapping needs the same "
         "size, or mmap gives EINVAL. data_offset is then one page and data_size the rest.",
     .exceptions = "A large ring may give ENOMEM, and one beyond the memlock limit EPERM. Newer "
                   "kernels give EBUSY for a redirected event.",
     .source = "perf_mmap, perf_event_init_userpage",
     .check = check_shape,
     .has_consequences = true},
    {.id = "data.control-page",
     .statement = "The control page gives its size and capabilities, and is never ahead of read() "
                  "in time_enabled or count.",
     .exceptions = "It may be behind. Only an event on the agent's own thread, with a ring to "
                   "itself, is compared with read(). A core PMU's is not. The time is compared "
                   "only while the event keeps running.",
     .source = "perf_event_init_userpage, perf_event_update_userpage",
     .check = check_control_page},
    {.id = "data.inherit-mmap",
     .statement = "An inherited event that is not bound to a CPU cannot be mapped: EINVAL.",
     .exceptions = "The open itself succeeds.",
     .source = "perf_mmap",
     .check = check_outcomes,
     .has_consequences = true},
    {.id = "data.no-split",
     .statement = "Unmapping, protecting or moving part of a perf mapping gives EINVAL, and "
                  "growing it fails. The whole of it can be moved.",
     .exceptions = "Kernels from before August 2025 allow a split, and are harmed by it, so this "
                   "needs --disposable.",
     .source = "perf_mmap_may_split",
     .check = check_outcomes,
     .has_consequences = true,
     .taints_kernel = true},
    {.id = "data.read-only",
     .statement = "Only the control page can be written. A store to a data or AUX page faults.",
     .exceptions = "Needs --disposable.",
     .source = "perf_mmap_fault, perf_mmap_pfn_mkwrite",
     .check = check_outcomes,
     .needs = Rule::Needs::kGuest,
     .has_consequences = true},
    {.id = "data.starts-blank",
     .statement = "A new data ring or AUX area holds only zeros, and so nothing that the kernel "
                  "had in that memory.",
     .exceptions = "Only the last page of a buffer of up to four pages is read, and only for an "
                   "event that is off.",
     .source = "perf_mmap_alloc_page, rb_alloc_aux_page",
     .check = check_blankness,
     .severity = Severity::kMemory},
    {.id = "data.head-monotonic",
     .statement = "data_head is a multiple of 8 and never moves back.",
     .exceptions = "With write_backward it counts down. A new ring starts at 0.",
     .source = "perf_output_put_handle",
     .check = check_head,
     .has_consequences = true},
    {.id = "data.no-overrun",
     .statement = "On a writable ring, data_head stays less than the size ahead of data_tail, and "
                  "unread records do not change.",
     .exceptions = "A read-only ring overwrites. Backward rings are not judged.",
     .source = "ring_buffer_has_space",
     .check = check_overrun,
     .has_consequences = true},
};

}  // namespace

std::span<const Rule> data_rules() {
  return kRules;
}

}  // namespace pmucheck
