#pragma once

#include <cstdint>

#include "engine/rate/interval.h"

namespace rdmascope::rate {

/// A port is bursting while it carries at least this share of its line rate.
inline constexpr double kBurstUtilisation = 0.5;

/// Splits a byte signal into bursts and the gaps between them. One whose start or end was not seen has no length, and
/// is left out.
class TrafficBursts {
 public:
  /// Calls `ended(bool burst, Nanos length)` if `interval` ends a burst or a gap. `rate_bps` must not be 0.
  template <class Ended>
  void add(const Interval& interval, std::uint64_t rate_bps, Ended&& ended) {
    const double threshold = static_cast<double>(rate_bps) * (kBurstUtilisation / 8e9);
    const bool burst = interval.amount >= threshold * static_cast<double>(interval.length());
    if (interval.trust >= Trust::gap || interval.start_ns != until_) state_ = State::blind;
    if (interval.trust >= Trust::gap) return;
    if (state_ == State::blind) {
      state_ = State::start_unseen;
    } else if (burst != burst_) {
      if (state_ == State::timing) ended(burst_, interval.start_ns - since_);
      state_ = State::timing;
      since_ = interval.start_ns;
    }
    burst_ = burst;
    until_ = interval.end_ns;
  }

 private:
  enum class State : std::uint8_t { blind, start_unseen, timing };
  State state_ = State::blind;
  bool burst_ = false;
  Nanos since_ = 0;
  Nanos until_ = 0;
};

}  // namespace rdmascope::rate
