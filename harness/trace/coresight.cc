// ETMv4 and ETE instruction trace. Each stream is cut at its sync points. A first pass over a piece
// checks its packets, and only those that are sound go on to OpenCSD's flow decoder, which trusts
// its input.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "abi/model_abi.h"
#include "trace/coresight_frames.h"
#include "trace/coresight_opencsd.h"
#include "trace/tally.h"
#include "trace/trace.h"

namespace pmucheck::trace {
namespace coresight {
namespace {

using Bytes = std::span<const uint8_t>;

constexpr size_t kSyncZeros = 11;
constexpr uint8_t kSyncEnd = 0x80;
constexpr uint8_t kIgnorePacket = 0x70;
constexpr size_t kInstructionSize = 4;

// Zeros are what a buffer holds before it is written.
bool is_padding(uint8_t byte) {
  return byte == 0 || byte == kIgnorePacket;
}

size_t count_content(Bytes bytes) {
  return bytes.size() - std::ranges::count_if(bytes, is_padding);
}

size_t find_sync(Bytes bytes, size_t from) {
  size_t zeros = 0;
  for (size_t i = from; i < bytes.size(); i++) {
    if (bytes[i] == kSyncEnd && zeros >= kSyncZeros) return i - kSyncZeros;
    zeros = bytes[i] == 0 ? zeros + 1 : 0;
  }
  return bytes.size();
}

bool is_atom(ocsd_etmv4_i_pkt_type type) {
  return type >= ETM4_PKT_I_ATOM_F6 && type <= ETM4_PKT_I_ATOM_F3;
}

bool is_target_address(ocsd_etmv4_i_pkt_type type) {
  return (type >= ETM4_PKT_I_ADDR_CTXT_L_32IS0 && type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1) ||
         (type >= ETM4_PKT_I_ADDR_MATCH && type <= ETM4_PKT_I_ADDR_L_64IS1);
}

bool is_cycle_count(ocsd_etmv4_i_pkt_type type) {
  return type >= ETM4_PKT_I_CCNT_F2 && type <= ETM4_PKT_I_CCNT_F3;
}

bool resolves_speculation(ocsd_etmv4_i_pkt_type type) {
  return type >= ETM4_PKT_I_COMMIT && type <= ETM4_PKT_I_CANCEL_F3;
}

// Data trace, conditional instruction trace and Q elements: perf cannot turn them on.
bool needs_other_configuration(ocsd_etmv4_i_pkt_type type) {
  constexpr int kCommitWindowMove = 0x09;  // Only old versions of OpenCSD have a name for it.
  return type == ETM4_PKT_I_NUM_DS_MKR || type == ETM4_PKT_I_UNNUM_DS_MKR ||
         (type >= ETM4_PKT_I_COND_I_F2 && type <= ETM4_PKT_I_COND_I_F3) || type == ETM4_PKT_I_Q ||
         type == ETM4_PKT_I_FUNC_RET || type == kCommitWindowMove;
}

// OpenCSD 1.3 crashes if a mispredict has to reach past an address to find its atom. This follows
// the library's stack of unresolved elements far enough to see that coming.
class MispredictGuard {
 public:
  bool admits(const ocsd_etmv4_i_pkt& packet) {
    const ocsd_etmv4_i_pkt_type type = packet.type;
    if (is_atom(type) || mispredicts(type)) {
      is_atom_.insert(is_atom_.end(), packet.atom.num, true);
    } else if (is_target_address(type)) {
      is_atom_.push_back(false);
    } else if (type == ETM4_PKT_I_EXCEPT || type == ETE_PKT_I_TRANS_ST ||
               type >= ETE_PKT_I_SRC_ADDR_MATCH) {
      is_atom_.clear();
    }
    if (resolves_speculation(type) && type != ETM4_PKT_I_COMMIT) cancel(packet.cancel_elements);
    return !mispredicts(type) || (!is_atom_.empty() && is_atom_.back());
  }

 private:
  static bool mispredicts(ocsd_etmv4_i_pkt_type type) {
    return type >= ETM4_PKT_I_CANCEL_F1_MISPRED && type <= ETM4_PKT_I_CANCEL_F3;
  }

  void cancel(uint32_t atoms) {
    for (; atoms > 0 && !is_atom_.empty(); is_atom_.pop_back()) atoms -= is_atom_.back();
  }

  std::vector<bool> is_atom_;  // Otherwise an address. The newest is last.
};

// The first pass.
class PacketChecker {
 public:
  struct PacketFit {
    size_t sound = 0;     // Bytes of whole, well-formed packets at the front.
    bool broken = false;  // What follows them is sound, but cannot be followed.
    std::string_view defect;
  };

  PacketChecker(const Protocol& protocol, Tally& tally)
      : tally_(tally), speculates_(protocol.idr8 != 0), library_(protocol, on_packet, this) {}

  bool usable() const { return library_.usable(); }

  // `piece` starts with a sync point and has no other.
  PacketFit check(Bytes piece) {
    verdict_ = {};
    guard_ = {};
    awaiting_address_ = false;
    library_.reset();
    // Small steps, because the library cannot be told to stop.
    constexpr size_t kStep = 256;
    for (size_t at = 0; at < piece.size() && !stopped(); at += kStep) {
      const bool fed = library_.feed(piece.subspan(at, std::min(kStep, piece.size() - at)), at);
      if (!fed && !stopped()) verdict_.defect = kMalformed;
    }
    return verdict_;
  }

 private:
  static constexpr std::string_view kMalformed = "a packet is malformed or reserved";

  static void on_packet(const void* self, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
                        const void* packet, uint32_t size, const uint8_t* /*bytes*/) {
    if (operation != OCSD_OP_DATA) return;
    static_cast<PacketChecker*>(const_cast<void*>(self))
        ->take(*static_cast<const ocsd_etmv4_i_pkt*>(packet), index + size);
  }

  bool stopped() const { return verdict_.broken || !verdict_.defect.empty(); }

  std::string_view defect_of(ocsd_etmv4_i_pkt_type type) const {
    if (type >= ETM4_PKT_I_NOTSYNC && type <= ETM4_PKT_I_RESERVED_CFG) return kMalformed;
    if (needs_other_configuration(type) || (resolves_speculation(type) && !speculates_)) {
      return "a packet belongs to a feature that is off";
    }
    if (awaiting_address_ && !is_target_address(type)) return "an exception has no address";
    return {};
  }

  void take(const ocsd_etmv4_i_pkt& packet, size_t end) {
    if (stopped()) return;
    const ocsd_etmv4_i_pkt_type type = packet.type;
    verdict_.defect = defect_of(type);
    verdict_.broken = speculates_ && !guard_.admits(packet);
    if (stopped()) return;

    awaiting_address_ = type == ETM4_PKT_I_EXCEPT;
    if (!awaiting_address_) verdict_.sound = end;
    verdict_.broken = type == ETM4_PKT_I_OVERFLOW || type == ETM4_PKT_I_DISCARD;
    tally_.decoded.packets += type != ETM4_PKT_I_IGNORE;
    tally_.decoded.overflows += type == ETM4_PKT_I_OVERFLOW;
    if (is_atom(type)) tally_.saw(Feature::kBranch);
    if (is_cycle_count(type)) tally_.saw(Feature::kCycleCount);
    if (type == ETM4_PKT_I_TIMESTAMP) tally_.saw(Feature::kTimestamp);
    if (packet.context.updated && (packet.context.updated_c || packet.context.updated_v)) {
      tally_.saw(Feature::kContextId);
    }
  }

  Tally& tally_;
  bool speculates_;
  OpenCsd library_;
  PacketFit verdict_;
  MispredictGuard guard_;
  bool awaiting_address_ = false;
};

// The second pass.
class FlowFollower {
 public:
  FlowFollower(const Protocol& protocol, const Setup& setup, Tally& tally)
      : tally_(tally), library_(protocol, setup, on_element, this) {}

  bool usable() const { return library_.usable(); }

  // False if the library gave up.
  bool follow(Bytes packets, size_t position) {
    const bool followed = library_.feed(packets, position);
    settle();
    return followed;
  }

  void forget() {
    library_.reset();
    located_ = false;
    thread_.reset();
    thread_is_virtual_ = false;
  }

  // Where the trace last claimed a path that the workload does not have.
  std::optional<size_t> take_impossible_flow() { return std::exchange(impossible_, std::nullopt); }

 private:
  static ocsd_datapath_resp_t on_element(const void* self, ocsd_trc_index_t index,
                                         uint8_t /*channel*/,
                                         const ocsd_generic_trace_elem* element) {
    static_cast<FlowFollower*>(const_cast<void*>(self))->take(*element, index);
    return OCSD_RESP_CONT;
  }

  // An address alone may be a mere target. The library reports one only once an atom or an
  // exception has shown that instructions there ran.
  void take(const ocsd_generic_trace_elem& element, size_t index) {
    switch (element.elem_type) {
      case OCSD_GEN_TRC_ELEM_NO_SYNC:
        located_ = false;
        break;
      case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
        change_context(element.context);
        break;
      case OCSD_GEN_TRC_ELEM_ADDR_NACC:
        if (located_) tally_.executed_at(element.st_addr);
        break;
      case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
        if (located_) count_range(element, index);
        break;
      default:
        break;
    }
  }

  // A kernel at EL2 keeps the thread's id in the virtual context id.
  void change_context(const ocsd_pe_context& context) {
    settle();
    located_ = true;
    thread_is_virtual_ |= context.vmid_valid != 0;
    if (context.vmid_valid) thread_ = context.vmid;
    if (context.ctxt_id_valid && !thread_is_virtual_) thread_ = context.context_id;
  }

  void count_range(const ocsd_generic_trace_elem& range, size_t index) {
    const std::optional<unsigned> function = tally_.function_at(range.st_addr);
    if (!function) return;
    if (*function != pending_.function) settle();
    const uint64_t start = range.st_addr - tally_.entry_of(*function);
    const uint64_t end = range.en_addr - tally_.entry_of(*function);
    pending_.function = *function;
    pending_ranges_++;
    if (start < PMUCHECK_ARM64_WORK_LOOP_END && end > PMUCHECK_ARM64_WORK_LOOP_END) {
      impossible_ = index;  // An exception's address lies past a branch that has no atom.
    } else if (start < PMUCHECK_ARM64_WORK_LOOP_END && end > PMUCHECK_ARM64_WORK_LOAD) {
      const uint64_t before_loop =
          start < PMUCHECK_ARM64_WORK_LOAD ? PMUCHECK_ARM64_WORK_LOAD - start : 0;
      pending_.instructions += range.num_instr_range - before_loop / kInstructionSize;
      pending_.loops += end == PMUCHECK_ARM64_WORK_LOOP_END;
    }
  }

  // A range comes for every loop, too often to look up the tally each time.
  void settle() {
    if (pending_ranges_ != 0) tally_.saw(Feature::kUserAddress, pending_ranges_);
    if (pending_.instructions != 0) {
      Visit& visit = tally_.visit(pending_.function, thread_);
      visit.loops += pending_.loops;
      visit.instructions += pending_.instructions;
    }
    pending_ = {};
    pending_ranges_ = 0;
  }

  Tally& tally_;
  OpenCsd library_;
  bool located_ = false;
  std::optional<uint32_t> thread_;
  bool thread_is_virtual_ = false;
  Visit pending_;
  uint64_t pending_ranges_ = 0;
  std::optional<size_t> impossible_;
};

// One source's bytes, and where they came from.
struct Source {
  Bytes bytes;
  std::span<const uint32_t> frame_offsets;  // Empty if the bytes were not in frames.
  size_t stretch = 0;
  bool cut_back = false;
};

class StreamDecoder {
 public:
  StreamDecoder(const Protocol& protocol, const Setup& setup, Tally& tally)
      : tally_(tally),
        speculates_(protocol.idr8 != 0),
        checker_(protocol, tally),
        follower_(protocol, setup, tally) {}

  void decode(const Source& source) {
    if (!checker_.usable() || !follower_.usable()) {
      tally_.flaw(source.stretch, 0, "OpenCSD cannot be set up for the trace unit");
      return;
    }
    follower_.forget();
    size_t start = find_sync(source.bytes, 0);
    tally_.decoded.unsynced += count_content(source.bytes.first(start));
    while (start < source.bytes.size()) {
      const size_t end = find_sync(source.bytes, start + kSyncZeros + 1);
      decode_piece(source, start, end);
      start = end;
    }
  }

 private:
  void decode_piece(const Source& source, size_t start, size_t end) {
    const Bytes piece = source.bytes.subspan(start, end - start);
    const PacketChecker::PacketFit verdict = checker_.check(piece);
    const bool followed = follower_.follow(piece.first(verdict.sound), start);
    const size_t unread = count_content(piece.subspan(verdict.sound));
    tally_.decoded.unsynced += followed ? unread : count_content(piece);
    if (!followed || verdict.broken || verdict.sound < piece.size()) follower_.forget();

    if (const std::optional<size_t> position = follower_.take_impossible_flow()) {
      flaw(source, *position, "the trace takes a path that the workload does not have");
    }
    // Speculation can be resolved for elements from before the first sync point.
    if (!followed && !speculates_) flaw(source, start, "OpenCSD cannot follow the trace");
    if (unread == 0) return;
    // A packet cut short just before a sync point is where a buffer filled and was restarted.
    if (!verdict.defect.empty()) {
      flaw(source, start + verdict.sound, verdict.defect);
    } else if (end == source.bytes.size() && !verdict.broken && !source.cut_back) {
      flaw(source, start + verdict.sound, "the trace ends inside a packet");
    }
  }

  void flaw(const Source& source, size_t position, std::string_view what) {
    const bool framed = position < source.frame_offsets.size();
    tally_.flaw(source.stretch, framed ? source.frame_offsets[position] : position, what);
  }

  Tally& tally_;
  bool speculates_;
  PacketChecker checker_;
  FlowFollower follower_;
};

class SourceDecoder {
 public:
  explicit SourceDecoder(const Setup& setup) : setup_(setup), tally_(setup) {
    for (const IdRegisters& registers : setup.sources) {
      const Protocol protocol = Protocol::of(registers, setup);
      if (std::ranges::find(protocols_, protocol) == protocols_.end()) {
        protocols_.push_back(protocol);
      }
    }
    decoders_.resize(protocols_.size());
  }

  void decode(size_t number, const Stretch& stretch) {
    if (setup_.raw_format) {
      decode_source({stretch.bytes, {}, number, stretch.cut_back});
      return;
    }
    const Deformatted deformatted = deformat(stretch);
    tally_.decoded.unsynced += deformatted.unowned;
    tally_.decoded.overflows += deformatted.barriers;
    if (deformatted.ragged) tally_.flaw(number, 0, "the trace is not a whole number of frames");
    for (const Stream& stream : deformatted.streams) {
      decode_source({stream.bytes, stream.frame_offsets, number, stream.cut_back});
    }
  }

  Decoded finish() { return std::move(tally_.decoded); }

 private:
  void decode_source(const Source& source) {
    if (find_sync(source.bytes, 0) == source.bytes.size()) {
      tally_.decoded.unsynced += count_content(source.bytes);
      return;
    }
    if (protocols_.empty()) {
      tally_.flaw(source.stretch, 0, "no trace unit's ID registers are known");
      return;
    }
    const size_t choice = protocols_.size() == 1 ? 0 : best_protocol(source);
    if (!decoders_[choice]) {
      decoders_[choice] = std::make_unique<StreamDecoder>(protocols_[choice], setup_, tally_);
    }
    decoders_[choice]->decode(source);
  }

  // Nothing ties a trace id to a CPU, so where CPUs differ, the one that reads best is taken.
  size_t best_protocol(const Source& source) const {
    std::vector<std::pair<size_t, uint64_t>> troubles;
    for (const Protocol& protocol : protocols_) {
      Tally trial(setup_);
      StreamDecoder(protocol, setup_, trial).decode(source);
      troubles.emplace_back(trial.decoded.flaws.size(), trial.decoded.unsynced);
    }
    return std::ranges::min_element(troubles) - troubles.begin();
  }

  const Setup& setup_;
  Tally tally_;
  std::vector<Protocol> protocols_;
  std::vector<std::unique_ptr<StreamDecoder>> decoders_;  // For each protocol, made on first use.
};

}  // namespace
}  // namespace coresight

Decoded decode_coresight(const Setup& setup, std::span<const Stretch> stretches) {
  static std::mutex library_mutex;
  const std::lock_guard lock(library_mutex);
  coresight::SourceDecoder decoder(setup);
  for (size_t i = 0; i < stretches.size(); i++) decoder.decode(i, stretches[i]);
  return decoder.finish();
}

}  // namespace pmucheck::trace
