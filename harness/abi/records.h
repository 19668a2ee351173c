#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/attr.h"
#include "base/bytes.h"

// Parsers for what the kernel writes. A bad size is reported, never followed.
namespace pmucheck {

constexpr uint64_t kAuxFlagRawFormat = 0x100;
constexpr uint32_t kRecordDeferredCallchain = 22;
// In a call chain, in place of the user's part. A cookie follows, which names the record that has
// it.
constexpr uint64_t kContextUserDeferred = -640;

struct RawRecord {
  uint32_t type = 0;
  uint16_t misc = 0;
  ByteView body;
};

// "MMAP2" and the like, or else its number.
std::string record_name(uint32_t type);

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

// What a sample starts with, and any other record ends with under sample_id_all.
struct Identity {
  std::optional<uint32_t> pid;
  std::optional<uint32_t> tid;
  std::optional<uint64_t> time;
  std::optional<uint64_t> id;
  std::optional<uint64_t> identifier;
  std::optional<uint64_t> stream_id;
  std::optional<uint64_t> cpu;  // With the reserved half, which is 0.
};

struct Registers {
  uint64_t abi = 0;
  std::vector<uint64_t> values;  // In the order of the mask's bits.
};

struct Branch {
  uint64_t from = 0;
  uint64_t to = 0;
  uint64_t flags = 0;

  bool is_mispredicted() const { return (flags & 1) != 0; }
  bool is_predicted() const { return (flags & 2) != 0; }
  uint64_t type() const { return flags >> 20 & 15; }  // A PERF_BR_*.
};

struct Sample : Identity {
  std::optional<uint64_t> ip;
  std::optional<uint64_t> address;
  std::optional<uint64_t> period;
  std::optional<Counts> counts;
  std::optional<std::vector<uint64_t>> callchain;
  std::optional<ByteView> raw;
  std::optional<std::vector<Branch>> branches;  // Newest first.
  std::optional<Registers> user_registers;
  std::optional<uint64_t> stack_size;
  std::optional<uint64_t> stack_used;
  std::optional<uint64_t> weight;
  std::optional<uint64_t> data_source;
  std::optional<uint64_t> transaction;
  std::optional<Registers> interrupt_registers;
  std::optional<uint64_t> physical_address;
  std::optional<uint64_t> cgroup;
  std::optional<uint64_t> data_page_size;
  std::optional<uint64_t> code_page_size;
  std::optional<ByteView> aux;
  uint64_t parsed_size = 0;  // What the attr implies; past the body's size if it ran out.
};

// Any record but a sample. Each member is set only by the types that have it.
struct SideBand {
  std::optional<uint32_t> pid;
  std::optional<uint32_t> tid;
  uint32_t parent_pid = 0;  // Or those of the other task in a switch.
  uint32_t parent_tid = 0;
  std::optional<uint64_t> id;
  std::optional<uint64_t> time;
  uint64_t address = 0;
  uint64_t length = 0;  // Or the number of records lost, or a hardware id.
  std::optional<uint32_t> protection;
  uint64_t file_offset = 0;
  ByteView file;  // The device, inode and generation, or else the build id after its size.
  // Flags and kinds that are the same from boot to boot, all in one word.
  std::optional<uint64_t> details;
  std::optional<uint64_t> cookie;
  std::optional<std::vector<uint64_t>> callchain;
  std::optional<Counts> counts;
  std::string_view name;
  Identity trailer;
  uint64_t parsed_size = 0;  // As for a sample.
};

// Empty for a type that is not known here.
std::optional<SideBand> parse_side_band(const RawRecord& record, const Attr& attr);

// Empty if the attr asks for a field whose layout is not known here.
std::optional<Sample> parse_sample(ByteView body, const Attr& attr);

}  // namespace pmucheck
