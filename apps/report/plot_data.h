#pragma once

#include <cstddef>

#include "engine/analysis/report.h"
#include "engine/json/json.h"

namespace rdmascope::report {

/// The report's plots for page/data.js, thinned until they fit in `bytes`.
[[nodiscard]] json::Json plot_data(const analysis::Report& report, std::size_t bytes);

}  // namespace rdmascope::report
