#include "base/process.h"
#include "base/text.h"
#include "tests/support.h"

namespace pmucheck {
namespace {

using testing::HasSubstr;

TEST(Text, NumbersAreWholeOrRefused) {
  EXPECT_EQ(parse_number("010"), 10U);
  EXPECT_EQ(parse_number("0xfF"), 255U);
  EXPECT_EQ(parse_number("18446744073709551615"), ~uint64_t{0});
  for (const char* bad : {"", "0x", "-1", "1.0", "1e3", " 1", "1,000", "18446744073709551616"})
    EXPECT_FALSE(parse_number(bad)) << bad;
}

TEST(Text, ForeignTextBecomesOneHarmlessLine) {
  EXPECT_EQ(printable("a\nb\033[2J\xff"), "a\\x0ab\\x1b[2J\\xff");
}

TEST(Bytes, ReaderStopsAtTheEnd) {
  const Bytes bytes = {1, 0, 0, 0, 9};
  ByteReader reader(bytes);
  EXPECT_EQ(reader.read<uint32_t>(), 1U);
  EXPECT_FALSE(reader.ran_out());
  EXPECT_EQ(reader.read<uint32_t>(), 0U);
  EXPECT_TRUE(reader.ran_out());
}

TEST(Bytes, RingCopiesWrap) {
  const Bytes ring = {0, 1, 2, 3};
  EXPECT_EQ(copy_from_ring(ring, 7, 3), (Bytes{3, 0, 1}));
  EXPECT_EQ(copy_from_ring(ring, 2, 100), (Bytes{2, 3, 0, 1}));
}

TEST(Files, EndlessInputIsRefused) {
  EXPECT_THAT(error_of(read_file("/dev/zero", 1000)), HasSubstr("limit of 1000 bytes"));
}

TEST(Files, WritingReportsAFullDevice) {
  EXPECT_THAT(error_of(write_file("/dev/full", "x")), HasSubstr("No space left"));
}

TEST(Process, GivesOutputAndStatus) {
  const Finished finished =
      must(run_to_end({.arguments = {"sh", "-c", "echo $WORD; echo two >&2; exit 3"},
                       .environment = {"WORD=one"}}));
  EXPECT_EQ(finished.status, 3);
  EXPECT_EQ(finished.output, "one\ntwo\n");
}

TEST(Process, NamesAMissingProgram) {
  EXPECT_THAT(error_of(run_to_end({{"no-such-program"}})), HasSubstr("cannot run no-such-program"));
}

}  // namespace
}  // namespace pmucheck
