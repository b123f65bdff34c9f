#pragma once

#include <span>
#include <vector>

#include "engine/model/source.h"

namespace rdmascope::plan {

/// The most of a device's firmware time that all sources take together, since applications share its command queue.
inline constexpr double kFirmwareShare = 0.25;
/// The most of the time for which a device's streams hold the kernel's global network lock.
inline constexpr double kRtnlShare = 0.01;

struct Demand {
  Burden burden = Burden::firmware;
  Nanos cost_ns = 0;
  Nanos period_ns = 0;
  bool insisted = false;  ///< It keeps its period whatever that takes.
};

struct Grant {
  Nanos period_ns = 0;
  double share = 0;  ///< The most of the time that it may spend reading; 0 if there is no limit.

  bool operator==(const Grant&) const = default;
};

/// Fits one device's streams into its budget. Modest demands are met in full, and the greedy share what is left.
[[nodiscard]] std::vector<Grant> grant_periods(std::span<const Demand> demands);

/// The shortest period at which a source, on its own, gives fresh values and keeps within its budget.
[[nodiscard]] Nanos shortest_honest_period(Burden burden, Nanos cost_ns, Nanos refresh_ns);

}  // namespace rdmascope::plan
