#pragma once

#include <array>
#include <span>

#include "engine/analysis/grouping.h"

namespace rdmascope::analysis {

/// Why a cause was chosen, beyond what the episode itself says.
struct Reasons {
  Symptom symptom = Symptom::dip;  ///< The one that decided.
  std::array<bool, kSymptomCount> shown{};
  bool traffic_known = false;
  bool traffic_resolved = false;  ///< The byte counter is read often enough to show what happened in the episode.
  Nanos traffic_resolution_ns = 0;
  double rx_while_marked_bps = 0;
  bool rate_fell = false;
};

/// When the traffic was back at its earlier rate, as far as can be told yet.
struct Recovery {
  bool settled = true;  ///< More data would not change the answer.
  std::optional<Nanos> at_ns;
};
[[nodiscard]] Recovery find_recovery(const Group& group, const PortView& port);

/// Measures an episode and names its cause. `others` are the port's other spells: those of slow streams give evidence.
[[nodiscard]] Episode diagnose(const Group& group, std::span<const Spell> others, const PortView& port);

}  // namespace rdmascope::analysis
