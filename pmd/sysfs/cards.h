#pragma once

#include <span>
#include <string>

#include "engine/model/device.h"

/// How RDMA devices hang together on cards. Nothing here asks a device anything. A `path` is that of an RDMA device.
namespace rdmascope::pmd::sysfs {

/// A PCI address without its function number.
[[nodiscard]] std::string slot_of(const std::string& pci_address);

/// The PCI function that owns the device's port: its own, or the one that its VF or subfunction was made from.
struct PhysicalFunction {
  std::string path;
  std::string pci_address;  ///< Empty for a software device.
  bool is_own = true;
};
[[nodiscard]] PhysicalFunction physical_function_of(const std::string& path);

/// Also knows a VF that has been passed to a virtual machine, where its physical function is not to be seen.
[[nodiscard]] bool is_virtual_function(const std::string& path, const Device& device);

/// The netdev of a physical function that faces the wire, and the name of that port on its card, such as "p0".
struct WirePort {
  std::string netdev;
  std::string name;
};
[[nodiscard]] WirePort wire_port_of(const PhysicalFunction& function);

/// Sets each device's card. Functions share one if they share a PCI slot or, as with Socket Direct, a system image.
void assign_cards(const std::string& root, std::span<Presence* const> devices);

}  // namespace rdmascope::pmd::sysfs
