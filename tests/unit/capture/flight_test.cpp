#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "engine/base/error.h"
#include "engine/record/flight_recorder.h"
#include "tests/unit/capture/harness.h"

namespace rdmascope::test {
namespace {

using record::parse_trigger;
using Seqs = std::vector<std::uint64_t>;

constexpr Nanos kPeriod = 10 * kMicrosecond;
const Counter kCnps{.name = "np_cnp_sent", .role = "cnp_sent", .unit = Unit::packets};
const Counter kWords{.name = "port_rcv_data", .role = "rx_bytes", .unit = Unit::bytes, .scale = {4, 1}};

/// The first of 1000 frames at which `text` fires, given what `counter` grows by in each.
std::optional<std::uint64_t> firing(std::string_view text, const std::function<std::uint64_t(std::uint64_t)>& growth,
                                    const Counter& counter = kCnps, const std::function<void(Frame&)>& edit = {}) {
  const record::Trigger trigger = parse_trigger(text);
  const Schema schema = port_schema("a", {counter});
  record::WatchList watches({&trigger, 1});
  watches.begin_stream(0, schema);
  bool fired = false;
  std::uint64_t total = 1'000'000;
  for (std::uint64_t i = 0; i < 1000; ++i) {
    Frame frame = frame_at(i, kPeriod, {total += growth(i)});
    if (edit) edit(frame);
    watches.frames(0, frame.block(), [&](const record::Trigger&, Nanos, Nanos) { fired = true; });
    if (fired) return i;
  }
  return std::nullopt;
}

TEST(Trigger, UnderstandsUnitsAndSpacing) {
  const record::Trigger trigger = parse_trigger(" rx_bytes<=8 Gb/s FOR 200 us on mlx5_* ");
  EXPECT_EQ(
      std::tie(trigger.name, trigger.above, trigger.inclusive, trigger.threshold, trigger.duration, trigger.device),
      std::tuple("rx_bytes", false, true, 1e9, 200 * kMicrosecond, "mlx5_*"));
  EXPECT_EQ(parse_trigger("x > 1.5k/ms").threshold, 1.5e6);
  for (const char* text : {"",
                           "x",
                           "> 1/s",
                           "x >",
                           "x = 1/s",
                           "x > fast",
                           "x > -1/s",
                           "x > nan",
                           "x > 1/s for",
                           "x < 0",
                           "x > 1/s for 5",
                           "x > 1 2/s",
                           "x > 1/s on",
                           "x > 1/s on a b",
                           "x > 1/s and y > 1/s",
                           "stops",
                           "x stops 5/s",
                           "x falls below",
                           "x falls below 0",
                           "x falls 1/s"}) {
    EXPECT_THROW(static_cast<void>(parse_trigger(text)), UsageError) << text;
  }
}

TEST(Trigger, FiresOnceTheRateHasHeldForTheDuration) {
  EXPECT_EQ(firing("cnp_sent > 50k/s for 200us", [](auto i) { return i > 100; }), 120U);
  EXPECT_EQ(firing("np_cnp_sent > 0", [](auto i) { return i == 7; }), 7U);
  EXPECT_EQ(firing("cnp_sent <= 0 for 100us", [](auto i) { return i <= 50 || i == 55; }), 65U);
}

TEST(Trigger, IsNotFiredByASpikeOrByBurstsShorterThanTheDuration) {
  EXPECT_FALSE(firing("cnp_sent > 50k/s for 200us", [](auto i) { return i == 100 ? 100'000 : 0; }));
  EXPECT_FALSE(firing("cnp_sent > 50k/s for 200us", [](auto i) { return i % 30 < 19 ? 100 : 0; }));
}

TEST(Trigger, JudgesSparseCountsByTheirAverage) {
  EXPECT_TRUE(firing("cnp_sent > 50k/s for 200us", [](auto i) { return i % 5 < 3; }));
  EXPECT_FALSE(firing("cnp_sent > 50k/s for 200us", [](auto i) { return i % 5 == 0 || i % 5 == 2; }));
}

TEST(Trigger, ScalesTheCounterAndKnowsTheLineRate) {
  const auto at_80_gigabits = [](auto) { return 25'000; };
  EXPECT_TRUE(firing("port_rcv_data > 79Gb/s", at_80_gigabits, kWords));
  EXPECT_TRUE(firing("rx_bytes > 79%", at_80_gigabits, kWords));
  EXPECT_FALSE(firing("rx_bytes > 81%", at_80_gigabits, kWords));
}

TEST(Trigger, ComparesAGaugeByItsLevel) {
  const Counter gauge{.name = "flows", .behaviour = Behaviour::gauge};
  EXPECT_EQ(firing(
                "flows >= 1000005 for 30us", [](auto i) { return i < 5; }, gauge),
            7U);
}

TEST(Trigger, IsNeverFiredByAFlaggedValue) {
  for (const FlagName& known : kFlagNames) {
    const auto flag_the_jump = [&](Frame& frame) {
      frame.header.flags = frame.flags[0] = frame.header.seq == 9 ? known.flag : 0;
    };
    // What was counted while a read failed is real, and shows in the next frame.
    const auto expected = known.flag == kMissing ? std::optional<std::uint64_t>(10) : std::nullopt;
    EXPECT_EQ(firing(
                  "cnp_sent > 0", [](auto i) { return i == 9 ? 500 : 0; }, kCnps, flag_the_jump),
              expected)
        << known.name;
  }
  const auto always_missing = [](Frame& frame) { frame.header.flags = frame.flags[0] = kMissing; };
  EXPECT_FALSE(firing(
      "cnp_sent < 1/s", [](auto) { return 0; }, kCnps, always_missing));
}

TEST(Trigger, IsNotFooledByASlowRefreshOrByAReadThatWasHeldUp) {
  Counter stale = kCnps;
  stale.refresh_ns = 100 * kPeriod;
  const auto at_40k = [](auto i) { return i % 100 == 1 ? 40 : 0; };
  EXPECT_FALSE(firing("cnp_sent > 50k/s", at_40k, stale));
  EXPECT_FALSE(firing("cnp_sent < 30k/s", at_40k, stale));
  EXPECT_TRUE(firing("cnp_sent > 30k/s for 5ms", at_40k, stale));

  const auto hold_up = [](Frame& frame) {
    if (frame.header.seq == 9) frame.header.read_ns = 50 * kPeriod;
    if (frame.header.seq > 9) frame.header.time_ns += 50 * kPeriod;
  };
  EXPECT_FALSE(firing(
      "cnp_sent > 150k/s", [](auto i) { return i == 9 ? 51 : 1; }, kCnps, hold_up));
}

/// The frames after which the condition of `text` began to hold, each time that it fired in 1000 frames. The stream is
/// replaced at frame 500.
Seqs edges(std::string_view text, const std::function<std::uint64_t(std::uint64_t)>& growth) {
  const record::Trigger trigger = parse_trigger(text);
  record::WatchList watches({&trigger, 1});
  Seqs found;
  std::uint64_t total = 0;
  for (StreamId id = 0; id < 2; ++id) {
    watches.begin_stream(id, port_schema("a", {kCnps}));
    for (std::uint64_t i = 0; i < 500; ++i) {
      const std::uint64_t seq = std::uint64_t{500} * id + i;
      watches.frames(id, frame_at(seq, kPeriod, {total += growth(seq)}).block(),
                     [&](const record::Trigger&, Nanos began, Nanos) { found.push_back((began - kEpoch) / kPeriod); });
    }
    watches.end_stream(id);
  }
  return found;
}

TEST(Trigger, AnEdgeFiresOnceForEachChangeAndNeverForWhatAlwaysHeld) {
  EXPECT_EQ(edges("cnp_sent stops for 200us", [](auto i) { return i <= 100 || (i > 110 && i <= 200) || i == 700; }),
            (Seqs{200, 700}));
  EXPECT_EQ(edges("CNP_sent  Rises Above 50k/s for 200us", [](auto i) { return i > 100; }), Seqs{100});
  EXPECT_EQ(edges("cnp_sent stops for 200us", [](auto) { return 0; }), Seqs{});
  EXPECT_EQ(edges("cnp_sent rises above 50k/s", [](auto) { return 1; }), Seqs{});
}

TEST(Trigger, ATrickleDoesNotArmAnEdgeAgain) {
  EXPECT_EQ(edges("cnp_sent falls below 100k/s for 400us", [](auto i) { return i <= 100       ? 5
                                                                               : i % 50 == 25 ? 2
                                                                                              : 0; }),
            Seqs{100});
}

TEST(Trigger, AnEdgeKeepsItsTimeIfTheStreamIsReplacedAfterItsTrafficStops) {
  EXPECT_EQ(edges("cnp_sent stops for 200us", [](auto i) { return i < 485; }), Seqs{484});
  // What happened between the streams is unknown, and here too long for a lull.
  EXPECT_EQ(edges("cnp_sent stops for 30us", [](auto i) { return i < 499; }), Seqs{500});
}

/// Two ports read each millisecond. The first counts a CNP at each of `cnps`.
struct Flight {
  Collector out;
  std::vector<capture::Event> events;
  record::FlightRecorder recorder;
  std::uint64_t total = 0;

  explicit Flight(Nanos pre, Nanos holdoff = kMillisecond, std::size_t history = 1 << 20,
                  std::string_view trigger = "cnp_sent > 0")
      : recorder(
            out,
            {{parse_trigger(trigger)}, pre, 50 * kMillisecond, holdoff, history, [this](const capture::Event& event) {
               events.push_back(event);
             }}) {
    recorder.begin_stream(0, port_schema("a", {kCnps}, kMillisecond));
    recorder.begin_stream(1, port_schema("b", {kWords}, kMillisecond));
  }

  void run(std::uint64_t until, const Seqs& cnps, std::uint64_t second_lags_by = 0) {
    for (std::uint64_t i = 0; i < until; ++i) {
      total += static_cast<std::uint64_t>(std::ranges::count(cnps, i));
      recorder.frames(0, frame_at(i, kMillisecond, {total}).block());
      if (i >= second_lags_by) recorder.frames(1, frame_at(i - second_lags_by, kMillisecond, {i * i}).block());
      if (i >= second_lags_by) recorder.tick(kEpoch + static_cast<Nanos>(i) * kMillisecond);
    }
  }

  /// The first and last frame of each stream of `device` that was passed on. None may lack a frame in between.
  [[nodiscard]] Seqs spans(const std::string& device) const {
    Seqs edges;
    for (const Stream& stream : out.streams) {
      if (stream.schema.device != device) continue;
      edges.insert(edges.end(), {stream.frames.front().header.seq, stream.frames.back().header.seq});
      EXPECT_EQ(stream.frames.size(), edges.back() - edges[edges.size() - 2] + 1);
      EXPECT_TRUE(stream.ended);
    }
    return edges;
  }
};

TEST(FlightRecorder, PassesOnAllPortsExactlyAroundEachEventAsSeparateStreams) {
  Flight flight(600 * kMillisecond);
  flight.run(5000, {1000, 3000});
  EXPECT_EQ(flight.spans("a"), (Seqs{400, 1050, 2400, 3050}));
  EXPECT_EQ(flight.spans("b"), flight.spans("a"));
}

TEST(FlightRecorder, WritesEachFrameOnceWhereverTheNextEventFalls) {
  for (std::uint64_t second = 1001; second < 1900; second += 37) {
    Flight flight(600 * kMillisecond);
    flight.run(2000, {1000, second});
    flight.recorder.finish();
    const Seqs spans = flight.spans("b");
    const std::uint64_t resumed = std::max<std::uint64_t>(second - 600, 1051);
    EXPECT_TRUE((spans == Seqs{400, second + 50} && resumed == 1051) ||
                (spans == Seqs{400, 1050, resumed, second + 50}))
        << second;
  }
}

TEST(FlightRecorder, WaitsForAStreamThatHasABacklog) {
  Flight flight(100 * kMillisecond);
  flight.run(4000, {2000}, 900);
  EXPECT_EQ(flight.spans("b"), (Seqs{1900, 2050}));
}

TEST(FlightRecorder, IgnoresEventsWithinTheHoldOff) {
  Flight flight(0, kSecond);
  flight.run(2000, {100, 1099, 1100});
  EXPECT_TRUE(flight.recorder.held_off(kEpoch + 2099 * kMillisecond));
  EXPECT_FALSE(flight.recorder.held_off(kEpoch + 2100 * kMillisecond));
  EXPECT_EQ(flight.events.size(), 2);
  EXPECT_EQ(flight.events.at(1).time_ns, kEpoch + 1100 * kMillisecond);
}

TEST(FlightRecorder, KeepsThePastOfAnEdgeForAsLongAsItTakesToBeSureOfIt) {
  Flight flight(100 * kMillisecond, kMillisecond, 1 << 20, "cnp_sent stops for 2s");
  flight.run(6000, {1000});
  EXPECT_EQ(flight.spans("b"), (Seqs{900, 3050}));
  EXPECT_EQ(flight.events.at(0).time_ns, kEpoch + kSecond);
}

TEST(FlightRecorder, AnEventWhileAnEdgeWaitsDoesNotCostTheEdgeItsPast) {
  Flight flight(100 * kMillisecond, kMillisecond, 1 << 20, "cnp_sent stops for 2s");
  for (std::uint64_t i = 0; i < 4000; ++i) {
    flight.recorder.frames(0, frame_at(i, kMillisecond, {i < 1000 ? 0U : 1U}).block());
    if (i == 2000) flight.recorder.fire({});
    flight.recorder.tick(kEpoch + static_cast<Nanos>(i) * kMillisecond);
  }
  EXPECT_EQ(flight.spans("a"), (Seqs{900, 2050, 2051, 3050}));
}

TEST(FlightRecorder, ForeseesFromASecondWhatALongPastTakes) {
  Flight brief(20 * kSecond);
  Flight full(20 * kSecond);
  brief.run(1200, {});
  full.run(22'000, {});
  const double foreseen = 20 * brief.recorder.history_bytes_per_second().value_or(0);
  EXPECT_NEAR(foreseen / static_cast<double>(full.recorder.history_bytes()), 1, 0.25);
}

TEST(FlightRecorder, StillFiresAfterTheClockIsSetBackAndTheEngineRestarts) {
  constexpr std::uint64_t kHour = 3'600'000;
  Flight flight(600 * kMillisecond);
  flight.recorder.begin_stream(2, port_schema("before", {kCnps}, kMillisecond));
  for (const std::uint64_t i : {kHour, kHour + 1}) {
    flight.recorder.frames(2, frame_at(i, kMillisecond, {i}).block());
    flight.recorder.tick(kEpoch + static_cast<Nanos>(i) * kMillisecond);
  }
  flight.recorder.end_stream(2);
  flight.run(2000, {1000});
  EXPECT_EQ(flight.spans("before"), (Seqs{kHour, kHour + 1}));
  EXPECT_EQ(flight.spans("b"), (Seqs{400, 1050}));
}

TEST(FlightRecorder, ForgetsWhatNoEventCouldNeed) {
  Flight brief(kSecond);
  Flight lengthy(kSecond);
  brief.run(2000, {});
  lengthy.run(12'000, {});
  EXPECT_LT(lengthy.recorder.history_bytes(), 2 * brief.recorder.history_bytes());
  EXPECT_FALSE(lengthy.recorder.ran_short());
}

TEST(FlightRecorder, ShortensThePastRatherThanExceedItsMemory) {
  Flight flight(10 * kSecond, kMillisecond, 3000);
  flight.run(9000, {8000});
  EXPECT_TRUE(flight.recorder.ran_short());
  EXPECT_LE(flight.recorder.history_bytes(), 3000);
  const Seqs spans = flight.spans("b");
  EXPECT_TRUE(spans.size() == 2 && spans[0] > 0 && spans[0] < 8000 && spans[1] == 8050);
}

}  // namespace
}  // namespace rdmascope::test
