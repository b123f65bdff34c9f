#pragma once

#include <string_view>

namespace rdmascope::report {

/// page/page.html with all that it includes. The build generates its definition.
[[nodiscard]] std::string_view page_template();

}  // namespace rdmascope::report
