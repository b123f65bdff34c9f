#pragma once

#include <map>
#include <mutex>

#include "pmd/netlink/queries.h"

namespace rdmascope::pmd::netlink {

/// Finds out whose the per-QP counter sets are. Asking about a QP costs a firmware command, so it asks once.
class QpOwners {
 public:
  /// For each of `sets`, which are all those of the port, "pid" and "command": lists, if it has several owners.
  [[nodiscard]] std::vector<Metadata> describe(Socket& socket, PortId port, std::span<const QpSet> sets);

 private:
  using BySetAndQp = std::map<std::pair<std::uint32_t, std::uint32_t>, Owner>;

  std::mutex mutex_;
  std::map<PortId, BySetAndQp> known_;
};

}  // namespace rdmascope::pmd::netlink
