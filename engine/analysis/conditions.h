#pragma once

#include <vector>

#include "engine/analysis/report.h"

namespace rdmascope::analysis {

/// The findings that follow from one port's totals and state, whether or not they came in episodes. Counters that the
/// port only borrows from another function of its link are that function's to report.
[[nodiscard]] std::vector<Finding> conditions_of(const PortInfo& port, const PerSignal<Total>& totals,
                                                 const Parameters& parameters);

/// Whether a flap is too recent to tell from a link that has gone down for good. A live reader holds it back.
[[nodiscard]] bool may_still_be_down(const Finding& finding, const PortInfo& port, const PerSignal<Total>& totals);

}  // namespace rdmascope::analysis
