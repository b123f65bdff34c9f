#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/session.h"

/// One port's PMA view, as the `perfquery` tool would print it.
namespace rdmascope::perfquery {

struct PortName {
  std::string device;  ///< An RDMA name, netdev or PCI address.
  std::optional<std::uint16_t> lid;
  std::uint32_t port = 0;

  /// "mlx5_0/1", or "mlx5_0/12:3" for another node's port. Throws a UsageError.
  [[nodiscard]] static PortName parse(std::string_view text);
};

/// The latest values of all of a port's streams, as if they were one.
struct PortReading {
  Schema schema;  ///< The first stream's, with the counters of all.
  std::vector<std::uint64_t> totals;
  std::vector<std::uint64_t> origins;
  std::vector<Flags> flags;
};

/// Waits for a frame of each stream. Throws a UsageError that lists the ports if there is no such port.
[[nodiscard]] PortReading read_port(cli::Session& session, const PortName& name);

}  // namespace rdmascope::perfquery
