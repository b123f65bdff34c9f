#pragma once

#include <string>
#include <vector>

#include "engine/analysis/report.h"

namespace rdmascope::analysis {

/// What limits the findings on one port. Each finishes a sentence that begins with the port's name and a colon.
[[nodiscard]] std::vector<std::string> caveats_of(const PortSummary& port);

}  // namespace rdmascope::analysis
