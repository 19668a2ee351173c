// Rules that compare the kernel's account with a device model's.
#include <algorithm>

#include "abi/model_abi.h"
#include "base/text.h"
#include "properties/kernel_report.h"
#include "properties/rules/topics.h"
#include "properties/state/run.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

std::string_view kind_modelled_by(uint32_t model) {
  if (model == PMUCHECK_MODEL_CORE) return "core";
  if (model == PMUCHECK_MODEL_IBS) return "ibs_op";
  if (model == PMUCHECK_MODEL_SYSTEM) return kSystemKind;
  const auto driver = std::ranges::find_if(drivers(), [&](const Driver* candidate) {
    return candidate->tracer != nullptr && candidate->tracer->traits().model == model;
  });
  return driver != drivers().end() ? (*driver)->kind : "";
}

// Through sysfs the user can give a trace unit or a funnel these, and the driver passes them on.
bool is_the_users_choice(const Run& run, std::string_view what) {
  const auto stores = [&](std::string_view glob) {
    return run.program.any<op::Store>(
        [glob](const op::Store& store) { return matches_glob(glob, store.file); });
  };
  return (contains(what, "reserved sync period") && stores("*/syncfreq")) ||
         (contains(what, "priorities changed") && stores("*/priority")) ||
         (contains(what, "threshold below") && stores("*/mode")) ||
         (contains(what, "ends differ in type") && stores("*/addr_*"));
}

// A watchdog that ran before the program keeps its counter after it.
bool is_the_watchdogs(const Run& run, std::string_view kind, std::string_view what) {
  return kind == "core" && run.machine.has_watchdog_on() && what.starts_with("left a counter");
}

void check_registers(const Run& run, Verdict& verdict) {
  if (!run.machine.models_take_requests) return;
  for (const AreaHistory& area : run.areas) verdict.applied_to.emplace(run.owner_of(area).kind());
  for (const EventState& event : run.final_state().events) {
    if (event.pmu != nullptr && event.pmu->is_replayed) verdict.applied_to.emplace(event.kind());
  }
  const auto check = [&](const std::vector<ModelFact>& facts, int step) {
    for (const ModelFact& fact : facts) {
      if (fact.type != PMUCHECK_FACT_FORBIDDEN) continue;
      const std::string_view kind = kind_modelled_by(fact.model);
      const std::string_view what = as_text(fact.payload);
      if (kind.empty() || is_the_users_choice(run, what) || is_the_watchdogs(run, kind, what))
        continue;
      verdict.violate(Verdict::Subject(kind), slug_of(what),
                      {seen("the number of forbidden register uses", 1, step),
                       Relation::kOneOf,
                       {constant(0)},
                       {std::string(what)}});
    }
  };
  for (int step = 0; step < std::ssize(run.transcript.steps); ++step)
    check(run.transcript.steps[step].facts, step);
  check(run.transcript.teardown_facts, kNoStep);
}

// Drivers pad where they like, so both sides are compared without that byte.
void append_unpadded(Bytes& bytes, ByteView more, uint8_t padding) {
  std::ranges::remove_copy(more, std::back_inserter(bytes), padding);
}

// Calls use(fact) for those of one type that the event's device gave, from one step to another.
template <typename Use>
void for_each_fact(const Run& run, const EventState& event, uint32_t type, int first_step,
                   int last_step, Use use) {
  for (const Moment& moment : run.between(first_step, last_step)) {
    for (const ModelFact& fact : moment.result->facts) {
      if (fact.type == type && fact.model == event.tracer()->traits().model) use(fact);
    }
  }
}

Bytes written_for(const Run& run, const EventState& event, int last_step) {
  Bytes bytes;
  for_each_fact(run, event, PMUCHECK_FACT_WROTE, event.opened_at, last_step,
                [&](const ModelFact& fact) {
                  append_unpadded(bytes, fact.payload, event.tracer()->traits().padding);
                });
  return bytes;
}

Bytes delivered_to(const Run& run, const AreaHistory& area, int last_step) {
  Bytes delivered;
  for (const Chunk& chunk : area.chunks) {
    const auto bytes =
        chunk.step <= last_step ? area.bytes_at(chunk.offset, chunk.size) : std::nullopt;
    if (bytes) append_unpadded(delivered, *bytes, run.tracer_of(area).traits().padding);
  }
  return delivered;
}

// A model does not know whose buffer it fills. Whether it may have filled an area other than these,
// from one step to another.
bool may_have_served_others(const Run& run, const Indices& areas, int first_step, int last_step) {
  const Tracer& tracer = run.tracer_of(run.areas[areas.front()]);
  return std::ranges::any_of(run.areas, [&](const AreaHistory& other) {
    return std::ranges::count(areas, &other - run.areas.data()) == 0 &&
           &run.tracer_of(other) == &tracer && run.owner_of(other).released_at >= first_step &&
           (other.looks.empty() || other.looks.front().step <= last_step);
  });
}

constexpr std::string_view kLogOverflowed = "the model's log overflowed";
constexpr std::string_view kOtherBuffers = "the model may have filled another buffer too";

void compare_full_trace(const Run& run, const AreaHistory& area, const Look& look,
                        Verdict& verdict) {
  const EventState& event = run.owner_of(area);
  const Bytes written = written_for(run, event, look.step);
  const Bytes delivered = delivered_to(run, area, look.step);
  const Operand all = constant(written.size(), "what the device wrote");
  if (verdict.expect_equal(
          event, delivered.size() < written.size() ? "bytes-lost" : "bytes-invented",
          seen("the number of trace bytes delivered, padding aside,", delivered.size(), look.step),
          all)) {
    verdict.expect_equal(
        event, "bytes-differ",
        seen("the number of leading bytes that are right",
             std::ranges::mismatch(delivered, written).in1 - delivered.begin(), look.step),
        all);
  }
}

void compare_snapshot(const Run& run, const AreaHistory& area, const Look& look, Verdict& verdict) {
  const EventState& event = run.owner_of(area);
  const uint8_t padding = event.tracer()->traits().padding;
  const Bytes written = written_for(run, event, look.step);
  Bytes held;
  append_unpadded(held, copy_from_ring(look->aux, look->aux_head, area.size), padding);
  // Unwritten parts of the area are zeros, whatever the padding.
  const auto right =
      std::mismatch(held.rbegin(), held.rend(), written.rbegin(), written.rend()).first -
      held.rbegin();
  const auto first_written = std::ranges::find_if(held, [](uint8_t byte) { return byte != 0; });
  const uint64_t due = std::max<uint64_t>(held.end() - first_written, written.empty() ? 0 : 1);
  verdict.expect(event, "snapshot-differs",
                 seen("the number of right bytes that end at aux_head", right, look.step),
                 Relation::kAtLeast, constant(due, "all that the area holds"));
}

void check_delivery(const Run& run, Verdict& verdict) {
  const auto faults = [](const Step& step) {
    return (effects_of(step).value_or(0) & PMUCHECK_EFFECT_FAULT) != 0;
  };
  if (!run.machine.models_take_requests || run.transcript.redacted || run.areas.empty() ||
      verdict.abstains(run.transcript.facts_overflowed, kLogOverflowed) ||
      verdict.abstains(std::ranges::any_of(run.program.steps, faults),
                       "a write to the buffer faulted"))
    return;
  for (int index = 0; index < std::ssize(run.areas); ++index) {
    const AreaHistory& area = run.areas[index];
    if (run.tracer_of(area).uses_shared_sink(area.format_flags())) continue;
    for (const Look& look : area.looks) {
      const bool is_last_of_a_pause = &look == &area.looks.back() || !(&look + 1)->quiescent;
      if (!look.quiescent ||
          verdict.abstains(
              may_have_served_others(run, {index}, run.owner_of(area).opened_at, look.step),
              kOtherBuffers))
        continue;
      if (area.snapshot && look->aux.size() == area.size)
        compare_snapshot(run, area, look, verdict);
      if (!area.snapshot && is_last_of_a_pause &&
          !verdict.abstains(!run.rings[area.ring].is_whole_at(look.step), kRecordsMayBeLost))
        compare_full_trace(run, area, look, verdict);
    }
  }
}

// The most bytes of stored trace that a decoder can miss, if the device dropped so many.
uint64_t most_bytes_missed(const Run& run, const TraceListing& listing, uint64_t dropped) {
  // Each cut costs the packets that it goes through, and those that a barrier overwrites.
  constexpr uint64_t kBytesForACut = 64;
  constexpr uint64_t kSinkSizeUnit = 1024;
  uint64_t cuts = listing.decoded.overflows;
  bool may_have_filled_a_sink = false;
  for (const int index : listing.areas) {
    const AreaHistory& area = run.areas[index];
    for (const Chunk& chunk : area.chunks) {
      if (!chunk.admits_loss() || chunk.size == 0) continue;
      ++cuts;
      // A sink that is just full has dropped nothing, but its driver cannot know that.
      may_have_filled_a_sink |=
          chunk.size % kSinkSizeUnit == 0 && run.tracer_of(area).uses_shared_sink(chunk.flags);
    }
  }
  if (dropped == 0 && !may_have_filled_a_sink) return 0;
  return dropped + listing.decoded.unsynced + cuts * kBytesForACut;
}

void check_loops(const Run& run, Verdict& verdict) {
  if (!run.machine.models_take_requests) return;
  for (const TraceListing& listing : run.listings) {
    if (listing.flushed_step == kNone) continue;
    const EventState& event = run.owner_of(run.areas[listing.areas.front()]);
    int first_step = event.opened_at;
    for (const int area : listing.areas)
      first_step = std::min(first_step, run.owner_of(run.areas[area]).opened_at);
    const auto total_of = [&](uint32_t type, int last_step) {
      uint64_t total = 0;
      for_each_fact(run, event, type, first_step, last_step,
                    [&](const ModelFact& fact) { total += fact.count; });
      return total;
    };
    const uint64_t traced = total_of(PMUCHECK_FACT_TRACED, listing.flushed_step);
    const bool has_session = std::ranges::any_of(
        run.between(first_step, listing.step),
        [](const Moment& moment) { return !moment.after->sysfs.sessions.empty(); });
    if (traced == 0 || verdict.abstains(run.transcript.facts_overflowed, kLogOverflowed) ||
        verdict.abstains(has_session && event.kind() == "cs_etm", kOtherBuffers) ||
        verdict.abstains(listing.loss_is_unbounded,
                         "trace may have been lost where the model cannot count it") ||
        verdict.abstains(may_have_served_others(run, listing.areas, first_step, listing.step),
                         kOtherBuffers))
      continue;
    uint64_t found = 0;
    for (const trace::Visit& visit : listing.decoded.visits) found += visit.loops;
    const Operand decoded = seen("the number of loops or samples decoded", found, listing.step);
    if (!listing.loss_is_explained) {
      verdict.expect(event, "loops-lost", decoded, Relation::kAtLeast,
                     constant(traced, "what the device traced"));
      continue;
    }
    // model.bytes-delivered says that more exactly.
    const AreaHistory& area = run.areas[listing.areas.front()];
    if (!event.tracer()->uses_shared_sink(area.format_flags()) &&
        delivered_to(run, area, listing.flushed_step).size() <
            written_for(run, event, listing.flushed_step).size())
      continue;
    const uint64_t bytes =
        most_bytes_missed(run, listing, total_of(PMUCHECK_FACT_DROPPED, listing.step));
    const uint64_t excused = (bytes * event.tracer()->traits().most_loops_per_kib + 1023) / 1024;
    verdict.expect(
        event, "more-lost-than-dropped", decoded, Relation::kAtLeast,
        constant(traced - std::min(traced, excused), "what the device traced and did not drop"));
  }
}

constexpr Rule kRules[] = {
    {.id = "model.register-use",
     .statement = "A driver uses no register in a way that the architecture forbids or leaves "
                  "unpredictable. A core PMU's driver claims and unmasks every interrupt, and "
                  "leaves nothing programmed once its last event has gone.",
     .exceptions = "Only what the model knows to be forbidden is seen. A running NMI watchdog "
                   "keeps a counter.",
     .source = "each driver",
     .check = check_registers,
     .needs = Rule::Needs::kModel,
     .has_consequences = true,
     .needs_no_order = true},
    {.id = "model.bytes-delivered",
     .statement = "Once the event is off, AUX records cover exactly the bytes that the device "
                  "wrote, in order. A snapshot ends at aux_head with the last of them.",
     .exceptions = "Padding is ignored. Not after a buffer fault, with lost records, with several "
                   "areas of one PMU, or through ETR, ETF or ETB.",
     .source = "each driver's stop and interrupt handler",
     .check = check_delivery,
     .needs = Rule::Needs::kModel},
    {.id = "model.loops-delivered",
     .statement =
         "The decoder finds every loop or sample that the device says it traced, through any sink.",
     .exceptions = "A loss flag excuses only as much as the model says it dropped, and the way to "
                   "the next sync point. Not with lost records, a wrapped snapshot, a buffer "
                   "fault, or a sink's trace for which the area had no room.",
     .source = "each driver's stop, each sink's update_buffer",
     .check = check_loops,
     .needs = Rule::Needs::kModel},
};

}  // namespace

std::span<const Rule> model_rules() {
  return kRules;
}

}  // namespace pmucheck
