#include "pmd/sysfs/netdevs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/base/text.h"
#include "pmd/sysfs/cards.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::sysfs {
namespace {

/// A port's first GID is made from its netdev's MAC address: as an EUI-64 for RoCE, and as it is for iWARP. Nothing if
/// either is unknown.
std::optional<bool> gid_is_made_from(std::string gid, std::string mac) {
  std::erase(gid, ':');
  std::erase(mac, ':');
  if (gid.size() != 32 || mac.size() != 12 || gid.find_first_not_of('0') == std::string::npos) return std::nullopt;
  return gid.starts_with(mac) || gid.ends_with(mac.substr(2, 4) + "fffe" + mac.substr(6));
}

}  // namespace

Netdevs::Netdevs(const std::string& root, std::string device_path)
    : class_(root + "/class/net/"), path_(std::move(device_path)), parent_(link_name(path_ + "/device")) {}

std::vector<std::string> Netdevs::members_of(const std::string& netdev) const {
  return split(read_attribute(path_of(netdev) + "/bonding/slaves"), ' ');
}

/// Such as a macvlan on a VLAN on a bond on a NIC. Each netdev is visited once, since a copy of /sys may hold a loop.
bool Netdevs::rests_on_device(const std::string& netdev) const {
  constexpr std::string_view kLower = "lower_";
  std::set<std::string> visited;
  for (std::vector<std::string> pending{netdev}; !pending.empty();) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    if (!visited.insert(next).second) continue;
    if (link_name(path_of(next) + "/device") == parent_) return true;
    std::ranges::move(members_of(next), std::back_inserter(pending));
    for (const std::string& entry : list_directory(path_of(next))) {
      if (entry.starts_with(kLower)) pending.push_back(entry.substr(kLower.size()));
    }
  }
  return false;
}

bool Netdevs::belongs(const std::string& netdev, std::uint32_t port) const {
  if (!parent_.empty() && rests_on_device(netdev)) return true;
  const std::optional<bool> same_address = gid_is_made_from(
      read_attribute(fmt::format("{}/ports/{}/gids/0", path_, port)), read_attribute(path_of(netdev) + "/address"));
  // A copy of /sys may have no netdevs at all.
  return same_address.value_or(parent_.empty() || list_directory(path_of(netdev)).empty());
}

std::string Netdevs::bound_to(std::uint32_t port) const {
  std::string netdev = read_attribute(fmt::format("{}/ports/{}/gid_attrs/ndevs/0", path_, port));
  if (netdev.empty()) netdev = read_attribute(path_ + "/parent");
  return !netdev.empty() && belongs(netdev, port) ? netdev : std::string();
}

std::string Netdevs::sibling_of(std::uint32_t port) const {
  // A child or representor is named after its parent, and so sorts behind it.
  for (const std::string& netdev : list_directory(path_ + "/device/net")) {
    if (read_number(path_ + "/device/net/" + netdev + "/dev_port").value_or(0) + 1 == port) return netdev;
  }
  return {};
}

Netdevs::Bond Netdevs::bond_of(const std::string& netdev, const std::string& function) const {
  if (netdev.empty()) return {};
  Bond bond{members_of(netdev).empty() ? link_name(path_of(netdev) + "/master") : netdev};
  if (bond.netdev.empty()) return {};
  int devices = 0;
  for (const std::string& member : members_of(bond.netdev)) {
    const std::string address =
        bond.members.emplace_back(BondMember{member, pci_address_of(path_of(member))}).pci_address;
    if (function.empty() || address.empty()) continue;
    // A NIC merges only its own ports. Otherwise each member keeps its RDMA device.
    devices += list_directory(path_of(member) + "/device/infiniband").empty() ? 0 : 1;
    if (devices > 1 || slot_of(address) != slot_of(function)) return {};
  }
  return bond.members.empty() ? Bond{} : bond;
}

}  // namespace rdmascope::pmd::sysfs
