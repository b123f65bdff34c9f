#include "engine/plan/budget.h"

#include <gtest/gtest.h>

#include <deque>

namespace rdmascope::plan {
namespace {

constexpr Nanos kCommand = 200 * kMicrosecond;

class BudgetTest : public testing::Test {
 protected:
  Demand& add(Burden burden, Priority priority, Nanos wanted, int commands, int card = 0) {
    Demand& demand = demands_.emplace_back(Demand{burden, priority, wanted, commands * kCommand});
    host_.push_back(&demand);
    cards_[card].push_back(&demand);
    return demand;
  }

  /// What a ConnectX function reads by default. Returns its fast stream.
  Demand& add_function(Priority priority = Priority::fast, int card = 0) {
    add(Burden::firmware, Priority::background, kSecond, 3, card);
    add(Burden::firmware, Priority::background, kSecond, 21, card);
    add(Burden::firmware, Priority::background, 5 * kSecond, 6, card);
    add(Burden::rtnl, priority, kSecond, 26, card);
    return add(Burden::firmware, priority, 250 * kMicrosecond, 3, card);
  }

  void grant(double share = kFirmwareShare) {
    share_rtnl(host_);
    for (const auto& [card, own] : cards_) share_firmware(own, share);
  }

  static double load(const Demand& demand) {
    return static_cast<double>(demand.cost_ns) / static_cast<double>(demand.period_ns);
  }

  [[nodiscard]] double total_load(std::optional<Burden> burden = std::nullopt) const {
    double sum = 0;
    for (const Demand& demand : demands_) sum += burden.value_or(demand.burden) == demand.burden ? load(demand) : 0;
    return sum;
  }

 private:
  std::deque<Demand> demands_;
  std::vector<Demand*> host_;
  std::map<int, std::vector<Demand*>> cards_;
};

TEST_F(BudgetTest, GivesTheFastStreamNearlyAllOfAQuarterAndSaysWhyItIsNoFaster) {
  const Demand& fast = add_function();
  grant();
  EXPECT_LE(total_load(), 0.25);
  EXPECT_LE(fast.period_ns, 4.7 * static_cast<double>(fast.cost_ns));
  EXPECT_EQ(fast.limit, PeriodLimit::firmware);
}

TEST_F(BudgetTest, LeavesModestDemandsTheirPeriod) {
  add(Burden::firmware, Priority::fast, 250 * kMicrosecond, 3);
  const Demand& slow = add(Burden::firmware, Priority::background, kSecond, 21);
  grant();
  EXPECT_EQ(slow.period_ns, kSecond);
  EXPECT_EQ(slow.limit, PeriodLimit::none);
}

TEST_F(BudgetTest, KeepsTwoFunctionsOfACardWithinOneBudgetAndTwoCardsApart) {
  const Demand& first = add_function();
  const Demand& second = add_function();
  const Demand& alone = add_function(Priority::fast, 1);
  grant();
  EXPECT_EQ(first.period_ns, second.period_ns);
  EXPECT_LE(load(first) + load(second), 0.25);
  EXPECT_GE(load(alone), 0.22);
}

TEST_F(BudgetTest, LetsAnyNumberOfIdleFunctionsSlowAFastStreamByANinthAtMost) {
  const Demand& fast = add_function();
  add_function();
  grant();
  const Nanos without = fast.period_ns;
  const Demand* idle = nullptr;
  for (int i = 0; i < 64; ++i) idle = &add_function(Priority::background);
  grant();
  EXPECT_LE(fast.period_ns, 1.12 * static_cast<double>(without));
  EXPECT_LE(total_load(), 0.25);
  EXPECT_EQ(idle->limit, PeriodLimit::leftover);
}

TEST_F(BudgetTest, GivesAnIdleFunctionTheWholeBudgetIfNobodyElseWantsIt) {
  const Demand& idle = add_function(Priority::background);
  grant();
  EXPECT_GE(load(idle), 0.22);
}

TEST_F(BudgetTest, HoldsEthtoolOnAllCardsTogetherToAHundredthOfTheTime) {
  for (int card = 0; card < 8; ++card) add_function(Priority::fast, card);
  const Demand& ethtool = add(Burden::rtnl, Priority::fast, kSecond, 26, 9);
  grant();
  EXPECT_LE(total_load(Burden::rtnl), 0.01);
  EXPECT_GE(total_load(Burden::rtnl), 0.009);
  EXPECT_EQ(ethtool.limit, PeriodLimit::rtnl);
}

TEST_F(BudgetTest, FollowsTheShareBothWaysAndComesBackToThePeriodThatWasWanted) {
  Demand& fast = add_function();
  for (const double share : {0.01, 0.5, 0.1}) {
    grant(share);
    EXPECT_LE(total_load(), share);
    EXPECT_GE(load(fast), 0.85 * share);
  }
  fast.cost_ns = 10 * kMicrosecond;
  grant();
  EXPECT_EQ(fast.period_ns, fast.wanted_ns);
  EXPECT_EQ(fast.limit, PeriodLimit::none);
}

TEST_F(BudgetTest, LeavesRegistersAndAnInsistedPeriodAlone) {
  const Demand& registers = add(Burden::registers, Priority::fast, kCommand, 1);
  const Demand& insisted = add(Burden::firmware, Priority::exempt, kCommand, 1);
  grant();
  for (const Demand& demand : {registers, insisted}) {
    EXPECT_EQ(demand.period_ns, kCommand);
    EXPECT_EQ(demand.share, 0);
  }
}

TEST(Demand, FollowsALastingChangeInCostButNotOneReadThatHung) {
  Demand demand{.cost_ns = kCommand};
  demand.measure(60 * kSecond, 60 * kSecond);
  EXPECT_LE(demand.cost_ns, 3 * kCommand);
  for (int step = 0; step < 50; ++step) demand.measure(20 * kCommand, 200 * kMillisecond);
  EXPECT_NEAR(static_cast<double>(demand.cost_ns), 20 * kCommand, 0.5 * kCommand);
}

}  // namespace
}  // namespace rdmascope::plan
