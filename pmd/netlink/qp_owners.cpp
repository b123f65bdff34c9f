#include "pmd/netlink/qp_owners.h"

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

std::vector<Metadata> QpOwners::describe(Socket& socket, PortId port, std::span<const QpSet> sets) {
  std::unique_lock lock(mutex_);
  const BySetAndQp before = std::move(known_[port]);
  known_.erase(port);
  lock.unlock();

  BySetAndQp now;
  std::vector<Metadata> descriptions;
  for (const QpSet& set : sets) {
    std::set<Owner> owners{set.owner};
    for (std::size_t i = 0; set.owner == Owner() && i < set.qps.size(); ++i) {
      const std::pair key(set.id, set.qps[i]);
      owners.insert(now[key] = before.contains(key) ? before.at(key) : owner_of_qp(socket, port, set.qps[i]));
    }
    descriptions.push_back(to_metadata(owners));
  }

  lock.lock();
  if (!now.empty()) known_[port] = std::move(now);
  return descriptions;
}

}  // namespace rdmascope::pmd::netlink
