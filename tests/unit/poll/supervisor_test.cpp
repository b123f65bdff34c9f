// The control plane on a clock that the test moves, with devices that do as they are told.
#include "engine/poll/supervisor.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/base/log.h"
#include "tests/unit/poll/fake_host.h"

namespace rdmascope::poll {
namespace {

using State = DeviceManager::State;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class SupervisorTest : public testing::Test {
 protected:
  SupervisorTest() {
    log::redirect([this](std::string_view line) { lines.emplace_back(line); });
  }
  ~SupervisorTest() override {
    for (Gate* gate : {&discovery->gate, &best->gate, &spare->gate}) gate->set_open(true);
    supervisor.stop(now);
    log::redirect({});
  }

  void plug(const std::vector<Presence>& devices) {
    std::vector<plan::Found> found;
    for (const Presence& presence : devices) found.push_back({presence, discovery});
    supervisor.assign(found, now);
  }

  /// Steps until `done`, moving the clock by `tick` each time. Other threads get real time to do their part.
  void until(const std::function<bool()>& done, Nanos tick = 0) {
    const Nanos deadline = monotonic_now() + 60 * kSecond;
    for (supervisor.step(now); !done(); supervisor.step(now += tick)) {
      if (monotonic_now() > deadline) throw Error("the condition never held");
      sleep_for(200 * kMicrosecond);
    }
  }

  /// Moves the clock, in steps between which every probe ends that can.
  void pass(Nanos time, Nanos step = 100 * kMillisecond) {
    for (const Nanos end = now + time; now < end;) {
      now += step;
      until([&] { return discovery->gate.waiting + best->gate.waiting != 0 || device().state() == State::polling; });
    }
  }

  DeviceManager& device(std::size_t index = 0) { return std::next(supervisor.devices().begin(), index)->manager; }

  std::vector<std::string> streams() {
    std::vector<std::string> names;
    for (auto& each : supervisor.devices()) {
      for (const StreamEntry& entry : each.manager.streams().entries()) {
        if (entry.slot) names.push_back(entry.plan->schema.name);
      }
    }
    return names;
  }

  void until_streams(const std::vector<std::string>& names, Nanos tick = 0) {
    until([&] { return streams() == names; }, tick);
  }

  Pace pace(std::size_t index = 0) { return device(index).streams().entries().front().stream->writer().status().pace; }
  double load(std::size_t index) {
    return static_cast<double>(pace(index).read_cost_ns) / static_cast<double>(pace(index).period_ns);
  }

  const std::shared_ptr<FakeDiscovery> discovery = std::make_shared<FakeDiscovery>();
  const std::shared_ptr<FakeSource> best = std::make_shared<FakeSource>("best");
  const std::shared_ptr<FakeSource> spare = std::make_shared<FakeSource>("spare");
  Context context{{{discovery}, {best, spare}}, {}, ring::Directory::make_private()};
  Supervisor supervisor{context};
  Nanos now = 1000 * kSecond;
  std::vector<std::string> lines;
};

TEST_F(SupervisorTest, TakesADeviceFromWaitingThroughProbingToPollingAndAbsent) {
  best->gate.set_open(false);
  plug({{"nic", 1}});
  EXPECT_EQ(device().state(), State::waiting);
  supervisor.step(now);
  EXPECT_EQ(device().state(), State::probing);
  best->gate.set_open(true);
  until_streams({"nic/1/best"});
  EXPECT_EQ(device().state(), State::polling);
  plug({});
  EXPECT_EQ(device().state(), State::absent);
  EXPECT_THAT(streams(), IsEmpty());
}

TEST_F(SupervisorTest, WaitsForASlowAnswerWithoutAWordOrAStandIn) {
  best->gate.set_open(false);
  plug({{"nic", 1}});
  until([&] { return best->gate.waiting == 1; });
  pass(9 * kSecond);
  EXPECT_THAT(streams(), IsEmpty());
  best->gate.set_open(true);
  until_streams({"nic/1/best"});
  EXPECT_THAT(lines, IsEmpty());
}

TEST_F(SupervisorTest, ReportsASilentSourceAsksItNothingMoreAndTakesItsAnswerWhenItComes) {
  best->gate.set_open(false);
  plug({{"nic", 1}});
  until([&] { return best->gate.waiting == 1; });
  until([&] { return device().silent(); }, kSecond);
  until_streams({"nic/1/spare"});
  EXPECT_THAT(lines, ElementsAre(HasSubstr("nic: best: no answer for 10 s")));
  pass(60 * kSecond);
  best->gate.set_open(true);
  until_streams({"nic/1/best"});
  EXPECT_EQ(best->gate.calls, 1);
}

TEST_F(SupervisorTest, SpendsOneThreadOnADeviceThatCannotEvenBeDescribed) {
  discovery->gate.set_open(false);
  plug({{"nic", 1}});
  until([&] { return discovery->gate.waiting == 1; });
  until([&] { return device().silent(); }, kSecond);
  pass(600 * kSecond, kSecond);
  EXPECT_EQ(discovery->gate.calls, 1);
  EXPECT_THAT(lines, ElementsAre(HasSubstr("nic: no answer for 10 s")));
  discovery->gate.set_open(true);
  until_streams({"nic/1/best"});
}

TEST_F(SupervisorTest, ProbesOneFunctionOfACardAtATimeUnlessThatHangs) {
  discovery->gate.set_open(false);
  plug({{"pf0", 1, {}, "card"}, {"pf1", 2, {}, "card"}, {"other", 3, {}, "another card"}});
  until([&] { return discovery->gate.waiting == 2; });
  EXPECT_EQ(device(1).state(), State::waiting);
  supervisor.step(now += 3 * kSecond);
  EXPECT_EQ(device(1).state(), State::probing);
}

TEST_F(SupervisorTest, SharesOneBudgetAmongACardsFunctionsAndGivesItBackWhenOneLeaves) {
  plug({{"pf0", 1, {}, "card"}, {"pf1", 2, {}, "card"}, {"other", 3, {}, "another card"}});
  until([&] { return streams().size() == 3; });
  EXPECT_NEAR(load(0) + load(1), 0.24, 0.01);
  EXPECT_NEAR(load(2), 0.24, 0.01);
  plug({{"pf0", 1, {}, "card"}});
  supervisor.step(now);
  EXPECT_NEAR(load(0), 0.24, 0.01);
}

TEST_F(SupervisorTest, FollowsTheCostOfAReadInTheSameRingAndLogsThePeriodWithItsReason) {
  plug({{"nic", 1}});
  until_streams({"nic/1/best"});
  const std::shared_ptr<Stream> stream = device().streams().entries().front().stream;
  best->read_cost = 4 * pace().read_cost_ns;
  until([&] { return pace().read_cost_ns > 0.9 * static_cast<double>(best->read_cost) && !lines.empty(); },
        100 * kMillisecond);
  EXPECT_LE(load(0), 0.25);
  EXPECT_EQ(pace().limit, PeriodLimit::firmware);
  EXPECT_EQ(device().streams().entries().front().stream, stream);
  EXPECT_THAT(lines, Contains(testing::ContainsRegex("nic/1/best: now every .* .firmware budget: 25% of the card's")));
}

TEST_F(SupervisorTest, GivesAVirtualFunctionAFastStreamOnlyWhileItHasTraffic) {
  plug({{"pf", 1, {}, "card"}, {"vf", 2, {}, "card"}});
  until([&] { return streams().size() == 2; });
  EXPECT_EQ(pace(1).limit, PeriodLimit::leftover);
  EXPECT_GE(load(0), 0.21);
  until([&] { return ++best->bytes, pace(1).limit == PeriodLimit::firmware; }, 10 * kMillisecond);
  EXPECT_NEAR(load(0), load(1), 0.01);
  until([&] { return pace(1).limit == PeriodLimit::leftover; }, kSecond);
}

TEST_F(SupervisorTest, SlowsIdleDevicesOnlyWhenTheyAreManyAndUntilTheyHaveTraffic) {
  std::vector<Presence> devices;
  const auto grow_to = [&](std::size_t count) {
    while (devices.size() < count) devices.push_back({"nic" + std::to_string(devices.size()), devices.size() + 1});
    plug(devices);
    until([&] { return streams().size() == count; });
    supervisor.step(now);
  };
  best->read_cost = 0;
  grow_to(plan::kMostIdleDevices);
  const Nanos wanted = device().streams().entries().front().demand.wanted_ns;
  EXPECT_NE(pace(0).limit, PeriodLimit::idle);
  grow_to(4 * plan::kMostIdleDevices);
  until([&] { return pace(0).limit == PeriodLimit::idle; }, 100 * kMillisecond);
  EXPECT_EQ(pace(0).period_ns, 16 * wanted);
  until([&] { return ++best->bytes, pace(0).limit != PeriodLimit::idle; }, 10 * kMillisecond);
}

TEST_F(SupervisorTest, ReadsTheStateEveryFiveSecondsAndSurveysAgainOnlyIfThatChanged) {
  plug({{"nic", 1}});
  until_streams({"nic/1/best"});
  pass(21 * kSecond);
  EXPECT_THAT(discovery->gate.calls.load(), testing::AllOf(testing::Ge(2), testing::Le(5)));
  EXPECT_EQ(best->gate.calls, 1);
  discovery->rate_bps = 25'000'000'000;
  until(
      [&] {
        return !streams().empty() && device().streams().entries().front().plan->schema.rate_bps == discovery->rate_bps;
      },
      100 * kMillisecond);
}

TEST_F(SupervisorTest, AsksARefusingSourceEverLessOftenAndUsesItOnceItGivesIn) {
  best->refuses = true;
  plug({{"nic", 1}});
  until_streams({"nic/1/spare"});
  pass(500 * kSecond, kSecond);
  EXPECT_THAT(best->gate.calls.load(), testing::AllOf(testing::Ge(10), testing::Le(14)));
  EXPECT_THAT(lines, Contains(HasSubstr("not yet")).Times(1));
  best->refuses = false;
  pass(600 * kSecond, kSecond);
  until_streams({"nic/1/best"});
}

TEST_F(SupervisorTest, PutsASourceWhoseFirstReadFailsBehindTheNextAndTriesItAgainLater) {
  best->read_error = EINVAL;
  plug({{"nic", 1}});
  until_streams({"nic/1/spare"});
  best->read_error = 0;
  pass(3 * kSecond);
  until_streams({"nic/1/best"});
}

TEST_F(SupervisorTest, ReadsSettingsSeldomFromOneSourceAndStartsAStreamOnlyForAChange) {
  const auto mtu = [&] { return device().streams().entries().front().plan->schema.metadata.at("mtu"); };
  best->mtu = spare->mtu = 9000;
  plug({{"nic", 1}});
  until_streams({"nic/1/best"});
  best->mtu = 0;
  pass(70 * kSecond, kSecond);
  EXPECT_EQ(best->settings_reads, 3);
  EXPECT_EQ(spare->settings_reads, 0);
  EXPECT_EQ(mtu(), "9000");
  best->mtu = 1500;
  pass(40 * kSecond, kSecond);
  EXPECT_EQ(mtu(), "1500");
}

TEST_F(SupervisorTest, HoldsNothingOfADeviceThatHasGone) {
  plug({{"nic", 1}});
  until_streams({"nic/1/best"});
  EXPECT_GT(best->open_handles, 0);
  const std::weak_ptr<Stream> stream = device().streams().entries().front().stream;
  plug({});
  until([&] { return best->open_handles == 0 && stream.expired(); });
}

}  // namespace
}  // namespace rdmascope::poll
