#include "engine/analysis/health.h"

#include <gmock/gmock.h>

#include "apps/explain/explain.h"
#include "engine/base/text.h"
#include "tests/unit/analysis/tape.h"

namespace rdmascope::analysis {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Settings kHealthyRail{{"hca_type", "MT4129"},  {"state", "4: ACTIVE"},     {"pfc", "3"},
                            {"trust", "dscp"},       {"dscp", "0-25:0,26-63:3"}, {"dcqcn.rp_ai_rate", "5"},
                            {"pcie.speed", "16"},    {"pcie.width", "16"},       {"pcie.max_speed", "16"},
                            {"pcie.max_width", "16"}};

/// Rail `r` of host `h` is at `h * rails + r`.
std::vector<Tape> fleet_of(int hosts, int rails) {
  std::vector<Tape> tapes;
  for (int i = 0; i < hosts * rails; ++i) {
    Schema& schema = tapes.emplace_back(Tape("a", kSecond, kSecond, {{"rx_bytes", steady(0)}})).schema;
    schema.host = "h" + std::to_string(i / rails);
    schema.device = "r" + std::to_string(i % rails);
    schema.name = schema.device + "/1/a";
    schema.metadata = kHealthyRail;
  }
  return tapes;
}

std::vector<std::string> verdicts_of(const Report& report) {
  std::vector<std::string> verdicts;
  for (const Finding& finding : report.findings) {
    std::string& words = verdicts.emplace_back(to_string(finding.severity)).append(" ").append(to_string(finding.kind));
    for (const PortId id : finding.ports) words += " " + report.ports[id].info.host + report.ports[id].info.device;
  }
  return verdicts;
}

std::string first_evidence(const Report& report) {
  return join(explain::describe(report.findings.at(0), report).evidence, " ");
}

Tape with_stalls(Tape tape, const std::function<std::uint64_t(std::size_t)>& percent) {
  tape.schema.counters.back().behaviour = Behaviour::gauge;
  const std::size_t width = tape.schema.counters.size();
  for (std::size_t frame = 0; frame < tape.headers.size(); ++frame)
    tape.values[(frame + 1) * width - 1] = percent(frame);
  tape.schema.metadata = kHealthyRail;
  return tape;
}

TEST(Siblings, EachKindOfSettingMakesItsOwnRailOdd) {
  std::vector<Tape> tapes = fleet_of(1, 8);
  tapes[1].schema.metadata["dscp"] = "0-26:0,27-63:3";
  tapes[3].schema.metadata["pfc"] = "none";
  tapes[4].schema.metadata["trust"] = "pcp";
  tapes[6].schema.metadata["dcqcn.rp_ai_rate"] = "50";
  tapes[7].schema.metadata.erase("pfc");
  const Report report = analyze(tapes);
  EXPECT_THAT(verdicts_of(report), ElementsAre("warning config_mismatch h0r1", "warning config_mismatch h0r3",
                                               "warning config_mismatch h0r4", "warning config_mismatch h0r6"));
  EXPECT_THAT(first_evidence(report), HasSubstr("26 to priority 0 here, and 26 to priority 3 on 7 of the 8"));
}

TEST(Siblings, ASecondHostIsNotDrawnIntoTheFaultOfTheFirst) {
  std::vector<Tape> tapes = fleet_of(2, 4);
  tapes[2].schema.metadata["pfc"] = "none";
  EXPECT_THAT(verdicts_of(analyze(tapes)), ElementsAre("warning config_mismatch h0r2"));
}

TEST(Siblings, OfTwoHostsThatDifferNeitherIsBlamed) {
  std::vector<Tape> tapes = fleet_of(2, 1);
  tapes[1].schema.metadata["pfc"] = "none";
  EXPECT_THAT(verdicts_of(analyze(tapes)), ElementsAre("info config_mismatch h1r0 h0r0"));
}

TEST(Siblings, OneFastRailMakesNoOtherSlow) {
  std::vector<Tape> tapes = fleet_of(1, 4);
  tapes[0].schema.rate_bps *= 2;
  EXPECT_THAT(verdicts_of(analyze(tapes)), IsEmpty());
}

TEST(Siblings, OnePortWithAnotherRateAndSeveralOtherSettingsMayServeAnotherNetwork) {
  std::vector<Tape> tapes = fleet_of(1, 4);
  Schema& odd = tapes[3].schema;
  odd.rate_bps /= 2;
  odd.metadata["trust"] = "pcp";
  odd.metadata["dscp"] = "none";
  EXPECT_THAT(verdicts_of(analyze(tapes)), ElementsAre("warning link_degraded h0r3", "warning config_mismatch h0r3"));
  odd.metadata["pfc"] = "none";
  EXPECT_THAT(verdicts_of(analyze(tapes)), ElementsAre("info link_degraded h0r3", "info config_mismatch h0r3"));
  odd.rate_bps *= 2;  // As a new card that nobody has set up.
  EXPECT_THAT(verdicts_of(analyze(tapes)), ElementsAre("warning config_mismatch h0r3"));
}

TEST(Siblings, ABondThatHasLostAMemberIsOneFindingWithOrWithoutThem) {
  for (const int bonds : {1, 4}) {
    std::vector<Tape> tapes = fleet_of(1, bonds);
    for (Tape& tape : tapes) tape.schema.metadata.insert({{"bond_members", "2"}, {"bond_members_down", "none"}});
    tapes[0].schema.metadata["bond_members_down"] = "eth3";
    tapes[0].schema.rate_bps /= 2;
    const Report report = analyze(tapes);
    EXPECT_THAT(verdicts_of(report), ElementsAre("warning link_degraded h0r0"));
    EXPECT_THAT(first_evidence(report), HasSubstr("eth3"));
  }
}

TEST(Health, PcieThatStallsNowAndThenIsOnlyInformation) {
  const Tape tape("a", kSecond, 100 * kSecond, {{"rx_bytes", steady(0)}, {"pcie_stall_read", steady(0)}});
  const auto stalling = [&](std::size_t every, std::uint64_t percent) {
    return verdicts_of(
        analyze({with_stalls(tape, [=](std::size_t frame) { return frame % every == 0 ? percent : 0; })}));
  };
  EXPECT_THAT(stalling(1, 29), IsEmpty());
  EXPECT_THAT(stalling(50, 80), ElementsAre("info pcie_degraded hostnic"));
  EXPECT_THAT(stalling(5, 30), ElementsAre("warning pcie_degraded hostnic"));
}

TEST(Health, ASlowReceiverQuotesItsPcieLinkAndStalls) {
  Tape tape = with_stalls(
      Tape("a", kSecond, 10 * kSecond, {{"pause_tx_duration", steady(300'000)}, {"pcie_stall_write", steady(0)}}),
      [](std::size_t /*frame*/) { return 62; });
  tape.schema.metadata["pcie.width"] = "4";
  const Report report = analyze({tape});
  ASSERT_THAT(verdicts_of(report), ElementsAre("critical slow_receiver hostnic", "warning pcie_degraded hostnic"));
  EXPECT_THAT(first_evidence(report), HasSubstr("16 GT/s x4, and the card can do 16 GT/s x16"));
  EXPECT_THAT(first_evidence(report), HasSubstr("writes stalled for 62%"));
  EXPECT_THAT(explain::describe(report.findings[0], report).advice, HasSubstr("Fix the PCIe link"));
}

TEST(Health, TheBitErrorRateIsOfTheBitsReceivedOrElseOfTheLineRate) {
  const Report counted = analyze(
      {Tape("a", kSecond, 4 * kSecond,
            {{"fec_corrected", steady(10)}, {"corrected_bits", steady(1e3)}, {"phy_rx_bytes", steady(1.25e9)}})});
  EXPECT_DOUBLE_EQ(readings_of(counted.ports.at(0).info).bit_error_rate().value_or(0), 1e-7);
  EXPECT_THAT(counted.findings, IsEmpty());
  const Report estimated =
      analyze({Tape("a", kSecond, 4 * kSecond, {{"fec_corrected", steady(10)}, {"corrected_bits", steady(1e7)}})});
  EXPECT_THAT(verdicts_of(estimated), ElementsAre("warning link_errors hostnic"));
  EXPECT_THAT(first_evidence(estimated), HasSubstr("1.0e-04, of the bits that the line rate allows"));
}

}  // namespace
}  // namespace rdmascope::analysis
