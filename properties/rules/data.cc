#include "properties/rules/topics.h"
#include "properties/run.h"

namespace pmucheck {
namespace {

Operand head(const Look& look) {
  return seen("data_head", look->data_head, look.step);
}

void check_shape(const Run& run, Verdict& verdict) {
  check_outcomes(run, verdict);
  for (const RingHistory& ring : run.rings) {
    const EventState& event = run.event(ring.owner);
    for (const Look& look : ring.looks) {
      verdict.expect_equal(event, "data-offset", seen("data_offset", look->data_offset, look.step),
                           constant(run.machine.page_size, "a page"));
      verdict.expect_equal(event, "data-size", seen("data_size", look->data_size, look.step),
                           constant(ring.size, "the rest of the mapping"));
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

constexpr Rule kRules[] = {
    {.id = "data.mmap-shape",
     .statement =
         "A data ring needs MAP_SHARED and 1 or 1+2^n pages, and a second mapping needs the same "
         "size, or mmap gives EINVAL. data_offset is then one page and data_size the rest.",
     .exceptions = "A large ring may give ENOMEM, and one beyond the memlock limit EPERM. Newer "
                   "kernels give EBUSY for a redirected event.",
     .source = "perf_mmap, perf_event_init_userpage",
     .check = check_shape,
     .spoils = true},
    {.id = "data.inherit-mmap",
     .statement = "An inherited event that is not bound to a CPU cannot be mapped: EINVAL.",
     .exceptions = "The open itself succeeds.",
     .source = "perf_mmap",
     .check = check_outcomes,
     .spoils = true},
    {.id = "data.no-split",
     .statement = "Unmapping, protecting or moving part of a perf mapping gives EINVAL, and "
                  "growing it fails. The whole of it can be moved.",
     .exceptions = "Kernels from before August 2025 allow a split, and are harmed by it, so this "
                   "needs --disposable.",
     .source = "perf_mmap_may_split",
     .check = check_outcomes,
     .spoils = true,
     .spoils_kernel = true},
    {.id = "data.read-only",
     .statement = "Only the control page can be written. A store to a data or AUX page faults.",
     .exceptions = "Needs --disposable.",
     .source = "perf_mmap_fault, perf_mmap_pfn_mkwrite",
     .check = check_outcomes,
     .needs = Rule::Needs::kGuest,
     .spoils = true},
    {.id = "data.head-monotonic",
     .statement = "data_head is a multiple of 8 and never moves back.",
     .exceptions = "With write_backward it counts down. A new ring starts at 0.",
     .source = "perf_output_put_handle",
     .check = check_head,
     .spoils = true},
    {.id = "data.no-overrun",
     .statement = "On a writable ring, data_head stays less than the size ahead of data_tail, and "
                  "unread records do not change.",
     .exceptions = "A read-only ring overwrites. Backward rings are not judged.",
     .source = "ring_buffer_has_space",
     .check = check_overrun,
     .spoils = true},
};

}  // namespace

std::span<const Rule> data_rules() {
  return kRules;
}

}  // namespace pmucheck
