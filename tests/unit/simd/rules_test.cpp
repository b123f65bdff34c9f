#include <gtest/gtest.h>

#include "engine/simd/extender.h"
#include "engine/simd/pma_view.h"

namespace rdmascope::simd {
namespace {

constexpr std::uint64_t kLineRate = 100'000'000'000;
constexpr std::nullopt_t kFails = std::nullopt;
using Frames = std::vector<std::pair<std::uint64_t, int>>;

Counter packets(std::uint8_t bits, Behaviour behaviour = Behaviour::wraps) {
  return {.unit = Unit::packets, .bits = bits, .behaviour = behaviour};
}

Frames play(const Counter& counter, const std::vector<std::optional<std::uint64_t>>& readings,
            Nanos period = kMillisecond) {
  Extender extender({&counter, 1}, kLineRate);
  Frames frames;
  Nanos now = 0;
  for (const auto& reading : readings) {
    now += period;
    extender.raw()[0] = reading.value_or(0);
    const Flags flags = reading ? extender.extend(now, now) : extender.extend_failed(now, now);
    frames.emplace_back(extender.totals()[0], flags);
  }
  return frames;
}

TEST(Totals, GoOnThroughAWrapAtEveryWidth) {
  for (const std::uint8_t bits : {24, 32, 40, 48, 56}) {
    const std::uint64_t range = std::uint64_t{1} << bits;
    EXPECT_EQ(play(packets(bits), {range - 3, 4}), (Frames{{range - 3, 0}, {range + 4, 0}}));
  }
}

TEST(Totals, KeepTheirBaselineOverAFailedRead) {
  EXPECT_EQ(play(packets(32), {4294967290, kFails, 5}),
            (Frames{{4294967290, 0}, {4294967290, kMissing}, {4294967301, 0}}));
}

TEST(Totals, FollowANarrowCounterInAWideSum) {
  EXPECT_EQ(play(packets(32), {0x1fffffff0, 0x200000010, 0x100000020}),
            (Frames{{0x1fffffff0, 0}, {0x200000010, 0}, {0x200000020, 0}}));
}

TEST(Totals, GoOnFromWhereTheyWereAfterAReset) {
  EXPECT_EQ(play(packets(16, Behaviour::saturates), {500, 0, 3}), (Frames{{500, 0}, {500, kReset}, {503, 0}}));
  EXPECT_EQ(play(packets(32), {1000, 5}), (Frames{{1000, 0}, {1005, kReset}}));
}

TEST(Totals, TreatADipAsMissingAndALastingOneAsAReset) {
  constexpr std::uint64_t kHigh = 9'000'000'000;
  constexpr std::uint64_t kLow = 5'000'000'000;
  EXPECT_EQ(play(packets(64), {kHigh, kLow, kHigh + 7}), (Frames{{kHigh, 0}, {kHigh, kMissing}, {kHigh + 7, 0}}));
  EXPECT_EQ(
      play(packets(64), {kHigh, kLow, kLow, kLow, kLow, kLow + 1}),
      (Frames{{kHigh, 0}, {kHigh, kMissing}, {kHigh, kMissing}, {kHigh, kMissing}, {kHigh, kReset}, {kHigh + 1, 0}}));
}

TEST(Totals, CountAnImpossibleIncreaseButFlagIt) {
  EXPECT_EQ(play(packets(64), {0, 1'000'000'000'000}), (Frames{{0, 0}, {1'000'000'000'000, kUncertain}}));
}

TEST(Totals, BelieveABondThatCarriesMoreThanItsRate) {
  constexpr std::uint64_t kTwiceTheRate = 2 * kLineRate / 8;
  EXPECT_EQ(play({.unit = Unit::bytes}, {0, kTwiceTheRate}, kSecond), (Frames{{0, 0}, {kTwiceTheRate, 0}}));
}

TEST(Totals, DoubtAWrapFarAboveTheRecentRate) {
  constexpr std::uint64_t kNearTop = (1ULL << 32) - 300'000;
  EXPECT_EQ(play(packets(32), {kNearTop, kNearTop + 1, 0}).back(), (Frames::value_type{1ULL << 32, kUncertain}));
  EXPECT_EQ(play(packets(32), {kNearTop, kNearTop + 150'000, 0}).back(), (Frames::value_type{1ULL << 32, 0}));
}

TEST(Totals, AreUncertainAfterAGapThatCouldHideAWrap) {
  EXPECT_EQ(play(packets(24), {1, 2}, kSecond), (Frames{{1, 0}, {2, kUncertain}}));
}

TEST(Totals, AreFlaggedFromTheFirstFrameWhenStuck) {
  EXPECT_EQ(play(packets(8, Behaviour::saturates), {255, 255, 1}),
            (Frames{{255, kSaturated}, {255, kSaturated}, {256, kReset}}));
  EXPECT_EQ(play(packets(16, Behaviour::saturates), {255}), (Frames{{255, 0}}));
}

TEST(Totals, SumTheReadingsOfACounterThatClearsOnRead) {
  EXPECT_EQ(play(packets(16, Behaviour::clears_on_read), {10, 0, 65535, 7}),
            (Frames{{10, 0}, {10, 0}, {65545, kSaturated}, {65552, 0}}));
}

TEST(Totals, StopAtTheTopOf64BitsRatherThanFall) {
  EXPECT_EQ(play(packets(64), {UINT64_MAX - 1, 5}), (Frames{{UINT64_MAX - 1, 0}, {UINT64_MAX, kSaturated}}));
}

TEST(Totals, TakeTheDevicesWordForAResetThatLooksLikeAWrap) {
  const Counter counter = packets(24);
  Extender before({&counter, 1}, kLineRate);
  before.raw()[0] = 0xfffff0;
  before.extend(0, 0);
  before.note_reset();
  Extender after({&counter, 1}, kLineRate);
  after.restore(0, before.save(0));
  after.raw()[0] = 5;
  EXPECT_EQ(after.extend(kMillisecond, kMillisecond), kReset);
  EXPECT_EQ(after.totals()[0], 0xfffff5U);
  EXPECT_EQ(after.origins()[0], 0xfffff0U);
}

std::size_t field(std::string_view name) {
  return std::ranges::find(kPmaFields, name, &PmaField::name) - kPmaFields.begin();
}

TEST(PmaView, MakesPortCountersFromRolesSinceTheLastReset) {
  const std::vector<Counter> counters{{.name = "ip4InOctets", .role = "rx_bytes"},
                                      {.name = "ip6InOctets", .role = "rx_bytes"},
                                      {.name = "ip4OutOctets", .role = "tx_bytes"},
                                      {.name = "link_downed", .role = "link_down"},
                                      {.name = "symbol_error"}};
  const std::uint64_t totals[] = {1002, 3003, 1ULL << 40, 256, 9};
  const std::uint64_t origins[] = {0, 2000, 0, 0, 0};
  const Flags flags[] = {0, 0, 0, 0, kMissing};
  PmaViewer viewer(counters);
  const PmaView view = viewer.view(totals, origins, flags);
  EXPECT_EQ(view.values[field("PortRcvData")], 501U);
  EXPECT_EQ(view.values[field("PortXmitData")], UINT32_MAX);
  EXPECT_EQ(viewer.extended(field("PortXmitData")), 1ULL << 38);
  EXPECT_EQ(view.values[field("LinkDownedCounter")], 255U);
  EXPECT_FALSE(viewer.extended(field("SymbolErrorCounter")));
  EXPECT_FALSE(viewer.extended(field("PortXmitWait")));
}

}  // namespace
}  // namespace rdmascope::simd
