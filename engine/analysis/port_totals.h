#pragma once

#include <deque>
#include <span>
#include <vector>

#include "engine/analysis/traffic_stats.h"

namespace rdmascope::analysis {

/// Sums up one port, in and outside its episodes.
class PortTotals {
 public:
  /// Live readers show the conditions of the last one to two of these.
  static constexpr Nanos kRecentWindow = 30 * kSecond;

  void add(const PortInfo& port, Signal signal, std::span<const Interval> intervals, const Parameters& parameters);
  void count(const Episode& episode);
  /// The times that follow may be earlier than those before.
  void clock_stepped() noexcept;

  [[nodiscard]] double sustained_bps() const noexcept {
    return std::max(traffic_[0].sustained_bps(), traffic_[1].sustained_bps());
  }
  [[nodiscard]] PortSummary summary(const PortInfo& port) const;
  /// Only the totals, of the recent window.
  [[nodiscard]] PerSignal<Total> recent() const;

 private:
  void watch_marks(const Interval& interval, Nanos window);
  void watch_load(const Interval& interval, double full_bytes_per_second);

  PortSummary summary_;
  std::array<TrafficStats, 2> traffic_;
  steps::SendLogger sent_;
  std::vector<Span> congested_;  ///< The latest times in episodes. They do not overlap.
  std::deque<Interval> latest_marks_;
  double latest_marks_sum_ = 0;
  std::array<PerSignal<Total>, 2> recent_;  ///< The window before this one, and this one.
  Nanos window_start_ns_ = rate::kBeforeTime;
};

}  // namespace rdmascope::analysis
