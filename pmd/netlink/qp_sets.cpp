#include "pmd/netlink/qp_sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/base/text.h"
#include "pmd/netlink/processes.h"

namespace rdmascope::pmd::netlink {
namespace {

Owner owner_of_qp(Socket& socket, PortId port, std::uint32_t qp) {
  return parse_owner(
      socket.ask(request_about(port, RDMA_NLDEV_CMD_RES_QP_GET).add(RDMA_NLDEV_ATTR_RES_LQPN, qp)).only());
}

Metadata to_metadata(const std::set<Owner>& owners) {
  std::vector<std::string> pids;
  std::vector<std::string> commands;
  for (const Owner& owner : owners) {
    if (owner.pid != 0) {
      const Process process = process_of_task(owner.pid);
      if (std::ranges::count(pids, std::to_string(process.pid)) != 0) continue;  // Another of its threads.
      pids.push_back(std::to_string(process.pid));
      commands.push_back(process.command);
    } else if (!owner.kernel_name.empty()) {
      commands.push_back("[" + owner.kernel_name + "]");
    }
  }
  Metadata metadata;
  if (!pids.empty()) metadata["pid"] = join(pids, ",");
  if (!commands.empty()) metadata["command"] = join(commands, ",");
  return metadata;
}

}  // namespace

QpSetWatch::Holders& QpSetWatch::holders_of(PortId port) {
  const std::scoped_lock lock(mutex_);
  return holders_[port];
}

BoundSets QpSetWatch::list(PortId port) {
  // On a socket of its own, since a dump that is given up leaves it busy.
  const Reply dump = Socket().ask(
      request_about(port, RDMA_NLDEV_CMD_STAT_GET, NLM_F_DUMP).add(RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP));
  std::map<std::uint32_t, QpSet> by_id;  // A set can come twice if others are bound during the dump.
  for (const auto& part : dump.parts) {
    for (QpSet& set : parse_qp_sets(Attributes(part))) by_id[set.id] = std::move(set);
  }

  Holders& holders = holders_of(port);
  for (auto& [id, holder] : holders) {
    if (dump.error == 0 && !by_id.contains(id)) holder.owners.clear();
  }

  Socket socket;
  BoundSets found{.error = dump.error};
  for (const auto& [id, set] : by_id) {
    if (set.qps.empty()) continue;
    Holder& holder = holders[id];
    const auto before = std::exchange(holder.owners, {});
    std::set<Owner> owners;
    for (const std::uint32_t qp : set.qps) {
      Owner owner = set.owner;
      if (owner == Owner()) owner = before.contains(qp) ? before.at(qp) : owner_of_qp(socket, port, qp);
      owners.insert(holder.owners[qp] = owner);
    }
    if (std::ranges::none_of(set.qps, [&](std::uint32_t qp) { return before.contains(qp); })) ++holder.ordinal;
    const std::string label =
        holder.ordinal == 1 ? fmt::format("qp{}", id) : fmt::format("qp{}-{}", id, holder.ordinal);
    found.sets.push_back({set, to_metadata(owners), label});
  }
  return found;
}

}  // namespace rdmascope::pmd::netlink
