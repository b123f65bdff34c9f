#pragma once

#include <string>
#include <string_view>

#include "engine/analysis/report.h"

/// Each is one JSON object and a newline. doc/formats.md lists the keys.
namespace rdmascope::events {

[[nodiscard]] std::string episode_line(const analysis::Episode& episode, const rate::PortInfo& port);
[[nodiscard]] std::string finding_line(const analysis::Finding& finding, const analysis::Report& report,
                                       std::string_view state);
[[nodiscard]] std::string end_of_finding_line(analysis::Cause kind, analysis::Severity severity,
                                              const rate::PortInfo& port);

}  // namespace rdmascope::events
