#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/device.h"

namespace rdmascope {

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
  std::string label;  ///< Set if it counts a part of the port's traffic, such as one QP set.
  LinkLayer link_layer = LinkLayer::unknown;
  std::uint64_t rate_bps = 0;  ///< 0 if unknown.
  Nanos period_ns = 0;
  Nanos read_cost_ns = 0;  ///< Measured when the stream was opened.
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

}  // namespace rdmascope
