// Holds the kernels of every instruction set that this CPU runs to a plain reference.
#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <rapidcheck.h>

#include <random>

#include "engine/model/pma.h"
#include "engine/simd/extender.h"
#include "engine/simd/pma_view.h"
#include "tests/unit/simd/reference.h"

namespace rdmascope::simd {
namespace {

constexpr std::uint64_t kRate = 100'000'000'000;

class EveryTarget : public testing::TestWithParam<std::int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

using Random = std::mt19937_64;

/// Spread evenly over the orders of magnitude.
std::uint64_t any_size(Random& random, unsigned bits) { return random() >> (63 - random() % bits); }

std::vector<Counter> mixed_counters(Random& random) {
  constexpr std::uint8_t kWidths[] = {4, 8, 16, 24, 32, 40, 48, 56, 64};
  std::vector<Counter> counters;
  for (std::uint64_t runs = 1 + random() % 6; runs > 0; --runs) {
    const Counter counter{
        .unit = random() % 2 == 0 ? Unit::bytes : Unit::packets,
        .bits = random() % 4 == 0 ? static_cast<std::uint8_t>(1 + random() % 64) : kWidths[random() % 9],
        .behaviour = random() % 2 == 0 ? Behaviour::wraps : static_cast<Behaviour>(random() % 4),
        .refresh_ns = random() % 4 == 0 ? 10 * kMillisecond : 0};
    counters.insert(counters.end(), 1 + random() % 19, counter);
  }
  return counters;
}

/// A register that mostly counts, starts near its top, and now and then jumps or restarts.
std::uint64_t next_reading(Random& random, const Counter& counter, std::uint64_t last, std::uint64_t pace, bool fault) {
  if (fault) return (random() % 3 == 0 ? ~0ULL : any_size(random, 64)) & counter.mask();
  const std::uint64_t step = random() % (pace + 1);
  if (counter.behaviour == Behaviour::wraps) return (last + step) & counter.mask();
  const std::uint64_t from = counter.behaviour == Behaviour::saturates ? last : 0;
  return step > counter.mask() - from ? counter.mask() : from + step;
}

TEST_P(EveryTarget, ExtendsMixedCountersExactlyAsTheRulesSay) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    Random random(seed);
    const std::vector<Counter> counters = mixed_counters(random);
    Extender extender(counters, kRate);
    std::vector<ReferenceCounter> references;
    std::vector<std::uint64_t> readings;
    std::vector<std::uint64_t> paces;
    for (const Counter& counter : counters) {
      references.emplace_back(counter, kRate);
      readings.push_back(~any_size(random, 28) & counter.mask());
      paces.push_back(any_size(random, 20));
    }
    // Some cases are calm, or the fast loop would hardly ever be on its own.
    const std::uint64_t calm = 20 + any_size(random, 16);
    const auto period = static_cast<Nanos>(1000 + any_size(random, 24));
    Nanos now = kSecond;
    for (int frame = 0; frame < 200; ++frame) {
      now += random() % calm == 0 ? 1000 * period : period;
      const bool device_reset = random() % (4 * calm) == 0;
      if (device_reset) extender.note_reset();
      bool partial = false;
      std::vector<Flags> expected;
      for (std::size_t i = 0; i < counters.size(); ++i) {
        if (random() % calm == 0) paces[i] = any_size(random, 22);
        readings[i] = next_reading(random, counters[i], readings[i], paces[i], random() % calm == 0);
        const bool fails = random() % calm == 0;
        partial |= fails;
        extender.raw()[i] = fails ? random() : readings[i];
        extender.errors()[i] = fails ? EIO : 0;
        if (device_reset) references[i].note_reset();
        expected.push_back(references[i].read(fails ? std::nullopt : std::optional(readings[i]), now, now + 500));
      }
      const Flags any = partial ? extender.extend_partial(now, now + 500) : extender.extend(now, now + 500);
      Flags expected_any = 0;
      for (std::size_t i = 0; i < counters.size(); ++i) {
        expected_any |= expected[i];
        if (extender.totals()[i] == references[i].total && extender.flags()[i] == expected[i]) continue;
        RC_FAIL("frame " + std::to_string(frame) + ", " + std::string(to_string(counters[i].behaviour)) + " at " +
                std::to_string(counters[i].bits) + " bits: " + std::to_string(extender.totals()[i]) + " with flags " +
                std::to_string(extender.flags()[i]) + ", not " + std::to_string(references[i].total) + " with " +
                std::to_string(expected[i]));
      }
      RC_ASSERT(any == expected_any);
    }
  }));
}

TEST_P(EveryTarget, AddsAnOrdinaryFrameAndLeavesAnyOtherAloneWhicheverLaneIsOdd) {
  constexpr std::size_t kCount = 37;
  constexpr std::uint64_t kTop = 1000;
  for (const std::size_t plain : {0, 1, 13, 32, 37}) {
    LaneArray<std::uint64_t> excess(kCount), tops(kCount), kept(kCount), previous(kCount);
    for (std::size_t i = 0; i < kCount; ++i) {
      excess[i] = ~std::uint64_t{2047};
      tops[i] = i < plain ? ~0ULL : kTop;
      kept[i] = i < plain || i % 2 == 0 ? ~0ULL : 0;
      previous[i] = 100;
    }
    const FastLanes lanes{kCount, plain, excess.data(), tops.data(), kept.data()};
    for (std::size_t lane = 0; lane < kCount; ++lane) {
      for (const std::uint64_t reading : {kTop - 1, kTop, 5 * kTop}) {
        LaneArray<std::uint64_t> raw(kCount), totals(kCount);
        for (std::size_t i = 0; i < kCount; ++i) raw[i] = i == lane ? reading : 200 + i;
        const bool calm = reading < kTop || (reading == kTop && lane < plain);
        ASSERT_EQ(choose_add_fast()(lanes, raw.data(), previous.data(), totals.data()), calm) << plain << ' ' << lane;
        for (std::size_t i = 0; i < kCount; ++i) ASSERT_EQ(totals[i], calm ? raw[i] - (previous[i] & kept[i]) : 0) << i;
      }
    }
  }
}

TEST_P(EveryTarget, KeepsWrapsAndSaturationInTheVectorLoop) {
  const simd::Run runs[] = {{0, 37, Behaviour::wraps, 0xffffff, 4095, 1e3},
                            {37, 64, Behaviour::saturates, 0xffff, 4095, 1e3}};
  LaneArray<std::uint64_t> raw(64), previous(64), totals(64), recent(64);
  LaneArray<Flags> flags(64);
  LaneArray<std::uint8_t> rare(64);
  for (std::size_t i = 0; i < 64; ++i) {
    totals[i] = previous[i] = i < 37 ? 0xffff00 : 0xff00;
    raw[i] = i < 37 ? 10'000 : 0xffff;
  }
  EXPECT_TRUE(advance(
      {runs, raw.data(), previous.data(), totals.data(), flags.data(), recent.data(), 1'000'000, 1000, rare.data()}));
  for (std::size_t i = 0; i < 64; ++i) {
    EXPECT_EQ(rare[i], 0) << i;
    EXPECT_EQ(totals[i], i < 37 ? 0x1000000U + 10'000 : 0xffffU) << i;
    EXPECT_EQ(flags[i], i < 37 ? 0 : kSaturated) << i;
  }
}

/// Some fields under their own names, some as sums of a role, some absent; among other counters, in any order.
std::vector<Counter> pma_sources(Random& random) {
  std::vector<Counter> counters(random() % 30, Counter{.name = "other"});
  for (const PmaField& field : kPmaFields) {
    const std::uint64_t summands = random() % 4;
    if (summands == 1) counters.push_back({.name = std::string(field.counter)});
    for (std::uint64_t i = 0; summands > 1 && !field.role.empty() && i < summands; ++i)
      counters.push_back({.name = "part" + std::to_string(counters.size()), .role = std::string(field.role)});
  }
  counters.push_back({.name = "last"});
  std::ranges::shuffle(counters, random);
  return counters;
}

TEST_P(EveryTarget, StopsPmaFieldsAtTheirMaximumAndNeverTruncates) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    Random random(seed);
    const std::vector<Counter> counters = pma_sources(random);
    PmaViewer viewer(counters);
    LaneArray<std::uint64_t> totals(counters.size()), origins(counters.size());
    for (int frame = 0; frame < 50; ++frame) {
      std::vector<Flags> flags(counters.size());
      for (std::size_t i = 0; i < counters.size(); ++i) totals[i] += any_size(random, 1 + frame * 2 / 3) / 2;
      const std::size_t odd = random() % counters.size();
      const Flags any = flags[odd] = random() % 5 == 0 ? Flags{1} << random() % 4 : 0;
      if (any == kReset) origins[odd] = totals[odd];
      if (any == kUncertain && totals[odd] >> 62 == 0) totals[odd] += std::uint64_t{1} << 63;

      const PmaView& view = viewer.view_next(totals.data(), origins.data(), flags.data(), any);
      for (std::size_t field = 0; field < kPmaFields.size(); ++field) {
        const PmaField& def = kPmaFields[field];
        std::optional<Wide> sum;
        bool missing = false;
        unsigned shift = 0;
        for (std::size_t i = 0; i < counters.size(); ++i) {
          if (counters[i].name != def.counter && (def.role.empty() || counters[i].role != def.role)) continue;
          sum = sum.value_or(0) + (totals[i] - origins[i]);
          missing |= flags[i] == kMissing;
          shift = def.words && !counters[i].role.empty() ? 2 : 0;
        }
        RC_ASSERT((view.known >> field & 1) == (sum && !missing ? 1U : 0U));
        const auto expected = std::min<Wide>(missing ? 0 : sum.value_or(0) >> shift, UINT32_MAX >> (32 - def.bits));
        RC_ASSERT(view.values[field] == static_cast<std::uint32_t>(expected));
      }
    }
  }));
}

INSTANTIATE_TEST_SUITE_P(Simd, EveryTarget, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace rdmascope::simd
