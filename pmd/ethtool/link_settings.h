#pragma once

#include <span>

#include "engine/model/device.h"

namespace rdmascope::pmd::ethtool {

/// PFC, global pause, trust, the DSCP mapping and FEC of a port's netdev, or of a bond's members. Where members differ,
/// the value lists them all. On mlx5 each netdev costs about 30 firmware commands, under the kernel's network lock.
[[nodiscard]] Metadata read_link_settings(std::span<const int> netdev_indices);

}  // namespace rdmascope::pmd::ethtool
