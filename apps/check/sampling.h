#pragma once

#include <string>
#include <vector>

#include "engine/analysis/analyzer.h"
#include "engine/model/source.h"
#include "engine/plan/request.h"

namespace rdmascope::check {

/// Reads the selected ports' settings once, and the counters of their health at the start and at the end of `length`,
/// and hands all that to `analyzer`. Returns a sentence for each device or source that did not answer.
[[nodiscard]] std::vector<std::string> sample(const Backends& backends, plan::Request request, Nanos length,
                                              analysis::Analyzer& analyzer);

}  // namespace rdmascope::check
