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
  /// The grid starts at the first read, which by default is due at once.
  explicit Pacer(Nanos period, Nanos first_due = 0) noexcept : period_(period), due_(first_due) {}

  [[nodiscard]] Nanos due() const noexcept { return due_; }
  [[nodiscard]] Nanos period() const noexcept { return period_; }

  /// Holds from the deadline after the next.
  void set_period(Nanos period) noexcept { period_ = period; }

  /// A read begins. Returns how many deadlines were missed before it.
  std::uint64_t begin(Nanos now) noexcept {
    if (deadline_ == 0) [[unlikely]] {
      deadline_ = now;
    }
    const Nanos late = now - deadline_;
    const Nanos passed = late < period_ ? 0 : late / period_;
    deadline_ += (passed + 1) * period_;
    // After a late read the next one waits a little: a rate over a sliver of time is mostly noise.
    due_ = std::max(deadline_, now + period_ / 2);
    return static_cast<std::uint64_t>(passed);
  }

  /// The read that began at `start` has taken `cost`. Holds reads to `share` of the time until the period has
  /// followed a rise in their cost; deadlines that this skips count as missed.
  void charge(Nanos start, Nanos cost, double share) noexcept {
    const auto rest = static_cast<Nanos>(static_cast<double>(cost) / share);
    paid_until_ = std::max(paid_until_, start) + std::min(rest, cost + std::max(kLongestRest, 2 * period_));
    due_ = std::max(due_, paid_until_ - std::max(kCredit, 4 * period_));
  }

 private:
  static constexpr Nanos kCredit = 500 * kMillisecond;  ///< The time over which the share is an average.
  static constexpr Nanos kLongestRest = kSecond;        ///< So that one hung read does not stop polling for minutes.

  Nanos period_ = 1;
  Nanos deadline_ = 0;
  Nanos due_ = 0;
  Nanos paid_until_ = 0;
};

}  // namespace rdmascope::poll
