#include "pmd/ethtool/link_settings.h"

#include <fmt/core.h>
#include <linux/dcbnl.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "pmd/ethtool/fec.h"
#include "pmd/ethtool/netdev.h"
#include "pmd/ethtool/query.h"

namespace rdmascope::pmd::ethtool {
namespace {

std::string list_or_none(const std::vector<std::string>& items) { return items.empty() ? "none" : join(items, ","); }

/// "3,5".
std::string priorities_in(std::uint8_t mask) {
  std::vector<std::string> priorities;
  for (unsigned priority = 0; priority < IEEE_8021QAZ_MAX_TCS; ++priority) {
    if ((mask >> priority & 1) != 0) priorities.push_back(std::to_string(priority));
  }
  return list_or_none(priorities);
}

/// "0-25:0,26:3,27-63:0".
std::string dscp_map_in(Payload app_table) {
  constexpr unsigned kCodePoints = 64;
  std::map<unsigned, unsigned> priorities;
  each_attribute(app_table, DCB_ATTR_IEEE_APP, [&](Payload payload) {
    const auto app = value_in<dcb_app>(payload);
    if (!app || app->selector != IEEE_8021QAZ_APP_SEL_DSCP || app->protocol >= kCodePoints) return;
    priorities[app->protocol] = std::max<unsigned>(priorities[app->protocol], app->priority);
  });
  std::vector<std::string> runs;
  for (auto first = priorities.begin(); first != priorities.end();) {
    const auto [from, priority] = *first;
    unsigned to = from;
    for (++first; first != priorities.end() && first->first == to + 1 && first->second == priority; ++first) ++to;
    runs.push_back(from == to ? fmt::format("{}:{}", from, priority) : fmt::format("{}-{}:{}", from, to, priority));
  }
  return list_or_none(runs);
}

void add_dcb(Netdev& netdev, Metadata& settings) {
  Query query(NETLINK_ROUTE, RTM_GETDCB, dcbmsg{.dcb_family = AF_UNSPEC, .cmd = DCB_CMD_IEEE_GET});
  mnl_attr_put_strz(query.request(), DCB_ATTR_IFNAME, netdev.name().c_str());
  if (query.ask() != 0) return;
  const Payload ieee = find_attribute(query.reply(), DCB_ATTR_IEEE);
  if (const auto pfc = value_in<ieee_pfc>(find_attribute(ieee, DCB_ATTR_IEEE_PFC))) {
    settings["pfc"] = priorities_in(pfc->pfc_en);
  }
  settings["dscp"] = dscp_map_in(find_attribute(ieee, DCB_ATTR_IEEE_APP_TABLE));
  // mlx5 trusts DSCP for just as long as the table has such an entry.
  if (netdev.driver() == "mlx5_core") settings["trust"] = settings["dscp"] == "none" ? "pcp" : "dscp";
}

Metadata settings_of_netdev(int index) {
  Netdev netdev(index);
  Metadata settings;
  if (netdev.locate() != 0) return settings;
  add_dcb(netdev, settings);
  if (ethtool_pauseparam pause{.cmd = ETHTOOL_GPAUSEPARAM}; netdev.ethtool(&pause) == 0) {
    settings["global_pause"] = pause.rx_pause != 0   ? (pause.tx_pause != 0 ? "on" : "rx")
                               : pause.tx_pause != 0 ? "tx"
                                                     : "off";
  }
  if (std::string fec = active_fec(index); !fec.empty()) settings["fec"] = std::move(fec);
  // Those were asked for by name.
  return netdev.still_there() ? settings : Metadata{};
}

}  // namespace

Metadata read_link_settings(std::span<const int> netdev_indices) {
  std::map<std::string, std::vector<std::string>> values;
  for (const int index : netdev_indices) {
    for (auto& [key, value] : settings_of_netdev(index)) values[key].push_back(std::move(value));
  }
  Metadata settings;
  for (const auto& [key, own] : values) {
    if (own.size() != netdev_indices.size()) continue;
    settings[key] = std::ranges::count(own, own.front()) == std::ssize(own) ? own.front() : join(own, " | ");
  }
  return settings;
}

}  // namespace rdmascope::pmd::ethtool
