#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/analysis/report.h"

namespace rdmascope::analysis {

/// By host: how far its clock may be from true time, or nothing if it was not synchronised.
using ClockErrors = std::map<std::string, std::optional<Nanos>>;

/// From a report's episodes and ports, fills in what concerns them all: links, ranking, clock error and caveats.
void compare_ports(Report& report, const ClockErrors& clocks);

/// "node7 mlx5_0/1", or without the host if it has no name.
[[nodiscard]] std::string port_label(const PortInfo& port);

}  // namespace rdmascope::analysis
