#include <gtest/gtest.h>

#include <array>
#include <random>
#include <vector>

#include "abi/model_abi.h"
#include "trace/trace.h"

namespace pmucheck::trace {
namespace {

constexpr uint64_t kWorkload = 0x4a2000;
constexpr uint64_t kEntry = kWorkload + 2 * PMUCHECK_WORK_STRIDE;
constexpr uint64_t kLoad = kEntry + PMUCHECK_X86_WORK_LOAD;
constexpr uint64_t kBranch = kEntry + PMUCHECK_X86_WORK_BRANCH;
constexpr uint64_t kSyscall = kEntry + PMUCHECK_X86_WORK_SYSCALL;
constexpr uint64_t kReturn = kEntry + PMUCHECK_X86_WORK_RETURN;
constexpr uint64_t kCaller = 0x7f0012345678;
constexpr uint64_t kKernel = 0xffffffff81000080;
constexpr size_t kRecordSize = 24;

struct Records {
  Records& word(uint64_t value) {
    for (int shift = 0; shift < 64; shift += 8) bytes.push_back(value >> shift);
    return *this;
  }

  Records& branch(uint64_t from, uint64_t to, unsigned times = 1) {
    for (unsigned i = 0; i < times; ++i) word(from).word(to).word(i % 2 == 0 ? 0 : 0x10);
    return *this;
  }

  std::vector<uint8_t> bytes;
};

Decoded decode(std::span<const uint8_t> bytes, bool cut_front = false, bool cut_back = false) {
  static const std::array<uint8_t, PMUCHECK_WORK_FUNCTIONS * PMUCHECK_WORK_STRIDE> code{};
  const Stretch stretch{bytes, cut_front, cut_back};
  return decode_bts({.workload_address = kWorkload, .workload_code = code}, {&stretch, 1});
}

uint64_t loops(const Decoded& decoded) {
  return decoded.visits.empty() ? 0 : decoded.visits[0].loops;
}

TEST(Bts, CountsTheLoopAmidOtherBranches) {
  Records records;
  records.branch(kCaller, kEntry).branch(kBranch, kLoad, 3);
  records.branch(kBranch, kKernel).branch(kKernel, kKernel + 9).branch(kKernel, kBranch);
  records.branch(kBranch, kLoad, 2).branch(kSyscall, kKernel).branch(kKernel, kReturn);
  records.branch(kReturn, kCaller + 2);
  const Decoded decoded = decode(records.bytes);
  EXPECT_TRUE(decoded.flaws.empty());
  ASSERT_EQ(decoded.visits.size(), 1U);
  EXPECT_EQ(decoded.visits[0].function, 2U);
  EXPECT_EQ(decoded.visits[0].loops, 5U);
  EXPECT_EQ(decoded.packets, 12U);
  EXPECT_EQ(decoded.features.at(Feature::kKernelAddress), 1U);
  EXPECT_EQ(decoded.foreign_user_address, kCaller);
}

TEST(Bts, APrivilegeChangeIsExecutionAtNeitherLevel) {
  const Decoded decoded = decode(Records().branch(kCaller, kKernel).branch(kKernel, kCaller).bytes);
  EXPECT_EQ(decoded.features, (std::map<Feature, uint64_t>{{Feature::kBranch, 2}}));
  EXPECT_FALSE(decoded.foreign_user_address);
}

TEST(Bts, ABranchThatTheWorkloadLacksIsAFlaw) {
  for (const auto& [from, to] : {std::pair{kBranch, kCaller}, {kLoad, kLoad}, {kCaller, kLoad}}) {
    const Decoded decoded = decode(Records().branch(kBranch, kLoad).branch(from, to).bytes);
    ASSERT_EQ(decoded.flaws.size(), 1U);
    EXPECT_EQ(decoded.flaws[0].what, "the workload has no such branch");
    EXPECT_EQ(decoded.flaws[0].offset, kRecordSize);
  }
}

TEST(Bts, ReadsASnapshotAcrossItsUnusedTail) {
  const Decoded decoded =
      decode(Records().branch(kBranch, kLoad, 2).word(0).word(0).branch(kBranch, kLoad, 3).bytes);
  EXPECT_TRUE(decoded.flaws.empty());
  EXPECT_EQ(decoded.unsynced, 0U);
  EXPECT_EQ(loops(decoded), 5U);
}

TEST(Bts, ACutCostsOnlyTheRecordThatItHits) {
  const std::vector<uint8_t> whole = Records().branch(kBranch, kLoad, 6).bytes;
  for (size_t cut = 0; cut <= whole.size(); ++cut) {
    const Decoded front = decode(std::span(whole).first(cut), false, true);
    const Decoded back = decode(std::span(whole).subspan(cut), true, false);
    EXPECT_TRUE(front.flaws.empty() && back.flaws.empty()) << cut;
    EXPECT_EQ(loops(front), cut / kRecordSize) << cut;
    EXPECT_EQ(loops(back), (whole.size() - cut) / kRecordSize) << cut;
  }
}

TEST(Bts, AnUnexplainedCutIsAFlaw) {
  const Decoded decoded = decode(Records().branch(kBranch, kLoad).word(kBranch).bytes);
  ASSERT_EQ(decoded.flaws.size(), 1U);
  EXPECT_EQ(decoded.flaws[0].what, "the trace ends inside a record");
}

TEST(Bts, FindsItsFeetAfterAMalformedRecord) {
  const Decoded decoded =
      decode(Records().branch(kBranch, kLoad).word(kBranch).branch(kBranch, kLoad, 2).bytes);
  ASSERT_EQ(decoded.flaws.size(), 1U);
  EXPECT_EQ(decoded.flaws[0].what, "malformed record");
  EXPECT_EQ(loops(decoded), 3U);
}

TEST(Bts, GarbageIsAFlawAndHoldsNoLoops) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<uint8_t> bytes(1 + random() % 500);
    for (uint8_t& byte : bytes) byte = 1 + random() % 255;
    const Decoded decoded = decode(bytes);
    EXPECT_FALSE(decoded.flaws.empty()) << seed;
    EXPECT_TRUE(decoded.visits.empty()) << seed;
    EXPECT_EQ(decode(bytes, true, seed % 2 == 0).unsynced, bytes.size()) << seed;
  }
}

}  // namespace
}  // namespace pmucheck::trace
