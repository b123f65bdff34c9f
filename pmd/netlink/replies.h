#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/model/device.h"
#include "pmd/netlink/message.h"

/// What the RDMA core's replies say, as pure functions over bytes. A malformed reply gives nothing.
namespace rdmascope::pmd::netlink {

struct DeviceInfo {
  std::uint32_t index = 0;  ///< Survives a rename, and is not given out again.
  std::string name;
  std::uint64_t guid = 0;  ///< 0 if it has none.
  std::uint64_t system_image = 0;
  std::string firmware;
  std::string protocol;  ///< "ib", "roce", "iw", "opa" or "usnic".
  std::optional<NodeType> node_type;
  std::vector<std::uint32_t> ports;
};
[[nodiscard]] std::optional<DeviceInfo> parse_device(Attributes reply);

/// Netlink does not carry a port's rate.
[[nodiscard]] std::optional<Port> parse_port(Attributes reply, std::string_view protocol);

/// Calls `visit` with the name and attributes of each counter in a reply, allocating nothing. False if it is malformed.
template <class Visitor>
[[nodiscard]] bool for_each_counter(Attributes reply, Visitor visit) {
  const std::optional<Bytes> table = reply.find(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
  bool named = true;
  const auto visit_entry = [&](Bytes entry) {
    const std::string_view name = Attributes(entry).text(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME);
    named = named && !name.empty();
    if (named) visit(name, Attributes(entry));
  };
  return table && Attributes(*table).for_each(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY, visit_entry) && named;
}

[[nodiscard]] std::optional<std::vector<std::string>> parse_counter_names(Attributes reply);
[[nodiscard]] std::map<std::string, std::optional<std::uint64_t>> parse_counter_values(Attributes reply);

struct CounterStatus {
  std::string name;
  std::uint32_t index = 0;
  bool optional = false;
  bool enabled = true;
};
[[nodiscard]] std::optional<std::vector<CounterStatus>> parse_counter_status(Attributes reply);

/// Whose a QP or a counter set is: a process, a part of the kernel, or neither if that is hidden from us.
struct Owner {
  std::uint32_t pid = 0;
  std::string kernel_name;

  auto operator<=>(const Owner&) const = default;
};
[[nodiscard]] Owner parse_owner(Attributes reply);

/// Calls `visit` with the number of each QP that is bound to a counter set, allocating nothing.
template <class Visitor>
void for_each_qp(Attributes set, Visitor visit) {
  Attributes(set.find(RDMA_NLDEV_ATTR_RES_QP).value_or(Bytes())).for_each(RDMA_NLDEV_ATTR_RES_QP_ENTRY, [&](Bytes qp) {
    if (const auto number = Attributes(qp).number<std::uint32_t>(RDMA_NLDEV_ATTR_RES_LQPN)) visit(*number);
  });
}

struct QpSet {
  std::uint32_t id = 0;
  Owner owner;  ///< The kernel names it only for sets that it binds by process.
  std::vector<std::uint32_t> qps;
  std::vector<std::string> names;
};
/// The well-formed sets in one part of a dump.
[[nodiscard]] std::vector<QpSet> parse_qp_sets(Attributes part);

}  // namespace rdmascope::pmd::netlink
