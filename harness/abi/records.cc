#include "abi/records.h"

#include <bit>

namespace pmucheck {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);

std::optional<uint64_t> word_if(ByteReader& reader, uint64_t wanted) {
  if (wanted == 0) return std::nullopt;
  return reader.read<uint64_t>();
}

void skip_words(ByteReader& reader, uint64_t count) {
  if (count > reader.remaining()) return reader.fail();
  reader.take(count * kWord);
}

void skip_registers(ByteReader& reader, uint64_t mask) {
  if (reader.read<uint64_t>() != PERF_SAMPLE_REGS_ABI_NONE) skip_words(reader, std::popcount(mask));
}

}  // namespace

Framing split_records(ByteView bytes) {
  Framing framing;
  for (ByteReader reader(bytes); reader.remaining() > 0;) {
    const size_t available = reader.remaining();
    const auto header = reader.read<perf_event_header>();
    if (header.size < sizeof header || header.size % kWord != 0 || header.size > available) {
      framing.bad_size = header.size;
      break;
    }
    framing.records.push_back({header.type, header.misc, reader.take(header.size - sizeof header)});
  }
  return framing;
}

std::optional<AuxRecord> parse_aux_record(ByteView body) {
  ByteReader reader(body);
  const auto record = reader.read<AuxRecord>();
  if (reader.ran_out()) return std::nullopt;
  return record;
}

uint64_t read_size(uint64_t read_format, uint64_t members) {
  const uint64_t times = std::popcount(
      read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  const uint64_t each = 1 + std::popcount(read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
  return kWord * (times + ((read_format & PERF_FORMAT_GROUP) != 0 ? 1 + members * each : each));
}

Counts parse_counts(ByteReader& reader, uint64_t read_format) {
  const bool group = (read_format & PERF_FORMAT_GROUP) != 0;
  const auto first = reader.read<uint64_t>();
  Counts counts;
  counts.time_enabled = word_if(reader, read_format & PERF_FORMAT_TOTAL_TIME_ENABLED);
  counts.time_running = word_if(reader, read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
  for (uint64_t left = group ? first : 1; left > 0 && !reader.ran_out(); --left) {
    Counts::Member& member = counts.members.emplace_back();
    member.value = group ? reader.read<uint64_t>() : first;
    member.id = word_if(reader, read_format & PERF_FORMAT_ID);
    member.lost = word_if(reader, read_format & PERF_FORMAT_LOST);
  }
  return counts;
}

std::optional<Sample> parse_sample(ByteView body, const Attr& attr) {
  const auto has = [&attr](uint64_t bits) { return attr.sample_type & bits; };
  if (has(PERF_SAMPLE_BRANCH_STACK | ~(uint64_t{PERF_SAMPLE_WEIGHT_STRUCT} * 2 - 1)))
    return std::nullopt;
  ByteReader reader(body);
  const auto skip = [&](uint64_t bits) { skip_words(reader, std::popcount(has(bits))); };
  Sample sample;
  sample.id = word_if(reader, has(PERF_SAMPLE_IDENTIFIER));
  sample.ip = word_if(reader, has(PERF_SAMPLE_IP));
  if (has(PERF_SAMPLE_TID)) sample.tid = reader.read<uint64_t>() >> 32;
  skip(PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
  if (has(PERF_SAMPLE_ID)) sample.id = reader.read<uint64_t>();
  skip(PERF_SAMPLE_STREAM_ID);
  if (has(PERF_SAMPLE_CPU)) sample.cpu = static_cast<uint32_t>(reader.read<uint64_t>());
  skip(PERF_SAMPLE_PERIOD);
  if (has(PERF_SAMPLE_READ)) parse_counts(reader, attr.read_format);
  if (has(PERF_SAMPLE_CALLCHAIN)) skip_words(reader, reader.read<uint64_t>());
  if (has(PERF_SAMPLE_RAW)) reader.take(reader.read<uint32_t>());
  if (has(PERF_SAMPLE_REGS_USER)) skip_registers(reader, attr.sample_regs_user);
  if (has(PERF_SAMPLE_STACK_USER) && !reader.take(reader.read<uint64_t>()).empty())
    skip_words(reader, 1);
  skip(PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION);
  if (has(PERF_SAMPLE_REGS_INTR)) skip_registers(reader, attr.sample_regs_intr);
  skip(PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
       PERF_SAMPLE_CODE_PAGE_SIZE);
  if (has(PERF_SAMPLE_AUX)) sample.aux = reader.take(reader.read<uint64_t>());
  sample.parsed_size = reader.ran_out() ? body.size() + kWord : body.size() - reader.remaining();
  return sample;
}

}  // namespace pmucheck
