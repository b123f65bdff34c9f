#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/driver.h"
#include "engine/model/source.h"

namespace rdmascope::poll {

/// A driver that has been opened and read a few times, to learn whether it works and what a read costs.
struct Trial {
  std::vector<Counter> counters;
  std::unique_ptr<Driver> driver;  ///< Null if it would not open.
  std::string failure;             ///< Why it would not open or read.
  Nanos cost_ns = 0;               ///< The median.
  bool reset = false;
  std::vector<std::uint64_t> drained;  ///< What the reads took from counters that clear on read.
};

/// Never throws: what goes wrong is in `failure`.
[[nodiscard]] Trial open_for_trial(const decltype(Offer::open)& open, std::vector<Counter> counters);

/// Reads the drivers of one source a few times each, side by side.
void try_out(std::span<Trial> trials);

}  // namespace rdmascope::poll
