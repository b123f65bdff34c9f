#include "pmd/sysfs/cards.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "engine/base/text.h"
#include "pmd/sysfs/files.h"
#include "pmd/sysfs/parse.h"

namespace rdmascope::pmd::sysfs {

std::string slot_of(const std::string& pci_address) { return pci_address.substr(0, pci_address.rfind('.')); }

PhysicalFunction physical_function_of(const std::string& path) {
  const std::string own = path + "/device";
  if (std::string address = link_name(own + "/physfn"); is_pci_address(address))
    return {own + "/physfn", address, false};
  if (std::string address = pci_address_of(path); !address.empty()) return {own, address};
  // A subfunction is a folder inside its function's.
  if (::access((own + "/sfnum").c_str(), F_OK) != 0) return {};
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::canonical(own, error).parent_path();
  return {parent, parent.filename(), false};
}

bool is_virtual_function(const std::string& path, const Device& device) {
  // NVIDIA's hca_type is the PCI device ID in decimal.
  constexpr std::string_view kVirtualTypes[] = {"MT4100", "MT4114", "MT4116", "MT4118",
                                                "MT4120", "MT4122", "MT4124", "MT4126"};
  const auto type = device.metadata.find("hca_type");
  return !physical_function_of(path).is_own ||
         (type != device.metadata.end() && std::ranges::count(kVirtualTypes, type->second) != 0);
}

WirePort wire_port_of(const PhysicalFunction& function) {
  if (function.pci_address.empty()) return {};
  for (std::string& netdev : list_directory(function.path + "/net")) {
    std::string name = read_attribute(function.path + "/net/" + netdev + "/phys_port_name");
    if (name.starts_with('p') && parse_unsigned(name.substr(1))) return {std::move(netdev), std::move(name)};
  }
  return {};
}

void assign_cards(const std::string& root, std::span<Presence* const> devices) {
  std::map<std::string, std::string> lowest_slot;  // By system image.
  std::map<std::string, std::string> image_in;     // By slot.
  for (Presence* device : devices) {
    const std::string path = devices_directory(root) + "/" + device->name;
    device->card = slot_of(physical_function_of(path).pci_address);
    const std::string image = read_attribute(path + "/sys_image_guid");
    if (device->card.empty() || image.find_first_not_of("0:") == std::string::npos) continue;
    image_in.try_emplace(device->card, image);
    std::string& lowest = lowest_slot.try_emplace(image, device->card).first->second;
    lowest = std::min(lowest, device->card);
  }
  for (Presence* device : devices) {
    if (const auto image = image_in.find(device->card); image != image_in.end())
      device->card = lowest_slot[image->second];
  }
}

}  // namespace rdmascope::pmd::sysfs
