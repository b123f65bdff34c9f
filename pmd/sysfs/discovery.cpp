#include <sys/stat.h>

#include <algorithm>

#include "pmd/sysfs/cards.h"
#include "pmd/sysfs/family.h"
#include "pmd/sysfs/files.h"
#include "pmd/sysfs/netdevs.h"
#include "pmd/sysfs/parse.h"
#include "pmd/sysfs/port_settings.h"
#include "pmd/sysfs/ports.h"
#include "pmd/sysfs/sysfs.h"

namespace rdmascope::pmd::sysfs {
namespace {

class SysfsDiscovery final : public Discovery {
 public:
  explicit SysfsDiscovery(const Options& options)
      : root_(options.sysfs_root), selection_(options.selection), ports_(root_) {}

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
    const Selection not_excluded{.excluded = selection_.excluded};
    std::vector<Presence*> allowed;
    for (Presence& presence : found) {
      if (not_excluded.wants(presence)) allowed.push_back(&presence);
    }
    assign_cards(root_, allowed);
    return found;
  }

  bool exists(const Presence& presence) override {
    struct stat status {};
    const bool visible = ::stat(path_of(presence.name).c_str(), &status) == 0;
    return visible ? status.st_ino == presence.instance : presence.instance == 0;
  }

  Device describe(const Presence& presence) override {
    const std::string path = path_of(presence.name);
    Device device{presence};
    device.node_type = parse_node_type(read_attribute(path + "/node_type"));
    device.pci_address = pci_address_of(path);
    device.numa_node = read_numa_node(path + "/device");
    copy_attributes(path, {"node_guid", "fw_ver", "board_id", "hca_type"}, device.metadata);
    for (const std::uint32_t number : port_numbers(path)) device.ports.push_back({.number = number});
    device.driver = find_family(path, device);
    device.virtual_function = is_virtual_function(path, device);
    device.ports = ports_.read(device);
    add_port_settings(root_, device);
    for (const Port& port : device.ports) {
      if (!device.numa_node && !port.netdev.empty())
        device.numa_node = read_numa_node(netdev_path(port.netdev) + "/device");
    }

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
    const Netdevs netdevs(root_, path);
    for (const std::uint32_t port : port_numbers(path)) {
      const std::string netdev = netdevs.bound_to(port);
      if (netdev.empty()) continue;
      add_alias(presence, netdev);
      add_alias(presence, pci_address_of(netdev_path(netdev)));
    }
  }

  std::string root_;
  Selection selection_;
  PortReader ports_;
};

}  // namespace

std::shared_ptr<Discovery> make_discovery(const Options& options) { return std::make_shared<SysfsDiscovery>(options); }

}  // namespace rdmascope::pmd::sysfs
