#include "trace/coresight_frames.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>

namespace pmucheck::trace::coresight {
namespace {

constexpr size_t kFrameSize = 16;
constexpr uint8_t kNullId = 0;
constexpr uint8_t kFirstReservedId = 0x70;

// Four frame syncs, which the driver writes over the first frame after a loss.
constexpr std::array<uint8_t, kFrameSize> kBarrier = {
    0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f};

bool starts_with_barrier(std::span<const uint8_t> bytes) {
  return bytes.size() >= kFrameSize && std::ranges::equal(bytes.first(kFrameSize), kBarrier);
}

class Deformatter {
 public:
  explicit Deformatter(Deformatted& result) : result_(result) {}

  void add_frame(std::span<const uint8_t> frame, uint32_t offset) {
    const uint8_t auxiliary = frame.back();
    for (size_t pair = 0; pair < kFrameSize / 2; pair++) {
      const uint8_t even = frame[2 * pair];
      const uint8_t flag = auxiliary >> pair & 1;
      const bool has_odd = pair + 1 < kFrameSize / 2;
      const bool is_id = (even & 1) != 0;
      // After an id, the flag says that the next byte still belongs to the old one.
      const bool delayed = is_id && flag != 0;
      if (!is_id) add_byte(even | flag, offset);
      if (is_id && !delayed) select(even >> 1);
      if (has_odd) add_byte(frame[2 * pair + 1], offset);
      if (delayed) select(even >> 1);
    }
  }

  void end_streams(bool cut_back) {
    for (auto& [id, stream] : open_) {
      stream.cut_back = cut_back;
      result_.streams.push_back(std::move(stream));
    }
    open_.clear();
    current_ = nullptr;
    seen_id_ = false;
  }

 private:
  void select(uint8_t id) {
    seen_id_ = true;
    current_ = id == kNullId || id >= kFirstReservedId ? nullptr : &open_[id];
  }

  void add_byte(uint8_t byte, uint32_t offset) {
    if (current_ != nullptr) {
      current_->bytes.push_back(byte);
      current_->frame_offsets.push_back(offset);
    } else if (!seen_id_ && byte != 0) {
      result_.unowned++;
    }
  }

  Deformatted& result_;
  std::map<uint8_t, Stream> open_;
  Stream* current_ = nullptr;
  bool seen_id_ = false;
};

}  // namespace

Deformatted deformat(const Stretch& stretch) {
  const std::span<const uint8_t> bytes = stretch.bytes;
  const size_t spare = bytes.size() % kFrameSize;
  const bool after_loss = starts_with_barrier(bytes);
  Deformatted result;
  result.ragged = spare != 0 && (after_loss || !(stretch.cut_front || stretch.cut_back));

  // A sink stops at the end of a frame, so count from there if the front is what was lost.
  size_t offset = after_loss || stretch.cut_front ? spare : 0;
  if (after_loss && spare != 0) {
    offset += kFrameSize;
    result.barriers++;
  }

  Deformatter deformatter(result);
  for (; offset + kFrameSize <= bytes.size(); offset += kFrameSize) {
    const std::span<const uint8_t> frame = bytes.subspan(offset, kFrameSize);
    if (starts_with_barrier(frame)) {
      result.barriers++;
      deformatter.end_streams(/*cut_back=*/true);
    } else {
      deformatter.add_frame(frame, offset);
    }
  }
  deformatter.end_streams(stretch.cut_back);
  return result;
}

}  // namespace pmucheck::trace::coresight
