#include <algorithm>

#include "properties/rules/topics.h"
#include "properties/state/run.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

Operand head(const Look& look) {
  return seen(Observation::kAuxHead, look->aux_head, look.step);
}

const Chunk* last_chunk_by(const AreaHistory& area, int step) {
  const auto end = std::ranges::upper_bound(area.chunks, step, {}, &Chunk::step);
  return end == area.chunks.begin() ? nullptr : &*std::prev(end);
}

void expect_monotonic(const Run& run, const AreaHistory& area, Verdict& verdict) {
  for_each_pair(area.looks, [&](const Look& before, const Look& now) {
    verdict.expect(run.owner_of(area), "moved-back", head(now), Relation::kAtLeast, head(before));
  });
}

void check_monotonic(const Run& run, Verdict& verdict) {
  for (const AreaHistory& area : run.areas) {
    if (!area.snapshot) expect_monotonic(run, area, verdict);
  }
}

void check_snapshot_head(const Run& run, Verdict& verdict) {
  for (const AreaHistory& area : run.areas) {
    if (!area.snapshot) continue;
    const EventState& event = run.owner_of(area);
    const Tracer::Traits& traits = event.tracer()->traits();
    if (!traits.snapshot_head_wraps) expect_monotonic(run, area, verdict);
    for (const Look& look : area.looks) {
      // Until the first chunk ends, the head is what an earlier area left.
      const Chunk* last = last_chunk_by(area, look.step);
      if (traits.snapshot_head_wraps && look.quiescent &&
          (area.is_rings_first || last != nullptr)) {
        verdict.expect(event, "outside-the-area", head(look), Relation::kAtMost,
                       constant(area.size, "the area's size"));
      }
      if (!traits.snapshot_records_are_whole || last == nullptr) continue;
      verdict.expect_equal(event, "record-size",
                           seen("an AUX record's size", last->size, last->step),
                           constant(area.size, "the area's size"));
      if (look.quiescent && run.rings[area.ring].is_whole_at(look.step)) {
        verdict.expect_equal(event, "record-disagrees", head(look),
                             seen(Observation::kLastAuxOffset, last->offset, last->step));
      }
    }
  }
}

void check_overrun(const Run& run, Verdict& verdict) {
  for (const AreaHistory& area : run.areas) {
    if (area.snapshot) continue;
    const EventState& event = run.owner_of(area);

    for_each_pair(area.looks, [&](const Look& before, const Look& now) {
      verdict.expect(event, "head-past-tail", head(now), Relation::kAtMost,
                     seen(Observation::kAuxLimit, now->aux_tail + area.size, now.step));
      if (const auto unread = area.bytes_at(now->aux_tail, before->aux_head - now->aux_tail)) {
        verdict.expect_equal(
            event, "unread-changed",
            seen("the digest of the unread trace", now->unread_aux_digest, now.step),
            seen("its digest", digest(*unread), before.step));
      }
    });
  }
}

void check_tiling(const Run& run, Verdict& verdict) {
  for (const AreaHistory& area : run.areas) {
    if (area.snapshot) continue;
    const EventState& event = run.owner_of(area);
    const auto is_gapless = [&](int step) {
      return !event.tracer()->leaves_gaps(area.format_flags()) &&
             run.rings[area.ring].is_whole_at(step);
    };
    const auto end_of = [&](const Chunk* chunk) {
      return chunk != nullptr
                 ? seen(Observation::kLastAuxEnd, chunk->offset + chunk->size, chunk->step)
                 : constant(area.first_head, "the first head");
    };
    const Chunk* previous = nullptr;
    for (const Chunk& chunk : area.chunks) {
      const Operand offset = seen("an AUX record's offset", chunk.offset, chunk.step);
      verdict.expect(event, "overlap", offset, Relation::kAtLeast, end_of(previous));
      if (is_gapless(chunk.step))
        verdict.expect(event, "gap", offset, Relation::kAtMost, end_of(previous));
      previous = &chunk;
    }
    for (const Look& look : area.looks) {
      const Chunk* last = last_chunk_by(area, look.step);
      if (!look.quiescent || (last == nullptr && area.chunks.empty() &&
                              event.tracer()->leaves_gaps(kAuxFlagRawFormat)))
        continue;
      verdict.expect(event, "record-past-head", head(look), Relation::kAtLeast, end_of(last));
      if (is_gapless(look.step))
        verdict.expect(event, "head-without-record", head(look), Relation::kAtMost, end_of(last));
    }
  }
}

void check_flags(const Run& run, Verdict& verdict) {
  for (const AreaHistory& area : run.areas) {
    for (const Chunk& chunk : area.chunks) {
      verdict.expect_equal(run.owner_of(area), "overwrite-flag",
                           seen("an AUX record's OVERWRITE flag",
                                (chunk.flags & PERF_AUX_FLAG_OVERWRITE) != 0, chunk.step),
                           constant(area.snapshot, "whether the area is a snapshot"));
    }
  }
}

void check_quiescence(const Run& run, Verdict& verdict) {
  for (const AreaHistory& area : run.areas) {
    const EventState& event = run.owner_of(area);
    for_each_pair(area.looks, [&](const Look& before, const Look& now) {
      // Nobody looks between the two steps of a race.
      const auto is_off = [&](const Moment& moment) {
        return moment.after->is_quiescent(area.ring);
      };
      if (!std::ranges::all_of(run.between(before.step, now.step), is_off)) return;
      verdict.expect_equal(event, "head-moved", head(now), head(before));
      verdict.expect_equal(event, "late-record",
                           seen("the number of new AUX records",
                                std::ranges::count(area.chunks, now.step, &Chunk::step), now.step),
                           constant(0));
      if (!area.snapshot || now->unread_aux_digest == 0 || before->unread_aux_digest == 0) return;
      verdict.expect_equal(event, "bytes-changed",
                           seen("the digest of the area", now->unread_aux_digest, now.step),
                           seen("its digest", before->unread_aux_digest, before.step));
    });
  }
}

constexpr auto kTrace = Rule::Needs::kTracePmu;

constexpr Rule kRules[] = {
    {.id = "aux.mmap-shape",
     .statement = "An AUX area needs a data ring, 2^n pages at or past that ring's end, and the "
                  "same offset and size in the control page, or mmap gives EINVAL. A PMU that does "
                  "not trace gives EOPNOTSUPP.",
     .exceptions =
         "Every refusal by a driver appears as ENOMEM. The memlock limit's EPERM comes first.",
     .source = "perf_mmap, rb_alloc_aux",
     .check = check_outcomes,
     .has_consequences = true},
    {.id = "aux.head-monotonic",
     .statement = "In full-trace mode aux_head never decreases.",
     .exceptions =
         "It may stand still while tracing runs, since it is published only when a chunk ends.",
     .source = "perf_aux_output_end, perf_aux_output_skip",
     .check = check_monotonic,
     .needs = kTrace,
     .has_consequences = true},
    {.id = "aux.snapshot-head",
     .statement =
         "In snapshot mode, PT, BTS and SPE keep aux_head within the area, and CoreSight's never "
         "decreases. PT's and BTS's records give that head and the area's size.",
     .exceptions =
         "The head may equal the size. After a new AUX mapping it is stale until a chunk ends.",
     .source = "each driver's stop",
     .check = check_snapshot_head,
     .needs = kTrace,
     .has_consequences = true},
    {.id = "aux.no-overrun",
     .statement = "In full-trace mode aux_head stays at most the size ahead of aux_tail, and "
                  "unread trace does not change.",
     .exceptions = "The bound is inclusive: PT can fill every byte.",
     .source = "perf_aux_output_begin, pt_buffer_reset_markers",
     .check = check_overrun,
     .needs = kTrace,
     .has_consequences = true},
    {.id = "aux.record-tiling",
     .statement = "In full-trace mode AUX records never overlap, and once the event is off they "
                  "end at or before aux_head. Those of PT, ETR, ETF and ETB cover every byte.",
     .exceptions = "BTS, SPE and TRBE skip padding without a record. Records may be lost from a "
                   "full or paused ring. While tracing, a record may be ahead of the head.",
     .source = "perf_aux_output_end, perf_aux_output_skip",
     .check = check_tiling,
     .needs = kTrace,
     .has_consequences = true},
    {.id = "aux.record-flags",
     .statement =
         "OVERWRITE is set on every AUX record in snapshot mode, and on none in full-trace mode.",
     .exceptions = "It names the mode, and does not mean that anything was overwritten.",
     .source = "perf_aux_output_end",
     .check = check_flags,
     .needs = kTrace},
    {.id = "aux.quiescent",
     .statement = "Once DISABLE has returned for every event that feeds an area, its head and "
                  "bytes stay fixed and no AUX record follows.",
     .exceptions = "A hardware event that joins the group can switch its members on again.",
     .source = "__perf_event_disable, each driver's del",
     .check = check_quiescence,
     .needs = kTrace,
     .has_consequences = true},
};

}  // namespace

std::span<const Rule> aux_rules() {
  return kRules;
}

}  // namespace pmucheck
