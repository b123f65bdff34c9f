#pragma once

#include <map>
#include <mutex>

#include "pmd/netlink/queries.h"

namespace rdmascope::pmd::netlink {

struct BoundSet : QpSet {
  Metadata owners;    ///< "pid" and "command": lists, if it has several owners.
  std::string label;  ///< "qp4", or "qp4-2" for the second set to have that number, so that none inherits totals.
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
  /// The last set to have had a number.
  struct Holder {
    unsigned ordinal = 0;
    std::map<std::uint32_t, Owner> owners;  ///< By QP. Empty once the set has been freed.
  };
  /// By number. Drivers have few of them to give out.
  using Holders = std::map<std::uint32_t, Holder>;

  [[nodiscard]] Holders& holders_of(PortId port);

  std::mutex mutex_;  ///< A device's surveys come one at a time, so only the map needs it.
  std::map<PortId, Holders> holders_;
};

}  // namespace rdmascope::pmd::netlink
