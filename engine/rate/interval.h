#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/base/nanos.h"

/// Turns totals into rates, for triggers, `top`, `serve`, `export` and the analysis.
namespace rdmascope::rate {

/// From the best to the worst.
enum class Trust : std::uint8_t {
  exact,  ///< Its rate may be shown as a peak.
  mean,   ///< The amount is right, but its times are in doubt. Count it, and take no peak from it.
  gap,    ///< Likewise, and many samples long: frames were lost or deadlines missed. Nobody observed this time.
  /// The rate is unknown. The amount is 0 at a reset or at a saturated or impossible value. Otherwise it belongs in a
  /// total, but came at an unknown time: a stale counter caught up, or the clock was stepped.
  none,
};

/// How much one counter grew between two readings. Time in which it stood still may come as one long interval.
struct Interval {
  Nanos start_ns = 0;
  Nanos end_ns = 0;   ///< Always after the start.
  double amount = 0;  ///< In the counter's unit: bytes, packets, seconds.
  Trust trust = Trust::exact;

  [[nodiscard]] Nanos length() const noexcept { return end_ns - start_ns; }
  /// A second.
  [[nodiscard]] double rate() const noexcept { return amount * 1e9 / static_cast<double>(length()); }
};

/// Earlier than any frame, with room to subtract from it.
inline constexpr Nanos kBeforeTime = std::numeric_limits<Nanos>::min() / 2;
/// A stream that is this far behind the others has stalled, and is no longer waited for.
inline constexpr Nanos kStallTimeout = 5 * kSecond;

/// Seconds as a length. A file can claim more than Nanos hold.
[[nodiscard]] inline Nanos to_nanos(double seconds) { return std::llround(std::min(seconds, 9e9) * 1e9); }

}  // namespace rdmascope::rate
