#pragma once

#include "engine/analysis/report.h"
#include "engine/json/json.h"

/// The parts of a report's JSON that other commands print too.
namespace rdmascope::explain {

/// What names a port, and then `more`.
[[nodiscard]] json::Json about_port(const rate::PortInfo& port, json::Json more);
[[nodiscard]] json::Json finding_json(const analysis::Finding& finding, const analysis::Report& report);
[[nodiscard]] json::Json trigger_json(const capture::Event& event);
/// A port's state, settings, bit error rate and gauges.
[[nodiscard]] json::Json health_members(const rate::PortInfo& port);
[[nodiscard]] json::Json owners_json(const analysis::Episode& episode);

}  // namespace rdmascope::explain
