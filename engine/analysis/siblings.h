#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/analysis/report.h"

/// Compares the rates and settings of ports that should be alike: the rails of a host, and one rail of many hosts.
namespace rdmascope::analysis {

/// The same for ports of one model, board and link layer; if the model is unknown, for ports of one name. Empty for a
/// port that is compared with none: a virtual function, a representor, or one whose link is down in whole or in part.
[[nodiscard]] std::string sibling_key(const PortInfo& port);

/// The findings `link_degraded` and `config_mismatch`.
[[nodiscard]] std::vector<Finding> compare_siblings(std::span<const PortInfo* const> ports);
[[nodiscard]] std::vector<Finding> compare_siblings(const Report& report);

}  // namespace rdmascope::analysis
