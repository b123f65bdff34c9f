#pragma once

#include <span>
#include <string>

#include "engine/analysis/report.h"

namespace rdmascope::report {

/// One page that loads nothing else. `report` should have its plots; `files` names what was analysed.
[[nodiscard]] std::string to_html(const analysis::Report& report, std::span<const std::string> files);

}  // namespace rdmascope::report
