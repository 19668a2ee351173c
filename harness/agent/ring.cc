#include "agent/ring.h"

#include <unistd.h>

namespace pmucheck::agent {
namespace {

// Acquire, so that the bytes below a head are read after it.
uint64_t load(const __u64& head) {
  return __atomic_load_n(&head, __ATOMIC_ACQUIRE);
}

// Release, so that the kernel reuses bytes only after they were read.
void store(__u64& tail, uint64_t value) {
  __atomic_store_n(&tail, value, __ATOMIC_RELEASE);
}

// Empty unless `from` and `to` are in order and within one lap.
Bytes between(ByteView ring, uint64_t from, uint64_t to) {
  if (ring.empty() || to - from > ring.size()) return {};
  return copy_from_ring(ring, from, to - from);
}

}  // namespace

void Ring::adopt_data(Mapping mapping, bool writable, bool backward) {
  newest_is_aux_ = false;
  data_ = std::move(mapping);
  data_writable_ = writable;
  backward_ = backward;
  reported_data_head_ = 0;
}

void Ring::adopt_aux(Mapping mapping, bool writable) {
  newest_is_aux_ = true;
  aux_ = std::move(mapping);
  aux_writable_ = writable;
}

void Ring::claim_aux(uint64_t offset, uint64_t size) {
  if (!has_data() || !data_writable_) return;
  control().aux_offset = offset;
  control().aux_size = size;
  if (has_aux()) return;
  // The head outlives an AUX area, but what it counted does not: start the next one empty.
  reported_aux_head_ = load(control().aux_head);
  store(control().aux_tail, reported_aux_head_);
}

uint64_t Ring::drain_aux(uint64_t limit) {
  snapshot_wanted_ = !aux_writable_;
  if (snapshot_wanted_) return 0;
  const uint64_t size = std::min<uint64_t>(limit, reported_aux_head_ - control().aux_tail);
  store(control().aux_tail, control().aux_tail + size);
  return size;
}

uint64_t Ring::drain_data(uint64_t limit) {
  if (!data_writable_ || backward_) return 0;
  const uint64_t size = std::min<uint64_t>(limit, reported_data_head_ - control().data_tail);
  store(control().data_tail, control().data_tail + size);
  return size;
}

RingView Ring::look(bool may_be_tracing) {
  RingView view;
  // The AUX head first: a chunk's record is written before the head that covers it.
  if (has_aux()) look_at_aux(view, may_be_tracing);
  if (const std::optional<bool> is_aux = std::exchange(newest_is_aux_, std::nullopt)) {
    // Reading a page costs as much as a short program, so most buffers are spared.
    constexpr size_t kMostPages = 4;
    const ByteView whole = mapping(*is_aux).bytes();
    const size_t pages = whole.size() / getpagesize();
    if (pages > (*is_aux ? 0 : 1) && pages <= kMostPages)
      view.bytes_at_first = bytes_set_in(whole.last(getpagesize()));
  }
  look_at_data(view);
  return view;
}

void Ring::look_at_data(RingView& view) {
  const ByteView ring = data_.bytes().subspan(getpagesize());
  view.page = ControlPage{.size = control().size,
                          .capabilities = control().capabilities,
                          .offset = static_cast<uint64_t>(control().offset),
                          .time_enabled = control().time_enabled,
                          .time_running = control().time_running,
                          .index = control().index,
                          .pmc_width = control().pmc_width,
                          .time_shift = control().time_shift};
  view.data_offset = control().data_offset;
  view.data_size = control().data_size;
  view.data_head = load(control().data_head);
  view.data_tail = control().data_tail;
  const uint64_t before = std::exchange(reported_data_head_, view.data_head);
  view.records =
      backward_ ? between(ring, view.data_head, before) : between(ring, before, view.data_head);
  if (data_writable_) {
    if (!backward_) view.unread_data_digest = digest(between(ring, view.data_tail, before));
    return;
  }
  // A writer may be ahead of the head that it has published, so leave it half the ring.
  const uint64_t now = load(control().data_head);
  view.records_missed = (backward_ ? before - now : now - before) > ring.size() / 2;
  if (view.records_missed) view.records.clear();
}

void Ring::look_at_aux(RingView& view, bool may_be_tracing) {
  const ByteView area = aux_.bytes();
  view.has_aux = true;
  view.aux_head = load(control().aux_head);
  view.aux_tail = control().aux_tail;
  const uint64_t before = std::exchange(reported_aux_head_, view.aux_head);
  if (aux_writable_) {
    view.aux = between(area, before, view.aux_head);
    view.unread_aux_digest = digest(between(area, view.aux_tail, before));
    return;
  }
  if (std::exchange(snapshot_wanted_, false)) view.aux.assign(area.begin(), area.end());
  if (!may_be_tracing) view.unread_aux_digest = digest(area);
}

}  // namespace pmucheck::agent
