#include "engine/model/device.h"

#include <algorithm>
#include <array>

namespace rdmascope {

const Port* Device::find_port(std::uint32_t number) const {
  for (const Port& port : ports) {
    if (port.number == number) return &port;
  }
  return nullptr;
}

const Port* Device::uplink() const {
  const auto port = std::ranges::find(ports, PortKind::uplink, &Port::kind);
  return port != ports.end() ? &*port : nullptr;
}

bool Port::is_down() const {
  const auto state = metadata.find("state");
  return state != metadata.end() && state->second.starts_with("1:");
}

Transport transport_of(std::optional<NodeType> node_type, LinkLayer link_layer) {
  // Without a node type an Ethernet port could be RoCE or iWARP.
  if (!node_type) return link_layer == LinkLayer::infiniband ? Transport::infiniband : Transport::unknown;
  switch (*node_type) {
    case NodeType::ca:
      return link_layer == LinkLayer::ethernet ? Transport::roce : Transport::infiniband;
    case NodeType::ib_switch:
    case NodeType::router:
      return Transport::infiniband;
    case NodeType::rnic:
      return Transport::iwarp;
    case NodeType::usnic:
      return Transport::usnic;
    case NodeType::usnic_udp:
      return Transport::usnic_udp;
    case NodeType::unspecified:
      return Transport::unspecified;
  }
  return Transport::unknown;
}

namespace {

std::string numbered(unsigned number, std::initializer_list<const char*> names) {
  return std::to_string(number) + ": " + (number < names.size() ? names.begin()[number] : "<unknown>");
}

}  // namespace

std::string port_state_text(unsigned state) {
  return numbered(state, {"NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"});
}

std::string physical_state_text(unsigned state) {
  return numbered(state, {"<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp",
                          "LinkErrorRecovery", "Phy Test"});
}

std::string_view to_string(NodeType type) {
  static constexpr std::array kNames{"unknown", "CA", "switch", "router", "RNIC", "usNIC", "usNIC UDP", "unspecified"};
  const auto index = static_cast<std::size_t>(type);
  return kNames.at(index < kNames.size() ? index : 0);
}

std::string_view to_string(PortKind kind) {
  static constexpr std::array kNames{"plain", "uplink", "representor"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(LinkLayer layer) {
  static constexpr std::array kNames{"unknown", "InfiniBand", "Ethernet"};
  return kNames.at(static_cast<std::size_t>(layer));
}

std::string_view to_string(Transport transport) {
  static constexpr std::array kNames{"unknown", "InfiniBand", "RoCE", "iWARP", "usNIC", "usNIC UDP", "unspecified"};
  return kNames.at(static_cast<std::size_t>(transport));
}

}  // namespace rdmascope
