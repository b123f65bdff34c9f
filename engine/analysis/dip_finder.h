#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/burst.h"

namespace rdmascope::analysis {

/// For a port without congestion counters: finds where steady traffic sags and then comes back for good. Traffic that
/// stops, or that sags again and again, is the application's own doing.
class DipFinder {
 public:
  explicit DipFinder(Direction direction) : direction_(direction) {}

  void add(std::span<const Interval> intervals, Nanos resolution, std::vector<Burst>& ended);
  void close(std::vector<Burst>& ended);

  /// The start of a dip that is not confirmed yet.
  [[nodiscard]] std::optional<Nanos> rising_since() const {
    return phase_ == Phase::steady ? std::nullopt : std::optional(dip_.start_ns);
  }

 private:
  enum class Phase : std::uint8_t { steady, sagging, confirming };

  [[nodiscard]] bool steady() const;
  void add_one(const Interval& interval, std::vector<Burst>& ended);
  void start_over(const Interval& interval);

  Direction direction_;
  Nanos resolution_ = 1;
  Phase phase_ = Phase::steady;
  double steady_bytes_ = 0;
  Nanos steady_ns_ = 0;
  Nanos unsteady_ns_ = 0;
  Nanos back_ns_ = 0;
  Burst dip_;
};

}  // namespace rdmascope::analysis
