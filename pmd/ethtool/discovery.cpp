#include <net/if_arp.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "pmd/ethtool/ethtool.h"
#include "pmd/ethtool/netdev.h"
#include "pmd/sysfs/cards.h"
#include "pmd/sysfs/files.h"
#include "pmd/sysfs/parse.h"

namespace rdmascope::pmd::ethtool {
namespace {

class NetdevDiscovery final : public Discovery {
 public:
  explicit NetdevDiscovery(const Options& options)
      : class_(options.sysfs_root + "/class/net/"), named_{.devices = options.selection.devices} {}

  std::vector<Presence> scan() override {
    std::vector<Presence> found;
    for (const std::string& name : live_netdevs()) {
      Presence presence{.name = name, .aliases = {name}};
      const std::string parent = sysfs::link_name(class_ + name + "/device");
      if (sysfs::is_pci_address(parent)) presence.aliases.push_back(parent);
      if (!named_.wants(presence)) continue;
      if (presence.aliases.size() > 1 && !Netdev::described_by(class_ + name)) presence.aliases.pop_back();
      presence.instance = Netdev::index_of(name);
      if (presence.instance != 0 && named_.wants(presence)) found.push_back(std::move(presence));
    }
    return found;
  }

  Device describe(const Presence& presence) override {
    Netdev netdev(static_cast<int>(presence.instance));
    if (netdev.locate() != 0 || netdev.name() != presence.name) {
      throw Error(presence.name + " has been removed or renamed");
    }
    Device device{presence};
    device.rdma = false;
    device.driver = netdev.driver();
    if (presence.aliases.size() > 1) device.pci_address = presence.aliases.back();
    Port& port = device.ports.emplace_back(Port{.netdev = presence.name, .pci_address = device.pci_address});

    const std::string path = class_ + presence.name;
    if (!Netdev::described_by(path)) return device;
    const auto type = sysfs::read_number(path + "/type");
    if (type == ARPHRD_ETHER) port.link_layer = LinkLayer::ethernet;
    if (type == ARPHRD_INFINIBAND) port.link_layer = LinkLayer::infiniband;
    port.rate_bps = sysfs::read_link_speed(path);
    device.virtual_function = !sysfs::physical_function_of(path).is_own;
    for (const std::string& member : split(sysfs::read_attribute(path + "/bonding/slaves"), ' ')) {
      port.members.push_back({member});
    }
    device.numa_node = sysfs::read_numa_node(path + "/device");
    return device;
  }

 private:
  /// /proc lists our own namespace's even where /sys shows another's. if_nameindex() would too, but it takes the
  /// kernel's network lock and makes every driver gather statistics.
  [[nodiscard]] std::vector<std::string> live_netdevs() const {
    std::vector<std::string> names = sysfs::list_directory("/proc/sys/net/ipv4/conf");
    std::erase(names, "all");
    std::erase(names, "default");
    return names.empty() ? sysfs::list_directory(class_) : names;
  }

  const std::string class_;
  const Selection named_;
};

}  // namespace

std::shared_ptr<Discovery> make_discovery(const Options& options) {
  const bool wanted =
      !options.selection.devices.empty() && (options.sources.empty() || options.names_source("ethtool"));
  return wanted && sysfs::served_by_kernel(options.sysfs_root) ? std::make_shared<NetdevDiscovery>(options) : nullptr;
}

}  // namespace rdmascope::pmd::ethtool
