#include <sys/stat.h>

#include <map>
#include <mutex>

#include "pmd/bar/bar.h"
#include "pmd/bar/pci_function.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::bar {
namespace {

class BarDiscovery final : public Discovery {
 public:
  explicit BarDiscovery(const Options& options)
      : bus_(options.sysfs_root + "/bus/pci/devices/"), named_{.devices = options.selection.devices} {}

  [[nodiscard]] std::vector<Presence> scan() override {
    const std::scoped_lock lock(mutex_);
    std::vector<Presence> found;
    std::map<std::uint64_t, bool> supported;
    for (const std::string& address : sysfs::list_directory(bus_)) {
      // sysfs numbers a folder anew each time that it is added.
      struct stat folder {};
      if (::stat((bus_ + address).c_str(), &folder) != 0) continue;
      const PciFunction function(bus_ + address);
      if (const auto known = supported_.find(folder.st_ino); known != supported_.end()) {
        supported.insert(*known);
      } else if (const std::optional<PciId> id = function.id()) {
        supported[folder.st_ino] = find_family(*id) != nullptr;
      }
      const auto verdict = supported.find(folder.st_ino);
      if (verdict == supported.end() || !verdict->second || !sysfs::list_directory(function.path("infiniband")).empty())
        continue;

      Presence presence{.instance = folder.st_ino, .aliases = function.netdevs()};
      presence.aliases.push_back(address);
      presence.name = presence.aliases.front();
      if (named_.wants(presence)) found.push_back(std::move(presence));
    }
    supported_ = std::move(supported);
    return found;
  }

  [[nodiscard]] Device describe(const Presence& presence) override {
    const std::string& address = presence.aliases.back();
    const PciFunction function(bus_ + address);
    const std::optional<PciId> id = function.id();
    const Family* family = id ? find_family(*id) : nullptr;
    if (family == nullptr) throw Error("PCI function " + address + " has gone");

    Device device{presence};
    device.rdma = false;
    device.driver = family->driver;
    device.pci_address = address;
    device.numa_node = sysfs::read_numa_node(bus_ + address);
    Port& port = device.ports.emplace_back(Port{.link_layer = LinkLayer::ethernet, .pci_address = address});
    if (presence.name != address) {
      port.netdev = presence.name;
      port.rate_bps = sysfs::read_link_speed(function.path("net/" + port.netdev));
    }
    return device;
  }

 private:
  const std::string bus_;
  const Selection named_;
  /// By inode, so that a scan does not read the ids of a big host's hundreds of functions again.
  std::mutex mutex_;
  std::map<std::uint64_t, bool> supported_;
};

}  // namespace

std::shared_ptr<Discovery> make_discovery(const Options& options) {
  const bool wanted = options.sources.empty() ? !options.selection.devices.empty() : options.names_source("bar");
  return wanted ? std::make_shared<BarDiscovery>(options) : nullptr;
}

}  // namespace rdmascope::pmd::bar
