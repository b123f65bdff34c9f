#pragma once

#include <map>
#include <mutex>

#include "pmd/netlink/queries.h"

namespace rdmascope::pmd::netlink {

struct BoundSet : QpSet {
  Metadata owners;               ///< "pid" and "command": lists, if it has several owners.
  bool reuses_a_number = false;  ///< The set that was last seen with this number was another.
};

struct BoundSets {
  std::vector<BoundSet> sets;
  int error = 0;  ///< An errno, if the list is cut short.
};

/// Follows the per-QP counter sets that others have bound. Asking whose a QP is costs a firmware command, so it asks
/// once.
class QpSetWatch {
 public:
  [[nodiscard]] BoundSets list(PortId port);

 private:
  using OwnersByQp = std::map<std::uint32_t, Owner>;

  std::mutex mutex_;
  /// By port and set. A freed set stays, since its number will come again; drivers have few of them to give out.
  std::map<std::pair<PortId, std::uint32_t>, OwnersByQp> last_seen_;
};

}  // namespace rdmascope::pmd::netlink
