#include "apps/serve/collector.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "apps/serve/node_metrics.h"
#include "apps/serve/own_metrics.h"
#include "engine/base/text.h"
#include "engine/model/catalog.h"

namespace rdmascope::serve {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

const Nanos kStart = unix_now();
constexpr Nanos kPeriod = 100 * kMicrosecond;
constexpr std::uint64_t kWordsAtLineRate = 312'500;  // In one period, at 100 Gb/s.

Schema stream_of(const std::string& source, std::vector<Counter> counters, Nanos period = kPeriod) {
  return {.name = "d/1/" + source,
          .device = "d",
          .port = 1,
          .source = source,
          .rate_bps = 100'000'000'000,
          .period_ns = period,
          .counters = std::move(counters)};
}

const Counter kWords = catalog::describe("ib_pma", "port_rcv_data");
const Counter kCnps = catalog::describe("mlx5", "np_cnp_sent");

/// Stands for the rings, with streams of one counter.
class Scrape : public ::testing::Test {
 protected:
  StreamId begin(const Schema& schema) {
    const auto id = static_cast<StreamId>(times_.size());
    times_.push_back(kStart);
    live_.push_back({.id = id, .status = {.state = ring::WriterState::live}, .origins = {0}});
    collector_.begin_stream(id, schema);
    return id;
  }

  void end(StreamId id) {
    std::erase_if(live_, [id](const auto& stream) { return stream.id == id; });
    collector_.end_stream(id);
  }

  void publish(StreamId id, std::uint64_t total, Flags flags = 0, std::uint64_t lost = 0) {
    times_[id] += static_cast<Nanos>(1 + lost) * kPeriod;
    const FrameHeader header{.seq = static_cast<std::uint64_t>((times_[id] - kStart) / kPeriod),
                             .time_ns = times_[id],
                             .read_ns = 500,
                             .lost = lost,
                             .flags = flags};
    collector_.frames(id, {.frames = 1, .counters = 1, .headers = &header, .values = &total, .flags = &flags});
  }

  /// The page's samples whose names start so, without that start.
  std::vector<std::string> lines(const std::string& start) const {
    const Snapshot snapshot = collector_.snapshot(live_, true);
    Exposition page;
    add_node_metrics(page, snapshot);
    add_own_metrics(page, snapshot);
    std::vector<std::string> found;
    for (const std::string& line : split(page.text(), '\n')) {
      if (line.starts_with(start)) found.push_back(line.substr(start.size()));
    }
    return found;
  }

  Collector collector_{3600 * kSecond};
  std::vector<ring::Feed::Stream> live_;
  std::vector<Nanos> times_;
};

TEST_F(Scrape, ACounterOfTwoSourcesIsOneSeriesThatNeverSwitchesBetweenThem) {
  const StreamId devx = begin(stream_of("devx", {kCnps}));
  const StreamId sysfs = begin(stream_of("sysfs", {kCnps}, kSecond));
  for (const std::uint64_t more : {0, 5}) {
    publish(devx, 9000 + more);
    publish(sysfs, 70 + more);
  }
  EXPECT_THAT(lines("node_infiniband_np_cnp_packets_sent_total"), ElementsAre(R"({device="d",port="1"} 75)"));
  EXPECT_THAT(lines("rdmascope_cnp_sent_total"), ElementsAre(R"({device="d",port="1"} 5)"));
  EXPECT_THAT(lines("node_infiniband_rate_bytes_per_second"), ElementsAre(R"({device="d",port="1"} 12500000000)"));

  publish(sysfs, 75, kMissing);
  EXPECT_THAT(lines("node_infiniband_np_cnp_packets_sent_total"), IsEmpty());
}

TEST_F(Scrape, ARoleGoesOnWithoutAJumpWhenAnotherSourceTakesOver) {
  const StreamId first = begin(stream_of("sysfs", {kWords}));
  publish(first, 1000);
  publish(first, 1010);
  end(first);
  const StreamId second = begin(stream_of("bar", {catalog::describe("irdma", "ip4InOctets")}));
  publish(second, 0, kMissing);
  EXPECT_THAT(lines("rdmascope_rx_bytes_total"), IsEmpty());
  publish(second, 5'000'000);
  publish(second, 5'000'002);
  EXPECT_THAT(lines("rdmascope_rx_bytes_total"), ElementsAre(R"({device="d",port="1"} 42)"));
}

TEST_F(Scrape, ARoleKeepsWhatWasCountedWhileItsStreamWasReplacedButNotANewEnginesStart) {
  const StreamId first = begin(stream_of("sysfs", {kCnps}));
  publish(first, 3);
  end(first);
  const StreamId second = begin(stream_of("sysfs", {kCnps}));
  times_[second] = times_[first];
  publish(second, 4);
  end(second);
  publish(begin(stream_of("sysfs", {kCnps})), 9000);
  EXPECT_THAT(lines("rdmascope_cnp_sent_total"), ElementsAre(R"({device="d",port="1"} 1)"));
}

TEST_F(Scrape, ABondHasItsMembersErrorsAndAConditionThatNamesThem) {
  std::vector<StreamId> members;
  for (const std::string netdev : {"eth0", "eth1"}) {
    Schema member = stream_of("ethtool." + netdev, {catalog::describe("mlx5_core", "rx_crc_errors_phy")});
    member.scope = Scope::member;
    member.label = netdev;
    members.push_back(begin(member));
  }
  for (const std::uint64_t step : {0, 1, 2}) {
    publish(members[0], 100 + step);
    publish(members[1], 900 + 4 * step);
  }
  EXPECT_THAT(lines("rdmascope_rx_error_total"), ElementsAre(R"({device="d",port="1"} 10)"));
  EXPECT_THAT(lines("rdmascope_condition"),
              ElementsAre(R"({device="d",port="1",kind="link_errors",severity="warning"} 1)"));
}

TEST_F(Scrape, AVfHasItsLinksCountersMarkedAsSuchAndNoConditionOfItsOwn) {
  Schema pf = stream_of("ethtool", {catalog::describe("mlx5_core", "rx_crc_errors_phy")});
  Schema vf = stream_of("sysfs", {kWords});
  vf.device = "vf";
  pf.link = vf.link = "L";
  const StreamId errors = begin(pf);
  publish(begin(vf), 0);
  for (const std::uint64_t total : {5, 12}) publish(errors, total);
  EXPECT_THAT(lines("rdmascope_rx_error_total"),
              ElementsAre(R"({device="d",port="1"} 7)", R"({device="vf",port="1"} 7)"));
  EXPECT_THAT(lines("rdmascope_whole_link_info"),
              ElementsAre(R"({device="vf",port="1",role="rx_error",owner="d/1"} 1)"));
  EXPECT_THAT(lines(R"(rdmascope_condition{device="vf")"), IsEmpty());
}

TEST_F(Scrape, ADevicesCountersAreThoseOfItsOnlyPort) {
  Schema device = stream_of("netlink", {kCnps});
  device.port.reset();
  device.scope = Scope::device;
  const StreamId cnps = begin(device);
  publish(begin(stream_of("sysfs", {kWords})), 0);
  for (const std::uint64_t total : {5, 12}) publish(cnps, total);
  EXPECT_THAT(lines("rdmascope_cnp_sent_total"), ElementsAre(R"({device="d",port="1"} 7)"));
}

TEST_F(Scrape, NeitherAnotherNodesPortNorAQpSetPassesForTheLocalPort) {
  Schema remote = stream_of("mad", {kWords});
  remote.lid = 12;
  remote.scope = Scope::remote;
  remote.metadata = {{"remote", "switch"}, {"state", "4: ACTIVE"}};
  Schema part = stream_of("netlink", {catalog::describe("mlx5", "out_of_buffer")});
  part.scope = Scope::qp_set;
  part.label = "qp4";
  publish(begin(remote), 7);
  publish(begin(part), 3);

  EXPECT_THAT(lines("node_"), IsEmpty());
  EXPECT_THAT(lines("rdmascope_out_of_buffer_total"), IsEmpty());
  EXPECT_THAT(lines("rdmascope_rx_bytes_total"), ElementsAre(R"({device="d",port="12:1"} 0)"));
  EXPECT_THAT(lines("rdmascope_hardware_total"),
              ElementsAre(R"({device="d",port="12:1",source="mad",counter="port_rcv_data"} 7)"));
  EXPECT_THAT(lines("rdmascope_hardware_part_total"),
              ElementsAre(R"({device="d",port="1",source="netlink",part="qp4",counter="out_of_buffer"} 3)"));
}

TEST_F(Scrape, AResetThatItHasNotReadYetMakesNoHugeValue) {
  publish(begin(stream_of("sysfs", {kCnps})), 100);
  live_[0].origins = {120};
  EXPECT_THAT(lines("node_infiniband_np_cnp"), IsEmpty());
}

TEST_F(Scrape, ADeviceThatReturnedWithACountAboveTheTotalShowsItsOwnFigure) {
  publish(begin(stream_of("sysfs", {kCnps})), 100);
  live_[0].origins = {std::uint64_t{100} - 5000};
  EXPECT_THAT(lines("rdmascope_hardware_total"), ElementsAre(::testing::EndsWith("} 5000")));
}

TEST_F(Scrape, TimesIdleAndBurstingAreExactAndLostFramesMakeNoPeak) {
  const StreamId id = begin(stream_of("bar", {kWords}));
  std::uint64_t total = 0;
  const auto run = [&](int frames, std::uint64_t percent) {
    for (int i = 0; i < frames; ++i) publish(id, total += kWordsAtLineRate * percent / 100);
  };
  run(101, 20);
  run(20, 80);
  run(100, 20);
  publish(id, total += 10 * kWordsAtLineRate, 0, 9);

  const std::string rx = R"({device="d",port="1",direction="rx")";
  const auto value = [&](const std::string& start) { return std::stod(lines(start).at(0)); };
  EXPECT_DOUBLE_EQ(value("rdmascope_peak_bytes_per_second" + rx + "}"), 10e9);
  EXPECT_THAT(lines("rdmascope_burst_seconds_bucket" + rx), IsSupersetOf({R"(,le="0.001"} 0)", R"(,le="0.003"} 1)"}));
  EXPECT_DOUBLE_EQ(value("rdmascope_burst_seconds_sum" + rx + "}"), 0.002);
  EXPECT_NEAR(value("rdmascope_utilisation_ratio_bucket" + rx + R"(,le="0.75"})"), 0.020, 1e-9);
  EXPECT_NEAR(value("rdmascope_utilisation_ratio_count" + rx + "}"), 0.023, 1e-9);
  EXPECT_THAT(lines("rdmascope_stream_lost_frames_total"), ElementsAre(R"({device="d",port="1",stream="d/1/bar"} 9)"));
  EXPECT_EQ(lines("rdmascope_"), lines("rdmascope_")) << "a scrape changed what the next one sees";
}

TEST(SlidingPeak, KeepsAPeakForTheWholeWindowAndThenForgetsIt) {
  constexpr Nanos kWindow = 60 * kSecond;
  for (const Nanos start : {1000 * kSecond, 1002 * kSecond - 1}) {
    SlidingPeak peak;
    EXPECT_EQ(peak.peak(start), std::nullopt);
    peak.add(9, start, kWindow);
    for (Nanos age = 0; age <= 70 * kSecond; age += kSecond) {
      peak.add(1, start + age, kWindow);
      if (age <= kWindow || age >= 62 * kSecond) {
        EXPECT_EQ(peak.peak(start + age), age <= kWindow ? 9 : 1) << age;
      }
    }
    EXPECT_EQ(peak.peak(start + 140 * kSecond), std::nullopt);
  }
}

}  // namespace
}  // namespace rdmascope::serve
