#include "pmd/mad/local_devices.h"

#include <endian.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "engine/base/error.h"
#include "pmd/mad/fabric.h"
#include "pmd/mad/mad.h"
#include "pmd/mad/umad.h"
#include "pmd/sysfs/identity.h"
#include "pmd/sysfs/parse.h"

namespace rdmascope::pmd::mad {
namespace {

template <std::size_t kSize>
std::string text_of(const char (&field)[kSize]) {
  return {field, ::strnlen(field, kSize)};
}

Port describe_port(const umad_port_t& local) {
  Port port{.number = static_cast<std::uint32_t>(local.portnum),
            .link_layer = LinkLayer::ethernet,
            .rate_bps = local.rate * std::uint64_t{1'000'000'000},
            .metadata = port_states(local.state, local.phys_state)};
  if (text_of(local.link_layer) == "Ethernet") return port;
  port.link_layer = LinkLayer::infiniband;
  port.lid = sysfs::valid_lid(local.base_lid);
  port.sm_lid = sysfs::valid_lid(local.sm_lid);
  port.lmc = sysfs::valid_lmc(local.lmc);
  return port;
}

class UmadDiscovery final : public Discovery {
 public:
  std::vector<Presence> scan() override {
    std::vector<Presence> found;
    for (const std::string& name : local_device_names()) {
      if (::access((SYS_INFINIBAND "/" + name).c_str(), F_OK) != 0) found.push_back({.name = name});
    }
    return found;
  }

  Device describe(const Presence& presence) override { return describe_local_device(presence); }
};

}  // namespace

std::vector<std::string> local_device_names() {
  const Umad& umad = load_umad();
  std::vector<std::string> names;
  umad_device_node* list = umad.umad_get_ca_device_list();
  for (const umad_device_node* node = list; node != nullptr; node = node->next) names.emplace_back(node->ca_name);
  umad.umad_free_ca_device_list(list);
  std::ranges::sort(names);
  return names;
}

Device describe_local_device(const Presence& presence) {
  const Umad& umad = load_umad();
  umad_ca_t adapter{};
  if (umad.umad_get_ca(presence.name.c_str(), &adapter) < 0) throw Error("libibumad cannot describe " + presence.name);
  Device device{presence};
  device.node_type = static_cast<NodeType>(adapter.node_type);
  device.metadata = {{"node_guid", sysfs::format_guid(be64toh(adapter.node_guid))},
                     {"fw_ver", text_of(adapter.fw_ver)},
                     {"hca_type", text_of(adapter.ca_type)}};
  std::erase_if(device.metadata, [](const auto& entry) { return entry.second.empty(); });
  device.simulated = text_of(adapter.ca_type) == "simulator";  // What ibsim calls its adapter.
  for (const umad_port_t* port : adapter.ports) {
    if (port != nullptr) device.ports.push_back(describe_port(*port));
  }
  umad.umad_release_ca(&adapter);
  return device;
}

bool is_active_infiniband(const Port& port) {
  const auto state = port.metadata.find("state");
  return port.link_layer == LinkLayer::infiniband && port.lid &&
         (state == port.metadata.end() || state->second.starts_with('4'));
}

std::shared_ptr<Discovery> make_discovery(const Options& options) try {
  // Unless it has been replaced or wrapped, libibumad sees what sysfs has already shown.
  const bool may_differ = options.names_source("mad") || std::getenv("LD_PRELOAD") != nullptr;
  if (!may_differ || options.sysfs_root != "/sys") return nullptr;
  std::ignore = load_umad();
  return std::make_shared<UmadDiscovery>();
} catch (const Error&) {
  return nullptr;  // The source says that the library is missing, for each port that needs it.
}

}  // namespace rdmascope::pmd::mad
