#include "pmd/netlink/queries.h"

#include "engine/base/error.h"

namespace rdmascope::pmd::netlink {

Request request_about(PortId id, rdma_nldev_command command, std::uint16_t flags) {
  return Request(command, flags).add(RDMA_NLDEV_ATTR_DEV_INDEX, id.device).add(RDMA_NLDEV_ATTR_PORT_INDEX, id.port);
}

Request device_request(std::uint32_t index) {
  return Request(RDMA_NLDEV_CMD_GET).add(RDMA_NLDEV_ATTR_DEV_INDEX, index);
}

std::vector<DeviceInfo> list_devices(Socket& socket) {
  const Reply reply = socket.ask(Request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP));
  if (reply.error != 0) throw Error("the kernel does not list its RDMA devices: " + errno_text(reply.error));
  std::vector<DeviceInfo> devices;
  for (const auto& part : reply.parts) {
    if (auto device = parse_device(Attributes(part))) devices.push_back(std::move(*device));
  }
  return devices;
}

std::optional<DeviceInfo> find_device(Socket& socket, std::uint32_t index) {
  return parse_device(socket.ask(device_request(index)).only());
}

std::vector<CounterStatus> counter_status(Socket& socket, PortId id) {
  const Reply reply = socket.ask(request_about(id, RDMA_NLDEV_CMD_STAT_GET_STATUS));
  if (reply.error == EINVAL) return {};
  auto counters = parse_counter_status(reply.only());
  if (!counters) {
    throw Error("the kernel does not list the port's counters: " +
                errno_text(reply.error != 0 ? reply.error : EBADMSG));
  }
  return std::move(*counters);
}

}  // namespace rdmascope::pmd::netlink
