#include "engine/analysis/analyzer.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "apps/explain/explain.h"
#include "engine/analysis/files.h"
#include "engine/capture/writer.h"
#include "engine/sim/play.h"
#include "tests/unit/analysis/tape.h"

namespace rdmascope::analysis {
namespace {

Tape quiet_port(Nanos period = kMillisecond) {
  return {"a", period, 1000 * period, {{"rx_bytes", steady(kLine / 10)}, {"ecn_marked_rx", steady(0)}}};
}

Tape incast(Nanos period, Nanos length, Nanos from, Nanos to) {
  return {"a", period, length, {{"rx_bytes", raised(from, to, kLine, kLine / 4)}, {"cnp_sent", raised(from, to, 2e5)}}};
}

void expect_calm(const Report& report) {
  EXPECT_TRUE(report.episodes.empty());
  EXPECT_NEAR(report.ports.at(0).rx->peak_bps, 10e9, 0.2e9);
}

void expect_incast(const Report& report, Nanos from, Nanos to) {
  ASSERT_EQ(report.episodes.size(), 1);
  EXPECT_EQ(to_string(report.episodes[0].cause), "incast");
  EXPECT_EQ(report.episodes[0].start_ns - kStart, from);
  EXPECT_EQ(report.episodes[0].end_ns - kStart, to);
}

TEST(Analyzer, MakesNoEpisodeOrPeakOfAFlaggedJump) {
  for (const Flags flag : {kReset, kUncertain, kSaturated}) {
    Tape tape = quiet_port();
    tape.add_from(500, 100'000);
    tape.flag(500, flag);
    expect_calm(analyze({tape}));
  }
}

TEST(Analyzer, SpreadsWhatWasCountedWhileReadsFailed) {
  Tape tape = quiet_port();
  for (std::size_t frame = 500; frame < 505; ++frame) {
    tape.values[2 * frame] = tape.values[2 * 499];
    tape.flag(frame, kMissing);
  }
  const Report report = analyze({tape});
  expect_calm(report);
  EXPECT_EQ(report.ports[0].rx->bytes, kLine / 10);
  EXPECT_EQ(report.ports[0].info.faults.missing, 5);
}

TEST(Analyzer, MakesNoPeakOfAReadThatDraggedOn) {
  Tape tape = quiet_port();
  tape.headers[500].read_ns = 900 * kMicrosecond;
  tape.values[2 * 500] += static_cast<std::uint64_t>(kLine / 10 * 900e-6);
  expect_calm(analyze({tape}));
}

TEST(Analyzer, MakesNoPeakOfAReadThatDraggedOnJustAfterReadsBecameSlowerOrQuicker) {
  for (const auto& [before, after] : {std::pair(100, 200'000), std::pair(600'000, 100)}) {
    Tape tape = quiet_port();
    for (FrameHeader& header : tape.headers) header.read_ns = header.seq < 490 ? before : after;
    tape.headers[500].read_ns = 900 * kMicrosecond;
    tape.values[2 * 500] += static_cast<std::uint64_t>(kLine / 10 * 700e-6);
    expect_calm(analyze({tape}));
  }
}

TEST(Analyzer, TakesADeclaredRefreshPeriodAsTheResolution) {
  for (const Nanos refresh : {kMillisecond + 100 * kMicrosecond, 2500 * kMicrosecond, 10 * kMillisecond}) {
    const Curve stale = [&](Nanos time) { return steady(kLine / 10)((time + refresh / 3) / refresh * refresh); };
    Tape tape("a", kMillisecond, kSecond, {{"rx_bytes", stale}, {"cnp_sent", steady(0)}});
    tape.schema.counters[0].refresh_ns = refresh;
    const Report report = analyze({tape});
    EXPECT_LE(report.ports[0].rx->peak_bps, 10.6e9) << refresh;
    EXPECT_NEAR(report.ports[0].rx->mean_bps, 10e9, 0.2e9);
    EXPECT_EQ(report.ports[0].info.signals[Signal::rx_bytes].resolution_ns, refresh);
  }
}

TEST(Analyzer, DoesNotTakeASaturatedCounterForASilentOne) {
  const Tape pauses("a", kMillisecond, kSecond, {{"pause_rx", raised(kSecond / 2, kSecond * 3 / 4, 1e4)}});
  Tape cnps("b", kMillisecond, kSecond, {{"cnp_handled", steady(0)}});
  EXPECT_EQ(analyze({pauses, cnps}).episodes.at(0).cause, Cause::pfc_victim);
  for (std::size_t frame = 0; frame < cnps.headers.size(); ++frame) cnps.flag(frame, kSaturated);
  const Report report = analyze({pauses, cnps});
  EXPECT_EQ(report.episodes.at(0).missing, std::vector<std::string>{"cnp_handled"});
  EXPECT_FALSE(report.ports[0].totals[Signal::cnp_handled].value());
}

TEST(Analyzer, JoinsStreamsThatArriveASecondApart) {
  constexpr Nanos kFrom = 1400 * kMillisecond;
  constexpr Nanos kTo = 1404 * kMillisecond;
  const Tape bytes("a", 10 * kMicrosecond, 3 * kSecond, {{"rx_bytes", raised(kFrom, kTo, kLine, kLine / 4)}});
  const Tape marks("b", kMillisecond, 3 * kSecond, {{"cnp_sent", raised(kFrom, kTo, 2e5)}});
  const Tape drops("c", kSecond, 3 * kSecond, {{"out_of_sequence", raised(kFrom, kTo, 1e6)}});
  for (const Report& report : {analyze({bytes, marks, drops}), analyze({drops, marks, bytes})}) {
    expect_incast(report, kFrom, kTo);
    EXPECT_TRUE(report.episodes.at(0).find(Signal::out_of_sequence)->coarse);
  }
}

TEST(Analyzer, ReportsWhatOnlyASlowStreamSaw) {
  const Tape drops("b", kSecond, 9 * kSecond, {{"out_of_sequence", raised(4 * kSecond, 7 * kSecond, 1e4)}});
  const Report report = analyze({incast(kMillisecond, 9 * kSecond, kSecond, 2 * kSecond), drops});
  ASSERT_EQ(report.episodes.size(), 2);
  EXPECT_EQ(report.episodes[1].cause, Cause::loss);
  EXPECT_EQ(report.episodes[1].length(), 3 * kSecond);
}

TEST(Analyzer, CountsASignalOnceThoughSeveralStreamsHaveIt) {
  const Tape fast = incast(100 * kMicrosecond, kSecond, 500 * kMillisecond, 510 * kMillisecond);
  Tape slow = incast(100 * kMillisecond, kSecond, 500 * kMillisecond, 510 * kMillisecond);
  slow.schema.name = "nic/1/b";
  Tape part = fast;
  part.schema.scope = Scope::qp_set;
  part.schema.label = "qp4";
  part.add_from(100, 5000);
  const Report report = analyze({slow, part, fast}, {}, 200 * kMillisecond);
  expect_incast(report, 500 * kMillisecond, 510 * kMillisecond);
  EXPECT_EQ(report.ports[0].totals[Signal::cnp_sent].amount, 2000);
}

TEST(Analyzer, FallsBackOnStandInRoles) {
  const Tape tape(
      "a", kMillisecond, kSecond,
      {{"wire_rx_bytes", steady(kLine / 10)}, {"link_pause_tx", raised(kSecond / 2, kSecond * 3 / 4, 1e4)}});
  const Report report = analyze({tape});
  EXPECT_EQ(report.episodes.at(0).cause, Cause::slow_receiver);
  EXPECT_EQ(report.ports[0].info.signals[Signal::rx_bytes].role, "wire_rx_bytes");
}

TEST(Analyzer, TakesNoDifferenceAcrossARestartedWriter) {
  Tape tape = quiet_port();
  tape.add_from(500, 1'000'000);
  for (std::size_t frame = 500; frame < tape.headers.size(); ++frame) tape.headers[frame].seq -= 500;
  Analyzer analyzer;
  for (const StreamId id : {0, 1}) {
    analyzer.begin_stream(id, tape.schema);
    tape.feed(analyzer, id, 500 * id, 500 * id + 500);
    analyzer.end_stream(id);
  }
  expect_calm(analyzer.finish());
}

TEST(Analyzer, GoesOnAfterTheClockIsSetBack) {
  Tape tape = incast(kMillisecond, kSecond, 700 * kMillisecond, 750 * kMillisecond);
  for (std::size_t frame = 500; frame < tape.headers.size(); ++frame) tape.headers[frame].time_ns -= 3600 * kSecond;
  const Report report = analyze({tape}, {.plots = true});
  expect_incast(report, 700 * kMillisecond - 3600 * kSecond, 750 * kMillisecond - 3600 * kSecond);
  EXPECT_EQ(report.ports[0].info.faults.clock_steps, 1);
}

TEST(Analyzer, GoesOnWhenAnEngineRestartsAtAnEarlierTime) {
  const Tape before = incast(kMillisecond, kSecond, 0, 0);
  Tape after = incast(kMillisecond, kSecond, 700 * kMillisecond, 750 * kMillisecond);
  after.schema.read_cost_ns = 99;
  for (FrameHeader& header : after.headers) header.time_ns -= 3600 * kSecond;
  Analyzer analyzer;
  for (const StreamId id : {0, 1}) {
    const Tape& tape = id == 0 ? before : after;
    analyzer.begin_stream(id, tape.schema);
    tape.feed(analyzer, id, 0, 1000);
    analyzer.end_stream(id);
  }
  expect_incast(analyzer.finish(), 700 * kMillisecond - 3600 * kSecond, 750 * kMillisecond - 3600 * kSecond);
}

TEST(Analyzer, CountsWhatCameInFramesThatWereLostBetweenTwoFilesOfARotation) {
  Tape tape = quiet_port();
  tape.headers[600].lost = 100;
  Analyzer analyzer;
  for (const StreamId id : {0, 1}) {
    analyzer.begin_stream(id, tape.schema);
    tape.feed(analyzer, id, 600 * id, 500 + 600 * id);
    analyzer.end_stream(id);
  }
  const Report report = analyzer.finish();
  EXPECT_EQ(report.ports[0].rx->bytes, kLine / 10);
  EXPECT_EQ(report.ports[0].info.faults.lost, 100);
}

TEST(Analyzer, GoesOnAcrossARingThatWasReplacedWithAnotherPeriod) {
  const Tape fast = incast(kMillisecond, kSecond, 400 * kMillisecond, 600 * kMillisecond);
  Tape slow = incast(2 * kMillisecond, kSecond, 400 * kMillisecond, 600 * kMillisecond);
  for (FrameHeader& header : slow.headers) header.seq += 250;
  Analyzer analyzer;
  analyzer.begin_stream(0, fast.schema);
  fast.feed(analyzer, 0, 0, 501);
  analyzer.end_stream(0);
  analyzer.begin_stream(1, slow.schema);
  slow.feed(analyzer, 1, 251, 501);
  const Report report = analyzer.finish();
  expect_incast(report, 400 * kMillisecond, 600 * kMillisecond);
  EXPECT_EQ(report.ports[0].totals[Signal::cnp_sent].amount, 40'000);
  EXPECT_EQ(report.ports[0].info.faults.late, 0);
}

TEST(Analyzer, FollowsAPeriodThatChangesWithinAStreamAndCallsNoTimeUnobserved) {
  Tape tape = incast(kMillisecond, 2 * kSecond, 800 * kMillisecond, 1000 * kMillisecond);
  tape.schema.read_cost_ns = 100;
  Analyzer analyzer;
  analyzer.begin_stream(0, tape.schema);
  for (std::size_t frame = 0, seq = 0; frame <= 2000; frame += frame >= 500 && frame < 1500 ? 10 : 1) {
    tape.headers[frame].seq = seq++;
    tape.feed(analyzer, 0, frame, frame + 1);
  }
  const Report report = analyzer.finish();
  expect_incast(report, 800 * kMillisecond, 1000 * kMillisecond);
  EXPECT_EQ(report.episodes.at(0).resolution_ns, 10 * kMillisecond);
  EXPECT_EQ(report.ports[0].info.signals[Signal::rx_bytes].resolution_ns, kMillisecond);
  EXPECT_EQ(report.ports[0].info.unobserved_ns, 0);
}

TEST(Analyzer, NeverTakesBurstsOfOneSampleFromAFreshSourceForASlowRefresh) {
  const auto every_10_ms = [](double amount) {
    return [=](Nanos time) { return std::floor(to_seconds(time + kMillisecond / 20) * 100) * amount; };
  };
  Tape tape("a", 100 * kMicrosecond, 295 * kMillisecond,
            {{"rx_bytes", every_10_ms(0.97 * kLine * 1e-4)}, {"cnp_sent", every_10_ms(20)}});
  EXPECT_TRUE(analyze({tape}).ports[0].info.signals[Signal::rx_bytes].stale);
  for (Counter& counter : tape.schema.counters) counter.fresh = true;
  const Report report = analyze({tape});
  EXPECT_EQ(report.episodes.size(), 29);
  EXPECT_EQ(std::ranges::count(report.episodes, Cause::incast, &Episode::cause), 29);
  EXPECT_NEAR(report.ports[0].rx->peak_bps, 97e9, 1e6);
}

TEST(Analyzer, KeepsTheCountsOfLostFramesAndCallsTheirTimeUnobserved) {
  const Curve marks = [](Nanos time) {
    return raised(900 * kMillisecond, 1010 * kMillisecond, 2e5)(time) +
           raised(2990 * kMillisecond, 3100 * kMillisecond, 2e5)(time);
  };
  Tape tape("a", kMillisecond, 4 * kSecond, {{"rx_bytes", steady(kLine)}, {"cnp_sent", marks}});
  tape.headers[3000].lost = 1999;
  Analyzer analyzer;
  analyzer.begin_stream(0, tape.schema);
  tape.feed(analyzer, 0, 0, 1001);
  tape.feed(analyzer, 0, 3000, 4001);
  const Report report = analyzer.finish();
  EXPECT_EQ(report.episodes.size(), 2);
  EXPECT_EQ(report.ports[0].congested_ns, 200 * kMillisecond);
  EXPECT_EQ(report.ports[0].info.unobserved_ns, 1999 * kMillisecond);
  EXPECT_EQ(report.ports[0].totals[Signal::cnp_sent].amount, 44'000);
  EXPECT_THAT(explain::to_text(report), testing::HasSubstr("50% of the time went unobserved"));
}

TEST(Analyzer, LeavesAClockThatWasSetForwardOutOfItsRates) {
  Tape tape = quiet_port();
  tape.schema.read_cost_ns = 100;
  for (std::size_t frame = 500; frame < tape.headers.size(); ++frame) tape.headers[frame].time_ns += 3600 * kSecond;
  const Report report = analyze({tape});
  EXPECT_NEAR(report.ports[0].rx->mean_bps, 10e9, 1e6);
  EXPECT_EQ(report.ports[0].rx->bytes, kLine / 10);
  EXPECT_THAT(explain::to_text(report), testing::HasSubstr("the clock was set forward by 1 h"));
}

TEST(Analyzer, ForgetsAConditionAMinuteAfterItEnds) {
  const Tape tape("a", kSecond, 100 * kSecond, {{"ack_timeout", raised(0, 20 * kSecond, 300)}});
  Analyzer analyzer;
  analyzer.begin_stream(0, tape.schema);
  for (std::size_t second = 0; second <= 100; ++second) {
    tape.feed(analyzer, 0, second, second + 1);
    if (second >= 2 && second <= 50) {
      EXPECT_EQ(analyzer.recent_conditions(0).at(0).kind, Cause::loss) << second;
    } else if (second > 80) {
      EXPECT_TRUE(analyzer.recent_conditions(0).empty()) << second;
    }
  }
}

TEST(Analyzer, ShowsAnEpisodeWhileItLastsAndTellsItOnceSoonAfter) {
  const Tape tape = incast(kMillisecond, kSecond, 300 * kMillisecond, 500 * kMillisecond);
  std::vector<Episode> told;
  Analyzer analyzer({.most_episodes = 0, .on_episode = [&](const Episode& episode) { told.push_back(episode); }});
  analyzer.begin_stream(0, tape.schema);
  tape.feed(analyzer, 0, 0, 400);
  ASSERT_EQ(analyzer.open_episodes().size(), 1);
  EXPECT_TRUE(analyzer.open_episodes()[0].ongoing);
  EXPECT_EQ(analyzer.open_episodes()[0].cause, Cause::incast);
  EXPECT_TRUE(told.empty());
  tape.feed(analyzer, 0, 400, 550);
  EXPECT_TRUE(analyzer.open_episodes().empty());
  const Report report = analyzer.finish();
  ASSERT_EQ(told.size(), 1);
  EXPECT_FALSE(told[0].ongoing);
  EXPECT_TRUE(report.episodes.empty());
  EXPECT_EQ(report.ports[0].episodes, 1);
}

TEST(Analyzer, DoesNotWaitForEverForAStreamThatStalled) {
  const Tape stalled("b", kMillisecond, 10 * kMillisecond, {{"pause_tx", steady(0)}});
  int told = 0;
  Analyzer analyzer({.on_episode = [&](const Episode&) { ++told; }});
  play({incast(kMillisecond, 10 * kSecond, kSecond, 2 * kSecond), stalled}, analyzer);
  EXPECT_EQ(told, 1);
}

/// Passes frames on one at a time, as a live reader may get them.
struct Trickle final : FrameSink {
  Analyzer analyzer;
  void begin_stream(StreamId id, const Schema& schema) override { analyzer.begin_stream(id, schema); }
  void frames(StreamId id, const FrameBlock& block) override {
    for (std::size_t i = 0; i < block.frames; ++i) {
      analyzer.frames(id, {1, block.counters, block.headers + i, block.values_of(i), block.flags_of(i)});
    }
  }
};

TEST(Analyzer, FindsTheSameLiveAndOffline) {
  const sim::Settings settings{.scenario = "mixed", .jitter_ns = 30 * kMicrosecond};
  Analyzer offline;
  Trickle live;
  sim::play(settings, offline);
  sim::play(settings, live);
  const auto outline = [](const Report& report) {
    std::vector<std::tuple<PortId, Nanos, Nanos, Cause, double>> episodes;
    for (const Episode& e : report.episodes)
      episodes.emplace_back(e.port_id, e.start_ns, e.end_ns, e.cause, e.counts[0].total);
    return episodes;
  };
  const auto expected = outline(offline.finish());
  EXPECT_GT(expected.size(), 10);
  EXPECT_EQ(outline(live.analyzer.finish()), expected);
}

TEST(Analyzer, KeepsTheWorstOfTooManyEpisodesAndCountsThemAll) {
  constexpr Nanos kCycle = 10 * kMillisecond;
  const auto repeated = [](const Curve& once) {
    return [=](Nanos time) {
      const Nanos cycles = time / kCycle;
      return static_cast<double>(cycles) * once(kCycle) + once(time % kCycle);
    };
  };
  const Tape tape("a", 100 * kMicrosecond, 600 * kCycle,
                  {{"rx_bytes", repeated(raised(kCycle / 2, kCycle * 3 / 5, kLine, kLine / 4))},
                   {"cnp_sent", repeated(raised(kCycle / 2, kCycle * 3 / 5, 2e5))}});
  const Report report = analyze({tape, Tape("b", 2 * kSecond, 6 * kSecond, {{"ack_timeout", steady(0)}})},
                                {.most_episodes = 100}, 2 * kSecond);
  EXPECT_EQ(report.ports[0].episodes, 600);
  EXPECT_EQ(report.episodes.size(), 100);
  EXPECT_EQ(report.episodes_omitted, 500);
  EXPECT_EQ(std::ranges::count(report.episodes, Cause::incast, &Episode::cause), 100);
}

TEST(Plots, KeepPeaksAndTheEdgesOfEpisodesInFewPoints) {
  constexpr Nanos kPeriod = 10 * kMicrosecond;
  constexpr Nanos kFrom = 700 * kMillisecond;
  const Curve spike = raised(2 * kSecond, 2 * kSecond + kPeriod, kLine * 0.9, kLine / 10);
  const Tape other("b", kPeriod, 4 * kSecond, {{"tx_bytes", spike}});
  const Report report = analyze({incast(kPeriod, 4 * kSecond, kFrom, kFrom + kMillisecond), other}, {.plots = true});
  ASSERT_EQ(report.plots.size(), 3);
  for (const Plot& plot : report.plots) {
    EXPECT_LE(plot.points.size(), 5000);
    const auto at_start = std::ranges::find(plot.points, kStart + kFrom, &PlotPoint::start_ns);
    ASSERT_NE(at_start, plot.points.end());
    EXPECT_EQ(at_start->end_ns - at_start->start_ns, kPeriod);
  }
  const PlotPoint highest = std::ranges::max(report.plots[1].points, {}, &PlotPoint::peak);
  EXPECT_NEAR(highest.peak, kLine * 0.9, kLine / 1000);
  EXPECT_LT(highest.mean, kLine / 5);
}

TEST(Plots, KeepTheTotalAndTheEdgesOfALongEpisodeWithAFleetsShareOfPoints) {
  constexpr Nanos kPeriod = 10 * kMicrosecond;
  constexpr Nanos kFrom = 700 * kMillisecond;
  constexpr Nanos kTo = 900 * kMillisecond;
  const Report report = analyze({incast(kPeriod, 2 * kSecond, kFrom, kTo)}, {.plots = true, .most_plot_points = 2000});
  ASSERT_FALSE(report.plots.empty());
  for (const Plot& plot : report.plots) {
    EXPECT_LE(plot.points.size(), 1500);
    double amount = 0;
    for (const PlotPoint& point : plot.points) amount += point.mean * point.known_ns() / 1e9;
    EXPECT_NEAR(amount / report.ports[0].totals[plot.signal].amount, 1, 1e-4);
    const auto kind_at = [&](Nanos time) {
      return std::ranges::upper_bound(plot.points, kStart + time, {}, &PlotPoint::end_ns)->kind;
    };
    EXPECT_EQ(kind_at(kFrom), PlotPoint::Kind::sample);
    EXPECT_EQ(kind_at(kTo - kPeriod), PlotPoint::Kind::sample);
  }
}

TEST(Files, RotatedCapturesInAnyOrderGiveWhatOneWould) {
  const std::vector<Tape> tapes{incast(100 * kMicrosecond, 3 * kSecond, 995 * kMillisecond, 1005 * kMillisecond),
                                {"b", 10 * kMillisecond, 3 * kSecond, {{"tx_bytes", steady(kLine / 2)}}}};
  std::vector<std::string> paths;
  for (const std::size_t second : {1, 3, 0, 2}) {
    paths.push_back(testing::TempDir() + "rotated-" + std::to_string(::getpid()) + "-" + std::to_string(second));
    capture::Writer writer(paths.back(), capture::Existing::replace);
    for (const StreamId id : {0, 1}) {
      const std::size_t frames = kSecond / tapes[id].schema.period_ns;
      writer.begin_stream(id, tapes[id].schema);
      tapes[id].feed(writer, id, second * frames, (second + 1) * frames);
    }
    writer.close();
  }
  EXPECT_EQ(explain::to_json(analyze_files(paths, {}, {})), explain::to_json(analyze(tapes)));
  for (const std::string& path : paths) ::unlink(path.c_str());
}

TEST(Files, AFileGivenTwiceCountsOnce) {
  const Curve steps = [](Nanos time) { return std::floor(to_seconds(time) * 10) * 4000; };
  Tape tape("a", 12 * kMillisecond, 20 * kSecond, {{"rx_bytes", steps}});
  tape.schema.counters[0].refresh_ns = 12 * kMillisecond;
  const std::string path = testing::TempDir() + "twice-" + std::to_string(::getpid());
  capture::Writer writer(path, capture::Existing::replace);
  play({tape}, writer);
  writer.close();
  const Report report = analyze_files(std::vector{path, path}, {}, {});
  EXPECT_EQ(report.ports[0].rx->bytes, tape.values.back());
  EXPECT_EQ(report.ports[0].info.faults.repeated, tape.headers.size());
  ::unlink(path.c_str());
}

TEST(Fleet, TiesEpisodesAcrossHostsWithinTheirClockError) {
  const auto links = [](Nanos error) {
    const Nanos from = 530 * kMillisecond;
    const Nanos to = 540 * kMillisecond;
    Tape sender("a", kMillisecond, kSecond,
                {{"tx_bytes", raised(from, to, kLine / 10, kLine)}, {"cnp_handled", raised(from, to, 2e4)}});
    sender.schema.host = "sender";
    Analyzer analyzer;
    analyzer.note_clock_error("host", error);
    analyzer.note_clock_error("sender", error);
    play({incast(kMillisecond, kSecond, 500 * kMillisecond, 510 * kMillisecond), sender}, analyzer);
    const Report report = analyzer.finish();
    EXPECT_EQ(report.clock_error_ns, 2 * error);
    return report.links.size();
  };
  EXPECT_EQ(links(kMillisecond), 0);
  EXPECT_EQ(links(15 * kMillisecond), 1);
}

}  // namespace
}  // namespace rdmascope::analysis
