#include "pmd/sysfs/port_settings.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/model/settings.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::sysfs {
namespace {

/// A link that is down, or a function without one, has the speed "Unknown", and a width of 0, 63 or 255.
void add_pcie_link(const std::string& files, const std::string& keys, Metadata& settings) {
  constexpr std::uint64_t kMostLanes = 32;
  const std::string text = read_attribute(files + "_link_speed");  // "32.0 GT/s PCIe"
  const auto speed = setting_number({{"", text.substr(0, text.find(' '))}}, "");
  const std::uint64_t width = read_number(files + "_link_width").value_or(0);
  if (!speed || width == 0 || width > kMostLanes) return;
  settings[keys + "speed"] = fmt::format("{:g}", *speed);
  settings[keys + "width"] = std::to_string(width);
}

Metadata function_settings(const std::string& function, bool is_virtual) {
  Metadata ids;
  copy_attributes(function, {"vendor", "device", "subsystem_vendor", "subsystem_device"}, ids);
  Metadata settings;
  for (const char* name : {"vendor", "device", "subsystem_vendor", "subsystem_device"}) {
    if (!ids[name].starts_with("0x")) break;
    std::string& id = settings["pci_id"];
    id += (id.empty() ? "" : ":") + ids[name].substr(2);
  }
  if (is_virtual) {
    settings["function"] = "virtual";
    return settings;
  }
  add_pcie_link(function + "/current", "pcie.", settings);
  add_pcie_link(function + "/max", "pcie.max_", settings);
  add_pcie_link(function + "/../max", "pcie.slot_", settings);  // The bridge above it.
  return settings;
}

void add_members(const std::string& root, Port& bond) {
  std::vector<std::string> down;
  for (const BondMember& member : bond.members) {
    if (read_attribute(root + "/class/net/" + member.netdev + "/operstate").ends_with("down"))
      down.push_back(member.netdev);
  }
  bond.metadata["bond_members"] = std::to_string(bond.members.size());
  bond.metadata["bond_members_down"] = down.empty() ? "none" : join(down, ",");
}

}  // namespace

void add_port_settings(const std::string& root, Device& device) {
  const Metadata shared =
      function_settings(devices_directory(root) + "/" + device.name + "/device", device.virtual_function);
  for (Port& port : device.ports) {
    if (port.kind == PortKind::representor) {
      port.metadata["function"] = "representor";
      continue;
    }
    port.metadata.insert(shared.begin(), shared.end());
    if (!port.members.empty()) add_members(root, port);
    if (port.netdev.empty()) continue;
    const std::string netdev = root + "/class/net/" + port.netdev;
    // IPoIB's MTU is not RDMA's.
    if (port.link_layer == LinkLayer::ethernet) copy_attributes(netdev, {"mtu"}, port.metadata);
    if (port.is_down() && read_number(netdev + "/carrier_up_count") > 0) port.metadata["had_carrier"] = "true";
  }
}

}  // namespace rdmascope::pmd::sysfs
