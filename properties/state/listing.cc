#include "properties/state/listing.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "properties/state/run.h"
#include "properties/tracer.h"

namespace pmucheck {
namespace {

using trace::Stretch;

trace::Setup setup_for(const Run& run, const AreaHistory& area) {
  const EventState& event = run.owner_of(area);
  const unsigned signature = run.machine.x86_signature;
  trace::Setup setup{.workload_address = run.transcript.workload_address,
                     .workload_code = run.machine.workload_code,
                     .x86_family = signature >> 8 & 0xf,
                     .x86_model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0),
                     .x86_stepping = signature & 0xf,
                     .raw_format = (area.format_flags() & kAuxFlagRawFormat) != 0};
  for (const auto& [name, format] : event.pmu->formats) setup.terms[name] = format.get(event.attr);
  for (const CoreSightSource& source : run.machine.coresight.sources)
    setup.sources.push_back(source.id_registers);
  return setup;
}

// Whether the feeders' trace can be decoded as one, with the owner's settings.
bool are_alike(const Run& run, const Indices& events) {
  const auto settings = [&](int index) {
    const Attr& attr = run.event(index).attr;
    return std::tuple(attr.config, attr.config1, attr.config3);
  };
  return std::ranges::all_of(
      events, [&](int index) { return settings(index) == settings(events.front()); });
}

TraceListing start_listing(const Run& run, int index, int step) {
  const AreaHistory& area = run.areas[index];
  TraceListing listing{.areas = {index}, .events = area.feeders, .step = step};
  for (const Look& look : area.looks) {
    if (look.quiescent && look.step <= step) listing.flushed_step = look.step;
  }
  // A switch-off that an earlier area asked for may still be pending.
  const bool has_a_past =
      std::ranges::any_of(std::span(run.areas).first(index), [&](const AreaHistory& earlier) {
        return std::ranges::find_first_of(earlier.feeders, area.feeders) != earlier.feeders.end();
      });
  // A sink's driver throws away what the area has no room for.
  const bool may_have_discarded =
      step >= area.crowded_from && run.tracer_of(area).uses_shared_sink(area.format_flags());
  listing.excuse_any_loss(has_a_past || may_have_discarded || step >= area.out_of_sight_from ||
                          !run.rings[area.ring].is_whole_at(step));
  listing.loss_is_explained |=
      area.has_stalled_by(step) || std::ranges::any_of(area.chunks, [step](const Chunk& chunk) {
        return chunk.step <= step && chunk.admits_loss();
      });
  return listing;
}

void decode(const Run& run, const AreaHistory& area, const std::vector<Stretch>& stretches,
            TraceListing& listing) {
  if (!stretches.empty())
    listing.decoded = run.tracer_of(area).traits().decode(setup_for(run, area), stretches);
  if (!listing.decoded.flaws.empty()) listing.flawed_area = listing.areas.front();
  listing.loss_is_explained |= listing.decoded.overflows != 0 || listing.decoded.unsynced != 0;
}

TraceListing list_full_trace(const Run& run, int index) {
  const AreaHistory& area = run.areas[index];
  TraceListing listing = start_listing(run, index, area.looks.back().step);
  std::vector<Stretch> stretches;
  for (const Chunk& chunk : area.chunks) {
    const auto bytes = area.bytes_at(chunk.offset, chunk.size);
    if (!bytes || bytes->empty()) continue;
    stretches.push_back({*bytes, run.tracer_of(area).marks_overwrite(*bytes), chunk.admits_loss()});
  }
  decode(run, area, stretches, listing);
  return listing;
}

// Where records do not give sizes, all that tells whether the area wrapped is its unwritten part.
std::vector<Bytes> whole_snapshot(const Look& look, bool& wrapped) {
  const ByteView area = look->aux;
  const uint64_t head = std::min<uint64_t>(look->aux_head, area.size());
  wrapped = head > area.size() / 4 * 3 ||
            std::ranges::any_of(area.subspan(head), [](uint8_t byte) { return byte != 0; });
  std::vector<Bytes> pieces;
  pieces.push_back(wrapped ? copy_from_ring(area, head, area.size())
                           : Bytes(area.begin(), area.begin() + static_cast<ptrdiff_t>(head)));
  return pieces;
}

// The newest chunks that are still there whole. A record's offset is its chunk's end.
std::vector<Bytes> newest_chunks(const AreaHistory& area, const Look& look, bool& wrapped) {
  std::vector<Bytes> pieces;
  uint64_t position = look->aux_head;
  uint64_t distance = 0;
  // A driver that gives up on a fault reports no bytes, though the hardware may have written some.
  uint64_t overwritten_from = area.size;
  for (auto chunk = area.chunks.rbegin(); chunk != area.chunks.rend() && !wrapped; ++chunk) {
    if (chunk->step > look.step) continue;
    if (chunk->size == 0) {
      if (chunk->is_truncated())
        overwritten_from = std::min(overwritten_from, chunk->offset % area.size);
      continue;
    }
    distance += (position - chunk->offset) % area.size + chunk->size;
    position = chunk->offset - chunk->size;
    wrapped = chunk->size > area.size || distance > area.size ||
              (chunk->offset - 1) % area.size >= overwritten_from;
    if (!wrapped) pieces.insert(pieces.begin(), copy_from_ring(look->aux, position, chunk->size));
  }
  return pieces;
}

TraceListing list_snapshot(const Run& run, int index, const Look& look) {
  const AreaHistory& area = run.areas[index];
  const Tracer& tracer = run.tracer_of(area);
  TraceListing listing = start_listing(run, index, look.step);
  bool wrapped = false;
  std::vector<Bytes> pieces;
  if (tracer.traits().snapshot_records_are_whole) {
    pieces = whole_snapshot(look, wrapped);
  } else if (run.rings[area.ring].is_whole_at(look.step)) {
    pieces = newest_chunks(area, look, wrapped);
  }
  const bool may_be_cut = std::ranges::any_of(area.chunks, &Chunk::admits_loss);
  std::vector<Stretch> stretches;
  for (const Bytes& piece : pieces) {
    const bool overwritten = tracer.marks_overwrite(piece);
    stretches.push_back({piece,
                         overwritten || (wrapped && tracer.traits().snapshot_records_are_whole),
                         may_be_cut});
    listing.excuse_any_loss(overwritten);
  }
  listing.excuse_any_loss(wrapped || may_be_cut);
  decode(run, area, stretches, listing);
  return listing;
}

void absorb(TraceListing& pool, TraceListing part) {
  pool.areas.push_back(part.areas.front());
  pool.step = std::max(pool.step, part.step);
  pool.loss_is_explained |= part.loss_is_explained;
  pool.loss_is_unbounded |= part.loss_is_unbounded;
  if (pool.flawed_area == kNone) pool.flawed_area = part.flawed_area;
  std::ranges::move(part.decoded.flaws, std::back_inserter(pool.decoded.flaws));
  std::ranges::move(part.decoded.visits, std::back_inserter(pool.decoded.visits));
  for (const auto& [feature, count] : part.decoded.features)
    pool.decoded.features[feature] += count;
  pool.decoded.packets += part.decoded.packets;
  pool.decoded.unsynced += part.decoded.unsynced;
  if (!pool.decoded.foreign_user_address)
    pool.decoded.foreign_user_address = part.decoded.foreign_user_address;
}

// A sink is emptied when its last user stops, so all users must be off and all buffers in view.
int last_common_flush(const Run& run, const TraceListing& pool) {
  int last = std::numeric_limits<int>::max();
  for (const AreaHistory& area : run.areas) {
    if (std::ranges::count(pool.events, area.owner) == 0) continue;
    if (area.snapshot || area.looks.empty()) return kNone;
    last = std::min(last, area.looks.back().step);
  }
  for (; last >= 0; --last) {
    const State& state = *run.moments[last].after;
    const auto is_off = [&](int event) {
      return event >= std::ssize(state.events) || state.enabled(event) == Tri::kNo;
    };
    if (std::ranges::all_of(pool.events, is_off)) break;
  }
  return last;
}

}  // namespace

void TraceListing::excuse_any_loss(bool condition) {
  loss_is_explained |= condition;
  loss_is_unbounded |= condition;
}

uint64_t TraceListing::loops_in(unsigned function) const {
  uint64_t loops = 0;
  for (const trace::Visit& visit : decoded.visits)
    loops += visit.function == function ? visit.loops : 0;
  return loops;
}

uint64_t TraceListing::count(trace::Feature feature) const {
  const auto found = decoded.features.find(feature);
  return found == decoded.features.end() ? 0 : found->second;
}

std::vector<TraceListing> list_traces(const Run& run) {
  std::vector<TraceListing> listings;
  std::map<const Tracer*, TraceListing> pools;
  for (int index = 0; index < std::ssize(run.areas); ++index) {
    const AreaHistory& area = run.areas[index];
    const Tracer& tracer = run.tracer_of(area);
    Indices peers;
    for (int event = 0; event < run.event_count(); ++event) {
      if (run.event(event).tracer() == &tracer && run.has_peer(event)) peers.push_back(event);
    }
    const bool is_shared = run.has_peer(area.owner) && tracer.uses_shared_sink(area.format_flags());
    if (area.looks.empty() || tracer.traits().decode == nullptr) continue;
    TraceListing* pool =
        is_shared ? &pools.try_emplace(&tracer, TraceListing{.events = peers}).first->second
                  : nullptr;
    const auto met_sysfs_mode = [&](int event) { return run.event(event).met_sysfs_mode; };
    if (!are_alike(run, is_shared ? peers : area.feeders) ||
        std::ranges::any_of(area.feeders, met_sysfs_mode)) {
      if (pool != nullptr) pool->excuse_any_loss(true);
    } else if (area.snapshot) {
      for (const Look& look : area.looks) {
        if (!look.quiescent || look->aux.size() != area.size) continue;
        TraceListing& listing = listings.emplace_back(list_snapshot(run, index, look));
        if (is_shared) listing.events = peers;
        listing.excuse_any_loss(is_shared);
      }
    } else if (pool != nullptr) {
      absorb(*pool, list_full_trace(run, index));
    } else {
      listings.push_back(list_full_trace(run, index));
    }
  }
  for (auto& [tracer, pool] : pools) {
    if (pool.areas.empty()) continue;
    pool.flushed_step = last_common_flush(run, pool);
    listings.push_back(std::move(pool));
  }
  return listings;
}

}  // namespace pmucheck
