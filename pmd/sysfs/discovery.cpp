#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "engine/base/text.h"
#include "pmd/sysfs/family.h"
#include "pmd/sysfs/files.h"
#include "pmd/sysfs/parse.h"
#include "pmd/sysfs/sysfs.h"

namespace rdmascope::pmd::sysfs {
namespace {

std::string pci_address_of(const std::string& path) {
  std::string name = link_name(path + "/device");
  return is_pci_address(name) ? name : std::string();
}

std::set<std::uint32_t> port_numbers(const std::string& path) {
  std::set<std::uint32_t> numbers;
  for (const std::string& name : list_directory(path + "/ports")) {
    const auto number = parse_unsigned(name);
    if (number && *number <= UINT32_MAX) numbers.insert(static_cast<std::uint32_t>(*number));
  }
  return numbers;
}

/// The netdev that the RDMA driver itself names for a port. Both files come from the kernel's memory.
std::string bound_netdev(const std::string& path, std::uint32_t port) {
  std::string netdev = read_attribute(path + "/ports/" + std::to_string(port) + "/gid_attrs/ndevs/0");
  return netdev.empty() ? read_attribute(path + "/parent") : netdev;
}

/// The netdev of the same function and port: IPoIB's, or an Ethernet one that has no GID yet.
std::string sibling_netdev(const std::string& path, std::uint32_t port) {
  // A child or representor is named after its parent, and so sorts behind it.
  for (const std::string& netdev : list_directory(path + "/device/net")) {
    if (read_number(path + "/device/net/" + netdev + "/dev_port").value_or(0) + 1 == port) return netdev;
  }
  return {};
}

void copy_attributes(const std::string& path, std::initializer_list<const char*> names, Metadata& metadata) {
  for (const char* name : names) {
    if (std::string text = read_attribute(path + "/" + name); !text.empty()) metadata[name] = std::move(text);
  }
}

class SysfsDiscovery final : public Discovery {
 public:
  explicit SysfsDiscovery(const Options& options) : root_(options.sysfs_root), selection_(options.selection) {}

  std::vector<Presence> scan() override {
    std::vector<Presence> found;
    for (const std::string& name : list_directory(devices_directory(root_))) {
      const std::string path = path_of(name);
      struct stat status {};
      const bool visible = ::stat(path.c_str(), &status) == 0;
      // A dangling link is still a device: the source explains that it is hidden.
      if (visible ? !S_ISDIR(status.st_mode) : link_name(path).empty()) continue;
      Presence& presence = found.emplace_back(Presence{.name = name, .instance = visible ? status.st_ino : 0});
      add_alias(presence, pci_address_of(path));
      // With --device its netdevs are needed even so, or they would be taken for NICs of their own.
      if (!selection_.devices.empty() || selection_.wants(presence)) add_netdevs(presence, path);
    }
    return found;
  }

  Device describe(const Presence& presence) override {
    const std::string path = path_of(presence.name);
    Device device{presence};
    device.node_type = parse_node_type(read_attribute(path + "/node_type"));
    device.pci_address = pci_address_of(path);
    device.numa_node = read_numa_node(path + "/device");
    copy_attributes(path, {"node_guid", "fw_ver", "board_id", "hca_type"}, device.metadata);
    for (const std::uint32_t number : port_numbers(path)) {
      const Port& port = device.ports.emplace_back(describe_port(path, number, device.pci_address));
      if (!device.numa_node && !port.netdev.empty()) {
        device.numa_node = read_numa_node(netdev_path(port.netdev) + "/device");
      }
    }
    device.driver = find_family(path, device);

    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) throw Error(presence.name + " has been removed or renamed");
    return device;
  }

 private:
  [[nodiscard]] std::string path_of(const std::string& name) const { return devices_directory(root_) + "/" + name; }
  [[nodiscard]] std::string netdev_path(const std::string& name) const { return root_ + "/class/net/" + name; }

  static void add_alias(Presence& presence, const std::string& alias) {
    if (!alias.empty() && std::ranges::count(presence.aliases, alias) == 0) presence.aliases.push_back(alias);
  }

  void add_netdevs(Presence& presence, const std::string& path) const {
    for (const std::string& netdev : list_directory(path + "/device/net")) add_alias(presence, netdev);
    for (const std::uint32_t port : port_numbers(path)) {
      const std::string netdev = bound_netdev(path, port);
      if (netdev.empty()) continue;
      add_alias(presence, netdev);
      add_alias(presence, pci_address_of(netdev_path(netdev)));
    }
  }

  [[nodiscard]] Port describe_port(const std::string& device_path, std::uint32_t number,
                                   const std::string& pci_address) const {
    const std::string path = device_path + "/ports/" + std::to_string(number);
    Port port{.number = number,
              .link_layer = parse_link_layer(read_attribute(path + "/link_layer")),
              .rate_bps = parse_rate(read_attribute(path + "/rate")),
              .netdev = bound_netdev(device_path, number),
              .pci_address = pci_address};
    copy_attributes(path, {"state", "phys_state"}, port.metadata);
    if (port.netdev.empty()) port.netdev = sibling_netdev(device_path, number);
    if (port.pci_address.empty() && !port.netdev.empty()) port.pci_address = pci_address_of(netdev_path(port.netdev));
    // Other link layers have these files too, with zeros that mean nothing.
    if (port.link_layer == LinkLayer::infiniband) {
      port.lid = parse_lid(read_attribute(path + "/lid"));
      port.sm_lid = parse_lid(read_attribute(path + "/sm_lid"));
      port.lmc = valid_lmc(read_number(path + "/lid_mask_count"));
    }
    return port;
  }

  std::string root_;
  Selection selection_;
};

}  // namespace

std::shared_ptr<Discovery> make_discovery(const Options& options) { return std::make_shared<SysfsDiscovery>(options); }

}  // namespace rdmascope::pmd::sysfs
