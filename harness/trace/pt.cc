// Intel PT at packet level. Intel SDM, volume 3, "Trace Packets and Data Types".
#include <intel-pt.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "trace/pt_flow.h"
#include "trace/tally.h"
#include "trace/trace.h"

namespace pmucheck::trace {
namespace {

constexpr uint8_t kPad = 0x00;
constexpr uint8_t kExtended = 0x02;
constexpr uint8_t kPsbSecond = 0x82;
constexpr uint8_t kOvfSecond = 0xf3;
constexpr std::array<uint8_t, 16> kPsb = {0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82,
                                          0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82};

// Packets newer than libipt 2.0: event trace, and the blocks that carry PEBS records.
constexpr uint8_t kCfeSecond = 0x13;
constexpr uint8_t kEvdSecond = 0x53;
constexpr uint8_t kBbpSecond = 0x63;
constexpr uint8_t kBepSecond = 0x33;
constexpr uint8_t kBepWithIpSecond = 0xb3;
constexpr uint8_t kCfeHasIp = 0x80;
constexpr uint8_t kBbpShortItems = 0x80;
constexpr uint8_t kBipMask = 0x07;
constexpr uint8_t kBip = 0x04;

// What the event's configuration and the CPU mean for reading its packets.
struct Dialect {
  bool follows_flow = false;    // The trace holds every conditional branch.
  bool mode_binds_fup = false;  // Event trace reports the interrupt flag with MODE.Exec and FUP.
  bool ovf_cuts_cyc = false;    // Erratum SKD007.
};

Dialect dialect_of(const Setup& setup) {
  const auto is_set = [&](const char* term) {
    const auto found = setup.terms.find(term);
    return found != setup.terms.end() && found->second != 0;
  };
  const pt_cpu cpu = {pcv_intel, static_cast<uint16_t>(setup.x86_family),
                      static_cast<uint8_t>(setup.x86_model),
                      static_cast<uint8_t>(setup.x86_stepping)};
  pt_errata errata{};
  pt_cpu_errata(&errata, &cpu);  // A CPU that libipt does not know has none.
  return {.follows_flow = !is_set("notnt") && (!is_set("pt") || is_set("branch")),
          .mode_binds_fup = is_set("event"),
          .ovf_cuts_cyc = errata.skd007 != 0};
}

class StretchReader {
 public:
  StretchReader(const Setup& setup, Dialect dialect, Tally& tally, const Stretch& stretch,
                size_t index)
      : dialect_(dialect),
        tally_(tally),
        stretch_(stretch),
        bytes_(stretch.bytes),
        index_(index),
        flow_(setup, tally) {
    pt_config config;
    pt_config_init(&config);
    config.begin = const_cast<uint8_t*>(bytes_.data());
    config.end = config.begin + bytes_.size();
    decoder_.reset(pt_pkt_alloc_decoder(&config));
    if (!decoder_) throw std::bad_alloc();
  }

  void read() {
    if (stretch_.cut_front) skip_to_psb();
    while (skip_padding()) {
      const size_t start = offset_;
      read_packet();
      pass_on_complaint(start);
    }
    flow_.lose_track();
    pass_on_complaint(offset_);
    if (tnt_packets_ > 0) {
      tally_.saw(Feature::kTakenBits, tnt_packets_);
      tally_.saw(Feature::kBranch, tnt_packets_);
    }
  }

 private:
  void pass_on_complaint(size_t offset) {
    const std::string_view complaint = flow_.take_complaint();
    if (!complaint.empty() && dialect_.follows_flow) tally_.flaw(index_, offset, complaint);
  }

  bool skip_padding() {
    while (offset_ < bytes_.size() && bytes_[offset_] == kPad) ++offset_;
    return offset_ < bytes_.size();
  }

  void skip_to_psb() {
    const std::span<const uint8_t> rest = bytes_.subspan(offset_);
    auto psb = std::search(rest.begin(), rest.end(), kPsb.begin(), kPsb.end());
    // The packet before a PSB may happen to end as a PSB starts.
    while (rest.end() - psb >= std::ssize(kPsb) + 2 && psb[kPsb.size()] == kExtended &&
           psb[kPsb.size() + 1] == kPsbSecond) {
      psb += 2;
    }
    tally_.decoded.unsynced += psb - rest.begin() - std::count(rest.begin(), psb, kPad);
    offset_ += psb - rest.begin();
    flow_.lose_track();
  }

  uint8_t peek(size_t ahead) const {
    return offset_ + ahead < bytes_.size() ? bytes_[offset_ + ahead] : kPad;
  }

  void read_packet() {
    int size = read_newer_packet();
    if (size == 0) size = read_libipt_packet();
    if (size > 0 && offset_ + size <= bytes_.size()) {
      offset_ += size;
      ++tally_.decoded.packets;
    } else if (size > 0 || size == -pte_eos) {
      if (!stretch_.cut_back) tally_.flaw(index_, offset_, "the trace ends inside a packet");
      offset_ = bytes_.size();
    } else {
      tally_.flaw(index_, offset_, size == -pte_bad_opc ? "unknown packet" : "malformed packet");
      ++offset_;
      ++tally_.decoded.unsynced;
      skip_to_psb();
    }
  }

  // Returns the packet's size, or 0 if it is one for libipt.
  int read_newer_packet() {
    if (block_item_size_ > 0 && (peek(0) & kBipMask) == kBip) return 1 + block_item_size_;
    if (peek(0) != kExtended) return 0;
    switch (peek(1)) {
      case kCfeSecond:
        fup_is_bound_ = (peek(2) & kCfeHasIp) != 0;
        return 4;
      case kEvdSecond:
        return 11;
      case kBbpSecond:
        block_item_size_ = (peek(2) & kBbpShortItems) != 0 ? 4 : 8;
        return 3;
      case kBepSecond:
      case kBepWithIpSecond:
        fup_is_bound_ = peek(1) == kBepWithIpSecond;
        block_item_size_ = 0;
        return 2;
      default:
        return 0;
    }
  }

  // Returns the packet's size, or libipt's error.
  int read_libipt_packet() {
    if (decoder_offset_ != offset_) pt_pkt_sync_set(decoder_.get(), offset_);
    pt_packet packet;
    const int size = pt_pkt_next(decoder_.get(), &packet, sizeof(packet));
    decoder_offset_ = offset_ + std::max(size, 0);
    if (size <= 0) return size < 0 ? size : -pte_bad_packet;
    if (packet.type == ppt_cyc && dialect_.ovf_cuts_cyc && size == 2 && peek(1) == kExtended &&
        peek(2) == kOvfSecond) {
      return 1;
    }
    interpret(packet);
    return size;
  }

  void interpret(const pt_packet& packet) {
    switch (packet.type) {
      case ppt_tnt_8:
      case ppt_tnt_64:
        return read_tnt(packet);
      case ppt_tip:
      case ppt_tip_pge:
      case ppt_tip_pgd:
        return read_tip(packet);
      case ppt_fup:
        return read_fup(packet);
      case ppt_psb:
        reset_context();
        in_psb_ = true;
        return;
      case ppt_psbend:
        return end_psb();
      case ppt_ovf:
        ++tally_.decoded.overflows;
        reset_context();
        return flow_.lose_track();
      case ppt_stop:
        return flow_.is_off();
      case ppt_mode:
        fup_is_bound_ = dialect_.mode_binds_fup && !in_psb_;
        return;
      case ppt_ptw:
        fup_is_bound_ = packet.payload.ptw.ip != 0;
        return;
      case ppt_exstop:
        fup_is_bound_ = packet.payload.exstop.ip != 0;
        return tally_.saw(Feature::kPowerEvent);
      case ppt_mwait:
      case ppt_pwre:
      case ppt_pwrx:
        return tally_.saw(Feature::kPowerEvent);
      case ppt_tsc:
        return tally_.saw(Feature::kTimestamp);
      case ppt_mtc:
        return tally_.saw(Feature::kMiniTimestamp);
      case ppt_cyc:
        return tally_.saw(Feature::kCycleCount);
      default:
        return;
    }
  }

  void reset_context() {
    settle_psb_fup();
    last_ip_ = 0;
    in_psb_ = fup_is_bound_ = false;
    block_item_size_ = 0;
  }

  void end_psb() {
    if (!std::exchange(in_psb_, false)) {
      tally_.flaw(index_, offset_, "a PSBEND has no PSB");
    } else if (psb_fup_) {
      flow_.reached(*psb_fup_);
    } else {
      flow_.is_off();
    }
  }

  // By erratum BDM70 the PSB+ just before a TIP.PGE can hold a FUP for code that is not traced.
  // So such a FUP counts only once another branch packet has shown that tracing was on.
  void settle_psb_fup() {
    if (!psb_fup_) return;
    tally_.saw(Feature::kBranch);
    tally_.executed_at(*psb_fup_);
    psb_fup_.reset();
  }

  void expect_outside_psb() {
    if (std::exchange(in_psb_, false)) tally_.flaw(index_, offset_, "a PSB+ holds a branch packet");
    fup_is_bound_ = false;
  }

  void read_tnt(const pt_packet& packet) {
    expect_outside_psb();
    settle_psb_fup();
    ++tnt_packets_;
    if (flow_.lost()) tally_.decoded.unsynced += packet.size;
    flow_.conditional_branches(packet.payload.tnt.payload, packet.payload.tnt.bit_size);
  }

  void read_tip(const pt_packet& packet) {
    expect_outside_psb();
    if (packet.type == ppt_tip_pge) psb_fup_.reset();
    settle_psb_fup();
    tally_.saw(Feature::kBranch);
    const std::optional<uint64_t> target = address_in(packet);
    if (packet.type == ppt_tip_pgd) {
      return flow_.disabled(packet.payload.ip.ipc != pt_ipc_suppressed);
    }
    if (!target) return flow_.lose_track();
    tally_.executed_at(*target);
    if (packet.type == ppt_tip) return flow_.jumped_to(*target);
    flow_.enabled_at(*target);
  }

  void read_fup(const pt_packet& packet) {
    const std::optional<uint64_t> address = address_in(packet);
    if (in_psb_) {
      psb_fup_ = address;
      return;
    }
    settle_psb_fup();
    // A FUP that gives another packet's address comes even when branches are not traced.
    const bool bound = std::exchange(fup_is_bound_, false);
    if (!bound) tally_.saw(Feature::kBranch);
    if (!address) return flow_.lose_track();
    if (!bound) tally_.executed_at(*address);
    flow_.reached(*address);
  }

  // Nothing if the address is suppressed, or is compressed against one from before the stretch.
  std::optional<uint64_t> address_in(const pt_packet& packet) {
    const uint64_t payload = packet.payload.ip.ip;
    const auto update_low = [&](unsigned bits) {
      if (last_ip_) last_ip_ = (*last_ip_ >> bits << bits) | payload;
    };
    switch (packet.payload.ip.ipc) {
      case pt_ipc_suppressed:
        return std::nullopt;
      case pt_ipc_update_16:
        update_low(16);
        break;
      case pt_ipc_update_32:
        update_low(32);
        break;
      case pt_ipc_update_48:
        update_low(48);
        break;
      case pt_ipc_sext_48:
        last_ip_ = static_cast<int64_t>(payload << 16) >> 16;
        break;
      case pt_ipc_full:
        last_ip_ = payload;
        break;
    }
    if (!last_ip_) tally_.decoded.unsynced += packet.size;
    return last_ip_;
  }

  const Dialect dialect_;
  Tally& tally_;
  const Stretch& stretch_;
  const std::span<const uint8_t> bytes_;
  const size_t index_;
  pt::Flow flow_;
  std::unique_ptr<pt_packet_decoder, decltype(&pt_pkt_free_decoder)> decoder_{nullptr,
                                                                              pt_pkt_free_decoder};
  size_t offset_ = 0;
  std::optional<size_t> decoder_offset_;
  std::optional<uint64_t> last_ip_;
  std::optional<uint64_t> psb_fup_;
  bool in_psb_ = false;
  bool fup_is_bound_ = false;
  int block_item_size_ = 0;
  uint64_t tnt_packets_ = 0;  // Too frequent to go through the tally one by one.
};

}  // namespace

Decoded decode_pt(const Setup& setup, std::span<const Stretch> stretches) {
  Tally tally(setup);
  const Dialect dialect = dialect_of(setup);
  for (size_t index = 0; index < stretches.size(); ++index) {
    if (stretches[index].bytes.empty()) continue;
    StretchReader(setup, dialect, tally, stretches[index], index).read();
  }
  return std::move(tally.decoded);
}

}  // namespace pmucheck::trace
