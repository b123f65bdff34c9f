#pragma once

#include <string_view>

namespace rdmascope::report {

/// page/report.html and page/compare.html, each with all that it includes. The build generates the definitions.
[[nodiscard]] std::string_view report_template();
[[nodiscard]] std::string_view compare_template();

}  // namespace rdmascope::report
