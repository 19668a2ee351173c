#pragma once

#include <optional>
#include <vector>

#include "abi/attr.h"
#include "base/bytes.h"

// Parsers for what the kernel writes. A bad size is reported, never followed.
namespace pmucheck {

constexpr uint64_t kAuxFlagRawFormat = 0x100;

struct RawRecord {
  uint32_t type = 0;
  uint16_t misc = 0;
  ByteView body;
};

struct Framing {
  std::vector<RawRecord> records;
  std::optional<uint64_t> bad_size;  // Of the header at which parsing had to stop.
};

Framing split_records(ByteView bytes);

struct AuxRecord {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t flags = 0;
};

std::optional<AuxRecord> parse_aux_record(ByteView body);

struct Counts {
  struct Member {
    uint64_t value = 0;
    std::optional<uint64_t> id;
    std::optional<uint64_t> lost;
  };

  std::optional<uint64_t> time_enabled;
  std::optional<uint64_t> time_running;
  std::vector<Member> members;
};

// The layout of read(), and of a sample's READ field.
uint64_t read_size(uint64_t read_format, uint64_t members);
Counts parse_counts(ByteReader& reader, uint64_t read_format);

struct Sample {
  std::optional<uint64_t> ip;
  std::optional<uint64_t> id;
  std::optional<uint32_t> tid;
  std::optional<uint32_t> cpu;
  std::optional<ByteView> aux;
  uint64_t parsed_size = 0;  // What the attr implies; past the body's size if it ran out.
};

// Empty if the attr asks for a field whose layout is not known here.
std::optional<Sample> parse_sample(ByteView body, const Attr& attr);

}  // namespace pmucheck
