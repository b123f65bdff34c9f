#include "engine/analysis/screen.h"

#include <cmath>

namespace rdmascope::analysis {
namespace {

constexpr double kLineTolerance = 1.02;
/// This many samples in a row well above the line rate cannot be bad timestamps: the rate is wrong, as on a bond.
constexpr int kSamplesToBelieve = 4;

}  // namespace

Screen::Screen(Unit unit, std::uint64_t rate_bps)
    : unit_(unit),
      line_per_ns_(static_cast<double>(rate_bps) / 8e9),
      most_per_ns_(kBondAllowance * max_per_second({.unit = unit}, rate_bps) / 1e9) {}

void Screen::sift_bytes(std::span<Interval> intervals) {
  const double line = line_per_ns_ > 0 ? line_per_ns_ * kLineTolerance : most_per_ns_;
  for (Interval& interval : intervals) {
    if (interval.amount == 0 || interval.trust == Trust::none) {
      over_line_ = 0;
      continue;
    }
    const auto length = static_cast<double>(interval.length());
    if (interval.start_ns != last_growth_.end_ns && last_growth_.amount > 0) {
      // It froze, and now brings just what its earlier rate would have: it is catching up.
      const auto since = static_cast<double>(interval.end_ns - last_growth_.end_ns);
      const double expected = last_growth_.rate() * since / 1e9;
      if (since > 1.5 * length && std::abs(interval.amount - expected) < expected / 5) interval.trust = Trust::none;
    }
    if (interval.amount > line * length) [[unlikely]] {
      over_line_ = interval.amount > 1.1 * line * length ? over_line_ + 1 : 0;
      if (over_line_ < kSamplesToBelieve && interval.trust == Trust::exact) interval.trust = Trust::mean;
      if (over_line_ < kSamplesToBelieve) sift_events({&interval, 1});
    } else {
      over_line_ = 0;
    }
    last_growth_ = interval;
  }
}

void Screen::sift_events(std::span<Interval> intervals) const {
  for (Interval& interval : intervals) {
    if (!impossible(interval)) [[likely]] {
      continue;
    }
    interval.trust = Trust::none;
    if (impossible({0, interval.length() + kLongestRefresh, interval.amount})) interval.amount = 0;
  }
}

}  // namespace rdmascope::analysis
