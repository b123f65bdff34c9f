#pragma once

#include <cstddef>

#include "engine/analysis/report.h"

/// Puts together the reports of hosts that were analysed apart.
namespace rdmascope::analysis {

/// Keeps the `most` heaviest episodes, and counts the others as omitted.
void limit_episodes(Report& report, std::size_t most);

/// Adds a report that has no findings yet, and renumbers its ports to follow those of `fleet`.
void append_hosts(Report& fleet, Report hosts);

/// Orders the episodes, compares the hosts' clocks and draws the findings. Call it once.
void conclude(Report& report);

}  // namespace rdmascope::analysis
