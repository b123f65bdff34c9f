#pragma once

#include <cstdint>
#include <span>

#include "engine/model/driver.h"

namespace rdmascope::plan {

/// One whole read of a driver, for those who can wait for it: a stream's trial, and `doctor`.
struct TimedRead {
  Driver* driver = nullptr;
  std::span<std::uint64_t> raw;
  std::span<std::uint8_t> errors;

  ReadResult result{Outcome::queued};
  Nanos start = 0;  ///< On the monotonic clock, once its turn had come.
  Nanos end = 0;

  [[nodiscard]] bool failed() const { return result.outcome == Outcome::failed || result.outcome == Outcome::gone; }
};

/// Makes the reads of one source's drivers side by side, so that ports which don't answer wait together.
void read_side_by_side(std::span<TimedRead> reads);

}  // namespace rdmascope::plan
