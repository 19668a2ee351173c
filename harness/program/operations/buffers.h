#pragma once

#include <variant>

#include "program/syntax.h"

// Mapping, draining and unmapping data rings and AUX areas. admission.cc adds the tiers that depend
// on earlier steps.
namespace pmucheck::op {

struct Map {
  EventRef event;
  uint64_t pages = 0;
  bool readonly = false;
  bool is_private = false;

  static constexpr Syntax kSyntax{
      .name = "map",
      .fields = {subject<&Map::event>(), option<&Map::pages>("pages", {.largest = kMostPages}),
                 option<&Map::readonly>("readonly"), option<&Map::is_private>("private")}};
  static TierNeed tier() { return kSafeAnywhere; }
};

struct MapAux {
  EventRef event;
  uint64_t pages = 0;
  Number offset;
  Number claimed_pages;
  Number claimed_offset;
  bool readonly = false;
  bool is_private = false;

  static constexpr Syntax kSyntax{
      .name = "map-aux",
      .fields = {subject<&MapAux::event>(),
                 option<&MapAux::pages>("pages", {.largest = kMostPages}),
                 option<&MapAux::offset>("offset", {.largest = kMostPages}),
                 option<&MapAux::claimed_pages>("claimed-pages", {.largest = kMostPages}),
                 option<&MapAux::claimed_offset>("claimed-offset", {.largest = kMostPages}),
                 option<&MapAux::readonly>("readonly"), option<&MapAux::is_private>("private")}};
  static TierNeed tier() { return kSafeAnywhere; }
  std::string_view objection() const {
    return offset == 0 ? "offset 0 is the data ring's; use 'map' for that" : "";
  }
};

// Another process maps the ring that the event writes to, or its AUX area, and unmaps it again.
// Threads take turns at their mappings, so only this can truly race with an mmap or a munmap.
struct MapElsewhere {
  EventRef event;
  bool aux = false;

  static constexpr Syntax kSyntax{
      .name = "map-elsewhere",
      .fields = {subject<&MapElsewhere::event>(), option<&MapElsewhere::aux>("aux")}};
  static TierNeed tier() { return {Tier::kDisruptive, "mapping a buffer twice"}; }
};

struct Unmap {
  EventRef event;

  static constexpr Syntax kSyntax{.name = "unmap", .fields = {subject<&Unmap::event>()}};
  static TierNeed tier() { return kSafeAnywhere; }
};

struct UnmapAux {
  EventRef event;

  static constexpr Syntax kSyntax{.name = "unmap-aux", .fields = {subject<&UnmapAux::event>()}};
  static TierNeed tier() { return kSafeAnywhere; }
};

// Advances aux_tail, or takes a snapshot.
struct Drain {
  EventRef event;
  Number bytes;

  static constexpr Syntax kSyntax{
      .name = "drain", .fields = {subject<&Drain::event>(), option<&Drain::bytes>("bytes")}};
  static TierNeed tier() { return kSafeAnywhere; }
};

struct DrainData {
  EventRef event;
  Number bytes;

  static constexpr Syntax kSyntax{
      .name = "drain-data",
      .fields = {subject<&DrainData::event>(), option<&DrainData::bytes>("bytes")}};
  static TierNeed tier() { return kSafeAnywhere; }
};

struct Reshape {
  enum How { kMoveAll = 1, kUnmapPart = 2, kProtectPart = 4, kMovePart = 8, kGrow = 16 };

  EventRef event;
  uint64_t how = kMoveAll;
  bool aux = false;

  static constexpr std::string_view kWays[] = {"move", "unmap-part", "protect-part", "move-part",
                                               "grow"};
  static constexpr Syntax kSyntax{
      .name = "reshape",
      .fields = {subject<&Reshape::event>(),
                 option<&Reshape::how>("how", {.largest = kGrow, .bits = kWays, .is_choice = true}),
                 option<&Reshape::aux>("aux")}};
  // A kernel that allows a split miscounts its references for good.
  TierNeed tier() const {
    return how == kMoveAll ? kSafeAnywhere : TierNeed(Tier::kDisruptive, "splitting a mapping");
  }
};

// Has the kernel store to a mapping's last page.
struct Poke {
  EventRef event;
  bool aux = false;

  static constexpr Syntax kSyntax{.name = "poke",
                                  .fields = {subject<&Poke::event>(), option<&Poke::aux>("aux")}};
  static TierNeed tier() { return {Tier::kDisruptive, "writing to a buffer"}; }
};

using BufferFamily =
    std::variant<Map, MapAux, MapElsewhere, Unmap, UnmapAux, Drain, DrainData, Reshape, Poke>;

}  // namespace pmucheck::op
