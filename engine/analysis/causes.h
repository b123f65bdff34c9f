#pragma once

#include "engine/analysis/burst.h"

namespace rdmascope::analysis {

/// Measures a group, and looks its cause up by what the port's own counters show.
[[nodiscard]] Episode diagnose(const Group& group, const PortHistory& port);

}  // namespace rdmascope::analysis
