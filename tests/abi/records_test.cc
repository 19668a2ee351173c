#include "abi/records.h"

#include <random>

#include "tests/support.h"

namespace pmucheck {
namespace {

Bytes words(std::initializer_list<uint64_t> values) {
  Bytes bytes(values.size() * sizeof(uint64_t));
  std::memcpy(bytes.data(), std::data(values), bytes.size());
  return bytes;
}

uint64_t header(uint64_t type, uint64_t size) {
  return size << 48 | type;
}

TEST(Attr, FlagsSitWhereTheSystemHeaderPutsThem) {
  const Attr ours{.exclude_kernel = 1, .precise_ip = 2, .write_backward = 1, .sigtrap = 1};
  perf_event_attr theirs{};
  theirs.exclude_kernel = theirs.write_backward = theirs.sigtrap = 1;
  theirs.precise_ip = 2;
  EXPECT_EQ(std::memcmp(&ours, &theirs, PERF_ATTR_SIZE_VER7), 0);
}

TEST(Records, FramingStopsAtABadSize) {
  for (const uint64_t size : {0, 4, 12, 64}) {
    const Bytes bytes = words({header(PERF_RECORD_LOST, 16), 7, header(PERF_RECORD_AUX, size), 0});
    const Framing framing = split_records(bytes);
    EXPECT_EQ(framing.records.size(), 1U);
    EXPECT_EQ(framing.bad_size, size);
  }
}

TEST(Records, GroupReadHasTimesThenMembers) {
  constexpr uint64_t kFormat = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
  const Bytes bytes = words({2, 99, 10, 1, 20, 2});
  ByteReader reader(bytes);
  const Counts counts = parse_counts(reader, kFormat);
  EXPECT_EQ(read_size(kFormat, 2), bytes.size());
  EXPECT_EQ(counts.time_running, 99U);
  ASSERT_EQ(counts.members.size(), 2U);
  EXPECT_EQ(counts.members[1].value, 20U);
  EXPECT_EQ(counts.members[1].id, 2U);
}

TEST(Records, SampleFieldsFollowSampleType) {
  const Attr attr{.sample_type =
                      PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_AUX};
  const Bytes body = words({0x1234, uint64_t{8} << 32 | 7, 2, 0xa, 0xb, 8, 0xc});
  const Sample sample = parse_sample(body, attr).value();
  EXPECT_EQ(sample.ip, 0x1234U);
  EXPECT_EQ(sample.tid, 8U);
  EXPECT_EQ(sample.aux->size(), 8U);
  EXPECT_EQ(sample.parsed_size, body.size());
}

TEST(Records, AHugeCountIsNotFollowed) {
  const Bytes body = words({uint64_t{1} << 61, 0});
  EXPECT_GT(parse_sample(body, {.sample_type = PERF_SAMPLE_CALLCHAIN})->parsed_size, body.size());
  EXPECT_GT(parse_sample(body, {.sample_type = PERF_SAMPLE_READ, .read_format = PERF_FORMAT_GROUP})
                ->parsed_size,
            body.size());
}

}  // namespace
}  // namespace pmucheck
