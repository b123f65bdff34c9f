#pragma once

#include <cstdint>
#include <vector>

#include "engine/model/counter.h"
#include "engine/sim/scenario.h"
#include "engine/sim/tally.h"

namespace rdmascope::sim {

/// A kernel counter, and how its value follows from the model.
struct NicCounter {
  Counter counter;
  Quantity quantity = kTxPackets;
  std::uint32_t multiple = 1;
};

[[nodiscard]] std::vector<NicCounter> nic_counters(Nic nic);

}  // namespace rdmascope::sim
