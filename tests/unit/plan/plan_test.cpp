#include <gtest/gtest.h>

#include <map>

#include "engine/model/catalog.h"
#include "engine/model/roles.h"
#include "engine/model/schema_codec.h"
#include "engine/plan/placement.h"
#include "engine/plan/streams.h"

namespace rdmascope::plan {
namespace {

using Names = std::set<std::string>;
using Streams = std::map<std::string, std::pair<Nanos, Names>>;

SourceSurvey offering(const std::string& source, const std::vector<std::pair<const char*, const char*>>& counters,
                      bool cheaper_in_part, Nanos period) {
  Offer offer{.port = 1, .default_period_ns = period, .cheaper_in_part = cheaper_in_part};
  for (const auto& [family, name] : counters) offer.counters.push_back(catalog::describe(family, name));
  return {source, {.offers = {offer}}};
}

Streams plan_mlx5(const Request& request, const Names& failing = {}) {
  Device device{.ports = {{}}};
  device.name = "mlx5_0";
  const std::vector<SourceSurvey> surveys{
      offering("devx", {{"mlx5", "np_cnp_sent"}, {"mlx5_core", "rx_vport_rdma_unicast_bytes"}}, true,
               250 * kMicrosecond),
      offering("netlink", {{"mlx5", "np_cnp_sent"}, {"mlx5", "rx_write_requests"}}, false, kMillisecond),
      offering("sysfs",
               {{"mlx5", "np_cnp_sent"},
                {"ib_pma", "port_rcv_data"},
                {"ib_pma", "port_xmit_data"},
                {"ib_pma", "symbol_error"}},
               true, 10 * kMillisecond)};
  Streams streams;
  for (const StreamPlan& plan : plan_streams(device, surveys, request, failing)) {
    streams[plan.schema.name].first = plan.schema.period_ns;
    for (const Counter& counter : plan.schema.counters) streams[plan.schema.name].second.insert(counter.name);
  }
  return streams;
}

TEST(Plan, TakesEachCounterOnceFromItsCheapestSourceAndHurriesOnlyTheUrgent) {
  EXPECT_EQ(plan_mlx5({}),
            (Streams{{"mlx5_0/1/devx", {250 * kMicrosecond, {"np_cnp_sent", "rx_vport_rdma_unicast_bytes"}}},
                     {"mlx5_0/1/netlink", {kSecond, {"rx_write_requests"}}},
                     {"mlx5_0/1/sysfs", {10 * kMillisecond, {"port_xmit_data"}}},
                     {"mlx5_0/1/sysfs.slow", {kSecond, {"port_rcv_data", "symbol_error"}}}}));
}

std::map<std::string, Priority> priorities(Port port, const std::vector<SourceSurvey>& surveys) {
  Device device{.ports = {std::move(port)}};
  device.name = "mlx5_0";
  std::map<std::string, Priority> found;
  for (const StreamPlan& plan : plan_streams(device, surveys, {})) {
    found[plan.schema.name] = plan.priority;
    EXPECT_EQ(plan.priority == Priority::fast, plan.schema.period_ns < kSecond) << plan.schema.name;
  }
  return found;
}

TEST(Plan, SpendsFirmwareTimeOnASecondFastStreamOnlyForCongestionTrafficOrPause) {
  using enum Priority;
  const std::vector<SourceSurvey> surveys{
      offering("devx", {{"mlx5", "np_cnp_sent"}, {"mlx5_core", "rx_vport_rdma_unicast_bytes"}}, false, kMillisecond),
      offering("netlink", {{"mlx5", "np_cnp_sent"}, {"mlx5", "out_of_buffer"}}, false, kMillisecond),
      offering("sysfs", {{"ib_pma", "port_rcv_data"}, {"ib_pma", "port_xmit_wait"}}, true, kMillisecond)};
  EXPECT_EQ(priorities({.link_layer = LinkLayer::ethernet}, surveys),
            (std::map<std::string, Priority>{
                {"mlx5_0/1/devx", fast}, {"mlx5_0/1/netlink", background}, {"mlx5_0/1/sysfs", background}}));
  EXPECT_EQ(priorities({.link_layer = LinkLayer::infiniband}, surveys).at("mlx5_0/1/sysfs"), fast);
  EXPECT_EQ(priorities({.metadata = {{"state", "1: DOWN"}}}, surveys).at("mlx5_0/1/devx"), background);
}

TEST(Plan, LeavesAFailingSourceOnlyWhatNoOtherHas) {
  const Streams streams = plan_mlx5({}, {"1/devx"});
  EXPECT_EQ(streams.at("mlx5_0/1/netlink"), (Streams::mapped_type{kMillisecond, {"np_cnp_sent", "rx_write_requests"}}));
  EXPECT_EQ(streams.at("mlx5_0/1/devx").second, Names{"rx_vport_rdma_unicast_bytes"});
}

TEST(Plan, ReadsNamedCountersAtTheAskedPeriodAndNothingElse) {
  EXPECT_EQ(plan_mlx5({.selection = {.counters = {"symbol_error", "cnp_*"}}, .period_ns = 5 * kMillisecond}),
            (Streams{{"mlx5_0/1/devx", {5 * kMillisecond, {"np_cnp_sent"}}},
                     {"mlx5_0/1/sysfs", {5 * kMillisecond, {"symbol_error"}}}}));
}

TEST(Plan, GivesADeviceItsOwnSettings) {
  const Request request{.period_ns = kSecond,
                        .devices = {{"efa*", 1}, {"mlx5_?", kMillisecond, {}, {"cnp_sent"}}, {"*", 2}}};
  EXPECT_EQ(plan_mlx5(request), (Streams{{"mlx5_0/1/devx", {kMillisecond, {"np_cnp_sent"}}}}));
}

TEST(Roles, AreNeverShownFromAPartOfTheirSummands) {
  const std::vector<Counter> both{catalog::describe("irdma", "ip4InOctets"), catalog::describe("irdma", "ip6InOctets")};
  EXPECT_EQ(role_sums(both).at(0).counters.size(), 2U);
  EXPECT_TRUE(role_sums(subset(both, {true, false})).empty());
  EXPECT_TRUE(role_sums(subset(both, {true, false}), PartialRoles::include).at(0).partial);
}

TEST(Roles, AreExactHoweverLargeOrSmall) {
  EXPECT_EQ(scaled_decimal(UINT64_MAX, {4, 1}), "73786976294838206460");
  EXPECT_EQ(scaled_decimal(1'000'125, {1, 1'000'000}), "1.000125");
}

TEST(SchemaCodec, KeepsEveryFieldSkipsUnknownOnesAndRefusesACutSchema) {
  const Schema schema{.name = "a/1/mad",
                      .host = "h",
                      .aliases = {"ib0"},
                      .port = 0,
                      .lid = 7,
                      .scope = Scope::member,
                      .card = "c",
                      .link = "l",
                      .period_ns = 9,
                      .simulated = true,
                      .metadata = {{"k", "v"}},
                      .counters = {catalog::describe("ib_pma", "port_rcv_data")}};
  const std::string bytes = encode_schema(schema);
  EXPECT_EQ(decode_schema(bytes + std::string("\xf0\1\0\0\0x", 6)), schema);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW((void)decode_schema(bytes.substr(0, size)), Error);
}

/// Two nodes of two cores, each with hyperthreads N and N + 4.
std::vector<Cpu> two_sockets() {
  std::vector<Cpu> cpus;
  for (unsigned id = 0; id < 8; ++id) cpus.push_back({id, id % 4, {static_cast<int>(id % 4 / 2)}});
  return cpus;
}

bool unclaimed(unsigned /*cpu*/) { return true; }

TEST(Placement, PutsPortsOnFewCoresNearTheirNicAndKeepsBlockingWorkOffThem) {
  Placement placement(two_sockets(), false, unclaimed);
  EXPECT_EQ(placement.place({0, true, 0.2}), 5U);
  EXPECT_EQ(placement.place({0, true, 0.2}), 5U);
  EXPECT_EQ(placement.place({0, true, 0.2}), 4U);
  EXPECT_EQ(placement.place({1, true, 0.2}), 7U);
  EXPECT_EQ(placement.place({1, false, 0.2}), 6U);
}

TEST(Placement, UsesEveryCoreThatTheUserNamed) {
  Placement placement({{2, 2, {0}}, {3, 3, {0}}}, true, unclaimed);
  EXPECT_EQ(placement.place({0, true, 0.01}), 3U);
  EXPECT_EQ(placement.place({0, true, 0.01}), 2U);
}

TEST(Placement, LeavesACpuForReadersAndMakesDoWithOne) {
  Placement two({{0, 0, {0}}, {1, 1, {0}}}, false, unclaimed);
  EXPECT_EQ(two.place({0, true, 0.9}), 1U);
  EXPECT_EQ(two.place({0, true, 0.9}), 1U);
  Placement one({{4, 0, {0}}}, false, [](unsigned) { return false; });
  EXPECT_EQ(one.place({1, true, 0.9}), 4U);
  EXPECT_EQ(one.place({1, false, 0.9}), 4U);
}

TEST(Placement, AvoidsACoreOnWhichAnotherEngineSpins) {
  Placement placement(two_sockets(), false, [](unsigned cpu) { return cpu != 5; });
  EXPECT_EQ(placement.place({0, true, 0.1}), 4U);
}

}  // namespace
}  // namespace rdmascope::plan
