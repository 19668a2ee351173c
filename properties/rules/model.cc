// Rules that compare the kernel's account with a device model's.
#include <algorithm>

#include "abi/model_abi.h"
#include "base/text.h"
#include "properties/driver.h"
#include "properties/kernel_report.h"
#include "properties/rules/topics.h"
#include "properties/run.h"

namespace pmucheck {
namespace {

void check_registers(const Run& run, Verdict& verdict) {
  if (!run.machine.models_take_requests) return;
  for (const AreaHistory& area : run.areas) verdict.applied_to.emplace(run.owner_of(area).kind());
  const auto check = [&](const std::vector<ModelFact>& facts, int step) {
    for (const ModelFact& fact : facts) {
      const auto driver = std::ranges::find(
          drivers(), fact.model, [](const Driver* candidate) { return candidate->traits().model; });
      if (fact.type != PMUCHECK_FACT_FORBIDDEN || driver == drivers().end()) continue;
      verdict.violate(Verdict::Subject((*driver)->traits().kind), slug_of(as_text(fact.payload)),
                      {seen("the number of forbidden register uses", 1, step),
                       Relation::kOneOf,
                       {constant(0)},
                       {std::string(as_text(fact.payload))}});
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

Bytes written_by(const Run& run, const Driver::Traits& traits, int last_step) {
  Bytes bytes;
  for (const Moment& moment : run.between(0, last_step)) {
    for (const ModelFact& fact : moment.result->facts) {
      if (fact.type == PMUCHECK_FACT_WROTE && fact.model == traits.model)
        append_unpadded(bytes, fact.payload, traits.padding);
    }
  }
  return bytes;
}

// What a driver does after a truncation is separate code. Its record may be among those lost.
std::string clause(std::string_view name, const Run& run, const AreaHistory& area,
                   const Look& look) {
  const auto has_truncated = [&](const Chunk& chunk) {
    return chunk.step <= look.step && chunk.is_truncated();
  };
  const auto has_truncated_mid_area = [&](const Chunk& chunk) {
    return has_truncated(chunk) && chunk.offset % area.size != 0;
  };
  if (std::ranges::any_of(area.chunks, has_truncated_mid_area))
    return std::string(name) + "-after-truncation-mid-area";
  const bool may_have_truncated = std::ranges::any_of(area.chunks, has_truncated) ||
                                  !run.rings[area.ring].is_whole_at(look.step);
  return std::string(name) + (may_have_truncated ? "-after-truncation" : "");
}

void compare_full_trace(const Run& run, const AreaHistory& area, const Look& look,
                        Verdict& verdict) {
  const EventState& event = run.owner_of(area);
  const Bytes written = written_by(run, event.driver->traits(), look.step);
  Bytes delivered;
  for (const Chunk& chunk : area.chunks) {
    const auto bytes =
        chunk.step <= look.step ? area.bytes_at(chunk.offset, chunk.size) : std::nullopt;
    if (bytes) append_unpadded(delivered, *bytes, event.driver->traits().padding);
  }
  const Operand all = constant(written.size(), "what the device wrote");
  if (verdict.expect_equal(
          event,
          clause(delivered.size() < written.size() ? "bytes-lost" : "bytes-invented", run, area,
                 look),
          seen("the number of trace bytes delivered, padding aside,", delivered.size(), look.step),
          all)) {
    verdict.expect_equal(
        event, clause("bytes-differ", run, area, look),
        seen("the number of leading bytes that are right",
             std::ranges::mismatch(delivered, written).in1 - delivered.begin(), look.step),
        all);
  }
}

void compare_snapshot(const Run& run, const AreaHistory& area, const Look& look, Verdict& verdict) {
  const EventState& event = run.owner_of(area);
  const uint8_t padding = event.driver->traits().padding;
  const Bytes written = written_by(run, event.driver->traits(), look.step);
  Bytes held;
  append_unpadded(held, copy_from_ring(look->aux, look->aux_head, area.size), padding);
  // Unwritten parts of the area are zeros, whatever the padding.
  const auto right =
      std::mismatch(held.rbegin(), held.rend(), written.rbegin(), written.rend()).first -
      held.rbegin();
  const auto first_written = std::ranges::find_if(held, [](uint8_t byte) { return byte != 0; });
  const uint64_t due = std::max<uint64_t>(held.end() - first_written, written.empty() ? 0 : 1);
  verdict.expect(event, clause("snapshot-differs", run, area, look),
                 seen("the number of right bytes that end at aux_head", right, look.step),
                 Relation::kAtLeast, constant(due, "all that the area holds"));
}

void check_delivery(const Run& run, Verdict& verdict) {
  const auto faults = [](const Step& step) {
    return (step.effects.value_or(0) & PMUCHECK_EFFECT_FAULT) != 0;
  };
  if (!run.machine.models_take_requests || run.transcript.facts_overflowed ||
      run.transcript.redacted || std::ranges::any_of(run.program.steps, faults))
    return;
  for (const AreaHistory& area : run.areas) {
    const Driver& driver = run.driver_of(area);
    const auto is_rival = [&](const AreaHistory& other) {
      return &other != &area && &run.driver_of(other) == &driver && !other.looks.empty();
    };
    const bool shared_sink = driver.uses_shared_sink(area.format_flags());
    for (const Look& look : area.looks) {
      const bool is_last_of_a_pause = &look == &area.looks.back() || !(&look + 1)->quiescent;
      const auto rivals = std::ranges::count_if(run.areas, [&](const AreaHistory& other) {
        return is_rival(other) && other.looks.front().step <= look.step;
      });
      if (!look.quiescent || shared_sink || rivals != 0) continue;
      if (area.snapshot && look->aux.size() == area.size)
        compare_snapshot(run, area, look, verdict);
      if (!area.snapshot && is_last_of_a_pause && run.rings[area.ring].is_whole_at(look.step))
        compare_full_trace(run, area, look, verdict);
    }
  }
}

void check_loops(const Run& run, Verdict& verdict) {
  if (!run.machine.models_take_requests || run.transcript.facts_overflowed) return;
  for (const Listing& listing : run.listings) {
    const EventState& event = run.owner_of(run.areas[listing.areas.front()]);
    const auto buffers = std::ranges::count(
        run.areas, event.driver, [&](const AreaHistory& area) { return &run.driver_of(area); });
    if (listing.loss_is_explained || listing.flushed_step == kNone ||
        buffers != std::ssize(listing.areas))
      continue;
    uint64_t traced = 0;
    uint64_t found = 0;
    for (const Moment& moment : run.between(0, listing.flushed_step)) {
      for (const ModelFact& fact : moment.result->facts) {
        if (fact.type == PMUCHECK_FACT_TRACED && fact.model == event.driver->traits().model)
          traced += fact.count;
      }
    }
    for (const trace::Visit& visit : listing.decoded.visits) found += visit.loops;
    if (traced == 0) continue;
    verdict.expect(event, "loops-lost",
                   seen("the number of loops or samples decoded", found, listing.step),
                   Relation::kAtLeast, constant(traced, "what the device traced"));
  }
}

constexpr Rule kRules[] = {
    {.id = "model.register-use",
     .statement = "A driver uses no register in a way that the architecture forbids or leaves "
                  "unpredictable.",
     .exceptions = "Only what the model knows to be forbidden is seen.",
     .source = "each driver",
     .check = check_registers,
     .needs = Rule::Needs::kModel,
     .spoils = true},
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
     .exceptions = "Not if a loss is explained; see trace.loss-explained.",
     .source = "each driver's stop, each sink's update_buffer",
     .check = check_loops,
     .needs = Rule::Needs::kModel},
};

}  // namespace

std::span<const Rule> model_rules() {
  return kRules;
}

}  // namespace pmucheck
