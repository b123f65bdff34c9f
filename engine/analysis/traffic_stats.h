#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "engine/analysis/report.h"
#include "engine/rate/traffic_bursts.h"

namespace rdmascope::analysis {

/// Quantiles of weighted values from 0 to 2^63, to within 3%. For TrafficStats alone.
class Histogram {
 public:
  void add(double value, double weight);
  /// 0 if it is empty.
  [[nodiscard]] double quantile(double fraction) const;

 private:
  static constexpr int kStepBits = 5;
  struct Bin {
    double weight = 0;
    double sum = 0;
  };
  using Octave = std::array<Bin, 1U << kStepBits>;
  static std::unique_ptr<Octave> new_octave();

  std::array<std::unique_ptr<Octave>, 64> octaves_;
};

/// Sums up one direction of a port.
class TrafficStats {
 public:
  void add(std::span<const Interval> intervals, std::uint64_t rate_bps);

  /// The highest rate over several samples running, which a bad timestamp cannot inflate much.
  [[nodiscard]] double sustained_bps() const noexcept { return sustained_bps_; }
  /// Empty if no rate was ever known.
  [[nodiscard]] std::optional<TrafficSummary> summary() const;

 private:
  struct LengthStats {
    Histogram histogram;
    Lengths lengths;
    void add(Nanos length);
    [[nodiscard]] Lengths summary() const;
  };
  struct Window {
    double bytes = 0;
    Nanos length = 0;
    [[nodiscard]] double bps() const noexcept { return bytes * 8e9 / static_cast<double>(length); }
  };

  void end_second(Window so_far, const Interval& interval);

  TrafficSummary summary_;
  Window whole_;
  Window second_began_;  ///< What `whole_` was then.
  Window run_began_;
  double untimed_bytes_ = 0;
  double weighted_ = 0;  ///< The sum of each interval's bytes times its rate.
  unsigned samples_ = 0;
  double sustained_bps_ = 0;
  Histogram rates_;
  rate::TrafficBursts splitter_;
  LengthStats bursts_;
  LengthStats gaps_;
};

}  // namespace rdmascope::analysis
