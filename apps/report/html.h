#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/analysis/report.h"

namespace rdmascope::report {

/// One of page_template.h, with the `text` to show without scripts and the JSON `data` for them.
[[nodiscard]] std::string filled(std::string_view page_template, std::string_view text, std::string_view data);

/// One page that loads nothing else. `report` should have its plots; `files` names what was analysed.
[[nodiscard]] std::string to_html(const analysis::Report& report, std::span<const std::string> files);

}  // namespace rdmascope::report
