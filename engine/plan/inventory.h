#pragma once

#include <vector>

#include "engine/plan/probe.h"

namespace rdmascope::plan {

/// Probes every selected device once, for commands that do not poll. Throws a UsageError if a pattern matches no
/// device.
[[nodiscard]] std::vector<ProbeResult> take_inventory(const Backends& backends, const Request& request,
                                                      ProbeDepth depth);

/// Throws a UsageError if a pattern of `selection` matches none of the counters that are offered, if any are.
void check_counters(const Selection& selection, const std::vector<ProbeResult>& inventory);

}  // namespace rdmascope::plan
