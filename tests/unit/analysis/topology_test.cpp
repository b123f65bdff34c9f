#include <gmock/gmock.h>

#include "apps/explain/explain.h"
#include "engine/record/watch.h"
#include "tests/unit/analysis/tape.h"

namespace rdmascope::analysis {
namespace {

constexpr Nanos kFrom = 400 * kMillisecond;
constexpr Nanos kTo = 600 * kMillisecond;

using Roles = std::vector<std::pair<std::string, Curve>>;

Tape function_of(const std::string& device, const std::string& link, const Roles& roles) {
  Tape tape("a", kMillisecond, kSecond, roles);
  tape.schema.name = device + "/1/a";
  tape.schema.device = device;
  tape.schema.link = link;
  return tape;
}

/// Its reads are `late` after those of the bond's own stream.
Tape member_of(const std::string& netdev, Nanos late, const Roles& roles) {
  Tape tape("ethtool." + netdev, 10 * kMillisecond, kSecond, roles);
  tape.schema.scope = Scope::member;
  tape.schema.label = netdev;
  for (FrameHeader& header : tape.headers) header.time_ns += late;
  return tape;
}

Tape device_wide(const std::string& link, const Roles& roles) {
  Tape tape = function_of("nic", link, roles);
  tape.schema.name = "nic/-/a";
  tape.schema.port.reset();
  tape.schema.scope = Scope::device;
  tape.schema.rate_bps = 0;
  return tape;
}

const PortSummary& port_named(const Report& report, const std::string& name) {
  return report.ports.at(std::ranges::find(report.ports, name, [](const auto& port) { return port.info.name; }) -
                         report.ports.begin());
}

std::vector<std::string> outline(const Report& report) {
  std::vector<std::string> findings;
  for (const Finding& one : report.findings)
    findings.push_back(std::string(to_string(one.kind)) + " " + report.ports[one.ports[0]].info.name);
  return findings;
}

bool fires(const std::string& text, const std::vector<Tape>& tapes) {
  struct Sink final : FrameSink {
    record::WatchList watches;
    bool fired = false;
    explicit Sink(const record::Trigger& trigger) : watches({&trigger, 1}) {}
    void begin_stream(StreamId id, const Schema& schema) override { watches.begin_stream(id, schema); }
    void frames(StreamId id, const FrameBlock& block) override {
      watches.frames(id, block, [this](const record::Trigger&, Nanos, Nanos) { fired = true; });
    }
  };
  const record::Trigger trigger = record::parse_trigger(text);
  Sink sink(trigger);
  play(tapes, sink, 20 * kMillisecond);
  return sink.fired;
}

using testing::ElementsAre;

TEST(Bond, HasTheSumOfItsMembersErrorsAndIsAsPausedAsTheWorst) {
  const std::vector<Tape> tapes{
      Tape("a", kMillisecond, kSecond, {{"rx_bytes", steady(kLine / 2)}}),
      member_of("eth0", 0, {{"rx_error", steady(100)}, {"pause_tx_duration", steady(60'000)}}),
      member_of("eth1", 3 * kMillisecond, {{"rx_error", steady(300)}, {"pause_tx_duration", steady(70'000)}})};
  const Report report = analyze(tapes, {}, 100 * kMillisecond);
  ASSERT_EQ(report.ports.size(), 1);
  EXPECT_NEAR(report.ports[0].totals[Signal::rx_error].amount, 400, 1e-6);
  EXPECT_NEAR(report.ports[0].totals[Signal::pause_tx_duration].amount, 0.07, 0.001);
  EXPECT_THAT(outline(report), ElementsAre("link_errors nic/1", "slow_receiver nic/1"));
  EXPECT_EQ(report.findings[1].severity, Severity::warning);

  EXPECT_TRUE(fires("rx_error > 350/s on nic/1", tapes));
  EXPECT_FALSE(fires("rx_error > 450/s", tapes));
  EXPECT_FALSE(fires("pause_tx_duration > 10%", tapes));
}

TEST(Bond, IsJudgedByItsWholeRate) {
  Tape bond("a", 100 * kMicrosecond, kSecond,
            {{"rx_bytes", steady(0.9 * kLine)}, {"cnp_sent", raised(kFrom, kTo, 1e5)}});
  EXPECT_THAT(outline(analyze({bond})), ElementsAre("incast nic/1"));
  bond.schema.rate_bps *= 2;
  EXPECT_THAT(outline(analyze({bond})), ElementsAre("fabric_congestion nic/1"));
}

TEST(Switchdev, TheDevicesCongestionCountersBelongToItsOnlyPort) {
  const std::vector<Tape> tapes{device_wide("", {{"cnp_sent", raised(kFrom, kTo, 1e5)}}),
                                function_of("nic", "", {{"rx_bytes", steady(0.96 * kLine)}})};
  const Report report = analyze(tapes);
  EXPECT_EQ(report.ports.size(), 1);
  EXPECT_THAT(outline(report), ElementsAre("incast nic/1"));
  EXPECT_TRUE(fires("cnp_sent > 0 on nic/1", tapes));
}

TEST(Switchdev, OfSeveralPortsOnlyTheOneOnTheDevicesLinkGetsThem) {
  const Tape first = function_of("nic", "", {{"rx_bytes", steady(0)}});
  Tape uplink = function_of("nic", "L", {{"rx_bytes", steady(0.96 * kLine)}});
  uplink.schema.name = "nic/9/a";
  uplink.schema.port = 9;
  const Roles cnps{{"cnp_sent", raised(kFrom, kTo, 1e5)}};
  EXPECT_THAT(outline(analyze({device_wide("L", cnps), first, uplink})), ElementsAre("incast nic/9"));
  EXPECT_THAT(outline(analyze({device_wide("", cnps), first, uplink})), ElementsAre("unknown nic/-"));
}

TEST(Switchdev, ThePfsOwnPortReadsAsDownAndSharesItsUplinksCounters) {
  Tape first = function_of("nic", "L", {{"rx_bytes", steady(0)}});
  first.schema.metadata["state"] = "1: DOWN";
  Tape uplink = function_of("nic", "L", {{"wire_rx_bytes", steady(0.96 * kLine)}});
  uplink.schema.name = "nic/10/a";
  uplink.schema.port = 10;
  uplink.schema.metadata["state"] = "4: ACTIVE";
  const Tape cnps = device_wide("L", {{"cnp_sent", raised(kFrom, kTo, 1e5)}});
  EXPECT_THAT(outline(analyze({cnps, first, uplink})), ElementsAre("incast nic/10"));
}

TEST(SharedLink, AVfHasItsPfsPausesAndErrorsAndTheyAreOneFinding) {
  const Roles traffic{{"rx_bytes", steady(kLine / 10)}};
  const std::vector<Tape> tapes{
      function_of("vf0", "L", traffic), function_of("vf1", "L", traffic), function_of("other", "M", traffic),
      function_of(
          "pf", "L",
          {{"pause_tx_duration", steady(2e5)}, {"fec_uncorrectable", steady(5)}, {"out_of_buffer", steady(0)}})};
  const Report report = analyze(tapes);
  EXPECT_THAT(outline(report), ElementsAre("slow_receiver pf/1", "link_errors pf/1"));
  const PortSummary& vf = port_named(report, "vf0/1");
  EXPECT_EQ(vf.totals[Signal::fec_uncorrectable].amount, 5);
  EXPECT_EQ(vf.info.signals[Signal::pause_tx_duration].owner, "pf/1");
  EXPECT_FALSE(vf.totals[Signal::out_of_buffer].value());
  EXPECT_FALSE(port_named(report, "other/1").totals[Signal::pause_tx_duration].value());

  EXPECT_TRUE(fires("pause_tx_duration > 10% on vf0", tapes));
  EXPECT_FALSE(fires("pause_tx_duration > 10% on other", tapes));
}

TEST(SharedLink, TwoFunctionsThatBothCountAFaultMakeOneFinding) {
  const Roles errors{{"symbol_error", steady(40)}};
  const Report report = analyze({function_of("a", "L", errors), function_of("b", "L", errors)});
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].ports.size(), 2);
}

TEST(SharedLink, AFunctionIsJudgedByTheWholeLinksLoad) {
  const Roles half{{"rx_bytes", steady(0.48 * kLine)}, {"cnp_sent", raised(kFrom, kTo, 1e5)}};
  EXPECT_THAT(outline(analyze({function_of("a", "L", half), function_of("b", "L", half)})), ElementsAre("incast a/1"));
  for (const Nanos period : {kMillisecond, 100 * kMillisecond}) {
    const Tape wire("wire", period, kSecond, {{"wire_rx_bytes", steady(0.97 * kLine)}});
    EXPECT_THAT(outline(analyze({function_of("nic", "", half), wire})), ElementsAre("incast nic/1")) << period;
  }
}

TEST(SharedLink, ASlowWireCounterStillSpeaksWhenItsStreamEndsFirst) {
  Tape wire = function_of("pf", "L", {});
  const Tape slow("wire", 100 * kMillisecond, kSecond, {{"wire_rx_bytes", steady(0.97 * kLine)}});
  std::tie(wire.schema.counters, wire.schema.period_ns) = std::tie(slow.schema.counters, slow.schema.period_ns);
  std::tie(wire.headers, wire.values, wire.flags) = std::tie(slow.headers, slow.values, slow.flags);
  wire.schema.name = "pf/1/wire";
  const Tape pf = function_of("pf", "L", {{"rx_bytes", steady(0)}});
  const Tape vf = function_of("vf", "L", {{"rx_bytes", steady(0.3 * kLine)}, {"cnp_sent", steady(1e5)}});
  for (const auto& tapes : {std::vector{wire, pf, vf}, {vf, pf, wire}}) {
    const Report report = analyze(tapes);
    EXPECT_THAT(outline(report), ElementsAre("incast vf/1"));
    const rate::SignalSource& source = port_named(report, "vf/1").info.signals[Signal::wire_rx_bytes];
    EXPECT_EQ(std::tuple(source.role, source.owner, source.resolution_ns),
              std::tuple("wire_rx_bytes", "pf/1", 100 * kMillisecond));
  }
}

// If each function added all the others up for itself, this would take many minutes.
TEST(SharedLink, HundredsOfFunctionsAreAddedUpOnce) {
  constexpr int kFunctions = 250;
  std::vector<Tape> tapes;
  for (int i = 0; i < kFunctions; ++i) {
    Tape& tape = tapes.emplace_back("a", 50 * kMillisecond, kSecond, Roles{{"rx_bytes", steady(1e7)}});
    tape.schema.device = "vf" + std::to_string(i);
    tape.schema.name = tape.schema.device + "/1/a";
    tape.schema.link = "L";
  }
  for (const PortSummary& port : analyze(tapes).ports)
    EXPECT_NEAR(port.totals[Signal::wire_rx_bytes].amount, kFunctions * 1e7, 1);
}

TEST(Link, CorrectedErrorsAloneAreNoFault) {
  EXPECT_THAT(outline(analyze({function_of("a", "", {{"fec_corrected", steady(1e4)}})})), ElementsAre());
}

TEST(Link, OneThatIsDownIsAFindingUnlessItCarriesTraffic) {
  for (const double bytes : {0.0, kLine}) {
    Tape tape = function_of("a", "", {{"rx_bytes", steady(bytes)}});
    tape.schema.metadata["state"] = "1: DOWN";
    EXPECT_EQ(outline(analyze({tape})),
              bytes == 0 ? std::vector<std::string>{"link_down a/1"} : std::vector<std::string>{});
  }
}

TEST(Streams, TheFastestThatHasARoleSpeaksForIt) {
  const Tape other_priorities("slow", kSecond, kSecond, {{"pause_tx_duration", steady(0)}});
  const Tape lossless("fast", kMillisecond, kSecond, {{"pause_tx_duration", raised(kFrom, kTo, 5e5)}});
  const Report report = analyze({other_priorities, lossless});
  EXPECT_EQ(report.episodes.at(0).cause, Cause::slow_receiver);
  EXPECT_EQ(report.episodes.at(0).length(), kTo - kFrom);
}

}  // namespace
}  // namespace rdmascope::analysis
