#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "agent/operations/perform.h"

namespace pmucheck::agent {
namespace {

Mapping map_as_asked(const auto& map, const HeldEvent& event, uint64_t size, uint64_t offset) {
  return {size, PROT_READ | (map.readonly ? 0 : PROT_WRITE),
          map.is_private ? MAP_PRIVATE : MAP_SHARED, event.fd.get(), offset};
}

// A second mapping of a buffer is released again at once.
CallResult perform(const op::Map& map, const StepContext& context) {
  HeldEvent& event = context.resources.event(map.event);
  if (!event.fd) return std::nullopt;
  Mapping mapping = map_as_asked(map, event, (1 + map.pages) * context.page_size(), 0);
  if (!mapping) return -1;
  if (std::exchange(event.output, nullptr) == nullptr && !event.is_mapped())
    event.ring.adopt_data(std::move(mapping), !map.readonly, event.attr.write_backward);
  return 0;
}

CallResult perform(const op::MapAux& map, const StepContext& context) {
  HeldEvent& event = context.resources.event(map.event);
  if (!event.fd) return std::nullopt;
  // The control page would be another event's, or out of reach.
  if (event.output != nullptr || (event.is_mapped() && !event.ring.has_data())) return std::nullopt;
  const uint64_t page = context.page_size();
  const uint64_t offset =
      map.offset.value_or(std::max<uint64_t>(event.ring.data_mapping_size() / page, 1));
  event.ring.claim_aux(map.claimed_offset.value_or(offset) * page,
                       map.claimed_pages.value_or(map.pages) * page);
  Mapping mapping = map_as_asked(map, event, map.pages * page, offset * page);
  if (!mapping) return -1;
  if (event.ring.has_aux()) return 0;
  event.aux_offset = offset * page;
  event.ring.adopt_aux(std::move(mapping), !map.readonly);
  return 0;
}

CallResult perform(const op::MapElsewhere& map, const StepContext& context) {
  HeldEvent& event = context.resources.event(map.event);
  const HeldEvent& owner = event.output != nullptr ? *event.output : event;
  const uint64_t size = map.aux ? owner.ring.aux_mapping_size() : owner.ring.data_mapping_size();
  if (!event.fd || size == 0) return std::nullopt;
  const int result = context.resources.other_processes[context.index % 2]->map_and_unmap(
      event.fd.get(), size, map.aux ? owner.aux_offset : 0, PROT_READ | PROT_WRITE);
  if (result == 0) event.output = nullptr;
  return result;
}

CallResult unmap_buffer(HeldEvent& event, bool aux, Resources& resources) {
  if (!(aux ? event.ring.has_aux() : event.ring.has_data())) return std::nullopt;
  const int result = aux ? event.ring.unmap_aux() : event.ring.unmap_data();
  for (HeldEvent& other : resources.events) {
    if (other.output == &event && !event.is_mapped()) other.output = nullptr;
  }
  return result;
}

CallResult perform(const op::Unmap& unmap, const StepContext& context) {
  return unmap_buffer(context.resources.event(unmap.event), false, context.resources);
}

CallResult perform(const op::UnmapAux& unmap, const StepContext& context) {
  return unmap_buffer(context.resources.event(unmap.event), true, context.resources);
}

CallResult perform(const op::Drain& drain, const StepContext& context) {
  Ring& ring = context.resources.event(drain.event).ring;
  if (!ring.has_data() || !ring.has_aux()) return std::nullopt;
  return ring.drain_aux(drain.bytes.value_or(~uint64_t{0}));
}

CallResult perform(const op::DrainData& drain, const StepContext& context) {
  Ring& ring = context.resources.event(drain.event).ring;
  if (!ring.has_data()) return std::nullopt;
  return ring.drain_data(drain.bytes.value_or(~uint64_t{0}));
}

// A poke needs a page besides the control page, and a split two parts.
Mapping* mapping_of_several_pages(const auto& operation, const StepContext& context) {
  Mapping& mapping = context.resources.event(operation.event).ring.mapping(operation.aux);
  return mapping.bytes().size() < 2 * context.page_size() ? nullptr : &mapping;
}

Mapping reserve(size_t size) {
  return {size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1};
}

int resize_elsewhere(void* start, size_t size, size_t new_size) {
  const Mapping room = reserve(new_size);
  if (!room) return -1;
  void* moved = mremap(start, size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, room.bytes().data());
  return moved == MAP_FAILED ? -1 : 0;
}

int break_up(std::span<uint8_t> bytes, uint64_t how, size_t page) {
  uint8_t* last_page = bytes.last(page).data();
  switch (how) {
    case op::Reshape::kUnmapPart:
      return munmap(last_page, page);
    case op::Reshape::kProtectPart:
      return mprotect(last_page, page, PROT_NONE);
    case op::Reshape::kMovePart:
      return resize_elsewhere(last_page, page, page);
    default:
      return resize_elsewhere(bytes.data(), bytes.size(), bytes.size() + page);
  }
}

int move_whole(Mapping& mapping, bool may_lack_memory) {
  const std::span<uint8_t> old = mapping.bytes();
  Mapping room = reserve(old.size());
  if (!room || mapping.move_onto(std::move(room)) != 0) return -1;
  // With no memory to remove the old mapping, mremap() leaves it there and still succeeds.
  return may_lack_memory ? munmap(old.data(), old.size()) : 0;
}

// If the kernel lets a mapping be split or grown, all of it is unmapped.
CallResult perform(const op::Reshape& reshape, const StepContext& context) {
  Mapping* mapping = mapping_of_several_pages(reshape, context);
  if (mapping == nullptr) return std::nullopt;
  if (reshape.how == op::Reshape::kMoveAll)
    return move_whole(*mapping, context.step().fail_nth.has_value());
  if (break_up(mapping->bytes(), reshape.how, context.page_size()) != 0) return -1;
  *mapping = {};
  return 0;
}

// The kernel stores the word, so that a refusal is EFAULT and not a signal.
CallResult perform(const op::Poke& poke, const StepContext& context) {
  const Mapping* mapping = mapping_of_several_pages(poke, context);
  if (mapping == nullptr) return std::nullopt;
  return syscall(SYS_getcpu, mapping->bytes().last(sizeof(unsigned)).data(), nullptr, nullptr);
}

}  // namespace

CallResult perform_any(const op::BufferFamily& family, const StepContext& context) {
  return std::visit([&](const auto& operation) { return perform(operation, context); }, family);
}

}  // namespace pmucheck::agent
