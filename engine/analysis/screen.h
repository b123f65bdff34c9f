#pragma once

#include <cstdint>
#include <span>

#include "engine/analysis/interval.h"

namespace rdmascope::analysis {

/// The slowest refresh that is looked for. Drivers that refresh from a timer do so every second or two.
inline constexpr Nanos kLongestRefresh = 2200 * kMillisecond;

/// How many times its line rate a port may carry: it may be a bond of two.
inline constexpr double kBondAllowance = 2.2;

/// Takes the trust from one signal's intervals where the link cannot have carried them.
class Screen {
 public:
  /// `rate_bps` is 0 if unknown.
  Screen(Unit unit, std::uint64_t rate_bps);

  [[nodiscard]] bool impossible(const Interval& interval) const noexcept {
    // A pause's whole length may be added when it ends, and on each of eight priorities.
    const Nanos length = unit_ == Unit::seconds ? 4 * interval.length() + kMillisecond : interval.length();
    return interval.amount > most_per_ns_ * static_cast<double>(length);
  }

  /// Takes each interval once, in order.
  void sift(std::span<Interval> intervals) { unit_ == Unit::bytes ? sift_bytes(intervals) : sift_events(intervals); }

 private:
  void sift_bytes(std::span<Interval> intervals);
  void sift_events(std::span<Interval> intervals) const;

  Unit unit_;
  double line_per_ns_;  ///< Of bytes; 0 if unknown.
  double most_per_ns_;
  Interval last_growth_;
  int over_line_ = 0;  ///< Samples in a row.
};

}  // namespace rdmascope::analysis
