#include "pmd/netlink/qp_sets.h"

#include <algorithm>
#include <set>

#include "engine/base/text.h"
#include "pmd/sysfs/files.h"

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
      pids.push_back(std::to_string(owner.pid));
      commands.push_back(valid_utf8(sysfs::read_attribute("/proc/" + pids.back() + "/comm")));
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

BoundSets QpSetWatch::list(PortId port) {
  // On a socket of its own, since a dump that is given up leaves it busy.
  const Reply dump = Socket().ask(
      request_about(port, RDMA_NLDEV_CMD_STAT_GET, NLM_F_DUMP).add(RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP));
  std::map<std::uint32_t, QpSet> by_id;  // A set can come twice if others are bound during the dump.
  for (const auto& part : dump.parts) {
    for (QpSet& set : parse_qp_sets(Attributes(part))) by_id[set.id] = std::move(set);
  }

  Socket socket;
  BoundSets found{.error = dump.error};
  for (const auto& [id, set] : by_id) {
    if (set.qps.empty()) continue;
    std::unique_lock lock(mutex_);
    const OwnersByQp before = last_seen_[{port, id}];
    lock.unlock();

    OwnersByQp now;
    std::set<Owner> owners;
    for (const std::uint32_t qp : set.qps) {
      Owner owner = set.owner;
      if (owner == Owner()) owner = before.contains(qp) ? before.at(qp) : owner_of_qp(socket, port, qp);
      owners.insert(now[qp] = owner);
    }
    const bool same = std::ranges::any_of(set.qps, [&](std::uint32_t qp) { return before.contains(qp); });
    found.sets.push_back({set, to_metadata(owners), !before.empty() && !same});
    lock.lock();
    last_seen_[{port, id}] = std::move(now);
  }
  return found;
}

}  // namespace rdmascope::pmd::netlink
