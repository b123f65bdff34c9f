#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/base/nanos.h"

namespace rdmascope::poll {

/// Says when to read. Deadlines lie on a fixed grid, so lateness never adds up to drift. Those that have passed are
/// counted and dropped: catching up would read an unchanged counter in a burst, and draw a lull that never was.
class Pacer {
 public:
  Pacer() = default;
  /// The first read is due at once, and the grid starts there.
  explicit Pacer(Nanos period) noexcept : period_(period) {}

  [[nodiscard]] Nanos due() const noexcept { return due_; }
  [[nodiscard]] Nanos period() const noexcept { return period_; }

  /// A read begins. Returns how many deadlines were missed before it.
  std::uint64_t begin(Nanos now) noexcept {
    if (due_ == 0) [[unlikely]] {
      deadline_ = now;
    }
    const Nanos late = now - deadline_;
    const Nanos passed = late < period_ ? 0 : late / period_;
    deadline_ += (passed + 1) * period_;
    // After a late read the next one waits a little: a rate over a sliver of time is mostly noise.
    due_ = std::max(deadline_, now + period_ / 2);
    return static_cast<std::uint64_t>(passed);
  }

  /// The read that began at `start` has taken `cost`. Holds reads to `share` of the time, whatever they come to cost;
  /// deadlines that this skips count as missed.
  void charge(Nanos start, Nanos cost, double share) noexcept {
    const auto rest = static_cast<Nanos>(static_cast<double>(cost) / share);
    paid_until_ = std::max(paid_until_, start) + std::min(rest, cost + std::max(kLongestRest, 2 * period_));
    due_ = std::max(due_, paid_until_ - kCredit);
  }

 private:
  static constexpr Nanos kCredit = 100 * kMillisecond;  ///< The time over which the share is an average.
  static constexpr Nanos kLongestRest = kSecond;        ///< A read that hung for a minute earns no rest of three.

  Nanos period_ = 1;
  Nanos deadline_ = 0;
  Nanos due_ = 0;
  Nanos paid_until_ = 0;
};

}  // namespace rdmascope::poll
