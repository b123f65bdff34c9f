#pragma once

#include <functional>
#include <vector>

#include "engine/poll/engine.h"

/// The /rdmascope/ commands of DPDK's telemetry socket. They read the rings, as any other reader does.
namespace rdmascope::poll::telemetry {

using ListStreams = std::function<std::vector<Engine::StreamState>()>;

/// From now on the commands describe these streams, whose rings are in `directory`. An empty function ends that.
void describe(ListStreams streams, std::string directory);

}  // namespace rdmascope::poll::telemetry
