#pragma once

#include <span>
#include <string>

#include "engine/analysis/report.h"

namespace rdmascope::report {

/// What the page's scripts draw, as JSON. This is no public format: page/data.js is its only reader.
///
/// JavaScript's numbers cannot hold Unix nanoseconds, so moments are strings, and plots count from the report's start.
[[nodiscard]] std::string page_data(const analysis::Report& report, std::span<const std::string> files);

}  // namespace rdmascope::report
