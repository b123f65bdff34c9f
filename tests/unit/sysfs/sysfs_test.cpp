#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "engine/base/text.h"
#include "engine/model/catalog.h"
#include "engine/model/pma.h"
#include "engine/model/roles.h"
#include "pmd/sysfs/parse.h"

namespace rdmascope {
namespace {

using pmd::sysfs::parse_counter;
using Names = std::vector<std::string>;

Names summands(const std::string& role, const std::vector<std::pair<std::string, std::string>>& names) {
  std::vector<Counter> counters;
  for (const auto& [family, name] : names) counters.push_back(catalog::describe(family, name));
  Names found;
  for (const RoleSum& sum : role_sums(counters)) {
    if (sum.role != role) continue;
    for (const std::uint32_t index : sum.counters) found.push_back(counters[index].name);
  }
  return found;
}

TEST(Catalog, EveryRowIsReachableAndHasHelpAndAKnownRole) {
  for (const catalog::Family& family : catalog::families()) {
    std::set<std::string_view> names;
    for (const catalog::Row& row : family.rows) {
      SCOPED_TRACE(std::string(family.name) + " " + std::string(row.name));
      EXPECT_TRUE(names.insert(row.name).second);
      EXPECT_TRUE(row.role.empty() || catalog::find_role(row.role) != nullptr);
      Counter expected = catalog::describe(family, row);
      EXPECT_TRUE(expected.help.ends_with('.'));
      if (const std::size_t at = expected.name.find("{p}"); at != std::string::npos) {
        expected.name.replace(at, 3, "5");
        expected.priority = 5;
      }
      EXPECT_EQ(catalog::describe(family.name, expected.name), expected);
    }
  }
}

TEST(Catalog, EveryRoleHasACounterAndItsSummandsShareAScale) {
  std::set<std::string> used{"module_temperature", "chip_temperature"};  // Sensors have these, and are in no family.
  for (const catalog::Family& family : catalog::families()) {
    std::map<std::pair<std::string, int>, Scale> scales;
    for (const catalog::Row& row : family.rows) {
      const Counter counter = catalog::describe(family, row);
      if (counter.role.empty()) continue;
      used.insert(counter.role);
      EXPECT_EQ(scales.try_emplace({counter.role, counter.rank}, counter.scale).first->second, counter.scale)
          << row.name;
    }
  }
  for (const catalog::Role& role : catalog::roles()) EXPECT_TRUE(used.contains(std::string(role.name))) << role.name;
}

TEST(Catalog, PmaCountersSaturateAtTheWidthsOfThePmaView) {
  for (const PmaField& field : kPmaFields) {
    const Counter counter = catalog::describe("ib_pma", field.counter);
    const bool traffic = field.words || field.name.ends_with("Pkts");
    EXPECT_EQ(counter.bits, traffic ? 64 : field.bits) << field.name;
    EXPECT_EQ(counter.behaviour, Behaviour::saturates) << field.name;
    EXPECT_EQ(counter.role, field.role) << field.name;
    EXPECT_EQ(counter.scale.multiplier, field.words ? 4U : 1U) << field.name;
  }
}

TEST(Catalog, PartsOfTheTrafficAddUp) {
  EXPECT_EQ(summands("rx_bytes", {{"irdma", "ip4InOctets"}, {"irdma", "ip6InOctets"}, {"irdma", "ip4InMcastOctets"}}),
            (Names{"ip4InOctets", "ip6InOctets"}));
  EXPECT_EQ(summands("pause_rx", {{"ice", "rx_priority_0_xoff.nic"}, {"ice", "rx_priority_7_xoff.nic"}}).size(), 2U);
}

TEST(Catalog, TwoViewsOfTheSameTrafficAreNeverAdded) {
  EXPECT_EQ(summands("cnp_sent", {{"mlx5", "cc_tx_cnp_pkts"}, {"mlx5", "np_cnp_sent"}}), Names{"np_cnp_sent"});
  EXPECT_EQ(summands("tx_packets",
                     {{"ib_pma", "port_xmit_packets"}, {"bnxt_re", "tx_pkts"}, {"bnxt_re", "tx_roce_only_pkts"}}),
            Names{"tx_roce_only_pkts"});
  EXPECT_EQ(summands("rx_bytes", {{"ib_pma", "port_rcv_data"}, {"ib_pma", "port_rcv_data_64"}}),
            Names{"port_rcv_data_64"});
  EXPECT_EQ(summands("rx_discard", {{"irdma", "ip4InDiscards"}, {"i40e", "port.rx_discards"}}), Names{"ip4InDiscards"});
}

TEST(Catalog, ACounterMeansTheSameThroughDevxAndThroughTheKernel) {
  EXPECT_EQ(catalog::describe("mlx5_core", "np_cnp_sent"), catalog::describe("mlx5", "np_cnp_sent"));
  EXPECT_EQ(catalog::describe("mlx5_core", "rp_cur_flows").behaviour, Behaviour::gauge);
}

TEST(Catalog, AnUnknownCounterHasItsFamilysWidthAndNoRole) {
  EXPECT_EQ(catalog::describe("mlx5", "new_counter"), (Counter{.name = "new_counter", .bits = 32}));
  EXPECT_EQ(catalog::describe("acme", "tx_bytes"), (Counter{.name = "tx_bytes"}));
  EXPECT_EQ(catalog::describe("mlx5_core", "rx_prio8_pause").role, "");
  EXPECT_EQ(catalog::describe("mlx5_core", "rx_prio{p}_pause").role, "");
}

TEST(Catalog, RecognisesAFamilyOnlyWhenItsNamesTell) {
  EXPECT_EQ(catalog::recognise(Names{"out_of_buffer", "np_cnp_sent"}), "mlx5");
  EXPECT_EQ(catalog::recognise(Names{"out_of_buffer", "np_cnp_sent", "active_qps"}), "bnxt_re");
  EXPECT_EQ(catalog::recognise(Names{"duplicate_request", "sent_pkts"}), "rxe");
  EXPECT_EQ(catalog::recognise(Names{"tx_bytes"}), "");
  EXPECT_EQ(catalog::recognise(Names{"out_of_buffer", "a", "b", "c", "d"}), "");
  EXPECT_EQ(catalog::recognise(Names{}), "");
}

TEST(Catalog, LengthensTheDefaultPeriodOnlyOfDriversThatFrequentReadsPutAtRisk) {
  EXPECT_EQ(catalog::safe_period("irdma", kMillisecond), 10 * kMillisecond);
  EXPECT_EQ(catalog::safe_period("bnxt_re", kSecond), kSecond);
  EXPECT_EQ(catalog::safe_period("mlx5", kMillisecond), kMillisecond);
  EXPECT_EQ(catalog::safe_period("", kMillisecond), kMillisecond);
}

TEST(Catalog, FindsOtherSamplersColumnsInAnyCase) {
  EXPECT_EQ(catalog::find("CNPSENT")->name, "cnpSent");
  EXPECT_EQ(catalog::find("PortXmitData")->name, "port_xmit_data");
  EXPECT_EQ(catalog::find("RX_PRIO3_PAUSE")->priority, 3);
  EXPECT_EQ(catalog::find("tx_bytes")->role, "tx_bytes");
  EXPECT_FALSE(catalog::find("active_users"));
}

TEST(SysfsText, ACounterIsReadExactlyOrNotAtAll) {
  std::uint64_t value = 0;
  EXPECT_EQ(parse_counter("18446744073709551615\n", value), 0);
  EXPECT_EQ(value, UINT64_MAX);
  for (const char* text : {"", "\n", "N/A (no PMA)\n", "-1\n", "0x10\n", "1.5\n", "12 packets\n", "1\n2\n",
                           "18446744073709551616\n", "100000000000000000000"}) {
    EXPECT_NE(parse_counter(text, value), 0) << text;
  }
}

TEST(SysfsText, TheFastParserAgreesWithTheStandardOne) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must be repeatable.
  for (int i = 0; i < 20'000; ++i) {
    std::string text = std::to_string(random() >> random() % 64);
    if (i % 2 == 0) text.insert(1 + random() % text.size(), 1, "0123456789/:x\xb5"[random() % 14]);
    std::uint64_t value = 0;
    const bool good = parse_counter(text + (i % 3 == 0 ? "" : "\n"), value) == 0;
    ASSERT_EQ(good ? std::optional(value) : std::nullopt, parse_unsigned(text)) << text;
  }
}

TEST(SysfsText, AnOddRateStaysUnknown) {
  EXPECT_EQ(pmd::sysfs::parse_rate("2.5 Gb/sec (1X SDR)"), 2'500'000'000U);
  EXPECT_EQ(pmd::sysfs::parse_rate("400 Gb/sec"), 400'000'000'000U);
  for (const char* text : {"", "fast", "100", "100 MB/sec", "-1 Gb/sec", "inf Gb/sec", "nan Gb/sec", "0 Gb/sec (1X)"}) {
    EXPECT_EQ(pmd::sysfs::parse_rate(text), 0U) << text;
  }
}

}  // namespace
}  // namespace rdmascope
