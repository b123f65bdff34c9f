// The shipped source against a double of ioctl(), for drivers and races that a veth cannot give.
#include "pmd/ethtool/ethtool.h"

#include <gtest/gtest.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <cstdarg>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "tests/support/allocations.h"

namespace {

using Statistics = std::vector<std::pair<std::string, std::uint64_t>>;

/// The one netdev that this program's ioctl() knows.
struct Nic {
  std::string name = "ens1";
  int index = 7;
  std::string driver = "mlx5_core";
  Statistics statistics;
  std::function<void(std::uint32_t command)> before = [](std::uint32_t) {};
  int commands = 0;
} nic;

/// Like copy_to_user(): a page that cannot be written is an error and not a signal.
bool copy_out(void* to, const void* from, std::size_t size) {
  const iovec source{const_cast<void*>(from), size};
  const iovec target{to, size};
  return ::process_vm_writev(::getpid(), &source, 1, &target, 1, 0) == static_cast<ssize_t>(size);
}

/// As in Linux 6.12, the caller's idea of the number of rows is ignored.
int answer_ethtool(void* data) {
  const std::uint32_t command = *static_cast<std::uint32_t*>(data);
  ++nic.commands;
  nic.before(command);
  const auto count = static_cast<std::uint32_t>(nic.statistics.size());
  if (command == ETHTOOL_GDRVINFO) {
    nic.driver.copy(static_cast<ethtool_drvinfo*>(data)->driver, sizeof ethtool_drvinfo::driver);
  } else if (command == ETHTOOL_GSSET_INFO) {
    static_cast<ethtool_sset_info*>(data)->data[0] = count;
  } else if (auto* strings = static_cast<ethtool_gstrings*>(data); command == ETHTOOL_GSTRINGS) {
    strings->len = count;
    for (std::size_t i = 0; i < count; ++i) {
      char row[ETH_GSTRING_LEN] = {};
      nic.statistics[i].first.copy(row, sizeof row);
      if (!copy_out(strings->data + i * sizeof row, row, sizeof row)) return EFAULT;
    }
  } else if (auto* values = static_cast<ethtool_stats*>(data); command == ETHTOOL_GSTATS) {
    values->n_stats = count;
    for (std::size_t i = 0; i < count; ++i) {
      if (!copy_out(values->data + i, &nic.statistics[i].second, sizeof(std::uint64_t))) return EFAULT;
    }
  } else {
    ADD_FAILURE() << "ethtool command " << command << " is not one of the reads";
  }
  return 0;
}

int answer(unsigned long request, ifreq& carrier) {
  if (request == SIOCGIFNAME ? carrier.ifr_ifindex != nic.index : carrier.ifr_name != nic.name) return ENODEV;
  if (request == SIOCETHTOOL) return answer_ethtool(carrier.ifr_data);
  if (request == SIOCGIFNAME) nic.name.copy(carrier.ifr_name, IFNAMSIZ);
  if (request == SIOCGIFHWADDR) std::memcpy(carrier.ifr_hwaddr.sa_data, "\x02\x00\x00\x00\x00\xfe", 6);
  return 0;
}

}  // namespace

extern "C" int ioctl(int /*fd*/, unsigned long request, ...) noexcept {
  va_list arguments;
  va_start(arguments, request);
  errno = answer(request, *va_arg(arguments, ifreq*));
  va_end(arguments);
  return errno == 0 ? 0 : -1;
}

namespace rdmascope::pmd::ethtool {
namespace {

using Readings = std::map<std::string, std::uint64_t>;

class Ethtool : public testing::Test {
 protected:
  void SetUp() override {
    nic = {.statistics = {
               {"rx_packets", 1}, {"rx_prio3_pause", 30}, {"rx_prio3_pause_duration", 31}, {"rx_discards_phy", 5}}};
    write("class/net/ens1/ifindex", "7");
    write("class/net/ens1/address", "02:00:00:00:00:fe");
    device.name = "mlx5_0";
    device.driver = "mlx5";
    device.ports = {{.netdev = "ens1"}};
  }

  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  }

  Survey survey(const std::vector<std::string>& sources = {}) {
    return make_source({.sysfs_root = root, .sources = sources})->survey(device);
  }

  void open(const std::vector<std::string>& sources = {}) {
    const Survey found = survey(sources);
    offer = found.offers.at(0);
    driver = offer.open(offer.counters);
  }

  Readings read() {
    std::vector<std::uint64_t> raw(offer.counters.size());
    std::vector<std::uint8_t> errors(raw.size());
    const std::size_t before = test::allocations();
    result = driver->read(raw, errors);
    allocations = test::allocations() - before;
    Readings readings;
    for (std::size_t i = 0; i < raw.size() && result.outcome <= Outcome::partial; ++i) {
      if (errors[i] == 0) readings[offer.counters[i].name] = raw[i];
    }
    return readings;
  }

  const std::filesystem::path root = testing::TempDir() + "ethtool-" + std::to_string(::getpid());
  const Readings with_roles{{"rx_prio3_pause", 30}, {"rx_prio3_pause_duration", 31}, {"rx_discards_phy", 5}};
  Device device;
  Offer offer;
  std::unique_ptr<Driver> driver;
  ReadResult result;
  std::size_t allocations = 0;
};

TEST_F(Ethtool, GivesEachNetdevDriversPauseAndErrorCountersTheirRoles) {
  const std::vector<std::array<std::string, 4>> rows{
      // The driver, a statistic, its role, and a statistic that only looks like one.
      {"ionic", "frames_rx_pripause", "pause_rx", "frames_rx_pri_3"},
      {"ionic", "frames_tx_pause", "link_pause_tx", "rx_pripause_3_1us_count"},
      {"mana", "hc_tc2_tx_pause_phy", "pause_tx", "hc_tx_bytes"},
      {"hns3", "mac_rx_pfc_pri4_pkt_num", "pause_rx", "mac_rx_pfc_pri4_xoff_time"},
      {"mlx4_en", "rx_pause_duration_prio_3", "pause_rx_duration", "rx_bytes"},
      {"mlx5e_rep", "rx_prio3_pause", "pause_rx", "rx_vport_rdma_unicast_bytes"},
      {"bnxt_en", "rx_fec_uncorrectable_blocks", "fec_uncorrectable", "rx_bytes_cos0"},
      {"cxgb4", "rx_bg2_frames_dropped", "rx_buffer_discard", "bg2_frames_dropped"},
      {"qede", "tx_pfc_frames", "pause_tx", "link_change_count"},
  };
  for (const auto& [driver_name, name, role, lookalike] : rows) {
    nic = {.driver = driver_name, .statistics = {{lookalike, 1}, {name, 2}}};
    open();
    EXPECT_EQ(read(), (Readings{{name, 2}})) << driver_name;
    EXPECT_EQ(offer.counters.at(0).role, role) << driver_name;
  }
}

TEST_F(Ethtool, ReadsOnlyCountersWithARoleOnAnRdmaPortUnlessItIsNamed) {
  open();
  EXPECT_EQ(read(), with_roles);
  EXPECT_FALSE(result.outdated);
  EXPECT_EQ(allocations, 0U);
  EXPECT_EQ(offer.burden, Burden::rtnl);
  EXPECT_EQ(offer.default_period_ns, kSecond);
  EXPECT_EQ(offer.counters[0].role, "pause_rx");
  EXPECT_EQ(offer.counters[0].priority, 3);
  open({"ethtool"});
  EXPECT_EQ(read().at("rx_packets"), 1U);
}

TEST_F(Ethtool, NeverGivesANetdevsCounterTheNameOfAnRdmaCounter) {
  nic.driver = "e1000e";
  nic.statistics = {{"rx_bytes", 1}, {"tx_bytes", 2}};
  write("class/infiniband/mlx5_0/ports/1/hw_counters/rx_bytes", "0");
  open();
  EXPECT_EQ(read(), (Readings{{"tx_bytes", 2}}));
  open({"ethtool"});
  EXPECT_EQ(read(), (Readings{{"netdev.rx_bytes", 1}, {"tx_bytes", 2}}));
}

TEST_F(Ethtool, KeepsValuesUnderTheirNamesWhenPfcMovesToAnotherPriority) {
  open();
  read();
  nic.statistics = {{"rx_packets", 1}, {"rx_discards_phy", 6}, {"rx_prio4_pause", 40}, {"rx_prio4_pause_duration", 41}};
  EXPECT_EQ(read(), (Readings{{"rx_discards_phy", 6}}));
  EXPECT_TRUE(result.outdated);
  EXPECT_EQ(allocations, 0U);
}

TEST_F(Ethtool, KeepsValuesUnderTheirNamesWhenTheyMoveBetweenAnyTwoCommands) {
  open();
  for (int moment = 1; moment <= 3; ++moment) {
    nic.commands = 0;
    nic.before = [&](std::uint32_t) {
      if (nic.commands == moment) std::swap(nic.statistics[1], nic.statistics[2]);
    };
    EXPECT_EQ(read(), with_roles) << moment;
  }
  nic.before = [](std::uint32_t command) {
    if (command == ETHTOOL_GSTATS) std::swap(nic.statistics[1], nic.statistics[2]);
  };
  read();
  EXPECT_EQ(result.outcome, Outcome::failed);
}

TEST_F(Ethtool, IsNotOverrunByATableThatGrowsJustBeforeItIsRead) {
  open();
  for (const std::uint32_t growing : {ETHTOOL_GSTATS, ETHTOOL_GSTRINGS}) {
    nic.before = [&](std::uint32_t command) { nic.statistics.resize(command == growing ? 80'000 : 4); };
    read();
    EXPECT_EQ(result.outcome, Outcome::failed);
    EXPECT_EQ(result.error, E2BIG);
  }
  nic.before = [](std::uint32_t command) {
    if (command == ETHTOOL_GSTATS) nic.statistics.resize(5000, {"queue", 0});
  };
  nic.statistics.resize(4);
  EXPECT_EQ(read(), with_roles);
  EXPECT_TRUE(result.outdated);
}

TEST_F(Ethtool, FollowsARenameAndNotTheNextNetdevOfThatName) {
  open();
  nic.name = "fabric0";
  EXPECT_EQ(read(), with_roles);
  nic.name = "ens1";
  nic.index = 8;
  read();
  EXPECT_EQ(result.outcome, Outcome::gone);
}

TEST_F(Ethtool, KnowsTheWidthsAtWhichI40eWraps) {
  nic.driver = "i40e";
  const Readings widths{{"port.rx_bytes", 48}, {"port.tx_unicast", 48},   {"port.rx_size_64", 48},
                        {"rx_multicast", 48},  {"port.link_xoff_rx", 32}, {"port.rx_priority_3_xoff_rx", 32},
                        {"rx_bytes", 64}};
  nic.statistics.assign(widths.begin(), widths.end());
  open({"ethtool"});
  ASSERT_EQ(offer.counters.size(), widths.size());
  for (const Counter& counter : offer.counters) EXPECT_EQ(counter.bits, widths.at(counter.name)) << counter.name;
}

TEST_F(Ethtool, KnowsI40esDiscardsByTheirOlderName) {
  nic.driver = "i40e";
  nic.statistics = {{"port.rx_dropped", 1}};
  open({"ethtool"});
  EXPECT_EQ(offer.counters.at(0).role, "rx_discard");
}

TEST_F(Ethtool, LeavesOutNamesThatRepeatAndReadsOneThatFillsItsRow) {
  const std::string full(ETH_GSTRING_LEN, 'x');
  nic.statistics = {{"  drops", 1}, {full, 2}, {"drops", 3}, {"", 4}};
  open({"ethtool"});
  EXPECT_EQ(read(), (Readings{{full, 2}}));
}

TEST_F(Ethtool, ReadsTheMembersOfABond) {
  device.ports = {{.netdev = "bond0", .members = {{"ens1"}, {"ens2"}}}};
  open();
  EXPECT_EQ(offer.label, "ens1");
  EXPECT_EQ(read(), with_roles);
}

TEST_F(Ethtool, NeverQueriesALiveNetdevThatMerelyHasTheNameOfOneInACopyOfSysfs) {
  for (const auto& [index, address] :
       {std::pair{"", ""}, {"7", ""}, {"7", "02:00:00:00:00:ff"}, {"8", "02:00:00:00:00:fe"}}) {
    write("class/net/ens1/ifindex", index);
    write("class/net/ens1/address", address);
    const Survey found = survey({"ethtool"});
    EXPECT_TRUE(found.offers.empty());
    EXPECT_TRUE(found.refusals.at(0).routine);
  }
  EXPECT_EQ(nic.commands, 0);
}

}  // namespace
}  // namespace rdmascope::pmd::ethtool
