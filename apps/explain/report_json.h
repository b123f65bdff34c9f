#pragma once

#include "apps/explain/json.h"
#include "engine/analysis/report.h"

/// The parts of a report's JSON that other commands print too.
namespace rdmascope::explain {

/// What names a port, and then `more`.
[[nodiscard]] json::Json about_port(const rate::PortInfo& port, const json::Members& more);
[[nodiscard]] json::Json finding_json(const analysis::Finding& finding, const analysis::Report& report);

[[nodiscard]] json::Json settings_json(const Settings& settings);
/// A port's state, settings, bit error rate and gauges.
[[nodiscard]] json::Members health_members(const rate::PortInfo& port);

}  // namespace rdmascope::explain
