#pragma once

#include <cstddef>

#include "apps/explain/json.h"
#include "engine/analysis/report.h"

namespace rdmascope::report {

/// The report's plots for page/data.js, thinned until they fit in `bytes`.
[[nodiscard]] explain::json::Json plot_data(const analysis::Report& report, std::size_t bytes);

}  // namespace rdmascope::report
