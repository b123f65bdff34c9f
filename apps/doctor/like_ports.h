#pragma once

#include <span>
#include <string>
#include <vector>

#include "apps/doctor/findings.h"

namespace rdmascope::doctor {

/// Ports for which `doctor` has the same to say, apart from their names and timings.
struct LikePorts {
  const Device* device;  ///< The first port's.
  std::vector<std::string> names;
  /// With the longest of their times and all their comparisons. For several ports, its texts name none of them.
  PortFinding sum;
};

/// In the order of each block's first port. A port on which two sources disagree is a block of its own.
[[nodiscard]] std::vector<LikePorts> group_like_ports(std::span<const DeviceFinding> findings);

}  // namespace rdmascope::doctor
