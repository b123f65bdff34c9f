#include "engine/sim/play.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "engine/base/error.h"
#include "engine/model/schema_codec.h"
#include "engine/sim/dcqcn.h"
#include "engine/sim/tape.h"

namespace rdmascope::sim {
namespace {

struct Trace {
  Schema schema;
  std::vector<Nanos> times;
  std::vector<std::uint64_t> values;

  [[nodiscard]] std::uint64_t at(std::size_t frame, std::size_t counter) const {
    return values[frame * schema.counters.size() + counter];
  }

  /// How much a role grew from the last frame before `from` to the first after `to`, in its unit.
  [[nodiscard]] double growth(std::string_view role, Nanos from, Nanos to) const {
    const auto counter = std::ranges::find(schema.counters, role, &Counter::role);
    if (counter == schema.counters.end()) throw Error("no counter has the role " + std::string(role));
    const auto index = counter - schema.counters.begin();
    const auto first = std::ranges::lower_bound(times, from) - times.begin() - 1;
    const auto last = std::ranges::upper_bound(times, to) - times.begin();
    return static_cast<double>(at(last, index) - at(first, index)) * counter->scale.factor();
  }
  [[nodiscard]] double growth(std::string_view role, const TrueEpisode& episode) const {
    return growth(role, episode.start_ns, episode.end_ns);
  }
  [[nodiscard]] double share_of_line(std::string_view role, Nanos from, Nanos to) const {
    return growth(role, from, to) * 8 / to_seconds(to - from) / static_cast<double>(schema.rate_bps);
  }

  bool operator==(const Trace&) const = default;
};

struct Played : FrameSink {
  explicit Played(const Settings& settings) { truth = play(settings, *this); }

  void begin_stream(StreamId /*id*/, const Schema& schema) override { traces.push_back({schema}); }
  void frames(StreamId id, const FrameBlock& block) override {
    for (std::size_t i = 0; i < block.frames; ++i) traces[id].times.push_back(block.headers[i].time_ns);
    traces[id].values.insert(traces[id].values.end(), block.values, block.values_of(block.frames));
  }

  [[nodiscard]] const Trace& of(const std::string& host) const {
    return *std::ranges::find(traces, host, [](const Trace& trace) { return trace.schema.host; });
  }
  [[nodiscard]] const TrueEpisode& first(Cause cause) const {
    return *std::ranges::find(truth, cause, &TrueEpisode::cause);
  }

  std::vector<Trace> traces;
  std::vector<TrueEpisode> truth;
};

Settings brief(const std::string& scenario) {
  return {.scenario = scenario, .period_ns = 20 * kMicrosecond, .duration_ns = 45 * kMillisecond};
}

TEST(Simulator, OneSeedGivesOneRunAndAnotherSeedAnother) {
  Settings settings = varied_settings("incast", 1);
  const Played once(settings);
  const Played again(settings);
  EXPECT_TRUE(once.traces == again.traces);
  EXPECT_TRUE(once.truth == again.truth);
  settings.seed = 2;
  EXPECT_FALSE(once.truth == Played(settings).truth);
}

TEST(Simulator, HowTheFabricIsSampledDoesNotChangeWhatHappens) {
  Settings coarse = brief("incast");
  coarse.period_ns = kMillisecond;
  coarse.jitter_ns = 400 * kMicrosecond;
  EXPECT_TRUE(Played(brief("incast")).truth == Played(coarse).truth);
}

TEST(Simulator, EachScenarioHasTheCausesThatItsNamePromises) {
  using Causes = std::set<std::string>;
  const std::map<std::string_view, Causes> expected{
      {"healthy", {}},
      {"incast", {"incast", "sender_throttled"}},
      {"fabric_congestion", {"fabric_congestion", "sender_throttled"}},
      {"sender_throttled", {"sender_throttled"}},
      {"cc_ignored", {"cc_ignored", "incast"}},
      {"slow_receiver", {"slow_receiver", "sender_throttled"}},
      {"pfc_victim", {"pfc_victim"}},
      {"receiver_not_ready", {"receiver_not_ready"}},
      {"loss", {"loss"}},
      {"credit_stall", {"credit_stall"}},
      {"unknown", {"unknown"}},
      {"mixed",
       {"incast", "fabric_congestion", "sender_throttled", "cc_ignored", "slow_receiver", "pfc_victim",
        "receiver_not_ready", "loss"}},
  };
  std::uint64_t seed = 0;
  for (const Scenario& scenario : scenarios()) {
    for (int run = 0; run < 5; ++run) {
      Causes found;
      for (const TrueEpisode& episode : Played(varied_settings(scenario.name, ++seed)).truth) {
        found.emplace(to_string(episode.cause));
      }
      EXPECT_EQ(found, expected.at(scenario.name)) << scenario.name << ", seed " << seed;
    }
  }
}

TEST(Simulator, CongestionCountersMoveAtBothEdgesOfEachTrueEpisodeAndNeverOutsideOne) {
  std::uint64_t seed = 100;
  for (const Scenario& scenario : scenarios()) {
    Settings settings = varied_settings(scenario.name, ++seed);
    settings.period_ns = 100 * kMicrosecond;
    settings.jitter_ns = 30 * kMicrosecond;
    const Played run(settings);
    for (const Trace& trace : run.traces) {
      for (std::size_t frame = 1; frame < trace.times.size(); ++frame) {
        bool moved = false;
        for (std::size_t i = 0; i < trace.schema.counters.size(); ++i) {
          ASSERT_GE(trace.at(frame, i), trace.at(frame - 1, i));
          const std::string& role = trace.schema.counters[i].role;
          if (trace.at(frame, i) != trace.at(frame - 1, i))
            moved |= !role.starts_with("tx_") && !role.starts_with("rx_");
        }
        // What happens in a step is counted by the step's end.
        const Nanos from = trace.times[frame - 1];
        const Nanos to = trace.times[frame];
        bool inside = false;
        for (const TrueEpisode& episode : run.truth) {
          if (episode.host != trace.schema.host) continue;
          inside |= episode.start_ns - 2 * kMicrosecond < to && episode.end_ns > from;
          for (const Nanos edge : {episode.start_ns, episode.end_ns}) {
            ASSERT_TRUE(moved || edge <= from || edge > to) << scenario.name << " on " << episode.host;
          }
        }
        ASSERT_TRUE(inside || !moved) << scenario.name << " on " << trace.schema.host;
      }
    }
  }
}

TEST(Simulator, AnIncastFillsTheReceiversLinkAndItsSendersSlowDownThenRecover) {
  const Played run(brief("incast"));
  const TrueEpisode& incast = run.first(Cause::incast);
  const Trace& receiver = run.of(incast.host);
  EXPECT_GT(receiver.share_of_line("rx_bytes", incast.start_ns, incast.end_ns), 0.85);
  EXPECT_LT(receiver.share_of_line("rx_bytes", incast.start_ns, incast.end_ns), 1.0);
  EXPECT_GT(receiver.growth("ecn_marked_rx", incast), receiver.growth("cnp_sent", incast));

  const TrueEpisode& throttled = run.first(Cause::sender_throttled);
  const Trace& sender = run.of(throttled.host);
  const auto [start, end] = std::pair(throttled.start_ns, throttled.end_ns);
  EXPECT_GT(sender.share_of_line("tx_bytes", start - 2 * kMillisecond, start), 0.8);
  EXPECT_LT(sender.share_of_line("tx_bytes", start, end), 0.25);
  EXPECT_GT(sender.share_of_line("tx_bytes", end + 3 * kMillisecond, end + 5 * kMillisecond), 0.8);
  EXPECT_LE(sender.growth("cnp_handled", throttled), (end - start) / (50 * kMicrosecond) + 1);
}

TEST(Simulator, CongestionOnATrunkLeavesTheReceiversLinkMostlyIdle) {
  const Played run(brief("fabric_congestion"));
  const TrueEpisode& episode = run.first(Cause::fabric_congestion);
  EXPECT_LT(run.of(episode.host).share_of_line("rx_bytes", episode.start_ns, episode.end_ns), 0.25);
}

TEST(Simulator, EveryPacketAndCnpThatIsSentArrives) {
  const Played run(brief("fabric_congestion"));
  const TrueEpisode& episode = run.first(Cause::fabric_congestion);
  const Nanos from = episode.start_ns - kMillisecond;
  const Nanos to = episode.end_ns + 2 * kMillisecond;
  EXPECT_EQ(run.of("node2").growth("cnp_handled", from, to), run.of("node1").growth("cnp_sent", from, to));
  // The two hosts read at different moments, up to a period's packets apart.
  EXPECT_NEAR(run.of("node2").growth("tx_packets", from, to), run.of("node1").growth("rx_packets", from, to), 250);
}

TEST(Simulator, StreamsAreMarkedSimulatedAndDoNotGiveTheScenarioAway) {
  const Played healthy(brief("healthy"));
  for (const Counter& counter : healthy.traces[0].schema.counters) EXPECT_NE(counter.role, "") << counter.name;
  EXPECT_TRUE(healthy.traces[0].schema.simulated);
  for (const char* name : {"incast", "loss", "slow_receiver"}) {
    EXPECT_EQ(encode_schema(Played(brief(name)).traces[0].schema), encode_schema(healthy.traces[0].schema));
  }
}

TEST(Tape, TotalsNeverFallAndDoNotDependOnWhenTheyWereLastRead) {
  const Settings settings = brief("cc_ignored");
  const Tape tape(settings);
  Tape::Head often(tape, 1);
  Tape::Totals before{};
  for (Nanos time = 0; time < 2 * settings.duration_ns + kMillisecond; time += 1700) {
    const Tape::Totals totals = often.at(time);
    ASSERT_TRUE(std::ranges::equal(before, totals, std::less_equal())) << time;
    // 1.7 us on the line hold 19 packets.
    ASSERT_LE(totals[kTxPackets] - before[kTxPackets], 21) << time;
    before = totals;
    ASSERT_TRUE(time % 1000 != 0 || totals == Tape::Head(tape, 1).at(time)) << time;
  }
}

TEST(Tape, LoopsWhatTheFabricCountedForYears) {
  const Settings settings = brief("incast");
  const Played run(settings);
  const double cnps = run.of("node1").growth("cnp_sent", run.first(Cause::incast));
  constexpr Nanos kLoops = 10'000'000'000;
  const Tape tape(settings);
  EXPECT_EQ(Tape::Head(tape, 0).at(kLoops * settings.duration_ns)[kCnpsSent], cnps * kLoops);
}

TEST(Dcqcn, TheFirstCnpHalvesTheRateAndFastRecoveryWinsBackHalfOfTheRest) {
  ReactionPoint limiter;
  limiter.cut(kSecond);
  EXPECT_DOUBLE_EQ(limiter.rate(), 0.5);
  limiter.recover(limiter.next_increase());
  EXPECT_DOUBLE_EQ(limiter.rate(), 0.75);
  while (limiter.next_increase() != kNever) limiter.recover(limiter.next_increase());
  EXPECT_DOUBLE_EQ(limiter.rate(), 1);
}

}  // namespace
}  // namespace rdmascope::sim
