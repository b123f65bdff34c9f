#pragma once

#include <string>

#include "engine/analysis/report.h"

namespace rdmascope::analysis {

/// For a terminal: findings first, then the ports, then what limits them.
[[nodiscard]] std::string to_text(const Report& report);

/// One JSON object, without the plots. doc/analysis.md lists its keys.
[[nodiscard]] std::string to_json(const Report& report);

/// "2026-12-25 03:12:07.123456 UTC", in the local time zone.
[[nodiscard]] std::string format_time(Nanos unix_ns);

}  // namespace rdmascope::analysis
