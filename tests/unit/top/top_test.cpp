#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "apps/top/monitor.h"
#include "apps/top/plain.h"
#include "apps/top/screen.h"
#include "engine/model/catalog.h"

namespace rdmascope::top {
namespace {

constexpr Nanos kStart = 1'700'000'000 * kSecond;

/// One port of 100 Gb/s whose frames a test makes up.
class OnePort {
 public:
  explicit OnePort(Nanos period, const std::string& events = "np_cnp_sent")
      : schema_{.name = "nic/1/bar",
                .device = "nic",
                .port = 1,
                .source = "bar",
                .rate_bps = 100'000'000'000,
                .period_ns = period} {
    schema_.counters = {catalog::describe("mlx5_core", "rx_vport_rdma_unicast_bytes"),
                        catalog::describe("mlx5", events)};
    monitor.begin_stream(0, schema_);
    run(period, 0);
  }

  /// Receives at a steady rate, and ticks four times a second.
  void run(Nanos length, double gigabits, std::uint64_t cnps_a_frame = 0, Flags flags = 0) {
    for (const Nanos end = now_ + length; now_ < end;) {
      now_ += kMillisecond;
      if ((now_ - kStart) % schema_.period_ns == 0) {
        values_[0] += static_cast<std::uint64_t>(gigabits / 8 * static_cast<double>(schema_.period_ns));
        values_[1] += cnps_a_frame;
        const FrameHeader header{.seq = seq_++, .time_ns = now_, .flags = flags};
        const std::array<Flags, 2> both{flags, flags};
        monitor.frames(0, {1, 2, &header, values_.data(), both.data()});
      }
      const ring::Feed::Stream stream{
          0, &schema_, {.state = ring::WriterState::live, .pace = {schema_.period_ns, 0, limit}}};
      if ((now_ - kStart) % (kSecond / 4) == 0) monitor.tick(now_, {&stream, 1}, true);
    }
  }

  [[nodiscard]] std::string figure(std::string_view column) const {
    return std::ranges::find(columns(), column, &Column::name)->figure(monitor.board().ports.at("nic/1")).text;
  }

  Monitor monitor{kSecond, 4};
  PeriodLimit limit = PeriodLimit::none;

 private:
  Schema schema_;
  Nanos now_ = kStart;
  std::uint64_t seq_ = 0;
  std::array<std::uint64_t, 2> values_{};
};

TEST(Top, ShowsTheMeanOfTheLastSecondAndThePeakThatItHides) {
  OnePort port(kMillisecond);
  port.run(1500 * kMillisecond, 10);
  port.run(10 * kMillisecond, 90, 50);
  port.run(489 * kMillisecond, 10);
  EXPECT_EQ(port.figure("rx"), "10.8");
  EXPECT_EQ(port.figure("rx_peak"), "90.0");
  EXPECT_EQ(port.figure("cnp_out"), "500");
  EXPECT_EQ(port.figure("tx"), "-");
  port.run(kSecond, 10);
  EXPECT_EQ(port.figure("rx_peak"), "10.0");
  EXPECT_EQ(port.figure("cnp_out"), "0");
}

TEST(Top, ShowsLossThatHoldsThroughoutAndSaysSoOnce) {
  OnePort port(10 * kMillisecond, "local_ack_timeout_err");
  port.run(240 * kMillisecond, 10, 3);
  EXPECT_THAT(plain_news(port.monitor.news()),
              testing::HasSubstr("nic/1 warning: loss: 69 ACK timeouts (300 a second)"));
  port.run(2 * kSecond, 10, 3);
  EXPECT_EQ(plain_news(port.monitor.news()), "");
  EXPECT_EQ(port.monitor.board().ports.at("nic/1").conditions.at(0).severity, analysis::Severity::critical);
}

TEST(Top, SaysWhyAPortIsReadLessOftenThanWasAskedFor) {
  OnePort port(2 * kMillisecond);
  port.limit = PeriodLimit::firmware;
  port.run(248 * kMillisecond, 10);
  EXPECT_THAT(plain_news(port.monitor.news()), testing::HasSubstr("nic/1 is read every 2 ms (firmware budget)"));
}

TEST(Top, FailedReadsGiveNoRateAndWhatTheyHidGivesNoPeak) {
  OnePort port(kMillisecond);
  port.run(kSecond, 10);
  port.run(2 * kSecond, 10, 0, kMissing);
  EXPECT_EQ(port.figure("rx"), "?");
  EXPECT_EQ(port.figure("cnp_out"), "?");
  port.run(kSecond / 2, 10);
  EXPECT_EQ(port.figure("rx"), "10.0");
  EXPECT_EQ(port.figure("rx_peak"), "10.0");
}

TEST(Top, ACounterThatIsReadSeldomKeepsItsRateBetweenReadings) {
  OnePort port(3 * kSecond);
  port.run(9 * kSecond, 40);
  for (int i = 0; i < 20; ++i) {
    port.run(kSecond / 4, 40);
    EXPECT_EQ(port.figure("rx"), "40.0");
  }
}

TEST(Top, HistorySpreadsALongIntervalEvenlyAndForgetsWhatIsTooOld) {
  History history;
  history.add({50, 350, 3000}, 100);
  EXPECT_DOUBLE_EQ(history.sum(0, 0).amount, 500);
  EXPECT_DOUBLE_EQ(history.sum(1, 2).amount, 2000);
  EXPECT_FALSE(history.sum(4, 9).mean());
  history.add({100 * (History::kBuckets + 1), 100 * (History::kBuckets + 2), 7}, 100);
  EXPECT_DOUBLE_EQ(history.sum(0, 2 * History::kBuckets).amount, 1500 + 7);
}

TEST(Top, EveryFigureFitsItsColumnAndNothingAboveZeroLooksLikeZero) {
  for (int step = -6000; step < 15000; ++step) {
    const double value = std::pow(10, step / 1000.0);
    ASSERT_LE(short_count(value).size(), 4) << value;
    ASSERT_NE(short_count(value).find_first_of("123456789"), std::string::npos) << value;
  }
}

TEST(Top, AnyTerminalSizeCanBeDrawnInEveryMode) {
  OnePort port(kMillisecond);
  port.run(kSecond, 90, 50);
  for (const Key key : {Key::redraw, Key::focus, Key::help}) {
    View view;
    view.press(key, port.monitor.board());
    for (int width = 0; width < 170; width += 1 + width / 20) {
      for (int height = 0; height < 26; ++height) {
        Canvas canvas(width, height, false);
        draw_screen(canvas, port.monitor.board(), view, height % 2 == 0 ? "" : "a message");
        ASSERT_TRUE(width < 80 || height < 6 ||
                    (canvas.at(0, 0).glyph == L'r' && canvas.at(0, height - 1).glyph == L'q'));
      }
    }
  }
}

}  // namespace
}  // namespace rdmascope::top
