#include "abi/records.h"

#include <algorithm>
#include <bit>

namespace pmucheck {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);
constexpr uint64_t kBranchCounters = uint64_t{PERF_SAMPLE_BRANCH_PRIV_SAVE} * 2;

std::optional<uint64_t> word_if(ByteReader& reader, uint64_t wanted) {
  if (wanted == 0) return std::nullopt;
  return reader.read<uint64_t>();
}

void skip_words(ByteReader& reader, uint64_t count) {
  if (count > reader.remaining()) return reader.fail();
  reader.take(count * kWord);
}

std::vector<uint64_t> read_words(ByteReader& reader, uint64_t count) {
  std::vector<uint64_t> words;
  while (words.size() < count && !reader.ran_out()) words.push_back(reader.read<uint64_t>());
  return words;
}

Registers read_registers(ByteReader& reader, uint64_t mask) {
  const auto abi = reader.read<uint64_t>();
  return {abi, read_words(reader, abi != PERF_SAMPLE_REGS_ABI_NONE ? std::popcount(mask) : 0)};
}

std::vector<Branch> read_branches(ByteReader& reader, uint64_t type) {
  const auto count = reader.read<uint64_t>();
  word_if(reader, type & PERF_SAMPLE_BRANCH_HW_INDEX);
  std::vector<Branch> branches;
  while (branches.size() < count && !reader.ran_out()) branches.push_back(reader.read<Branch>());
  if ((type & kBranchCounters) != 0) skip_words(reader, count);
  return branches;
}

template <typename WithTask>
void read_task(ByteReader& reader, WithTask& record) {
  record.pid = reader.read<uint32_t>();
  record.tid = reader.read<uint32_t>();
}

// It ends with a NUL, and is padded to a whole word.
std::string_view read_name(ByteReader& reader) {
  const ByteView rest = ByteReader(reader).take(reader.remaining());
  const auto length = static_cast<size_t>(std::ranges::find(rest, 0) - rest.begin());
  reader.take((length / kWord + 1) * kWord);
  return {reinterpret_cast<const char*>(rest.data()), length};
}

uint64_t size_parsed(ByteView body, const ByteReader& reader) {
  return reader.ran_out() ? body.size() + kWord : body.size() - reader.remaining();
}

// False for an unknown type.
bool read_own_fields(uint32_t type, const Attr& attr, ByteReader& reader, SideBand& record) {
  switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      read_task(reader, record);
      record.address = reader.read<uint64_t>();
      record.length = reader.read<uint64_t>();
      record.file_offset = reader.read<uint64_t>();
      if (type == PERF_RECORD_MMAP2) {
        record.file = reader.take(3 * kWord);
        record.protection = reader.read<uint32_t>();
        record.details = reader.read<uint32_t>();
      }
      record.name = read_name(reader);
      return true;
    case PERF_RECORD_LOST:
      record.id = reader.read<uint64_t>();
      [[fallthrough]];
    case PERF_RECORD_LOST_SAMPLES:
    case PERF_RECORD_AUX_OUTPUT_HW_ID:
      record.length = reader.read<uint64_t>();
      return true;
    case PERF_RECORD_COMM:
      read_task(reader, record);
      record.name = read_name(reader);
      return true;
    case PERF_RECORD_EXIT:
    case PERF_RECORD_FORK:
      record.pid = reader.read<uint32_t>();
      record.parent_pid = reader.read<uint32_t>();
      record.tid = reader.read<uint32_t>();
      record.parent_tid = reader.read<uint32_t>();
      record.time = reader.read<uint64_t>();
      return true;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
      record.time = reader.read<uint64_t>();
      record.id = reader.read<uint64_t>();
      skip_words(reader, 1);
      return true;
    case PERF_RECORD_READ:
      read_task(reader, record);
      record.counts = parse_counts(reader, attr.read_format);
      return true;
    case PERF_RECORD_AUX:
      skip_words(reader, 3);
      return true;
    case PERF_RECORD_ITRACE_START:
      read_task(reader, record);
      return true;
    case PERF_RECORD_SWITCH_CPU_WIDE:
      record.parent_pid = reader.read<uint32_t>();
      record.parent_tid = reader.read<uint32_t>();
      return true;
    case PERF_RECORD_SWITCH:
      return true;
    case PERF_RECORD_NAMESPACES:
      read_task(reader, record);
      record.details = 0;
      for (const uint64_t word : read_words(reader, 2 * reader.read<uint64_t>()))
        record.details = *record.details << 1 | (word != 0 ? 1 : 0);
      return true;
    case PERF_RECORD_KSYMBOL:
      record.address = reader.read<uint64_t>();
      record.length = reader.read<uint32_t>();
      record.details = reader.read<uint32_t>();
      record.name = read_name(reader);
      return true;
    case PERF_RECORD_CGROUP:
      skip_words(reader, 1);
      record.name = read_name(reader);
      return true;
    case PERF_RECORD_BPF_EVENT:
      record.details = reader.read<uint32_t>();
      reader.take(sizeof(uint32_t) + kWord);
      return true;
    case kRecordDeferredCallchain:
      record.cookie = reader.read<uint64_t>();
      record.callchain = read_words(reader, reader.read<uint64_t>());
      return true;
    case PERF_RECORD_TEXT_POKE: {
      record.address = reader.read<uint64_t>();
      const uint64_t old_bytes = reader.read<uint16_t>();
      const uint64_t bytes = old_bytes + reader.read<uint16_t>();
      record.details = old_bytes << 16 | (bytes - old_bytes);
      reader.take((bytes + 4 + kWord - 1) / kWord * kWord - 4);
      return true;
    }
    default:
      return false;
  }
}

}  // namespace

std::string record_name(uint32_t type) {
  constexpr std::string_view kNames[] = {"",
                                         "MMAP",
                                         "LOST",
                                         "COMM",
                                         "EXIT",
                                         "THROTTLE",
                                         "UNTHROTTLE",
                                         "FORK",
                                         "READ",
                                         "SAMPLE",
                                         "MMAP2",
                                         "AUX",
                                         "ITRACE_START",
                                         "LOST_SAMPLES",
                                         "SWITCH",
                                         "SWITCH_CPU_WIDE",
                                         "NAMESPACES",
                                         "KSYMBOL",
                                         "BPF_EVENT",
                                         "CGROUP",
                                         "TEXT_POKE",
                                         "AUX_OUTPUT_HW_ID",
                                         "CALLCHAIN_DEFERRED"};
  return type > 0 && type < std::size(kNames) ? std::string(kNames[type])
                                              : "type " + std::to_string(type);
}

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
  if (has(~(uint64_t{PERF_SAMPLE_WEIGHT_STRUCT} * 2 - 1)) || attr.sample_simd_regs_enabled != 0 ||
      (has(PERF_SAMPLE_BRANCH_STACK) && attr.branch_sample_type >= kBranchCounters * 2))
    return std::nullopt;
  ByteReader reader(body);
  const auto word = [&](uint64_t bits) { return word_if(reader, has(bits)); };
  Sample sample;
  sample.identifier = word(PERF_SAMPLE_IDENTIFIER);
  sample.ip = word(PERF_SAMPLE_IP);
  if (has(PERF_SAMPLE_TID)) read_task(reader, sample);
  sample.time = word(PERF_SAMPLE_TIME);
  sample.address = word(PERF_SAMPLE_ADDR);
  sample.id = word(PERF_SAMPLE_ID);
  sample.stream_id = word(PERF_SAMPLE_STREAM_ID);
  sample.cpu = word(PERF_SAMPLE_CPU);
  sample.period = word(PERF_SAMPLE_PERIOD);
  if (has(PERF_SAMPLE_READ)) sample.counts = parse_counts(reader, attr.read_format);
  if (has(PERF_SAMPLE_CALLCHAIN)) sample.callchain = read_words(reader, reader.read<uint64_t>());
  if (has(PERF_SAMPLE_RAW)) sample.raw = reader.take(reader.read<uint32_t>());
  if (has(PERF_SAMPLE_BRANCH_STACK))
    sample.branches = read_branches(reader, attr.branch_sample_type);
  if (has(PERF_SAMPLE_REGS_USER))
    sample.user_registers = read_registers(reader, attr.sample_regs_user);
  sample.stack_size = word(PERF_SAMPLE_STACK_USER);
  if (!reader.take(sample.stack_size.value_or(0)).empty())
    sample.stack_used = reader.read<uint64_t>();
  sample.weight = word(PERF_SAMPLE_WEIGHT_TYPE);
  sample.data_source = word(PERF_SAMPLE_DATA_SRC);
  sample.transaction = word(PERF_SAMPLE_TRANSACTION);
  if (has(PERF_SAMPLE_REGS_INTR))
    sample.interrupt_registers = read_registers(reader, attr.sample_regs_intr);
  sample.physical_address = word(PERF_SAMPLE_PHYS_ADDR);
  sample.cgroup = word(PERF_SAMPLE_CGROUP);
  sample.data_page_size = word(PERF_SAMPLE_DATA_PAGE_SIZE);
  sample.code_page_size = word(PERF_SAMPLE_CODE_PAGE_SIZE);
  if (has(PERF_SAMPLE_AUX)) sample.aux = reader.take(reader.read<uint64_t>());
  sample.parsed_size = size_parsed(body, reader);
  return sample;
}

std::optional<SideBand> parse_side_band(const RawRecord& record, const Attr& attr) {
  ByteReader reader(record.body);
  SideBand parsed;
  if (!read_own_fields(record.type, attr, reader, parsed)) return std::nullopt;
  const uint64_t type = attr.sample_id_all ? attr.sample_type : 0;
  if ((type & PERF_SAMPLE_TID) != 0) read_task(reader, parsed.trailer);
  parsed.trailer.time = word_if(reader, type & PERF_SAMPLE_TIME);
  parsed.trailer.id = word_if(reader, type & PERF_SAMPLE_ID);
  parsed.trailer.stream_id = word_if(reader, type & PERF_SAMPLE_STREAM_ID);
  parsed.trailer.cpu = word_if(reader, type & PERF_SAMPLE_CPU);
  parsed.trailer.identifier = word_if(reader, type & PERF_SAMPLE_IDENTIFIER);
  parsed.parsed_size = size_parsed(record.body, reader);
  return parsed;
}

}  // namespace pmucheck
