#pragma once

#include <vector>

#include "engine/analysis/report.h"

namespace rdmascope::analysis {

/// Compares the ports of a report whose episodes and summaries are complete. Fills in its links, findings and ranking.
void draw_findings(Report& report);

/// The most important first: by severity, then a culprit before those who only suffer, the certain before the
/// uncertain, and by share of the time.
void rank(std::vector<Finding>& findings);

}  // namespace rdmascope::analysis
