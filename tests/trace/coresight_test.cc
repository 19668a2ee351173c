#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "abi/model_abi.h"
#include "trace/trace.h"

namespace pmucheck::trace {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr uint64_t kEntry = 0x5500401000;
constexpr uint64_t kLoop = kEntry + PMUCHECK_ARM64_WORK_LOAD;
constexpr uint64_t kReturn = kEntry + PMUCHECK_ARM64_WORK_RETURN;
constexpr uint64_t kCaller = 0x5500400200;
constexpr uint64_t kVector = 0xffff800080010400;

const Bytes kSync = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x01, 0x00};
const Bytes kTraceOn = {0x04};
const Bytes kTaken = {0xf7};
const Bytes kNotTaken = {0xf6};
const Bytes kOverflow = {0x00, 0x05};
const Bytes kBarrier = {0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f,
                        0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f};

const IdRegisters kEtm = {{"trcidr0", 0x28000ea1},
                          {"trcidr1", 0x4100f433},
                          {"trcidr2", 0x488},
                          {"trcdevarch", 0x47734a13}};
const IdRegisters kEte = {{"trcidr0", 0x2801cea1},
                          {"trcidr1", 0x4100fff0},
                          {"trcidr2", 0xd0001088},
                          {"trcdevarch", 0x47705a13}};

Bytes operator+(Bytes left, const Bytes& right) {
  for (const uint8_t byte : right) left.push_back(byte);
  return left;
}

Bytes little_endian(uint64_t value, int size) {
  Bytes bytes;
  for (int i = 0; i < size; i++) bytes.push_back(value >> 8 * i);
  return bytes;
}

// The arm64 workload, which an x86-64 test cannot get from the agent.
const Bytes& workload_code() {
  static const Bytes code = [] {
    Bytes bytes;
    for (int function = 0; function < PMUCHECK_WORK_FUNCTIONS; function++) {
      for (const uint32_t word :
           {0xaa0003e3U, 0x10ffffe2U, 0xf9400029U, 0xf9000029U, 0xf1000400U, 0x54ffffa1U,
            0xd2802208U, 0x928e0d80U, 0xd4000001U, 0xd65f03c0U}) {
        bytes = bytes + little_endian(word, 4);
      }
      while (bytes.size() % PMUCHECK_WORK_STRIDE != 0) bytes = bytes + little_endian(0xd503201f, 4);
    }
    return bytes;
  }();
  return code;
}

Bytes address(uint64_t target, uint8_t header = 0x9d) {
  return Bytes{header} + little_endian(target >> 2 & 0x7f, 1) +
         little_endian(target >> 9 & 0x7f, 1) + little_endian(target >> 16, 6);
}

Bytes in_user(uint64_t target) {
  return address(target, 0x85) + Bytes{0x30};
}

Bytes in_kernel(uint64_t target) {
  return address(target, 0x85) + Bytes{0x31};
}

Bytes in_thread(uint64_t target, uint32_t thread) {
  return address(target, 0x85) + Bytes{0xb0} + little_endian(thread, 4);
}

Bytes system_call(uint64_t resume) {
  return Bytes{0x06, 0x05} + address(resume);
}

Bytes interrupt(uint64_t resume) {
  return Bytes{0x06, 0x1d} + address(resume);
}

Bytes taken(size_t count) {
  return Bytes(count / 24, 0xd4) + Bytes(count % 24, 0xf7);
}

Bytes loops(size_t count) {
  return taken(count - 1) + kNotTaken;
}

Bytes whole_run(size_t count, uint64_t entry = kEntry) {
  return kSync + kTraceOn + in_user(entry) + loops(count) +
         system_call(entry + PMUCHECK_ARM64_WORK_RETURN);
}

// Formatter frames that carry each (id, byte) in turn, naming an id only when it changes.
Bytes frames(std::vector<std::pair<uint8_t, uint8_t>> data) {
  data.insert(data.end(), 16, {0, 0});
  Bytes bytes;
  int current = -1;
  for (size_t next = 0; next + 15 < data.size();) {
    uint8_t auxiliary = 0;
    for (int pair = 0; pair < 8; pair++) {
      const auto [id, byte] = data[next];
      if (id != current) {
        bytes.push_back(id << 1 | 1);
        current = id;
      } else if (pair < 7 && data[next + 1].first != current) {
        current = data[next + 1].first;
        bytes.push_back(current << 1 | 1);
        auxiliary |= 1 << pair;
      } else {
        bytes.push_back(byte & 0xfe);
        auxiliary |= (byte & 1) << pair;
        next++;
      }
      bytes.push_back(pair < 7 ? data[next++].second : auxiliary);
    }
  }
  return bytes;
}

// Takes turns between the streams, a few bytes at a time.
Bytes interleave(const std::vector<Bytes>& streams) {
  std::mt19937 random(7);
  std::vector<std::pair<uint8_t, uint8_t>> data;
  std::vector<size_t> used(streams.size());
  for (size_t before = 1; before != data.size();) {
    before = data.size();
    for (size_t i = 0; i < streams.size(); i++) {
      for (unsigned n = 1 + random() % 6; n > 0 && used[i] < streams[i].size(); n--) {
        data.emplace_back(0x10 + 2 * i, streams[i][used[i]++]);
      }
    }
  }
  return frames(data);
}

Setup bare(const IdRegisters& source = kEte) {
  return {.workload_address = kEntry,
          .workload_code = workload_code(),
          .sources = {source},
          .raw_format = true};
}

Setup framed() {
  auto setup = bare(kEtm);
  setup.raw_format = false;
  return setup;
}

Setup speculating(IdRegisters source) {
  source["trcidr8"] = 32;
  return bare(source);
}

Decoded decode(const Bytes& bytes, const Setup& setup = bare(), bool cut_front = false,
               bool cut_back = false) {
  const Stretch stretch{bytes, cut_front, cut_back};
  return decode_coresight(setup, {&stretch, 1});
}

uint64_t all_loops(const Decoded& decoded) {
  uint64_t sum = 0;
  for (const Visit& visit : decoded.visits) sum += visit.loops;
  return sum;
}

void expect_exactly(const Decoded& decoded, uint64_t count) {
  EXPECT_TRUE(decoded.flaws.empty()) << decoded.flaws[0].what;
  ASSERT_EQ(decoded.visits.size(), 1);
  EXPECT_EQ(decoded.visits[0].loops, count);
  EXPECT_EQ(decoded.visits[0].instructions, count * PMUCHECK_WORK_LOOP_INSTRUCTIONS);
}

TEST(CoreSight, CountsLoopsOfBothProtocols) {
  for (const IdRegisters& source : {kEtm, kEte}) {
    for (const size_t count : {1, 2, 25, 1000}) {
      const Decoded decoded = decode(whole_run(count), bare(source));
      expect_exactly(decoded, count);
      EXPECT_EQ(decoded.unsynced, 0);
      EXPECT_TRUE(decoded.features.contains(Feature::kBranch));
      EXPECT_FALSE(decoded.features.contains(Feature::kTimestamp));
      EXPECT_FALSE(decoded.features.contains(Feature::kContextId));
    }
  }
}

TEST(CoreSight, FindsTheWorkloadAmidUnknownCode) {
  const Decoded decoded =
      decode(kSync + kTraceOn + in_user(kCaller) + Bytes{0xfa, 0xd4} + address(kEntry) + loops(50) +
             system_call(kReturn) + in_kernel(kVector) + Bytes{0xd4, 0xf9} + in_user(kReturn) +
             kTaken + address(kCaller + 4) + taken(100));
  expect_exactly(decoded, 50);
  EXPECT_EQ(decoded.foreign_user_address, kCaller);
  EXPECT_TRUE(decoded.features.contains(Feature::kKernelAddress));
}

TEST(CoreSight, AnInterruptAnywhereInTheLoopCostsNothing) {
  for (uint64_t resume = kLoop; resume <= kEntry + PMUCHECK_ARM64_WORK_BRANCH; resume += 4) {
    expect_exactly(decode(kSync + kTraceOn + in_user(kEntry) + taken(10) + interrupt(resume) +
                          in_kernel(kVector) + taken(30) + in_user(resume) + loops(5)),
                   15);
  }
}

TEST(CoreSight, TargetsBeyondAnEdgeAreNotExecution) {
  const Decoded user = decode(whole_run(3) + in_kernel(kVector) + kTraceOn + in_user(kReturn) +
                              kTaken + address(kCaller) + kTraceOn + in_user(kEntry) + loops(4));
  expect_exactly(user, 7);
  EXPECT_FALSE(user.features.contains(Feature::kKernelAddress));
  EXPECT_FALSE(user.foreign_user_address);

  const Decoded kernel = decode(kSync + kTraceOn + in_kernel(kVector) + taken(3) +
                                in_user(kReturn) + kTraceOn + in_kernel(kVector) + taken(3));
  EXPECT_TRUE(kernel.features.contains(Feature::kKernelAddress));
  EXPECT_FALSE(kernel.features.contains(Feature::kUserAddress));
}

TEST(CoreSight, AReturnWithoutAnAddressDoesNotRunIntoTheNextFunction) {
  auto setup = bare();
  setup.terms["retstack"] = 1;
  const uint64_t next_loop_end = kEntry + PMUCHECK_WORK_STRIDE + PMUCHECK_ARM64_WORK_LOOP_END;
  expect_exactly(decode(whole_run(9) + kTraceOn + in_user(kReturn) + kTaken + taken(40) +
                            interrupt(next_loop_end),
                        setup),
                 9);
}

TEST(CoreSight, APeriodicSyncCostsNothingEvenIfAnAtomPrecedesItsAddress) {
  expect_exactly(decode(kSync + kTraceOn + in_user(kEntry) + taken(30) + kSync + kTaken +
                        in_user(kLoop) + loops(9)),
                 40);
}

TEST(CoreSight, PaddingCanBeAnywhere) {
  const Bytes padding(5, 0x70);
  const Decoded decoded = decode(padding + kSync + padding + in_user(kEntry) + taken(3) + padding +
                                 loops(3) + padding + Bytes(40, 0));
  expect_exactly(decoded, 6);
  EXPECT_EQ(decoded.unsynced, 0);
}

TEST(CoreSight, SeesTimestampsAndCycleCounts) {
  auto setup = bare();
  setup.terms = {{"timestamp", 1}, {"cycacc", 1}};
  const Decoded decoded = decode(whole_run(2) + Bytes{0x02, 0x81, 0x01, 0x11}, setup);
  expect_exactly(decoded, 2);
  EXPECT_TRUE(decoded.features.contains(Feature::kTimestamp));
  EXPECT_TRUE(decoded.features.contains(Feature::kCycleCount));
}

TEST(CoreSight, ReadsSourceAddressesOnlyFromEte) {
  const Bytes bytes =
      kSync + in_user(kCaller) + address(kCaller + 16, 0xb8) + address(kEntry) + loops(2);
  expect_exactly(decode(bytes, bare(kEte)), 2);
  EXPECT_EQ(decode(bytes, bare(kEtm)).flaws.size(), 1);
}

TEST(CoreSight, LoopsFollowTheContextId) {
  const Decoded decoded =
      decode(kSync + in_thread(kEntry, 41) + taken(5) + interrupt(kLoop) + kTraceOn +
             in_thread(kEntry, 42) + loops(7) + kTraceOn + in_user(kEntry) + loops(1));
  ASSERT_EQ(decoded.visits.size(), 2);
  EXPECT_EQ(decoded.visits[0].thread, 41);
  EXPECT_EQ(decoded.visits[0].loops, 5);
  EXPECT_EQ(decoded.visits[1].thread, 42);
  EXPECT_EQ(decoded.visits[1].loops, 8);
}

TEST(CoreSight, AKernelAtEl2NamesThreadsByVirtualContextId) {
  const Decoded decoded =
      decode(kSync + address(kEntry, 0x85) + Bytes{0x70} + little_endian(900, 4) + loops(2));
  ASSERT_EQ(decoded.visits.size(), 1);
  EXPECT_EQ(decoded.visits[0].thread, 900);
}

TEST(CoreSight, CancelledAtomsAreNoLoops) {
  const Bytes cancel_two = {0x2e, 0x02};
  const Bytes commit_four = {0x2d, 0x04};
  const Bytes bytes = kSync + in_user(kEntry) + taken(5) + cancel_two + kNotTaken + commit_four;
  expect_exactly(decode(bytes, speculating(kEte)), 4);
  EXPECT_EQ(decode(bytes).flaws.size(), 1);
}

TEST(CoreSight, AMispredictTurnsTheLastAtomRound) {
  const Bytes mispredict = {0x30};
  const Bytes commit_all = {0x2d, 0x04};
  const Bytes start = kSync + in_user(kEntry) + taken(3);
  expect_exactly(decode(start + mispredict + system_call(kReturn) + commit_all, speculating(kEte)),
                 3);

  const Decoded past_address = decode(start + address(kLoop) + mispredict, speculating(kEte));
  EXPECT_TRUE(past_address.flaws.empty());
  EXPECT_EQ(past_address.unsynced, 1);
}

TEST(CoreSight, AtomsAfterAnOverflowWaitForASync) {
  const Decoded decoded = decode(kSync + in_user(kEntry) + taken(10) + kOverflow + taken(3) +
                                 kSync + kTraceOn + in_user(kLoop) + loops(4));
  expect_exactly(decoded, 14);
  EXPECT_EQ(decoded.overflows, 1);
  EXPECT_EQ(decoded.unsynced, 3);
}

TEST(CoreSight, APacketCutByARestartIsNoFlaw) {
  const Bytes tail = system_call(kReturn);
  for (size_t size = 1; size < tail.size(); size++) {
    const Bytes cut = kSync + in_user(kEntry) + taken(3) + Bytes(tail.begin(), tail.begin() + size);
    expect_exactly(decode(cut + whole_run(4)), 7);
    expect_exactly(decode(cut, bare(), false, true), 3);
    EXPECT_EQ(decode(cut).flaws.size(), 1) << size;
  }
}

TEST(CoreSight, AReservedHeaderIsAFlawAndDecodingResumes) {
  const Decoded decoded = decode(whole_run(2) + Bytes{0x84} + taken(5) + whole_run(3));
  ASSERT_EQ(decoded.flaws.size(), 1);
  EXPECT_EQ(decoded.flaws[0].offset, whole_run(2).size());
  EXPECT_EQ(all_loops(decoded), 5);
  EXPECT_EQ(decoded.unsynced, 6);
}

TEST(CoreSight, LeavingTheLoopWithoutAnAtomIsAFlaw) {
  const Decoded decoded = decode(kSync + in_user(kEntry) + taken(3) + system_call(kReturn));
  EXPECT_EQ(decoded.flaws.size(), 1);
  EXPECT_EQ(all_loops(decoded), 3);
}

TEST(CoreSight, SeparatesInterleavedSources) {
  const Decoded decoded =
      decode(interleave({whole_run(500), whole_run(77, kEntry + PMUCHECK_WORK_STRIDE)}), framed());
  EXPECT_TRUE(decoded.flaws.empty());
  EXPECT_EQ(decoded.unsynced, 0);
  ASSERT_EQ(decoded.visits.size(), 2);
  EXPECT_EQ(decoded.visits[0].loops, 500);
  EXPECT_EQ(decoded.visits[1].function, 1);
  EXPECT_EQ(decoded.visits[1].loops, 77);
}

TEST(CoreSight, ABarrierEndsEveryStream) {
  const Decoded decoded = decode(interleave({kSync + in_user(kEntry) + taken(4)}) + kBarrier +
                                     interleave({taken(20) + whole_run(6)}),
                                 framed());
  expect_exactly(decoded, 10);
  EXPECT_EQ(decoded.overflows, 1);
  EXPECT_EQ(decoded.unsynced, 20);
}

TEST(CoreSight, ACutFrontLosesOnlyWhatPrecedesTheNextSync) {
  const Bytes bytes = interleave({whole_run(400) + whole_run(8), Bytes(300, 0x70)});
  for (size_t cut = 17; cut < 48; cut++) {
    expect_exactly(decode(Bytes(bytes.begin() + cut, bytes.end()), framed(), true), 8);
  }
}

TEST(CoreSight, PartOfAFrameIsAFlaw) {
  EXPECT_EQ(decode(interleave({whole_run(2)}) + Bytes(4, 0), framed()).flaws.size(), 1);
}

TEST(CoreSight, EachSourceIsReadWithTheRegistersThatFitIt) {
  auto setup = framed();
  setup.sources = {kEtm, kEte};
  const Bytes start = kSync + address(kEntry, 0x85) + Bytes{0x70};
  const Decoded decoded = decode(interleave({start + Bytes{0x09} + loops(1),
                                             start + Bytes{0x09, 0x84, 0x84, 0x00} + loops(20)}),
                                 setup);
  EXPECT_TRUE(decoded.flaws.empty());
  EXPECT_EQ(all_loops(decoded), 21);
}

TEST(CoreSight, TraceWithoutIdRegistersIsAFlaw) {
  auto setup = bare();
  setup.sources.clear();
  EXPECT_EQ(decode(whole_run(2), setup).flaws.size(), 1);
}

// Random bytes alone rarely get past the packet checks, so most of this is packets in random order.
Bytes garbage(std::mt19937& random) {
  const std::vector<Bytes> packets = {kSync,
                                      kTraceOn,
                                      kTaken,
                                      kNotTaken,
                                      taken(30),
                                      in_user(kLoop),
                                      in_kernel(kVector),
                                      {0x06, 0x05},
                                      {0x06, 0x5c},
                                      interrupt(kLoop),
                                      {0x2d, 0x01},
                                      {0x2e, 0x01},
                                      {0x2f, 0x02},
                                      {0x30},
                                      {0x35},
                                      {0x3b},
                                      {0x90},
                                      {0x81, 0x30},
                                      {0x02, 0x01},
                                      {0x01, 0x04, 0x03},
                                      {0x0a},
                                      {0x0b},
                                      {0xb4, 0x05},
                                      address(kEntry),
                                      {0x06, 0x31, 0x70}};
  Bytes bytes = kSync;
  for (unsigned left = random() % 40; left > 0; left--) {
    bytes = bytes +
            (random() % 8 == 0 ? little_endian(random(), 1) : packets[random() % packets.size()]);
  }
  return bytes;
}

TEST(CoreSight, GarbageIsSurvivedInSilence) {
  std::mt19937 random(1);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  for (int round = 0; round < 2000; round++) {
    const Bytes bytes = garbage(random);
    for (const trace::Setup& setup :
         {bare(kEtm), bare(kEte), speculating(kEtm), speculating(kEte), framed()}) {
      EXPECT_LE(decode(bytes, setup).unsynced, bytes.size()) << round;
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
}

}  // namespace
}  // namespace pmucheck::trace
