#pragma once

#include <functional>
#include <memory>

#include "engine/model/queues.h"
#include "engine/sim/tape.h"

namespace rdmascope::pmd::sim {

/// A training job and a storage pod, whose QPs carry fixed parts of the port's `totals`. A twentieth is nobody's.
[[nodiscard]] std::shared_ptr<QueueReader> make_queues(std::function<rdmascope::sim::Tape::Totals()> totals);

}  // namespace rdmascope::pmd::sim
