#include "pmd/netlink/replies.h"

#include "pmd/sysfs/parse.h"

namespace rdmascope::pmd::netlink {
namespace {

constexpr std::uint32_t kMaxPorts = 4096;

void add_state(Port& port, const char* key, std::optional<std::uint8_t> state, std::string (*text)(unsigned)) {
  if (state) port.metadata[key] = text(*state);
}

}  // namespace

std::optional<DeviceInfo> parse_device(Attributes reply) {
  const auto index = reply.number<std::uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX);
  const auto last_port = reply.number<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX);
  const std::string_view name = reply.text(RDMA_NLDEV_ATTR_DEV_NAME);
  if (!index || !last_port || *last_port > kMaxPorts || name.empty()) return std::nullopt;

  DeviceInfo device{.index = *index,
                    .name = std::string(name),
                    .guid = reply.number<std::uint64_t>(RDMA_NLDEV_ATTR_NODE_GUID).value_or(0),
                    .system_image = reply.number<std::uint64_t>(RDMA_NLDEV_ATTR_SYS_IMAGE_GUID).value_or(0),
                    .firmware = std::string(reply.text(RDMA_NLDEV_ATTR_FW_VERSION)),
                    .protocol = std::string(reply.text(RDMA_NLDEV_ATTR_DEV_PROTOCOL))};
  const NodeType type{reply.number<std::uint8_t>(RDMA_NLDEV_ATTR_DEV_NODE_TYPE).value_or(0)};
  if (type >= NodeType::ca && type <= NodeType::unspecified) device.node_type = type;
  // A switch has port 0 only.
  for (std::uint32_t port = *last_port == 0 ? 0 : 1; port <= *last_port; ++port) device.ports.push_back(port);
  return device;
}

std::optional<Port> parse_port(Attributes reply, std::string_view protocol) {
  const auto number = reply.number<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX);
  if (!number) return std::nullopt;
  Port port{.number = *number,
            .lid = sysfs::valid_lid(reply.number<std::uint32_t>(RDMA_NLDEV_ATTR_LID)),
            .sm_lid = sysfs::valid_lid(reply.number<std::uint32_t>(RDMA_NLDEV_ATTR_SM_LID)),
            .netdev = std::string(reply.text(RDMA_NLDEV_ATTR_NDEV_NAME))};
  // Only InfiniBand ports have an LMC. The protocol is that of the device's first port, and the others may differ.
  if (const auto lmc = reply.number<std::uint8_t>(RDMA_NLDEV_ATTR_LMC)) {
    port.link_layer = LinkLayer::infiniband;
    port.lmc = sysfs::valid_lmc(lmc);
  } else if (!protocol.empty()) {
    port.link_layer = LinkLayer::ethernet;
  }
  add_state(port, "state", reply.number<std::uint8_t>(RDMA_NLDEV_ATTR_PORT_STATE), port_state_text);
  add_state(port, "phys_state", reply.number<std::uint8_t>(RDMA_NLDEV_ATTR_PORT_PHYS_STATE), physical_state_text);
  return port;
}

std::optional<std::vector<std::string>> parse_counter_names(Attributes reply) {
  std::vector<std::string> names;
  if (!for_each_counter(reply, [&](std::string_view name, Attributes) { names.emplace_back(name); })) return {};
  return names;
}

std::map<std::string, std::optional<std::uint64_t>> parse_counter_values(Attributes reply) {
  std::map<std::string, std::optional<std::uint64_t>> values;
  const bool whole = for_each_counter(reply, [&](std::string_view name, Attributes entry) {
    values.emplace(name, entry.number<std::uint64_t>(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE));
  });
  if (!whole) values.clear();
  return values;
}

std::optional<std::vector<CounterStatus>> parse_counter_status(Attributes reply) {
  std::vector<CounterStatus> counters;
  bool indexed = true;
  const bool whole = for_each_counter(reply, [&](std::string_view name, Attributes entry) {
    const auto index = entry.number<std::uint32_t>(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX);
    const auto dynamic = entry.number<std::uint8_t>(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC);
    indexed = indexed && index;
    counters.push_back({std::string(name), index.value_or(0), dynamic.has_value(), dynamic != 0});
  });
  if (!whole || !indexed) return std::nullopt;
  return counters;
}

Owner parse_owner(Attributes reply) {
  return {.pid = reply.number<std::uint32_t>(RDMA_NLDEV_ATTR_RES_PID).value_or(0),
          .kernel_name = std::string(reply.text(RDMA_NLDEV_ATTR_RES_KERN_NAME))};
}

std::vector<QpSet> parse_qp_sets(Attributes part) {
  std::vector<QpSet> sets;
  const Attributes table(part.find(RDMA_NLDEV_ATTR_STAT_COUNTER).value_or(Bytes()));
  table.for_each(RDMA_NLDEV_ATTR_STAT_COUNTER_ENTRY, [&](Bytes bytes) {
    const Attributes entry(bytes);
    const auto id = entry.number<std::uint32_t>(RDMA_NLDEV_ATTR_STAT_COUNTER_ID);
    auto names = parse_counter_names(entry);
    if (!id || !names) return;
    QpSet& set = sets.emplace_back(QpSet{.id = *id, .owner = parse_owner(entry), .names = std::move(*names)});
    for_each_qp(entry, [&](std::uint32_t qp) { set.qps.push_back(qp); });
  });
  return sets;
}

}  // namespace rdmascope::pmd::netlink
