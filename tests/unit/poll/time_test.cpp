// Pacing and the clock, in made-up time.
#include <gtest/gtest.h>

#include <random>

#include "engine/poll/pacer.h"
#include "engine/poll/timebase.h"

namespace rdmascope::poll {
namespace {

constexpr Nanos kStart = 5 * kSecond;

TEST(Pacer, NeverDriftsHoweverLateEachReadIs) {
  Pacer pacer(1000);
  std::mt19937 random(1);
  std::uint64_t deadlines = 1 + pacer.begin(kStart);
  for (int i = 0; i < 1'000'000; ++i)
    deadlines += 1 + pacer.begin(pacer.due() + random() % (i % 100 == 0 ? 9000 : 400));
  deadlines += 1 + pacer.begin(pacer.due());
  EXPECT_EQ(pacer.due(), kStart + static_cast<Nanos>(deadlines) * 1000);
}

TEST(Pacer, CountsMissedDeadlinesAndNeverCatchesUpInABurst) {
  Pacer pacer(1000);
  EXPECT_EQ(pacer.begin(kStart), 0U);
  EXPECT_EQ(pacer.begin(kStart + 7990), 6U);
  EXPECT_EQ(pacer.due(), kStart + 8490);
  EXPECT_EQ(pacer.begin(pacer.due()), 0U);
  EXPECT_EQ(pacer.due(), kStart + 9000);
}

TEST(Pacer, HoldsReadsToTheirShareWhenTheyGetDearer) {
  constexpr Nanos kCost = 900 * kMicrosecond;
  Pacer pacer(kMillisecond);
  Nanos busy = 0;
  for (Nanos now = kStart; now < kStart + 100 * kSecond; now = std::max(now + kCost, pacer.due())) {
    pacer.begin(now);
    pacer.charge(now, kCost, 0.25);
    busy += kCost;
  }
  EXPECT_NEAR(to_seconds(busy) / 100, 0.25, 0.005);
}

/// A host whose cycle counter and clocks a test moves by hand.
struct Host {
  static constexpr Nanos kUpdate = 200 * kMillisecond;

  double ticks_per_ns = 2.45;
  std::uint64_t ticks = 1ULL << 50;
  Nanos monotonic = kStart;
  Nanos to_unix = 1'798'000'000 * kSecond;
  std::mt19937 random{1};
  Discipline discipline{observe(), (pass(5 * kMillisecond), observe())};
  Nanos last_unix = 0;

  void pass(Nanos time) {
    monotonic += time;
    ticks += static_cast<std::uint64_t>(static_cast<double>(time) * ticks_per_ns);
  }
  Observation observe() {
    const Nanos noisy = monotonic + static_cast<Nanos>(random() % 60);
    return {ticks, noisy, noisy + to_unix + static_cast<Nanos>(random() % 60)};
  }
  [[nodiscard]] Nanos unix_time() const {
    return discipline.timebase().unix_at(discipline.timebase().steady_at(ticks));
  }
  [[nodiscard]] Nanos error() const { return unix_time() - (monotonic + to_unix); }

  /// Returns the largest error, and fails the test if time ever runs backwards.
  Nanos run(Nanos length) {
    Nanos worst = 0;
    for (const Nanos end = monotonic + length; monotonic < end;) {
      pass(kUpdate);
      const Nanos before = unix_time();
      discipline.update(observe());
      if (before <= last_unix || unix_time() < before) ADD_FAILURE() << "time ran backwards";
      last_unix = unix_time();
      worst = std::max(worst, std::abs(error()));
    }
    return worst;
  }
};

TEST(Timestamps, StayWithinMicrosecondsOverDaysOfAWanderingFrequency) {
  Host host;
  for (int minute = 0; minute < 3 * 24 * 60; ++minute) {
    host.ticks_per_ns *= 1 + (static_cast<double>(host.random() % 21) - 10) * 1e-6;
    ASSERT_LT(host.run(60 * kSecond), 5 * kMicrosecond) << "in minute " << minute;
  }
}

TEST(Timestamps, FollowAClockThatIsSetForward) {
  Host host;
  host.to_unix += 3600 * kSecond;
  EXPECT_LT(host.run(kSecond), 5 * kMicrosecond);
}

TEST(Timestamps, NeverRunBackwardsWhenTheClockIsSetBackAndCloseTheGapSlowly) {
  Host host;
  host.to_unix -= kSecond;
  host.run(kSecond);
  EXPECT_NEAR(to_seconds(host.discipline.timebase().ahead), to_seconds(host.error()), 1e-5);
  EXPECT_GT(host.error(), 990 * kMillisecond);
  host.run(2100 * kSecond);
  EXPECT_LT(host.run(kSecond), 10 * kMicrosecond);
}

TEST(Timestamps, SurviveACycleCounterThatRunsOnOrRestartsOverASuspend) {
  Host host;
  host.ticks += static_cast<std::uint64_t>(60 * kSecond * host.ticks_per_ns);
  host.to_unix += 60 * kSecond;
  host.run(10 * kSecond);
  const Timebase& timebase = host.discipline.timebase();
  EXPECT_LT(std::abs(timebase.steady_at(host.ticks) + timebase.to_monotonic - host.monotonic), 5 * kMicrosecond);
  EXPECT_LT(host.run(kSecond), 10 * kMicrosecond);

  host.ticks = 0;
  host.last_unix = 0;
  host.run(kSecond);
  EXPECT_LT(host.run(kSecond), 10 * kMicrosecond);
}

}  // namespace
}  // namespace rdmascope::poll
