#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/device.h"

namespace rdmascope {

/// What a stream counts for. The numbers are stored in rings and captures: add to them, never renumber.
enum class Scope : std::uint8_t {
  port,
  device,  ///< All ports of the device together.
  member,  ///< One link of a bond, whose netdev is the label.
  remote,  ///< A port of the node at the stream's LID.
  qp_set,  ///< The QPs bound to one counter set. The port's own streams count their traffic too.
  owner,   ///< The QPs of one process, or of all. Likewise.
};

/// Whether it counts only some of a port's QPs, and so cannot speak for the port.
[[nodiscard]] constexpr bool counts_queues(Scope scope) { return scope == Scope::qp_set || scope == Scope::owner; }

/// Describes a stream: one port read through one source at one period. It never changes; a change is a new stream.
struct Schema {
  /// DEVICE/PORT/SOURCE. PORT is "-" for device-wide counters and LID:PORT for a port named by LID. SOURCE may end in
  /// ".slow" or in the offer's label, as in "mlx5_0/1/sysfs.slow" and "mlx5_0/1/netlink.qp4".
  std::string name;
  std::string host;
  std::string device;
  std::vector<std::string> aliases;  ///< The device's netdevs and PCI addresses.
  std::string driver;
  std::optional<std::uint32_t> port;
  std::optional<std::uint16_t> lid;  ///< Set on MAD streams; `port` then belongs to the node at this LID.
  std::string source;
  Scope scope = Scope::port;
  std::string label;  ///< Which member, QP set or owner.
  std::string card;   ///< Streams of one host with the same card share a firmware. Empty if unknown.
  std::string link;   ///< Those with the same link share a line rate, pause and physical errors. Empty if unknown.
  LinkLayer link_layer = LinkLayer::unknown;
  std::uint64_t rate_bps = 0;  ///< The link's, or the whole bond's; 0 if unknown.
  Nanos period_ns = 0;         ///< When the stream or its reader began. It follows the cost of a read: see Pace.
  Nanos read_cost_ns = 0;      ///< Measured at that time.
  bool simulated = false;
  bool pma_view = false;
  Metadata metadata;  ///< The device's, the port's and the source's. "remote" is set for another node's port.
  std::vector<Counter> counters;

  /// The longest refresh period among its counters.
  [[nodiscard]] Nanos refresh_ns() const;
  /// "mlx5_0/1", "efa_0/-" or, for another node's port, "mlx5_0/12:3". One port's streams share it.
  [[nodiscard]] std::string port_name() const;
  bool operator==(const Schema&) const = default;
};

[[nodiscard]] std::string_view to_string(Scope scope);

/// For rings and files that do not store a scope: it follows from the label, the port and the metadata.
[[nodiscard]] Scope implied_scope(const Schema& schema);

}  // namespace rdmascope
