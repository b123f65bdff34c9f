#pragma once

#include "pmd/netlink/replies.h"
#include "pmd/netlink/socket.h"

/// Questions for the RDMA core that change nothing.
namespace rdmascope::pmd::netlink {

struct PortId {
  std::uint32_t device = 0;  ///< DeviceInfo::index.
  std::uint32_t port = 0;

  auto operator<=>(const PortId&) const = default;
};

[[nodiscard]] Request request_about(PortId id, rdma_nldev_command command, std::uint16_t flags = 0);
/// Fails with EINVAL if, and only if, the device has gone.
[[nodiscard]] Request device_request(std::uint32_t index);

// These three are answered from the kernel's memory and never reach a device.

/// Throws an Error if the kernel does not answer.
[[nodiscard]] std::vector<DeviceInfo> list_devices(Socket& socket);
[[nodiscard]] std::optional<DeviceInfo> find_device(Socket& socket, std::uint32_t index);
/// Empty if the port has no hw_counters or has gone, and on kernels from before optional counters.
[[nodiscard]] std::vector<CounterStatus> counter_status(Socket& socket, PortId id);

}  // namespace rdmascope::pmd::netlink
