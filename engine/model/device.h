#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rdmascope {

/// The kernel's numbers.
enum class NodeType : std::uint8_t { ca = 1, ib_switch, router, rnic, usnic, usnic_udp, unspecified };

/// The numbers are stored in rings and captures.
enum class LinkLayer : std::uint8_t { unknown, infiniband, ethernet };

enum class Transport : std::uint8_t { unknown, infiniband, roce, iwarp, usnic, usnic_udp, unspecified };

using Metadata = std::map<std::string, std::string>;

enum class PortKind : std::uint8_t {
  plain,
  uplink,       ///< In switchdev mode, the port that faces the wire.
  representor,  ///< In switchdev mode, a port that stands for a function behind the uplink.
};

/// One link of a bond.
struct BondMember {
  std::string netdev;
  std::string pci_address;

  bool operator==(const BondMember&) const = default;
};

struct Port {
  std::uint32_t number = 1;  ///< A switch has port 0 only.
  LinkLayer link_layer = LinkLayer::unknown;
  std::uint64_t rate_bps = 0;  ///< The link's, or the whole bond's; 0 if unknown.
  std::optional<std::uint16_t> lid;
  std::optional<std::uint16_t> sm_lid;
  std::optional<std::uint8_t> lmc;  ///< LID Mask Control: the port answers to 2^lmc LIDs from `lid` on.
  std::string netdev;
  std::string pci_address;  ///< The function that carries the port: the device's own, else its netdev's.
  Metadata metadata;        ///< "state" and "phys_state" as the kernel prints them, and settings, where known.
  PortKind kind = PortKind::plain;
  std::string link;          ///< The same for all functions on one physical port of this host. Empty if unknown.
  bool link_shared = false;  ///< Other functions' traffic crosses the link too.
  std::vector<BondMember> members;

  [[nodiscard]] bool is_down() const;
  /// Switchdev has a port for every function that could exist. Those that stand for none are never read.
  [[nodiscard]] bool is_unused() const { return kind == PortKind::representor && is_down(); }
  bool operator==(const Port&) const = default;
};

/// What can be known about a device without asking it anything.
struct Presence {
  std::string name;
  /// Survives a rename, and differs once the device has been removed and added again. 0 if there is no such number.
  std::uint64_t instance = 0;
  std::vector<std::string> aliases;  ///< Its netdevs and PCI addresses.
  std::string card;                  ///< The same for all functions that one firmware serves. Empty if unknown.

  /// A device on an unknown card has a budget of its own.
  [[nodiscard]] const std::string& card_or_name() const { return card.empty() ? name : card; }
  bool operator==(const Presence&) const = default;
};

struct Device : Presence {
  bool rdma = true;  ///< False for an ordinary NIC or veth that the user named.
  bool simulated = false;
  bool virtual_function = false;  ///< A VF or a subfunction: its link belongs to a physical function.
  std::string driver;             ///< The family in the counter catalog, such as "mlx5". Empty if unknown.
  std::optional<NodeType> node_type;
  std::optional<int> numa_node;
  std::string pci_address;
  Metadata metadata;  ///< "node_guid", "fw_ver", "board_id" and "hca_type", where known.
  std::vector<Port> ports;

  [[nodiscard]] const Port* find_port(std::uint32_t number) const;
  /// Null unless it is in switchdev mode.
  [[nodiscard]] const Port* uplink() const;
  bool operator==(const Device&) const = default;
};

/// CA, switch and router are InfiniBand, RNIC is iWARP, and RoCE is a CA on Ethernet.
[[nodiscard]] Transport transport_of(std::optional<NodeType> node_type, LinkLayer link_layer);

/// A port's "state" and "phys_state" as sysfs prints them, such as "4: ACTIVE".
[[nodiscard]] std::string port_state_text(unsigned state);
[[nodiscard]] std::string physical_state_text(unsigned state);

[[nodiscard]] std::string_view to_string(NodeType type);
[[nodiscard]] std::string_view to_string(PortKind kind);
[[nodiscard]] std::string_view to_string(LinkLayer layer);
[[nodiscard]] std::string_view to_string(Transport transport);

}  // namespace rdmascope
