#pragma once

#include <vector>

#include "engine/model/frame_sink.h"
#include "engine/sim/scenario.h"
#include "engine/sim/truth.h"

namespace rdmascope::sim {

/// The observed hosts, by stream.
[[nodiscard]] std::vector<std::string> host_names(const Scenario& scenario);

/// Runs a scenario and gives `sink` one stream for each observed host: what an engine there would have published.
/// Nothing in the streams tells the scenario or the truth. Returns the truth at those ports, in the order of the
/// disturbances. Throws a UsageError, before it touches the sink, if the settings are out of range.
std::vector<TrueEpisode> play(const Settings& settings, FrameSink& sink);

}  // namespace rdmascope::sim
