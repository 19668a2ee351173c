#include "base/text.h"
#include "export/operations/c_call.h"

namespace pmucheck {
namespace {

std::string protection_and_flags(const auto& map) {
  return fmt::format("PROT_READ{}, MAP_{}", map.readonly ? "" : " | PROT_WRITE",
                     map.is_private ? "PRIVATE" : "SHARED");
}

CCall c_call(const op::Map& map, const CStepContext& context) {
  return context.if_open(map.event, "map_ring(&{0}, {1}, {2})", c_number(map.pages),
                         protection_and_flags(map));
}

CCall c_call(const op::MapAux& map, const CStepContext& context) {
  const std::string event = context.name(map.event);
  const std::string offset =
      map.offset ? c_number(*map.offset) : fmt::format("after_ring({})", event);
  return {fmt::format("map(&{0}.aux, {0}.fd, {1}, {2}, {3})", event, c_number(map.pages), offset,
                      protection_and_flags(map)),
          fmt::format("may_map_aux({})", event),
          {fmt::format("claim_aux(&{}, {}, {});", event,
                       c_number(map.claimed_pages.value_or(map.pages)),
                       map.claimed_offset ? c_number(*map.claimed_offset) : offset)}};
}

CCall c_call(const op::MapElsewhere& map, const CStepContext& context) {
  return context.if_open(map.event, "map_elsewhere(&{0}, {1})", map.aux ? 1 : 0);
}

CCall c_call(const op::Unmap& unmap, const CStepContext& context) {
  const std::string event = context.name(unmap.event);
  return {fmt::format("unmap(&{}.data)", event), event + ".data.start"};
}

CCall c_call(const op::UnmapAux& unmap, const CStepContext& context) {
  const std::string event = context.name(unmap.event);
  return {fmt::format("unmap(&{}.aux)", event), event + ".aux.start"};
}

CCall c_call(const op::Drain& drain, const CStepContext& context) {
  const std::string event = context.name(drain.event);
  return {fmt::format("drain_aux(&{}, {})", event, drain.bytes ? c_number(*drain.bytes) : "-1"),
          fmt::format("{0}.data.start && {0}.aux.start", event)};
}

CCall c_call(const op::DrainData& drain, const CStepContext& context) {
  const std::string event = context.name(drain.event);
  return {fmt::format("drain_data(&{}, {})", event, c_number(drain.bytes.value_or(~uint64_t{0}))),
          event + ".data.start"};
}

// In `expression`, $ is the mapping.
CCall on_several_pages(const auto& operation, const std::string& expression,
                       const CStepContext& context) {
  const std::string mapping = context.name(operation.event) + (operation.aux ? ".aux" : ".data");
  return {replace_all(expression, "$", mapping),
          fmt::format("{0}.start && {0}.size > PAGE", mapping)};
}

CCall c_call(const op::Reshape& reshape, const CStepContext& context) {
  if (reshape.how == op::Reshape::kMoveAll)
    return on_several_pages(
        reshape, fmt::format("move_mapping(&$, {})", context.step().fail_nth ? 1 : 0), context);
  const char* attempt =
      reshape.how == op::Reshape::kUnmapPart     ? "munmap(LAST_PAGE($), PAGE)"
      : reshape.how == op::Reshape::kProtectPart ? "mprotect(LAST_PAGE($), PAGE, PROT_NONE)"
      : reshape.how == op::Reshape::kMovePart    ? "remap_and_drop(LAST_PAGE($), PAGE, PAGE)"
                                                 : "remap_and_drop($.start, $.size, $.size + PAGE)";
  return on_several_pages(reshape, fmt::format("drop_if_broken(&$, {})", attempt), context);
}

CCall c_call(const op::Poke& poke, const CStepContext& context) {
  return on_several_pages(poke, "syscall(SYS_getcpu, $.start + $.size - 4, NULL, NULL)", context);
}

}  // namespace

CCall c_call_any(const op::BufferFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
