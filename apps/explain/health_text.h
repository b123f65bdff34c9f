#pragma once

#include <string>

#include "apps/explain/explain.h"
#include "engine/analysis/health.h"

/// The words for a port's settings and hardware.
namespace rdmascope::explain {

/// "the firmware", "DCQCN's rp_ai_rate".
[[nodiscard]] std::string setting_name(const std::string& key);
/// With its unit, where it has one.
[[nodiscard]] std::string setting_value(const std::string& key, const std::string& value);
/// "ACTIVE"; empty if it is unknown.
[[nodiscard]] std::string_view state_name(rate::LinkState state);
/// "32 GT/s x16".
[[nodiscard]] std::string format_pcie(const PcieLink& link);
/// "2.1e-09".
[[nodiscard]] std::string format_error_rate(double rate);

/// Adds what the port's state, settings and gauges say about a finding.
void add_health(Explanation& text, const analysis::Finding& finding, const rate::PortInfo& port);
/// "the MTU was 9000, and 1500 from 2026-12-25 03:12:07 on".
[[nodiscard]] std::string change_in_words(const rate::SettingChange& change);

}  // namespace rdmascope::explain
