#pragma once

#include "engine/analysis/burst.h"

namespace rdmascope::analysis {

/// A load within this share of the line rate from Parameters::full_load could be on either side.
inline constexpr double kNearThreshold = 0.04;

/// The figures of an episode: its times, counts, throughput and link load. It has no cause yet.
[[nodiscard]] Episode measure(const Group& group, const PortHistory& port);

/// Whether the traffic after a group has been seen for long enough to measure its recovery.
[[nodiscard]] bool recovery_seen(const Group& group, const PortHistory& port);

}  // namespace rdmascope::analysis
