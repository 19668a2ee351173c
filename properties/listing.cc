#include "properties/listing.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "properties/driver.h"
#include "properties/run.h"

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

Listing start_listing(const Run& run, int index, int step) {
  const AreaHistory& area = run.areas[index];
  Listing listing{.areas = {index}, .events = area.feeders, .step = step};
  for (const Look& look : area.looks) {
    if (look.quiescent && look.step <= step) listing.flushed_step = look.step;
  }
  // A switch-off that an earlier area asked for may still be pending.
  const bool has_a_past =
      std::ranges::any_of(std::span(run.areas).first(index), [&](const AreaHistory& earlier) {
        return std::ranges::find_first_of(earlier.feeders, area.feeders) != earlier.feeders.end();
      });
  listing.loss_is_explained = has_a_past || area.has_stalled_by(step) ||
                              !run.rings[area.ring].is_whole_at(step) ||
                              std::ranges::any_of(area.chunks, [step](const Chunk& chunk) {
                                return chunk.step <= step && chunk.admits_loss();
                              });
  return listing;
}

void decode(const Run& run, const AreaHistory& area, const std::vector<Stretch>& stretches,
            Listing& listing) {
  if (!stretches.empty())
    listing.decoded = run.driver_of(area).traits().decode(setup_for(run, area), stretches);
  listing.loss_is_explained |= listing.decoded.overflows != 0 || listing.decoded.unsynced != 0;
}

Listing list_full_trace(const Run& run, int index) {
  const AreaHistory& area = run.areas[index];
  Listing listing = start_listing(run, index, area.looks.back().step);
  std::vector<Stretch> stretches;
  for (const Chunk& chunk : area.chunks) {
    const auto bytes = area.bytes_at(chunk.offset, chunk.size);
    if (!bytes || bytes->empty()) continue;
    stretches.push_back({*bytes, run.driver_of(area).marks_overwrite(*bytes), chunk.admits_loss()});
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
  uint64_t spoilt_from = area.size;
  for (auto chunk = area.chunks.rbegin(); chunk != area.chunks.rend() && !wrapped; ++chunk) {
    if (chunk->step > look.step) continue;
    if (chunk->size == 0) {
      if (chunk->is_truncated()) spoilt_from = std::min(spoilt_from, chunk->offset % area.size);
      continue;
    }
    distance += (position - chunk->offset) % area.size + chunk->size;
    position = chunk->offset - chunk->size;
    wrapped = chunk->size > area.size || distance > area.size ||
              (chunk->offset - 1) % area.size >= spoilt_from;
    if (!wrapped) pieces.insert(pieces.begin(), copy_from_ring(look->aux, position, chunk->size));
  }
  return pieces;
}

Listing list_snapshot(const Run& run, int index, const Look& look) {
  const AreaHistory& area = run.areas[index];
  const Driver& driver = run.driver_of(area);
  Listing listing = start_listing(run, index, look.step);
  bool wrapped = false;
  std::vector<Bytes> pieces;
  if (driver.traits().snapshot_records_are_whole) {
    pieces = whole_snapshot(look, wrapped);
  } else if (run.rings[area.ring].is_whole_at(look.step)) {
    pieces = newest_chunks(area, look, wrapped);
  }
  const bool may_be_cut = std::ranges::any_of(area.chunks, &Chunk::admits_loss);
  std::vector<Stretch> stretches;
  for (const Bytes& piece : pieces) {
    const bool overwritten = driver.marks_overwrite(piece);
    stretches.push_back({piece,
                         overwritten || (wrapped && driver.traits().snapshot_records_are_whole),
                         may_be_cut});
    listing.loss_is_explained |= overwritten;
  }
  listing.loss_is_explained |= wrapped;
  decode(run, area, stretches, listing);
  return listing;
}

void absorb(Listing& pool, Listing part) {
  pool.areas.push_back(part.areas.front());
  pool.step = std::max(pool.step, part.step);
  pool.loss_is_explained |= part.loss_is_explained;
  std::ranges::move(part.decoded.flaws, std::back_inserter(pool.decoded.flaws));
  std::ranges::move(part.decoded.visits, std::back_inserter(pool.decoded.visits));
  for (const auto& [feature, count] : part.decoded.features)
    pool.decoded.features[feature] += count;
  pool.decoded.packets += part.decoded.packets;
  if (!pool.decoded.foreign_user_address)
    pool.decoded.foreign_user_address = part.decoded.foreign_user_address;
}

// A sink is emptied when its last user stops, so all users must be off and all buffers in view.
int last_common_flush(const Run& run, const Listing& pool, const Driver& driver) {
  int last = std::numeric_limits<int>::max();
  for (const AreaHistory& area : run.areas) {
    if (&run.driver_of(area) != &driver) continue;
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

uint64_t Listing::loops_in(unsigned function) const {
  uint64_t loops = 0;
  for (const trace::Visit& visit : decoded.visits)
    loops += visit.function == function ? visit.loops : 0;
  return loops;
}

uint64_t Listing::count(trace::Feature feature) const {
  const auto found = decoded.features.find(feature);
  return found == decoded.features.end() ? 0 : found->second;
}

std::vector<Listing> list_traces(const Run& run) {
  std::vector<Listing> listings;
  std::map<const Driver*, Listing> pools;
  for (int index = 0; index < std::ssize(run.areas); ++index) {
    const AreaHistory& area = run.areas[index];
    const Driver& driver = run.driver_of(area);
    Indices peers;
    for (int event = 0; event < run.event_count(); ++event) {
      if (run.event(event).driver == &driver) peers.push_back(event);
    }
    const bool is_shared = peers.size() > 1 && driver.uses_shared_sink(area.format_flags());
    if (area.looks.empty() || driver.traits().decode == nullptr) continue;
    Listing* pool =
        is_shared ? &pools.try_emplace(&driver, Listing{.events = peers}).first->second : nullptr;
    if (!are_alike(run, is_shared ? peers : area.feeders)) {
      if (pool != nullptr) pool->loss_is_explained = true;
    } else if (area.snapshot) {
      for (const Look& look : area.looks) {
        if (!look.quiescent || look->aux.size() != area.size) continue;
        Listing& listing = listings.emplace_back(list_snapshot(run, index, look));
        if (is_shared) listing.events = peers;
        listing.loss_is_explained |= is_shared;
      }
    } else if (pool != nullptr) {
      absorb(*pool, list_full_trace(run, index));
    } else {
      listings.push_back(list_full_trace(run, index));
    }
  }
  for (auto& [driver, pool] : pools) {
    if (pool.areas.empty()) continue;
    pool.flushed_step = last_common_flush(run, pool, *driver);
    listings.push_back(std::move(pool));
  }
  return listings;
}

}  // namespace pmucheck
