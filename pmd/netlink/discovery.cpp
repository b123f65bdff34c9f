#include <sys/stat.h>

#include "engine/base/error.h"
#include "engine/model/catalog.h"
#include "pmd/netlink/netlink.h"
#include "pmd/netlink/queries.h"
#include "pmd/sysfs/files.h"
#include "pmd/sysfs/identity.h"

namespace rdmascope::pmd::netlink {
namespace {

// Keeps these instances apart from those of other discoveries, and from 0.
constexpr std::uint64_t kInstanceTag = std::uint64_t{NETLINK_RDMA} << 56;
constexpr const char* kDevices = "/sys/class/infiniband/";

bool shown_by_sysfs(const std::string& name) {
  struct stat status {};
  return ::lstat((kDevices + name).c_str(), &status) == 0;
}

std::string family_of(Socket& socket, const DeviceInfo& device) {
  const Reply reply = socket.ask(request_about({device.index, device.ports.front()}, RDMA_NLDEV_CMD_STAT_GET));
  std::vector<std::string> names = parse_counter_names(reply.only()).value_or(std::vector<std::string>());
  return std::string(catalog::recognise(names));
}

class NetlinkDiscovery final : public Discovery {
 public:
  std::vector<Presence> scan() override {
    std::vector<Presence> found;
    // A socket holds ib_core, so none is kept, and none is opened once the kernel says that the last device has gone.
    const bool none = sysfs::served_by_kernel(kDevices) && sysfs::list_directory(kDevices).empty();
    if (none || !kernel_has_rdma()) return found;
    try {
      Socket socket;
      for (const DeviceInfo& device : list_devices(socket)) {
        if (shown_by_sysfs(device.name)) continue;
        const std::string card = device.system_image != 0 ? sysfs::format_guid(device.system_image) : "";
        found.push_back({.name = device.name, .instance = kInstanceTag | device.index, .card = card});
      }
    } catch (const Error&) {
      return {};  // A sandbox without netlink still has the devices in sysfs, whose survey says what is wrong.
    }
    return found;
  }

  Device describe(const Presence& presence) override {
    Socket socket;
    const std::optional<DeviceInfo> info = find_device(socket, static_cast<std::uint32_t>(presence.instance));
    if (!info || info->name != presence.name) throw Error(presence.name + " has been removed or renamed");

    Device device{presence};
    device.node_type = info->node_type;
    device.driver = family_of(socket, *info);
    device.metadata["node_guid"] = sysfs::format_guid(info->guid);
    if (!info->firmware.empty()) device.metadata["fw_ver"] = info->firmware;
    for (const std::uint32_t number : info->ports) {
      const Reply reply = socket.ask(request_about({info->index, number}, RDMA_NLDEV_CMD_PORT_GET));
      device.ports.push_back(parse_port(reply.only(), info->protocol).value_or(Port{.number = number}));
    }
    return device;
  }
};

}  // namespace

std::shared_ptr<Discovery> make_discovery(const Options& options) {
  return options.sysfs_root == "/sys" ? std::make_shared<NetlinkDiscovery>() : nullptr;
}

}  // namespace rdmascope::pmd::netlink
