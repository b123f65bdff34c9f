#pragma once

#include <vector>

#include "engine/analysis/report.h"

namespace rdmascope::analysis {

/// Finds the report's job. Each of its delays becomes the evidence of the finding that explains it, or else a finding
/// of its own. `findings` must be ranked.
void add_stragglers(Report& report, std::vector<Finding>& findings);

}  // namespace rdmascope::analysis
