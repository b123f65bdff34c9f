#include "apps/doctor/refresh.h"

#include <gtest/gtest.h>

#include <random>

namespace rdmascope::doctor {
namespace {

template <class Total>
std::optional<Nanos> estimate(Total total_at) {
  RefreshEstimate estimate({.unit = Unit::packets});
  for (Nanos now = 0; now < kSecond; now += 100 * kMicrosecond) estimate.add(now, total_at(now));
  return estimate.period();
}

TEST(Doctor, MeasuresTheRefreshPeriodOfACachedCounter) {
  EXPECT_EQ(estimate([](Nanos now) { return now / (12 * kMillisecond) * 5000; }), 12 * kMillisecond);
}

TEST(Doctor, FindsACounterFreshEvenIfItsTrafficComesInBursts) {
  EXPECT_EQ(
      estimate([](Nanos now) { return now / 10'000'000 * 3000 + std::min<Nanos>(now % 10'000'000 / 1000, 3000); }), 0);
}

TEST(Doctor, TakesNeitherAHeartbeatNorRandomBurstsForARefreshPeriod) {
  EXPECT_EQ(estimate([](Nanos now) { return now / (50 * kMillisecond); }), std::nullopt);
  std::mt19937 random(1);
  std::uint64_t total = 0;
  EXPECT_EQ(estimate([&](Nanos) { return total += random() % 100 == 0 ? 500 : 0; }), std::nullopt);
}

}  // namespace
}  // namespace rdmascope::doctor
