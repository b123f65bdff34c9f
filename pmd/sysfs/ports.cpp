#include "pmd/sysfs/ports.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/text.h"
#include "pmd/sysfs/cards.h"
#include "pmd/sysfs/files.h"
#include "pmd/sysfs/netdevs.h"
#include "pmd/sysfs/parse.h"

namespace rdmascope::pmd::sysfs {
namespace {

Port read_state(const std::string& device_path, std::uint32_t number, PortKind kind) {
  const std::string path = fmt::format("{}/ports/{}", device_path, number);
  Port port{.number = number, .link_layer = parse_link_layer(read_attribute(path + "/link_layer")), .kind = kind};
  copy_attributes(path, {"state"}, port.metadata);
  if (port.is_unused()) return port;
  copy_attributes(path, {"phys_state"}, port.metadata);
  port.rate_bps = parse_rate(read_attribute(path + "/rate"));
  // Other link layers have these files too, with zeros that mean nothing.
  if (port.link_layer == LinkLayer::infiniband) {
    port.lid = parse_lid(read_attribute(path + "/lid"));
    port.sm_lid = parse_lid(read_attribute(path + "/sm_lid"));
    port.lmc = valid_lmc(read_number(path + "/lid_mask_count"));
  }
  return port;
}

/// The port's own rate is that of one member.
void take_rate(Port& port, const Netdevs& netdevs, const Netdevs::Bond& bond) {
  if (const std::uint64_t speed = read_link_speed(netdevs.path_of(bond.netdev)); speed != 0) port.rate_bps = speed;
}

void find_netdev(Port& port, const Netdevs& netdevs, const WirePort& wire, const std::string& function) {
  port.netdev = netdevs.bound_to(port.number);
  if (port.kind == PortKind::representor) return;
  const bool uplink = port.kind == PortKind::uplink;
  const std::string own = uplink && !wire.netdev.empty() ? wire.netdev : netdevs.sibling_of(uplink ? 1 : port.number);
  if (port.netdev.empty()) port.netdev = own;
  Netdevs::Bond bond = netdevs.bond_of(port.netdev, function);
  if (bond.members.empty()) {
    // The kernel also names the bond for a port that is only one of its members.
    if (!read_attribute(netdevs.path_of(port.netdev) + "/bonding/slaves").empty()) port.netdev = own;
    return;
  }
  take_rate(port, netdevs, bond);
  port.netdev = std::move(bond.netdev);
  port.members = std::move(bond.members);
}

/// Only then does mlx5 have device-wide counters. A network namespace may hide those, but not that the ports lack GIDs.
bool is_in_switchdev_mode(const Device& device, const std::string& path) {
  if (device.driver != "mlx5" || device.ports.empty()) return false;
  const std::string gids = path + "/ports/1/gids";
  const bool lacks_gids = ::access(gids.c_str(), F_OK) == 0 && ::access((gids + "/0").c_str(), F_OK) != 0;
  return (device.ports.size() > 1 && lacks_gids) || !list_directory(path + "/hw_counters").empty();
}

/// The uplink is the last of its function's ports. A bond appends those of the other members, less their uplinks.
std::uint32_t uplink_number(const Device& device, const Netdevs& netdevs, const Netdevs::Bond& bond) {
  const auto most_vfs = [&](const std::string& function) {
    return static_cast<std::int64_t>(read_number(function + "/sriov_totalvfs").value_or(0));
  };
  const std::int64_t last = device.ports.back().number;
  const std::int64_t members = std::ssize(bond.members);
  std::int64_t ports = last + members - 1;  // As if each member had as many as the first.
  for (const BondMember& member : bond.members) {
    const auto first = std::ranges::find(bond.members, device.pci_address, &BondMember::pci_address);
    if (first == bond.members.end()) return last;
    ports -=
        most_vfs(netdevs.path_of(member.netdev) + "/device") - most_vfs(netdevs.path_of(first->netdev) + "/device");
  }
  const bool fits = members > 1 && ports % members == 0 && device.find_port(ports / members) != nullptr;
  return fits ? ports / members : last;
}

/// Changes whenever a representor comes, goes or changes its state.
std::string netdev_states(const Device& device, const std::string& path, const Netdevs& netdevs,
                          const Netdevs::Bond& bond) {
  std::string states = std::to_string(device.instance);
  std::vector<std::string> folders{path + "/device/net/"};
  for (const BondMember& member : bond.members) folders.push_back(netdevs.path_of(member.netdev) + "/device/net/");
  for (const std::string& folder : folders) {
    for (const std::string& netdev : list_directory(folder)) {
      states += " " + netdev + " " + read_attribute(folder + netdev + "/operstate");
    }
  }
  return states;
}

}  // namespace

std::set<std::uint32_t> port_numbers(const std::string& path) {
  std::set<std::uint32_t> numbers;
  for (const std::string& name : list_directory(path + "/ports")) {
    const auto number = parse_unsigned(name);
    if (number && *number <= UINT32_MAX) numbers.insert(static_cast<std::uint32_t>(*number));
  }
  return numbers;
}

std::vector<Port> PortReader::read(const Device& device) {
  const std::string path = devices_directory(root_) + "/" + device.name;
  const bool switchdev = is_in_switchdev_mode(device, path);
  const Netdevs netdevs(root_, path);
  const PhysicalFunction function = physical_function_of(path);
  const WirePort wire = device.ports.size() == 1 || switchdev ? wire_port_of(function) : WirePort{};
  const Netdevs::Bond bond = netdevs.bond_of(wire.netdev, function.pci_address);
  const std::uint32_t uplink = switchdev ? uplink_number(device, netdevs, bond) : 0;

  Representors representors{switchdev ? netdev_states(device, path, netdevs, bond) : ""};
  std::unique_lock lock(mutex_);
  if (const auto known = known_.find(device.name);
      known != known_.end() && known->second.netdev_states == representors.netdev_states) {
    representors = known->second;
  }
  lock.unlock();

  const bool has_virtual_functions = !function.path.empty() && !link_name(function.path + "/virtfn0").empty();
  std::vector<Port> ports;
  for (const Port& numbered : device.ports) {
    const std::uint32_t number = numbered.number;
    const PortKind kind = !switchdev ? PortKind::plain : number == uplink ? PortKind::uplink : PortKind::representor;
    const auto known = representors.ports.find(number);
    Port& port = ports.emplace_back(known != representors.ports.end() ? known->second : read_state(path, number, kind));
    if (kind == PortKind::representor) representors.ports[number] = port;
    if (!port.is_unused()) find_netdev(port, netdevs, wire, function.pci_address);
    port.pci_address = device.pci_address;
    if (port.pci_address.empty() && !port.netdev.empty())
      port.pci_address = pci_address_of(netdevs.path_of(port.netdev));
    if (kind == PortKind::representor) continue;
    const std::string owner = function.pci_address.empty() ? device.name : function.pci_address;
    port.link = wire.name.empty() ? fmt::format("{}/{}", owner, switchdev ? 1 : number) : device.card + "/" + wire.name;
    if (!bond.members.empty()) {  // A virtual function's traffic is spread over its card's bond too.
      port.link = device.card + "/" + bond.netdev;
      take_rate(port, netdevs, bond);
    }
    port.link_shared = switchdev || has_virtual_functions || device.virtual_function;
  }
  lock.lock();
  if (switchdev) known_[device.name] = std::move(representors);
  return ports;
}

}  // namespace rdmascope::pmd::sysfs
